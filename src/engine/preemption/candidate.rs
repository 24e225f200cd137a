//! The victims on one node, and the harm of evicting them.

use std::cmp::Reverse;
use std::sync::Arc;

use jiff::Timestamp;
use smallvec::SmallVec;

use super::{Budgets, is_lower};
use crate::engine::cluster::{Cluster, NodeId};
use crate::engine::filters::{Rules, Trial};
use crate::engine::rejection::Rejection;
use crate::model::Pod;

pub struct Candidate<'a> {
    pub node: NodeId,
    /// The most important first.
    pub victims: SmallVec<&'a Arc<Pod>, 8>,
    pub broken_budgets: usize,
}

impl<'a> Candidate<'a> {
    /// Takes away every pod of lower priority, then puts back each one that still leaves room.
    pub fn on(
        rules: &'a Rules<'a>,
        node: NodeId,
        budgets: &mut Budgets,
    ) -> Result<Self, Vec<Rejection>> {
        let pods = rules.cluster.host(node).pods.iter();
        let mut lower: SmallVec<_, 16> = pods.filter(|other| is_lower(other, rules.pod)).collect();
        let mut trial = Trial::new(rules, node);
        lower.iter().for_each(|other| trial.remove(other));
        if !trial.passes() {
            return Err(trial.reasons());
        }
        lower.sort_unstable_by(|a, b| {
            importance(b).cmp(&importance(a)).then_with(|| a.uid.cmp(&b.uid))
        });
        let protected = budgets.protected(&lower);
        let mut candidate = Self { node, victims: SmallVec::new(), broken_budgets: 0 };
        for wanted in [true, false] {
            for (&other, _) in
                lower.iter().zip(&protected).filter(|&(_, &protected)| protected == wanted)
            {
                trial.add(other);
                if !trial.passes() {
                    trial.remove(other);
                    candidate.victims.push(other);
                    candidate.broken_budgets += usize::from(wanted);
                }
            }
        }
        candidate.victims.sort_by_key(|victim| Reverse(importance(victim)));
        // With no victim, the node failed only without its nominees, and evicting would not help.
        if candidate.victims.is_empty() { Err(Vec::new()) } else { Ok(candidate) }
    }

    pub fn harm(&self) -> Harm {
        let (top_priority, earliness) = importance(self.victims[0]);
        let priority_sum =
            self.victims.iter().map(|victim| weight(victim.footprint.priority)).sum();
        Harm {
            broken_budgets: self.broken_budgets,
            top_priority,
            priority_sum,
            victims: self.victims.len(),
            earliness,
        }
    }

    pub fn beats(&self, other: &Self, cluster: &Cluster) -> bool {
        is_better(cluster, &(self.harm(), self.node), &(other.harm(), other.node))
    }
}

/// In upstream's order: less is better.
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
pub struct Harm {
    pub broken_budgets: usize,
    pub top_priority: i32,
    pub priority_sum: i64,
    pub victims: usize,
    pub earliness: Reverse<Timestamp>,
}

/// Never negative, so that one more victim never counts as less harm.
pub fn weight(priority: i32) -> i64 {
    i64::from(priority) + (1 << 31)
}

#[inline]
pub fn is_better(cluster: &Cluster, ours: &(Harm, NodeId), theirs: &(Harm, NodeId)) -> bool {
    let by_node = || {
        let [ours, theirs] = [ours.1, theirs.1].map(|node| cluster.host(node));
        let by_price = ours.rate.paid_hourly().total_cmp(&theirs.rate.paid_hourly());
        by_price.then_with(|| ours.node.name.cmp(&theirs.node.name))
    };
    ours.0.cmp(&theirs.0).then_with(by_node).is_lt()
}

/// Higher priority, then an earlier start.
pub fn importance(pod: &Pod) -> (i32, Reverse<Timestamp>) {
    (pod.footprint.priority, Reverse(pod.start_or_future()))
}
