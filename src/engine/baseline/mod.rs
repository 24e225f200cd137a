//! What a replay compares lsmos with: kube-scheduler 1.34's scores, first fit, and the
//! job-grouping paper's rule.
//!
//! They share lsmos's queue, filters and preemption. Upstream scores a sample of a large cluster
//! and breaks ties at random; these score every node and take the first by name, which packs better.

mod resources;
mod scores;
mod wishes;

use fearless_simd::Level;

use super::cluster::{BLOCK, Cluster, Column, NodeSet};
use super::memo::Memo;
use crate::model::{Baseline, Pod};
use scores::Scores;

/// The most that one plugin gives, before its weight.
const FULL_MARKS: f64 = 100.0;

#[derive(Default)]
pub struct Rival {
    /// By whether it packs.
    resource_scores: Memo<bool, Column<i32>>,
}

impl Rival {
    /// Keeps the nodes among which kube-scheduler would draw lots.
    pub fn keep_best(
        &mut self,
        level: Level,
        cluster: &Cluster,
        pod: &Pod,
        baseline: Baseline,
        nodes: &mut NodeSet,
    ) {
        let packs = match baseline {
            Baseline::FirstFit => return,
            Baseline::BigAndSmall => return keep_largest(cluster, nodes),
            Baseline::LeastAllocated => false,
            Baseline::MostAllocated | Baseline::PrepaidFirst => true,
        };
        let memo = &mut self.resource_scores;
        memo.recall(&pod.footprint, packs);
        let mut all = memo.all(cluster);
        all.refresh(cluster, nodes, |nth, scores| {
            let (block, lanes) = (&cluster.blocks()[nth], nodes.as_slice()[nth]);
            resources::score(level, block, lanes, &pod.footprint, packs, scores)
        });
        let mut total = Scores::new(level, cluster);
        total
            .values()
            .as_chunks_mut()
            .0
            .iter_mut()
            .zip(all.results())
            .for_each(|(total, it)| *total = **it);
        wishes::add(level, cluster, pod, baseline, nodes, &mut total);
        if let Some(worse) = total.below_best(nodes) {
            nodes.difference_with(&worse);
        }
    }
}

/// The paper takes the nodes in order of their power.
fn keep_largest(cluster: &Cluster, nodes: &mut NodeSet) {
    let size = |node: usize| cluster.blocks()[node / BLOCK].cpu.stock.size.lanes[node % BLOCK];
    let (largest, all) = (nodes.ones().map(size).max(), nodes.clone());
    all.ones().filter(|&node| Some(size(node)) < largest).for_each(|node| nodes.remove(node));
}
