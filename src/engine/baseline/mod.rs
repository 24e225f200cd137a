//! What a replay compares lsmos with: kube-scheduler 1.34's scores, and first fit.
//!
//! They share lsmos's queue, filters and preemption. Upstream scores a sample of a large cluster
//! and breaks ties at random; these score every node and take the first by name, which packs better.

mod resources;
mod wishes;

use fearless_simd::Level;

use super::cluster::{Cluster, NodeId, NodeSet};
use super::scores::Scores;
use crate::model::{Baseline, Pod};

/// The most that one plugin gives, before its weight.
const FULL_MARKS: f64 = 100.0;

pub fn choose(
    level: Level,
    cluster: &Cluster,
    pod: &Pod,
    baseline: Baseline,
    mut nodes: NodeSet,
) -> Option<NodeId> {
    keep_best(level, cluster, pod, baseline, &mut nodes);
    cluster.first_by_name(&nodes)
}

/// Keeps the nodes among which kube-scheduler would draw lots.
pub fn keep_best(
    level: Level,
    cluster: &Cluster,
    pod: &Pod,
    baseline: Baseline,
    nodes: &mut NodeSet,
) {
    let packs = match baseline {
        Baseline::FirstFit => return,
        Baseline::LeastAllocated => false,
        Baseline::MostAllocated => true,
    };
    let mut total = Scores::new(level, cluster);
    resources::score(level, cluster, pod, packs, nodes, total.values());
    wishes::add(level, cluster, pod, nodes, &mut total);
    if let Some(worse) = total.below_best(nodes) {
        nodes.difference_with(&worse);
    }
}
