//! A whole number for each node, which the plugins scale and add up.

use fearless_simd::{Level, dispatch, i32x16, mask32x16, prelude::*};
use fearless_simd_macros::simd;

use crate::engine::cluster::{BLOCK, Cluster, NodeId, NodeSet, NodeSums};
use crate::pareto::LANES;

/// Higher is better. It costs nothing until something is added.
pub struct Scores<'a> {
    level: Level,
    cluster: &'a Cluster,
    values: Vec<i32>,
}

impl NodeSums for Scores<'_> {
    fn add(&mut self, nodes: &NodeSet, amount: i32) {
        let level = self.level;
        dispatch!(level, simd => add(simd, self.values(), nodes, amount));
    }

    fn add_to_node(&mut self, node: NodeId, amount: i32) {
        self.values()[node] += amount;
    }
}

impl<'a> Scores<'a> {
    pub fn new(level: Level, cluster: &'a Cluster) -> Self {
        Self { level, cluster, values: Vec::new() }
    }

    pub fn values(&mut self) -> &mut [i32] {
        self.values.resize(self.cluster.present.len(), 0);
        &mut self.values
    }

    /// The least and the greatest score among `nodes`, unless nothing has been added.
    pub fn extent(&self, nodes: &NodeSet) -> Option<(i32, i32)> {
        (!self.values.is_empty())
            .then(|| dispatch!(self.level, simd => extent(simd, &self.values, nodes)))
    }

    /// Adds each node's score in `other`, as `scale` converts it.
    pub fn add_scaled(&mut self, other: &Scores, scale: impl Fn(f64) -> i32) {
        let pairs = self.values().iter_mut().zip(&other.values);
        pairs.for_each(|(total, &score)| *total = total.wrapping_add(scale(score.into())));
    }

    /// The nodes that score under the best of `nodes`.
    pub fn below_best(&self, nodes: &NodeSet) -> Option<NodeSet> {
        (!self.values.is_empty())
            .then(|| dispatch!(self.level, simd => below_best(simd, &self.values, nodes)))
    }
}

#[inline(always)]
fn lanes<S: Simd>(simd: S, nodes: &NodeSet, at: usize) -> mask32x16<S> {
    let word = nodes.as_slice().get(at / BLOCK).copied().unwrap_or(0);
    mask32x16::from_bitmask(simd, (word >> (at % BLOCK)) as u64)
}

#[simd]
fn add<S: Simd>(simd: S, values: &mut [i32], nodes: &NodeSet, amount: i32) {
    for (nth, values) in values.as_chunks_mut::<LANES>().0.iter_mut().enumerate() {
        let before = i32x16::load_array_ref(simd, values);
        lanes(simd, nodes, nth * LANES).select(before + amount, before).store_array(values);
    }
}

#[simd]
fn extent<S: Simd>(simd: S, values: &[i32], nodes: &NodeSet) -> (i32, i32) {
    let (mut least, mut greatest) = (i32x16::splat(simd, i32::MAX), i32x16::splat(simd, i32::MIN));
    for (nth, values) in values.as_chunks::<LANES>().0.iter().enumerate() {
        let (among, values) =
            (lanes(simd, nodes, nth * LANES), i32x16::load_array_ref(simd, values));
        least = among.select(least.min(values), least);
        greatest = among.select(greatest.max(values), greatest);
    }
    (least.reduce_min(), greatest.reduce_max())
}

#[simd]
fn below_best<S: Simd>(simd: S, values: &[i32], nodes: &NodeSet) -> NodeSet {
    let (vectors, _) = values.as_chunks::<LANES>();
    let (_, best) = extent(simd, values, nodes);
    let mut worse = NodeSet::with_capacity(nodes.len());
    for (word, vectors) in worse.as_mut_slice().iter_mut().zip(vectors.chunks(BLOCK / LANES)) {
        for (nth, values) in vectors.iter().enumerate() {
            *word |= (i32x16::load_array_ref(simd, values).simd_lt(best).to_bitmask() as usize)
                << (nth * LANES);
        }
    }
    worse
}
