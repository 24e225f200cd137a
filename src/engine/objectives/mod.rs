//! The objectives, sixteen nodes at a time.
//!
//! Invariant: a value is finite, lower is better, and it does not depend on any other node. Only
//! operations that round alike on every processor are used, so the vector level changes nothing.

mod cost;
mod headroom;
mod long_run;
mod room;
mod run;
mod stranding;

use std::ops::Range;

use fearless_simd::{Level, dispatch, f32x16, prelude::*, u32x16};
use fearless_simd_macros::simd;
use smallvec::SmallVec;

pub use run::{Run, assumes_cheap_nights};

use super::cluster::{BLOCK, Block, CORES_PER_MILLICORE, Cluster, Column, GIB_PER_BYTE, NodeSet};
use super::forecast::Forecast;
use crate::model::{Goal, LongRun, Objective, Pod, Resource};
use crate::pareto::{LANES, Points};
use cost::Costs;
use long_run::Tolls;

/// Scores nodes for one pod.
pub struct Scorer<'a> {
    cluster: &'a Cluster,
    goals: &'a [Goal],
    demand: Demand<'a>,
    run: Run,
    tolls: Tolls,
}

/// All that the scores depend on, beside the nodes and the pod's footprint.
#[derive(PartialEq)]
pub struct Premises {
    objectives: SmallVec<[Objective; 8]>,
    cohort: u32,
    forecast: Forecast,
    start: u32,
    least_hourly: f32,
    tolls: Option<Tolls>,
}

/// What the pod asks for, in ranking's units.
struct Demand<'a> {
    cpu: f32,
    memory: f32,
    accelerators: Vec<(&'a Resource, f32)>,
    /// 0 for a service.
    cohort: u32,
}

impl<'a> Scorer<'a> {
    /// `waiting` is how many of the pod's cohort wait behind it.
    pub fn new(
        cluster: &'a Cluster,
        pod: &'a Pod,
        (goals, weights): (&'a [Goal], LongRun),
        run: Run,
        waiting: u32,
    ) -> Self {
        let footprint = &pod.footprint;
        let demand = Demand {
            cpu: (footprint.ranked_cpu as f64 * CORES_PER_MILLICORE) as f32,
            memory: (footprint.ranked_memory as f64 * GIB_PER_BYTE) as f32,
            accelerators: footprint.requests.accelerators().map(|(r, n)| (r, n as f32)).collect(),
            cohort: pod.timing.as_ref().map_or(0, |timing| timing.cohort()),
        };
        Self {
            cluster,
            goals,
            demand,
            tolls: Tolls::new(cluster, pod, &run, waiting, weights),
            run,
        }
    }

    pub fn premises(&self) -> Premises {
        let Run { forecast, start, least_hourly, .. } = self.run;
        let objectives: SmallVec<_> = self.goals.iter().map(|goal| goal.objective).collect();
        let tolls = objectives.contains(&Objective::LongRunCost).then_some(self.tolls);
        Premises { objectives, cohort: self.demand.cohort, forecast, start, least_hourly, tolls }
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
    let Scorer { cluster, goals, demand, run, tolls } = scorer;
    let [needs_cost, needs_long_run] = [Objective::Cost, Objective::LongRunCost]
        .map(|wanted| goals.iter().any(|goal| goal.objective == wanted));
    for (nth, &word) in blocks.zip(words) {
        let block = &cluster.blocks()[nth];
        for part in 0..BLOCK / LANES {
            let chosen = (word >> (part * LANES)) as u16;
            if chosen == 0 {
                continue;
            }
            let lanes = Lanes { simd, block, part };
            // Worked out here, or the compiler would hoist them from the match for every policy.
            let (mut cost, mut long_run_cost) = (lanes.splat(0.0), lanes.splat(0.0));
            if needs_cost || needs_long_run {
                let costs = Costs::of(lanes, demand, run);
                cost = costs.total(lanes);
                if needs_long_run {
                    long_run_cost = long_run::cost(lanes, &costs, run, tolls);
                }
            }
            points.push_lanes(
                simd,
                (nth * BLOCK + part * LANES) as u32,
                chosen,
                #[inline(always)]
                |goal| match goals[goal].objective {
                    Objective::Cost => cost,
                    Objective::LongRunCost => long_run_cost,
                    Objective::Carbon => cost::carbon(lanes, demand, run),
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

    #[inline(always)]
    fn times(self, column: &Column<u32>) -> u32x16<S> {
        u32x16::load_array_ref(self.simd, self.slice(column))
    }

    /// The greatest of the pod's shares of each node's CPU, memory and accelerators.
    #[inline(always)]
    fn share(self, demand: &Demand) -> f32x16<S> {
        room::share(self, &self.block.cpu, demand.cpu)
            .max(room::share(self, &self.block.memory, demand.memory))
            .max(self.accelerator_share(demand))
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
