//! The objectives, sixteen nodes at a time.
//!
//! Invariant: a value is finite, lower is better, and it does not depend on any other node. Only
//! operations that round alike on every processor are used, so the vector level changes nothing.

mod cost;
mod headroom;
mod room;
mod stranding;

use std::ops::Range;

use fearless_simd::{Level, dispatch, f32x16, prelude::*};
use fearless_simd_macros::simd;
use jiff::Timestamp;

pub use cost::{assumes_cheap_nights, costed_time};

use super::cluster::{BLOCK, Block, CORES_PER_MILLICORE, Cluster, Column, GIB_PER_BYTE, NodeSet};
use crate::model::{Goal, Objective, Pod, Policy, Resource};
use crate::pareto::{LANES, Points};
use cost::Run;

/// Scores nodes for one pod.
pub struct Scorer<'a> {
    cluster: &'a Cluster,
    goals: &'a [Goal],
    demand: Demand<'a>,
    run: Run,
}

/// What the pod asks for, in ranking's units.
struct Demand<'a> {
    cpu: f32,
    memory: f32,
    accelerators: Vec<(&'a Resource, f32)>,
}

impl<'a> Scorer<'a> {
    pub fn new(
        cluster: &'a Cluster,
        pod: &'a Pod,
        policy: &Policy,
        goals: &'a [Goal],
        now: Timestamp,
    ) -> Self {
        let footprint = &pod.footprint;
        let demand = Demand {
            cpu: (footprint.ranked_cpu as f64 * CORES_PER_MILLICORE) as f32,
            memory: (footprint.ranked_memory as f64 * GIB_PER_BYTE) as f32,
            accelerators: footprint.requests.accelerators().map(|(r, n)| (r, n as f32)).collect(),
        };
        Self { cluster, goals, demand, run: Run::new(cluster, pod, policy, now) }
    }

    /// Fills `points` with the values of those `nodes` that are in `blocks`, one column for each goal.
    pub fn score(&self, level: Level, nodes: &NodeSet, blocks: Range<usize>, points: &mut Points) {
        let words = &nodes.as_slice()[blocks.clone()];
        points.reset(self.goals.len());
        points.reserve(words.iter().map(|word| word.count_ones() as usize).sum());
        dispatch!(level, simd => score(simd, self, words, blocks, points));
    }
}

#[simd]
fn score<S: Simd>(
    simd: S,
    scorer: &Scorer,
    words: &[usize],
    blocks: Range<usize>,
    points: &mut Points,
) {
    let Scorer { cluster, goals, demand, run } = scorer;
    for (nth, &word) in blocks.zip(words) {
        let block = &cluster.blocks()[nth];
        for part in 0..BLOCK / LANES {
            let chosen = (word >> (part * LANES)) as u16;
            if chosen == 0 {
                continue;
            }
            let lanes = Lanes { simd, block, part };
            points.push_lanes(
                simd,
                (nth * BLOCK + part * LANES) as u32,
                chosen,
                #[inline(always)]
                |goal| match goals[goal].objective {
                    Objective::Cost => cost::added(lanes, demand, run),
                    Objective::CpuLeft => room::left(lanes, &block.cpu, demand.cpu),
                    Objective::MemoryLeft => room::left(lanes, &block.memory, demand.memory),
                    Objective::CpuLoad => room::load(lanes, &block.cpu, demand.cpu),
                    Objective::MemoryLoad => room::load(lanes, &block.memory, demand.memory),
                    Objective::Stranding => stranding::rise(lanes, demand),
                    Objective::Headroom => headroom::rise(lanes, demand),
                },
            );
        }
    }
}

/// Sixteen nodes of a block.
#[derive(Clone, Copy)]
struct Lanes<'a, S> {
    simd: S,
    block: &'a Block,
    part: usize,
}

impl<S: Simd> Lanes<'_, S> {
    #[inline(always)]
    fn slice<T>(self, column: &Column<T>) -> &[T; LANES] {
        &column.as_chunks().0[self.part]
    }

    #[inline(always)]
    fn get(self, column: &Column<f32>) -> f32x16<S> {
        f32x16::load_array_ref(self.simd, self.slice(column))
    }

    #[inline(always)]
    fn splat(self, value: f32) -> f32x16<S> {
        f32x16::splat(self.simd, value)
    }

    /// The share of each node's accelerators that the pod takes.
    #[inline(always)]
    fn accelerator_share(self, demand: &Demand) -> f32x16<S> {
        let mut share = self.splat(0.0);
        for &(resource, amount) in &demand.accelerators {
            if let Some(extra) = self.block.extra(resource) {
                share = share.max(self.get(&extra.per_unit) * amount);
            }
        }
        share
    }
}
