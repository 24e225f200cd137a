//! Makes room for a pod by evicting pods of lower priority, as kube-scheduler does.
//!
//! Upstream tries a sample of the nodes. We try them all, and where its order leaves a tie we take
//! the cheaper node.

mod budgets;
mod candidate;
mod floor;
mod search;

use std::cmp::Reverse;
use std::fmt;
use std::sync::Arc;

use fearless_simd::{Level, dispatch, i32x16, prelude::*};
use fearless_simd_macros::simd;
use smallvec::SmallVec;

use super::cluster::{Cluster, NodeId, NodeSet};
use super::feasibility::{Feasibility, unavailable};
use super::filters::{self, Rules};
use super::rejection::Rejection;
use super::{Agents, Proposal};
use crate::model::{Pod, Resource};
use budgets::Budgets;
use candidate::{Candidate, importance};
use floor::Floor;
use search::Search;

const SHORTAGES: [Rejection; 2] =
    [Rejection::Short(Resource::Cpu), Rejection::Short(Resource::Memory)];

pub enum Preemption {
    Evict {
        node: NodeId,
        victims: Vec<Arc<Pod>>,
    },
    /// The victims of an earlier attempt are still leaving the pod's nominated node.
    Underway,
    Forbidden,
    /// `obstacles` are the rejections that outlast every pod of lower priority.
    NoUse {
        message: String,
        obstacles: Vec<Rejection>,
    },
}

/// What follows the filters' message.
impl fmt::Display for Preemption {
    fn fmt(&self, f: &mut fmt::Formatter) -> fmt::Result {
        let why = match self {
            Self::Evict { .. } => return Ok(()),
            Self::Underway => "not eligible due to a terminating pod on the nominated node.",
            Self::Forbidden => "not eligible due to preemptionPolicy=Never.",
            Self::NoUse { message, .. } => message,
        };
        write!(f, " preemption: {why}")
    }
}

/// Keeps what it learns for one replica for the next.
pub struct Preempter {
    search: Search,
}

impl Preempter {
    pub fn new(agents: Agents) -> Self {
        Self { search: Search::new(agents) }
    }

    pub fn plan(&mut self, level: Level, rules: &Rules, feasibility: &Feasibility) -> Preemption {
        let Rules { cluster, pod, .. } = *rules;
        if pod.constraints.never_preempts {
            return Preemption::Forbidden;
        }
        let hopeful = hopeful_nodes(level, rules, feasibility);
        let nominated = pod.nominated_node.as_deref().and_then(|name| cluster.find(name));
        let is_leaving =
            |other: &Arc<Pod>| is_lower(other, pod) && cluster.is_being_preempted(other);
        if nominated
            .is_some_and(|node| hopeful[node] && cluster.host(node).pods.iter().any(is_leaving))
        {
            return Preemption::Underway;
        }

        let mut tried = hopeful.clone();
        match cluster.has_pod_below(pod.footprint.priority) {
            true => {
                dispatch!(level, simd => keep_with_pod_below(simd, cluster, pod.footprint.priority, &mut tried))
            }
            false => tried.clear(),
        }
        if !tried.is_clear()
            && let Some(Candidate { node, victims, .. }) = self.search.best(rules, &tried)
        {
            return Preemption::Evict { node, victims: victims.into_iter().cloned().collect() };
        }
        let failures = obstacles(rules, feasibility, &tried);
        let (hopeful, tried) = (hopeful.count_ones(..), tried.count_ones(..));
        let counts = [
            ("No preemption victims found for incoming pod".to_owned(), hopeful - tried),
            (
                "Preemption is not helpful for scheduling".to_owned(),
                feasibility.node_count - hopeful,
            ),
        ];
        let counts = counts
            .into_iter()
            .chain(failures.iter().map(|(reason, count)| (reason.to_string(), *count)));
        let message = unavailable(feasibility.node_count, counts);
        Preemption::NoUse {
            message,
            obstacles: failures.into_iter().map(|(reason, _)| reason).collect(),
        }
    }
}

