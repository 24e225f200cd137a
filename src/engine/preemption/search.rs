//! Finds the node on which preemption does least harm, while trying few.
//!
//! Each block has a bound, at first the least of its nodes' floors. The block with the least bound
//! is searched, which makes its bound exact, until an exact one is the least.

use smallvec::SmallVec;

use super::Budgets;
use super::candidate::{Candidate, Harm, is_better};
use super::floor::{self, Floor};
use crate::engine::cluster::{BLOCK, NodeId, NodeSet};
use crate::engine::filters::Rules;
use crate::engine::memo::Memo;

#[derive(Default)]
pub struct Search {
    /// For the latest few workloads, latest first. Each holds until a budget changes.
    memos: [Memo<u64, Bound, 1>; 8],
}

#[derive(Default)]
struct Bound {
    least: Option<(Harm, NodeId)>,
    is_exact: bool,
}

impl Search {
    /// Each of `nodes` has a pod of lower priority.
    pub fn best<'a>(&mut self, rules: &'a Rules<'a>, nodes: &NodeSet) -> Option<Candidate<'a>> {
        let Rules { cluster, pod, .. } = *rules;
        let known = self.memos.iter().position(|memo| memo.is_for(&pod.footprint));
        let last = self.memos.len() - 1;
        self.memos[..=known.unwrap_or(last)].rotate_right(1);
        let bounds = &mut self.memos[0];
        // A nominee's own room is not held against it, so it is like none of its replicas.
        match rules.are_local() && pod.nominated_node.is_none() {
            true => _ = bounds.recall(&pod.footprint, cluster.facts.budget_changes),
            false => bounds.forget(),
        }
        let floors = |block: usize| {
            let nodes = lanes_of(nodes.as_slice()[block]).map(move |lane| block * BLOCK + lane);
            nodes.filter_map(|node| match floor::of(cluster, pod, node) {
                Floor::Harm(harm) => Some((harm, node)),
                Floor::Short(_) => None,
            })
        };
        let better = |best, other| if is_better(cluster, &other, &best) { other } else { best };
        bounds.refresh(cluster, nodes, |blocks, bound| {
            *bound = Bound { least: floors(blocks.start).reduce(better), is_exact: false }
        });

        let mut budgets = Budgets::of(cluster);
        loop {
            let (_, node) = *bounds
                .results()
                .filter_map(|bound| bound.least.as_ref())
                .reduce(|best, it| if is_better(cluster, it, best) { it } else { best })?;
            let bound = bounds.of_block(node / BLOCK);
            if bound.is_exact {
                return Candidate::on(rules, node, &mut budgets).ok();
            }
            let mut floors: SmallVec<[_; BLOCK]> = floors(node / BLOCK).collect();
            floors.sort_unstable();
            *bound = Bound { least: None, is_exact: true };
            for floor in floors {
                if bound.least.is_none_or(|best| is_better(cluster, &floor, &best))
                    && let Ok(candidate) = Candidate::on(rules, floor.1, &mut budgets)
                {
                    bound.least =
                        bound.least.into_iter().chain([(candidate.harm(), floor.1)]).reduce(better);
                }
            }
        }
    }
}

fn lanes_of(word: usize) -> impl Iterator<Item = usize> {
    let rests = std::iter::successors(Some(word), |rest| Some(rest & rest.wrapping_sub(1)));
    rests.take_while(|&rest| rest != 0).map(|rest| rest.trailing_zeros() as usize)
}
