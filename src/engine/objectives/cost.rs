//! `cost` and `carbon`: the money and the grams that a pod adds over its expected life.
//!
//! Cost is marginal. A running node costs the same empty or full, so under `node` billing a pod pays
//! for the time by which it keeps the node alive, and only a trace for its share of it. Energy is
//! always by the pod's share.

use fearless_simd::{f32x16, mask32x16, prelude::*};

use super::run::{Run, Schedule};
use super::{Demand, Interval, Lanes};
use crate::engine::blackboards::Field;
use crate::engine::forecast::QUANTILES;

/// A job that came to a node within this many seconds, and is of the pod's cohort, is its sibling.
pub const TOGETHER: u32 = 60;

/// The parts of a pod's cost on each node.
#[derive(Clone, Copy)]
pub struct Costs<S: Simd> {
    pub share: Interval<S>,
    /// For its share of the node, and of the node's energy.
    pub for_share: Interval<S>,
    /// The weighted hours of its run that come after the node's own pods have ended.
    pub extension: Interval<S>,
    /// The hours for which those pods keep the node alive.
    pub busy: Interval<S>,
    /// Never set for a group: its bounds are for its nodes that have none.
    pub has_sibling: mask32x16<S>,
}

impl<S: Simd> Costs<S> {
    #[inline(always)]
    pub fn of(lanes: Lanes<S>, demand: &Demand, run: &Run) -> Self {
        let (zero, has_sibling) = (lanes.splat(0.0), mask32x16::splat(lanes.simd, false));
        let mut costs =
            Self { share: zero, for_share: zero, extension: zero, busy: zero, has_sibling };
        if !lanes.tree.is_priced && run.least_hourly == 0.0 {
            return costs;
        }
        let schedule = &run.by_clock[lanes.tree.kin.clock];
        costs.share = lanes.share(demand);
        let hourly = (lanes.get(Field::SHARE_PRICE) * costs.share).at_least(run.least_hourly);
        costs.for_share = hourly * schedule.weighted_hours;
        if schedule.money_per_kw != 0.0 {
            costs.for_share = costs.for_share + energy(lanes, costs.share, schedule.money_per_kw);
        }
        if run.holds_node {
            costs.weigh_extension(lanes, demand, run, schedule);
        }
        costs
    }

    #[inline(always)]
    pub fn total(&self, lanes: Lanes<S>) -> Interval<S> {
        self.for_share + lanes.get(Field::HOLD_PRICE) * self.extension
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
        if demand.cohort != 0 && lanes.are_nodes {
            let [start, _] = lanes.whole_numbers(Field::NEWEST_START);
            let [cohort, _] = lanes.whole_numbers(Field::NEWEST_COHORT);
            self.has_sibling =
                start.simd_ge(run.start.saturating_sub(TOGETHER)) & cohort.simd_eq(demand.cohort);
        }
        if run.forecast.seconds[0] == run.forecast.seconds[QUANTILES - 1] && ends_are_sure(lanes) {
            self.busy = busy_hours(lanes, run, 0);
            let covered = covered(self.busy, schedule);
            self.extension = (lanes.splat(schedule.weighted_hours) - covered).at_least(0.0);
            return;
        }
        let (mut apart, mut alike) = (lanes.splat(0.0), lanes.splat(0.0));
        for nth in 0..QUANTILES {
            let busy = busy_hours(lanes, run, nth);
            let covered = covered(busy, schedule);
            let mut beyond = [covered; QUANTILES];
            for (beyond, hours) in beyond.iter_mut().zip(schedule.weighted) {
                *beyond = (lanes.splat(hours) - covered).at_least(0.0);
            }
            apart = apart + ((beyond[0] + beyond[1]) + (beyond[2] + beyond[3]));
            alike = alike + beyond[nth];
            self.busy = self.busy + busy * 0.25;
        }
        self.extension = alike.within(self.has_sibling, apart * 0.25) * 0.25;
    }
}

#[inline(always)]
fn ends_are_sure<S: Simd>(lanes: Lanes<S>) -> bool {
    let first = lanes.whole_numbers(Field::BUSY_UNTIL[0]);
    let last = lanes.whole_numbers(Field::BUSY_UNTIL[QUANTILES - 1]);
    (first[0].simd_eq(last[0]) & first[1].simd_eq(last[1])).all_true()
}

/// From the run's start, by one quantile of the node's own pods.
#[inline(always)]
fn busy_hours<S: Simd>(lanes: Lanes<S>, run: &Run, nth: usize) -> Interval<S> {
    let at_least = lanes.get(Field::BUSY_FOR) - run.delay;
    lanes.hours_until(Field::BUSY_UNTIL[nth], run.start).max(at_least)
}

#[inline(always)]
fn covered<S: Simd>(busy: Interval<S>, schedule: &Schedule) -> Interval<S> {
    Interval { low: weighted(schedule, busy.low), high: weighted(schedule, busy.high) }
}

/// The first `hours` of the run, each counted by its factor.
#[inline(always)]
fn weighted<S: Simd>(schedule: &Schedule, hours: f32x16<S>) -> f32x16<S> {
    if let [only] = schedule.spans[..] {
        return hours.min(only.end) * only.factor;
    }
    // Most nodes end soon or outlast the run, and neither needs a week of spans.
    let outlasts_run = hours.simd_ge(schedule.spans[schedule.spans.len() - 1].end);
    let zero = f32x16::splat(hours.simd, 0.0);
    let (hours, mut sum) = (outlasts_run.select(zero, hours), zero);
    for span in &schedule.spans {
        if hours.simd_le(span.start).all_true() {
            break;
        }
        sum += (hours.min(span.end) - span.start).max(0.0) * span.factor;
    }
    outlasts_run.select(f32x16::splat(hours.simd, schedule.weighted[QUANTILES - 1]), sum)
}

#[inline(always)]
pub fn carbon<S: Simd>(lanes: Lanes<S>, demand: &Demand, run: &Run) -> Interval<S> {
    energy(lanes, lanes.share(demand), run.by_clock[lanes.tree.kin.clock].grams_per_kw)
}

/// The price of electricity can be negative, so it is the left factor.
#[inline(always)]
fn energy<S: Simd>(lanes: Lanes<S>, share: Interval<S>, per_kilowatt: f32) -> Interval<S> {
    lanes.splat(per_kilowatt) * (lanes.get(Field::KILOWATTS) * share)
}
