//! `cost`: the money that a pod adds to the bill over its expected life.
//!
//! It is marginal. A running node costs the same empty or full, so under `node` billing a pod pays
//! for the time by which it keeps the node alive, and only a trace for its share of it.

use fearless_simd::{f32x16, prelude::*, u32x16};
use jiff::tz::TimeZone;
use jiff::{SignedDuration, Timestamp};
use smallvec::{SmallVec, smallvec};

use super::{Demand, Lanes, room};
use crate::engine::cluster::{Cluster, UNKNOWN_JOB, unix_time};
use crate::model::{Clock, Lifetime, OwnerKind, Pod, Policy, Span, Tariff};

const SERVICE: SignedDuration = SignedDuration::from_hours(7 * 24);

/// What TimeLine charges a job for an hour on a node that costs nothing. It tells night from day,
/// and is far below what any paid node would charge.
const NOTIONAL_HOURLY: f32 = 1e-9;

/// The time over which a pod is costed.
pub fn costed_time(lifetime: Lifetime) -> SignedDuration {
    match lifetime {
        Lifetime::Service => SERVICE,
        Lifetime::Job(duration) => duration.unwrap_or(UNKNOWN_JOB),
    }
}

/// A service runs through day and night wherever it is.
fn follows_night(pod: &Pod, policy: &Policy) -> bool {
    policy.timeline.is_some() && pod.footprint.lifetime != Lifetime::Service
}

/// Whether TimeLine stands in for a tariff that nobody has configured.
pub fn assumes_cheap_nights(cluster: &Cluster, pod: &Pod, policy: &Policy) -> bool {
    follows_night(pod, policy) && !cluster.has_tariff()
}

/// A pod's run, laid over each clock.
pub struct Run {
    start: u32,
    hours: f32,
    holds_node: bool,
    least_hourly: f32,
    by_clock: SmallVec<[Schedule; 2]>,
}

struct Schedule {
    spans: SmallVec<[Span; 1]>,
    /// The run's hours, each counted by its factor.
    weighted_hours: f32,
}

impl Run {
    pub fn new(cluster: &Cluster, pod: &Pod, policy: &Policy, now: Timestamp) -> Self {
        let lifetime = pod.footprint.lifetime;
        let length = costed_time(lifetime);
        let hours = length.as_secs() as f32 / 3600.0;
        let assumed = assumes_cheap_nights(cluster, pod, policy).then(Tariff::cheap_nights);

        let schedule = |Clock { zone, tariff }: &Clock| {
            let spans: SmallVec<_> = match (tariff.as_ref().or(assumed), zone) {
                (Some(tariff), Some(zone)) => tariff.spans(zone, now, length).into(),
                (Some(tariff), None) if assumed.is_none() => {
                    tariff.spans(&TimeZone::UTC, now, length).into()
                }
                _ => smallvec![Span { start: 0.0, end: hours, factor: 1.0 }],
            };
            let weighted = |span: &Span| f64::from(span.end - span.start) * f64::from(span.factor);
            Schedule { weighted_hours: spans.iter().map(weighted).sum::<f64>() as f32, spans }
        };
        Self {
            start: unix_time(now),
            hours,
            holds_node: !pod.footprint.is_owned_by(OwnerKind::Node),
            least_hourly: if follows_night(pod, policy) { NOTIONAL_HOURLY } else { 0.0 },
            by_clock: cluster.clocks().map(schedule).collect(),
        }
    }
}

#[inline(always)]
pub fn added<S: Simd>(lanes: Lanes<S>, demand: &Demand, run: &Run) -> f32x16<S> {
    let block = lanes.block;
    if !block.is_priced && run.least_hourly == 0.0 {
        return lanes.splat(0.0);
    }
    let schedule = &run.by_clock[block.clock];
    let share = room::share(lanes, &block.cpu, demand.cpu)
        .max(room::share(lanes, &block.memory, demand.memory))
        .max(lanes.accelerator_share(demand));
    let hourly = (lanes.get(&block.share_price) * share).max(run.least_hourly);
    let for_share = hourly * schedule.weighted_hours;
    if run.holds_node {
        for_share + lanes.get(&block.hold_price) * extension(lanes, run, schedule)
    } else {
        for_share
    }
}

/// The weighted hours of the run that come after each node's own pods have ended.
#[inline(always)]
fn extension<S: Simd>(lanes: Lanes<S>, run: &Run, schedule: &Schedule) -> f32x16<S> {
    let until = u32x16::load_array_ref(lanes.simd, lanes.slice(&lanes.block.busy_until));
    let seconds: f32x16<S> = (until.max(run.start) - run.start).to_float();
    let busy = (seconds / 3600.0).max(lanes.get(&lanes.block.busy_for));

    let zero = lanes.splat(0.0);
    let outlasts_run = busy.simd_ge(run.hours);
    let busy = outlasts_run.select(zero, busy);
    let mut hours = lanes.splat(schedule.weighted_hours);
    for span in &schedule.spans {
        hours -= (busy.min(span.end) - span.start).max(0.0) * span.factor;
        if span.end >= run.hours || busy.simd_le(span.end).all_true() {
            break;
        }
    }
    outlasts_run.select(zero, hours.max(0.0))
}