#[simd]
fn keep_with_pod_below<S: Simd>(simd: S, cluster: &Cluster, priority: i32, nodes: &mut NodeSet) {
    for (word, block) in nodes.as_mut_slice().iter_mut().zip(cluster.blocks()) {
        let mut has_lower = 0;
        for (nth, lowest) in block.lowest_priority.as_chunks::<16>().0.iter().enumerate() {
            has_lower |=
                i32x16::load_array_ref(simd, lowest).simd_lt(priority).to_bitmask() << (16 * nth);
        }
        *word &= has_lower as usize;
    }
}

/// For each reason, how many of `nodes` it rules out with every lower pod gone.
fn obstacles(rules: &Rules, feasibility: &Feasibility, nodes: &NodeSet) -> Vec<(Rejection, usize)> {
    let Rules { cluster, pod, .. } = *rules;
    // The tiers know nothing of other rules, or of nominees.
    let mut unclear = cluster.no_nodes();
    unclear.extend(cluster.nominated_nodes().filter_map(|name| cluster.find(name)));
    let others = feasibility.rejections.iter().filter(|(reason, _)| !SHORTAGES.contains(reason));
    others.for_each(|(_, nodes)| unclear.union_with(nodes));

    let (mut counts, mut budgets) = (Vec::<(Rejection, usize)>::new(), Budgets::of(cluster));
    let mut count = |reason: &Rejection| match counts.iter_mut().find(|(known, _)| known == reason)
    {
        Some((_, count)) => *count += 1,
        None => counts.push((reason.clone(), 1)),
    };
    for node in nodes.ones() {
        match floor::of(cluster, pod, node) {
            Floor::Short(is_short) if !unclear[node] => SHORTAGES
                .iter()
                .zip(is_short)
                .filter(|&(_, is_short)| is_short)
                .for_each(|(it, _)| count(it)),
            _ => {
                Candidate::on(rules, node, &mut budgets).err().iter().flatten().for_each(&mut count)
            }
        }
    }
    counts
}

/// `None` if we have not seen every node and victim.
pub fn least_harmful(cluster: &Cluster, proposals: &[Proposal]) -> Option<NodeId> {
    let candidate = |Proposal { node, victims, broken_budgets }: &Proposal| {
        let mut victims: SmallVec<_, 8> =
            victims.iter().map(|uid| cluster.placed(uid)).collect::<Option<_>>()?;
        victims.sort_by_key(|victim| Reverse(importance(victim)));
        let node = cluster.find(node).filter(|_| !victims.is_empty())?;
        Some(Candidate { node, victims, broken_budgets: *broken_budgets })
    };
    let candidates: Vec<_> = proposals.iter().map(candidate).collect::<Option<_>>()?;
    let best = candidates.iter().reduce(|best, it| if it.beats(best, cluster) { it } else { best });
    Some(best?.node)
}

/// A gang gains nothing by evicting its own.
pub fn is_lower(other: &Pod, pod: &Pod) -> bool {
    other.footprint.priority < pod.footprint.priority
        && pod.gang().is_none_or(|gang| other.gang() != Some(gang))
}

/// The nodes that were rejected for something that evicting pods could change.
fn hopeful_nodes(level: Level, rules: &Rules, feasibility: &Feasibility) -> NodeSet {
    let mut hopeful = rules.cluster.present.clone();
    for (reason, nodes) in &feasibility.rejections {
        match reason {
            Rejection::Short(Resource::Pods) => {}
            Rejection::Short(resource) => {
                hopeful.difference_with(&filters::too_small(
                    level,
                    rules.cluster,
                    rules.pod,
                    resource,
                    nodes.clone(),
                ));
            }
            reason if reason.is_about_other_pods() => {}
            _ => hopeful.difference_with(nodes),
        }
    }
    hopeful
}
