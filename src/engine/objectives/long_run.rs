//! `longRunCost`: a job's `cost`, with what its placement does to the jobs that come after it.
//!
//! Keeping a node alive is also for them, so that part of the cost is shared. And a toll is put on
//! the room that they would miss most. docs/lifetimes.md has the formula, and the evidence.

use fearless_simd::prelude::*;

use super::cost::Costs;
use super::run::Run;
use super::{Interval, Lanes};
use crate::engine::blackboards::Field;
use crate::engine::cluster::{Cluster, room_of};
use crate::engine::forecast::QUANTILES;
use crate::model::{LongRun, Pod};

/// While prepaid room is scarce, a job that declares a short run earns up to this on a node that
/// other jobs keep up anyway, for leaving that room to the long ones.
const SCARCITY_REBATE: f32 = 0.3;
/// A job of this many hours earns half of it.
const SHORT_HOURS: f32 = 12.0;
/// A job of this share of the cheapest node pays the tolls in full, and a smaller one its part.
const FULL_TOLL_SHARE: f64 = 0.125;

/// Ends count as near each other if they differ by little beside this many hours.
const NEAR_HOURS: f32 = 4.0;
/// A node of this many hours is half grown. Those under an hour are all as young.
const MATURE_HOURS: f32 = 12.0;
/// More than two ways to work out a number under 1 can differ by.
const ROUNDING: f32 = 8.0 * f32::EPSILON;
/// No node counts as fuller than this leaves.
const LEAST_VACANCY: f32 = 1.0 / 32.0;
/// More waiting siblings than this change nothing, so that a large Job's pods rank alike.
const MOST_SIBLINGS: u32 = 32;

/// What is the same for every node.
pub struct Tolls {
    /// The money that the tolls are parts of.
    base: f32,
    weights: LongRun,
    rebate: f32,
    /// With the pod itself.
    siblings: f32,
    certainty: f32,
    hours: f32,
}

impl Tolls {
    /// `waiting` is how many of the pod's cohort wait behind it.
    pub fn new(cluster: &Cluster, pod: &Pod, run: &Run, waiting: u32, weights: LongRun) -> Self {
        let hourly = cluster.market.cheapest().map_or(0.0, |(hourly, size)| {
            let shares = room_of(pod).into_iter().zip(size);
            let share = shares.map(|(part, whole)| part as f64 / whole.max(1) as f64);
            hourly * (share.fold(0.0, f64::max) / FULL_TOLL_SHARE).min(1.0)
        });
        let in_use = cluster.clocks_in_use().map(|clock| run.by_clock[clock].weighted_hours);
        let hours = if pod.timing.is_some() { in_use.fold(f32::MAX, f32::min) } else { 0.0 };
        let is_declared = pod.timing.as_ref().is_some_and(|timing| timing.declared.is_some());
        let earns_rebate = is_declared && cluster.market.is_prepaid_scarce();
        let longest = run.forecast.seconds[QUANTILES - 1] as f32 / 3600.0;
        Self {
            base: if run.holds_node && hourly > 0.0 { hourly as f32 * hours } else { 0.0 },
            weights,
            rebate: if earns_rebate {
                SCARCITY_REBATE * SHORT_HOURS / (SHORT_HOURS + longest)
            } else {
                0.0
            },
            siblings: (waiting + 1).min(MOST_SIBLINGS) as f32,
            certainty: run.forecast.certainty(),
            hours: (run.forecast.mean_seconds() / 3600.0) as f32,
        }
    }
}

#[inline(always)]
pub fn cost<S: Simd>(lanes: Lanes<S>, costs: &Costs<S>, run: &Run, tolls: &Tolls) -> Interval<S> {
    if !lanes.tree.is_priced {
        return costs.for_share;
    }
    let (one, hold_price) = (lanes.splat(1.0), lanes.get(Field::HOLD_PRICE));
    let vacancy = lanes.get(Field::VACANCY);
    let sharers = (vacancy / costs.share.at_least(1e-6)).at_most(tolls.siblings).at_least(1.0);
    let crowding = vacancy.at_least(LEAST_VACANCY).sqrt() * tolls.weights.vacancy
        + (1.0 - tolls.weights.vacancy);
    let for_extension = hold_price * costs.extension / (sharers * crowding);

    let whole = run.by_clock[lanes.tree.kin.clock].weighted_hours.max(f32::MIN_POSITIVE);
    let covered = (one - costs.extension / whole).at_least(0.0) * hold_price.is_over(0.0);
    let nearness = (lanes.splat(tolls.hours + NEAR_HOURS) / (costs.busy + NEAR_HOURS)).at_most(1.0);
    let nearness = one.within(costs.has_sibling, nearness);
    let certainty = one.within(costs.has_sibling, lanes.splat(tolls.certainty));
    let overhang = (one - covered * nearness) * certainty * tolls.weights.overhang;

    let mut youth = lanes.splat(0.0);
    if tolls.certainty < 1.0 {
        let age = lanes.hours_since(Field::CREATED, run.start).at_least(1.0);
        let mut grown = covered * age / (age + MATURE_HOURS);
        if !lanes.are_nodes {
            // Age stands twice in that, which makes a group's range far too wide.
            let same = covered * (one - lanes.splat(MATURE_HOURS) / (age + MATURE_HOURS));
            grown.high = grown.high.min(same.high + ROUNDING);
        }
        youth = (one - grown) * (one - certainty) * tolls.weights.youth;
    }

    // A job would only stop an autoscaler from moving the services off their node.
    let rebate = covered * covered * tolls.rebate * (one - costs.busy.is_over(f32::MAX));

    let is_paid = lanes.get(Field::SHARE_PRICE).is_over(0.0);
    costs.for_share + for_extension + (overhang + youth - rebate) * tolls.base * is_paid
}
