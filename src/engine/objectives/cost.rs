//! `cost` and `carbon`: the money and the grams that a pod adds over its expected life.
//!
//! Cost is marginal. A running node costs the same empty or full, so under `node` billing a pod pays
//! for the time by which it keeps the node alive, and only a trace for its share of it. Energy is
//! always by the pod's share.

use fearless_simd::{f32x16, mask32x16, prelude::*};

use super::run::{Run, Schedule};
use super::{Demand, Lanes};
use crate::engine::forecast::QUANTILES;

/// A job that came to a node within this many seconds, and is of the pod's cohort, is its sibling.
const TOGETHER: u32 = 60;

/// The parts of a pod's cost on each node.
#[derive(Clone, Copy)]
pub struct Costs<S: Simd> {
    pub share: f32x16<S>,
    /// For its share of the node, and of the node's energy.
    pub for_share: f32x16<S>,
    /// The weighted hours of its run that come after the node's own pods have ended.
    pub extension: f32x16<S>,
    /// The hours for which those pods keep the node alive.
    pub busy: f32x16<S>,
    pub has_sibling: mask32x16<S>,
}

impl<S: Simd> Costs<S> {
    #[inline(always)]
    pub fn of(lanes: Lanes<S>, demand: &Demand, run: &Run) -> Self {
        let (block, zero) = (lanes.block, lanes.splat(0.0));
        let has_sibling = zero.simd_lt(zero);
        let mut costs =
            Self { share: zero, for_share: zero, extension: zero, busy: zero, has_sibling };
        if !block.is_priced && run.least_hourly == 0.0 {
            return costs;
        }
        let schedule = &run.by_clock[block.clock];
        costs.share = lanes.share(demand);
        let hourly = (lanes.get(&block.share_price) * costs.share).max(run.least_hourly);
        costs.for_share = hourly * schedule.weighted_hours;
        if schedule.money_per_kw != 0.0 {
            costs.for_share += lanes.get(&block.kilowatts) * costs.share * schedule.money_per_kw;
        }
        if run.holds_node {
            costs.weigh_extension(lanes, demand, run, schedule);
        }
        costs
    }

    #[inline(always)]
    pub fn total(&self, lanes: Lanes<S>) -> f32x16<S> {
        self.for_share + lanes.get(&lanes.block.hold_price) * self.extension
    }

    /// The mean over each pair of the pod's and the node's quantiles, as the two are independent.
    /// Siblings run alike, so there each quantile meets only its own.
    #[inline(always)]
    fn weigh_extension(
        &mut self,
        lanes: Lanes<S>,
        demand: &Demand,
        run: &Run,
        schedule: &Schedule,
    ) {
        let block = lanes.block;
        if demand.cohort != 0 {
            let is_recent =
                lanes.times(&block.newest_start).simd_ge(run.start.saturating_sub(TOGETHER));
            self.has_sibling = is_recent & lanes.times(&block.newest_cohort).simd_eq(demand.cohort);
        }
        if !block.is_unsure && run.forecast.seconds[0] == run.forecast.seconds[QUANTILES - 1] {
            self.busy = busy_hours(lanes, run, 0);
            let covered = weighted(lanes, schedule, self.busy);
            self.extension = (lanes.splat(schedule.weighted_hours) - covered).max(0.0);
            return;
        }
        let (mut apart, mut alike) = (lanes.splat(0.0), lanes.splat(0.0));
        for nth in 0..QUANTILES {
            let busy = busy_hours(lanes, run, nth);
            let covered = weighted(lanes, schedule, busy);
            let mut beyond = [covered; QUANTILES];
            for (beyond, hours) in beyond.iter_mut().zip(schedule.weighted) {
                *beyond = (lanes.splat(hours) - covered).max(0.0);
            }
            apart += (beyond[0] + beyond[1]) + (beyond[2] + beyond[3]);
            alike += beyond[nth];
            self.busy += busy * 0.25;
        }
        self.extension = self.has_sibling.select(alike, apart * 0.25) * 0.25;
    }
}

/// From the run's start, by one quantile of the node's own pods.
#[inline(always)]
fn busy_hours<S: Simd>(lanes: Lanes<S>, run: &Run, nth: usize) -> f32x16<S> {
    let until = lanes.times(&lanes.block.busy_until[nth]);
    let seconds: f32x16<S> = (until.max(run.start) - run.start).to_float();
    (seconds / 3600.0).max(lanes.get(&lanes.block.busy_for) - run.delay)
}

/// The first `hours` of the run, each counted by its factor.
#[inline(always)]
fn weighted<S: Simd>(lanes: Lanes<S>, schedule: &Schedule, hours: f32x16<S>) -> f32x16<S> {
    if let [only] = schedule.spans[..] {
        return hours.min(only.end) * only.factor;
    }
    // Most nodes end soon or outlast the run, and neither needs a week of spans.
    let outlasts_run = hours.simd_ge(schedule.spans[schedule.spans.len() - 1].end);
    let (hours, mut sum) = (outlasts_run.select(lanes.splat(0.0), hours), lanes.splat(0.0));
    for span in &schedule.spans {
        if hours.simd_le(span.start).all_true() {
            break;
        }
        sum += (hours.min(span.end) - span.start).max(0.0) * span.factor;
    }
    outlasts_run.select(lanes.splat(schedule.weighted[QUANTILES - 1]), sum)
}

#[inline(always)]
pub fn carbon<S: Simd>(lanes: Lanes<S>, demand: &Demand, run: &Run) -> f32x16<S> {
    let grams_per_kw = run.by_clock[lanes.block.clock].grams_per_kw;
    lanes.get(&lanes.block.kilowatts) * lanes.share(demand) * grams_per_kw
}
