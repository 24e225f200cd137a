//! The objectives, for sixteen nodes at a time, and their lower bounds for sixteen groups.
//!
//! Invariant: a value is finite, lower is better, and it does not depend on any other node. Only
//! operations that round alike on every processor are used, so the vector level changes nothing.

mod cost;
mod headroom;
mod interval;
mod lanes;
mod long_run;
mod room;
mod run;
mod stranding;

use fearless_simd::prelude::*;

pub use run::{Run, assumes_cheap_nights};

use super::blackboards::{Blackboards, CORES_PER_MILLICORE, CPU, GIB_PER_BYTE, Group, MEMORY};
use super::cluster::{Cluster, NodeId};
use crate::model::{Goal, LongRun, Objective, Pod, Resources};
use crate::pareto::LANES;
use cost::Costs;
use interval::Interval;
use lanes::Lanes;
use long_run::Tolls;

/// A policy names each objective at most once.
pub const MOST_GOALS: usize = 9;

/// For each goal, the value of each lane.
pub type Values = [[f32; LANES]; MOST_GOALS];

/// Scores nodes for one pod.
pub struct Scorer<'a> {
    pub goals: &'a [Goal],
    demand: Demand<'a>,
    run: Run,
    tolls: Tolls,
    needs_costs: bool,
    needs_long_run: bool,
}

/// What the pod asks for, in ranking's units.
struct Demand<'a> {
    cpu: f32,
    memory: f32,
    requests: &'a Resources,
    /// 0 for a service.
    cohort: u32,
}

impl<'a> Scorer<'a> {
    /// `waiting` is how many of the pod's cohort wait behind it.
    pub fn new(
        cluster: &Cluster,
        pod: &'a Pod,
        (goals, weights): (&'a [Goal], LongRun),
        run: Run,
        waiting: u32,
    ) -> Self {
        let footprint = &pod.footprint;
        let demand = Demand {
            cpu: (footprint.ranked_cpu as f64 * CORES_PER_MILLICORE) as f32,
            memory: (footprint.ranked_memory as f64 * GIB_PER_BYTE) as f32,
            requests: &footprint.requests,
            cohort: pod.timing.as_ref().map_or(0, |timing| timing.cohort()),
        };
        let [needs_cost, needs_long_run] = [Objective::Cost, Objective::LongRunCost]
            .map(|wanted| goals.iter().any(|goal| goal.objective == wanted));
        let tolls = Tolls::new(cluster, pod, &run, waiting, weights);
        Self {
            goals,
            demand,
            tolls,
            run,
            needs_costs: needs_cost || needs_long_run,
            needs_long_run,
        }
    }

    pub fn requests(&self) -> &'a Resources {
        self.demand.requests
    }

    /// The nodes that may do better than their groups' bounds, as they run a sibling of the pod.
    pub fn exceptions(&self, boards: &Blackboards) -> impl Iterator<Item = NodeId> {
        let cohort = Some(self.demand.cohort).filter(|&it| it != 0 && self.needs_costs);
        let since = self.run.start.saturating_sub(cost::TOGETHER);
        cohort.into_iter().flat_map(move |cohort| boards.joined_by(cohort, since))
    }

    /// The values of a leaf's nodes, or lower bounds for each of the groups in a page.
    #[inline(always)]
    pub fn score<S: Simd>(&self, simd: S, group: Group, values: &mut Values) {
        let Group { tree, low, high, .. } = group;
        match group.page.height {
            0 => self.score_lanes(Lanes { simd, tree, low, high: low, are_nodes: true }, values),
            _ => self.score_lanes(Lanes { simd, tree, low, high, are_nodes: false }, values),
        }
    }

    #[inline(always)]
    fn score_lanes<S: Simd>(&self, lanes: Lanes<S>, values: &mut Values) {
        let Self { goals, demand, run, tolls, .. } = self;
        // Worked out here, or the compiler would hoist them from the match for every policy.
        let (mut cost, mut long_run_cost) = (lanes.splat(0.0), lanes.splat(0.0));
        if self.needs_costs {
            let costs = Costs::of(lanes, demand, run);
            cost = costs.total(lanes);
            if self.needs_long_run {
                long_run_cost = long_run::cost(lanes, &costs, run, tolls);
            }
        }
        for (goal, values) in goals.iter().zip(values) {
            let value = match goal.objective {
                Objective::Cost => cost,
                Objective::LongRunCost => long_run_cost,
                Objective::Carbon => cost::carbon(lanes, demand, run),
                Objective::CpuLeft => room::left(lanes, CPU, demand.cpu),
                Objective::MemoryLeft => room::left(lanes, MEMORY, demand.memory),
                Objective::CpuLoad => room::load(lanes, CPU, demand.cpu),
                Objective::MemoryLoad => room::load(lanes, MEMORY, demand.memory),
                Objective::Stranding => stranding::rise(lanes, demand),
                Objective::Headroom => headroom::rise(lanes, demand),
            };
            value.low.store_array(values);
        }
    }
}
