//! What `lsmos prices` says beside the policy that it prints.

use super::text::{Plain, count, counted};
use crate::catalog::Proposal;

/// `kubectl apply` keeps a copy of the object in an annotation, and those may hold this much.
const MOST_APPLIED: usize = 256 << 10;
/// What etcd takes by default, less room for the API server's own fields.
const MOST_STORED: usize = 1400 << 10;

pub fn price_summary(Proposal { yaml, rules, unpriced, notes }: &Proposal, nodes: usize) -> String {
    let priced = nodes - unpriced.values().map(Vec::len).sum::<usize>();
    let mut lines = vec![format!(
        "Wrote {}. {} of {} priced.",
        counted(*rules, "rule"),
        count(priced),
        counted(nodes, "node")
    )];
    for (why, names) in unpriced {
        lines.extend(names.iter().map(|name| format!("Could not price {name}: {why}.")));
    }
    lines.extend(notes.iter().map(|note| format!("Note: {note}.")));
    lines.extend(match yaml.len() {
        ..MOST_APPLIED => None,
        MOST_APPLIED..MOST_STORED => {
            Some("Note: at this size, apply it with --server-side.".into())
        }
        _ => Some("Note: it is too large for an API server; pass it to lsmos as --policy.".into()),
    });
    lines.iter().map(|line| Plain(line).to_string() + "\n").collect()
}
