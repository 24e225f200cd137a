//! The answer of `lsmos consolidate`. Its JSON form is a public format.

use std::fmt::{self, Display, Formatter};

use serde::Serialize;

use super::text::{Plain, columns, counted, number, write_notes};
use crate::consolidate::Plan;
use crate::engine::Release;

/// Past these, the rest are only counted. `-o json` has them all.
const MOST_MOVES: usize = 40;
const MOST_KEPT: usize = 12;

#[derive(Serialize)]
#[serde(rename_all = "camelCase")]
pub struct Releases<'a> {
    nodes: Vec<&'a str>,
    moves: Vec<Move<'a>>,
    monthly_saving: f64,
    paid_nodes: usize,
    kept: Vec<Kept<'a>>,
    #[serde(skip_serializing_if = "<[_]>::is_empty")]
    notes: &'a [String],
    #[serde(skip)]
    releases: &'a [Release],
    #[serde(skip)]
    is_applied: bool,
}

#[derive(Serialize)]
struct Move<'a> {
    pod: String,
    from: &'a str,
    to: &'a str,
}

#[derive(Serialize)]
struct Kept<'a> {
    node: &'a str,
    reason: &'a str,
}

impl<'a> Releases<'a> {
    pub fn of(Plan { consolidation, paid_nodes, notes }: &'a Plan, is_applied: bool) -> Self {
        let releases = &consolidation.releases;
        let moves = releases.iter().flat_map(|Release { node: from, moves, .. }| {
            moves.iter().map(move |(pod, to)| Move { pod: pod.to_string(), from, to })
        });
        Self {
            nodes: releases.iter().map(|release| release.node.as_str()).collect(),
            moves: moves.collect(),
            monthly_saving: consolidation.monthly_saving(),
            paid_nodes: *paid_nodes,
            kept: consolidation.kept.iter().map(|(node, reason)| Kept { node, reason }).collect(),
            notes,
            releases,
            is_applied,
        }
    }

    fn write_releases(&self, f: &mut Formatter) -> fmt::Result {
        let (nodes, moves) = (self.nodes.len(), counted(self.moves.len(), "pod"));
        let (paid, saving) = (counted(self.paid_nodes, "paid node"), number(self.monthly_saving));
        writeln!(
            f,
            "{nodes} of {paid} could be emptied by moving {moves}, which saves {saving} a month.\n"
        )?;
        let mut rows = self.releases.iter().flat_map(|Release { node, moves, monthly_saving }| {
            let mut head = [Plain(node).to_string(), number(*monthly_saving)];
            let moves = moves
                .iter()
                .map(|(pod, to)| [Plain(&pod.to_string()), Plain(to)].map(|it| it.to_string()));
            let none = (moves.len() == 0).then(|| ["already empty".into(), String::new()]);
            moves.chain(none).map(move |tail| [std::mem::take(&mut head), tail].concat())
        });
        let headings = ["NODE", "A MONTH", "POD", "WOULD GO TO"];
        writeln!(f, "{}", columns(headings, rows.by_ref().take(MOST_MOVES), 1..2))?;
        write_rest(f, rows.count())
    }
}

impl Display for Releases<'_> {
    fn fmt(&self, f: &mut Formatter) -> fmt::Result {
        match (self.nodes.len(), self.paid_nodes) {
            (_, 0) => writeln!(
                f,
                "No node has a price and `node` billing, so emptying one would save nothing."
            )?,
            (0, paid) => writeln!(f, "None of {} could be emptied.", counted(paid, "paid node"))?,
            _ => self.write_releases(f)?,
        }
        if !self.kept.is_empty() {
            let rows =
                self.kept.iter().map(|it| [it.node, it.reason].map(|it| Plain(it).to_string()));
            writeln!(f, "\n{}", columns(["STAYS", "BECAUSE"], rows.take(MOST_KEPT), 0..0))?;
            write_rest(f, self.kept.len().saturating_sub(MOST_KEPT))?;
        }
        if !self.is_applied && !self.moves.is_empty() {
            writeln!(f, "\nNothing was changed. On a live cluster, --apply carries this out.")?;
        }
        write_notes(f, self.notes)
    }
}

fn write_rest(f: &mut Formatter, count: usize) -> fmt::Result {
    if count == 0 { Ok(()) } else { writeln!(f, "and {count} more; -o json lists them all") }
}
