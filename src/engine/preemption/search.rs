//! Finds the node on which preemption does least harm, while trying few.
//!
//! Each block has a bound, at first the least of its nodes' floors. The block with the least bound
//! is searched, which makes its bound exact, until an exact one is the least. Each agent takes a
//! stretch of the blocks.

use std::cmp::Reverse;
use std::collections::BinaryHeap;

use smallvec::SmallVec;

use super::Budgets;
use super::candidate::{Candidate, Harm, is_better};
use super::floor::{self, Floor};
use crate::engine::Agents;
use crate::engine::cluster::{BLOCK, Cluster, NodeId, NodeSet};
use crate::engine::filters::Rules;
use crate::engine::memo::{Memo, Stretch};
use crate::pareto::each_lane;

/// Weighing this many blocks takes several times as long as waking a thread.
const MANY_BLOCKS: usize = 256;

#[derive(Default)]
pub struct Search {
    agents: Agents,
    /// For the latest few workloads, latest first. Each holds until a budget changes.
    memos: [Memo<u64, Bound>; 8],
}

#[derive(Default)]
struct Bound {
    least: Option<(Harm, NodeId)>,
    is_exact: bool,
}

impl Search {
    pub fn new(agents: Agents) -> Self {
        Self { agents, ..Self::default() }
    }

    /// Each of `nodes` has a pod of lower priority.
    pub fn best<'a>(&mut self, rules: &'a Rules<'a>, nodes: &NodeSet) -> Option<Candidate<'a>> {
        let Rules { cluster, pod, .. } = *rules;
        let known = self.memos.iter().position(|memo| memo.is_for(&pod.footprint));
        let last = self.memos.len() - 1;
        self.memos[..=known.unwrap_or(last)].rotate_right(1);
        let memo = &mut self.memos[0];
        // A nominee's own room is not held against it, so it is like none of its replicas.
        match rules.are_local() && pod.nominated_node.is_none() {
            true => memo.recall(&pod.footprint, cluster.facts.budget_changes),
            false => memo.forget(),
        }
        let bounds = memo.all(cluster);
        let agents = self.agents.count(|| {
            cluster.blocks().len() >= MANY_BLOCKS
                && bounds.stale_count(cluster, nodes) >= MANY_BLOCKS
        });
        let mut shares = SmallVec::<_, 1>::from_iter(bounds.split(agents).map(|it| (it, None)));
        self.agents.work(&mut shares, |_, (bounds, best)| *best = least_harm(rules, nodes, bounds));
        let (_, node) = best_of(cluster, shares.into_iter().filter_map(|(_, best)| best))?;
        Candidate::on(rules, node, &mut Budgets::of(cluster)).ok()
    }
}

fn least_harm(
    rules: &Rules,
    nodes: &NodeSet,
    bounds: &mut Stretch<Bound>,
) -> Option<(Harm, NodeId)> {
    let Rules { cluster, pod, .. } = *rules;
    let floors = |block: usize| {
        let nodes = each_lane(nodes.as_slice()[block] as u64).map(move |lane| block * BLOCK + lane);
        nodes.filter_map(|node| match floor::of(cluster, pod, node) {
            Floor::Harm(harm) => Some((harm, node)),
            Floor::Short(_) => None,
        })
    };
    bounds.refresh(cluster, nodes, |block, bound| {
        *bound = Bound { least: best_of(cluster, floors(block)), is_exact: false }
    });

    let exact = bounds.results().filter(|bound| bound.is_exact).filter_map(|bound| bound.least);
    let mut best = best_of(cluster, exact);
    let could_win = |floor: &_, best: &Option<_>| {
        best.as_ref().is_none_or(|best| is_better(cluster, floor, best))
    };
    let open = bounds.results().filter(|bound| !bound.is_exact).filter_map(|bound| bound.least);
    let mut open = BinaryHeap::from_iter(open.filter(|it| could_win(it, &best)).map(Reverse));
    let mut budgets = Budgets::of(cluster);
    while let Some(Reverse((harm, node))) = open.pop()
        && best.is_none_or(|(least, _)| harm <= least)
    {
        if !could_win(&(harm, node), &best) {
            continue;
        }
        let mut floors: SmallVec<_, BLOCK> = floors(node / BLOCK).collect();
        floors.sort_unstable();
        let mut least = None;
        for floor in floors {
            if could_win(&floor, &least)
                && let Ok(candidate) = Candidate::on(rules, floor.1, &mut budgets)
            {
                least = best_of(cluster, least.into_iter().chain([(candidate.harm(), floor.1)]));
            }
        }
        *bounds.of_block(node / BLOCK) = Bound { least, is_exact: true };
        best = best_of(cluster, best.into_iter().chain(least));
    }
    best
}

fn best_of(cluster: &Cluster, all: impl Iterator<Item = (Harm, NodeId)>) -> Option<(Harm, NodeId)> {
    all.reduce(|best, other| if is_better(cluster, &other, &best) { other } else { best })
}
