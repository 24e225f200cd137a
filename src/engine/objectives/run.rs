//! A pod's expected run, laid over each clock's prices.

use std::ops::Range;

use jiff::{SignedDuration, Timestamp};
use smallvec::SmallVec;

use crate::engine::cluster::Cluster;
use crate::engine::forecast::{Forecast, QUANTILES};
use crate::model::time::unix_time;
use crate::model::{Clock, Lifetime, OwnerKind, Pod, Policy, Span, Tariff};

/// What TimeLine charges a job for an hour on a node that costs nothing. It tells night from day,
/// and is far below what any paid node would charge.
const NOTIONAL_HOURLY: f32 = 1e-9;

/// A service runs through day and night wherever it is.
fn follows_night(pod: &Pod, policy: &Policy) -> bool {
    policy.timeline.is_some() && pod.footprint.lifetime != Lifetime::Service
}

/// Whether TimeLine stands in for a tariff that nobody has configured.
pub fn assumes_cheap_nights(cluster: &Cluster, pod: &Pod, policy: &Policy) -> bool {
    follows_night(pod, policy) && !cluster.has_tariff()
}

pub struct Run {
    pub forecast: Forecast,
    /// In Unix seconds.
    pub start: u32,
    /// The hours from now until the start.
    pub delay: f32,
    pub holds_node: bool,
    pub least_hourly: f32,
    pub by_clock: SmallVec<Schedule, 2>,
}

pub struct Schedule {
    /// They cover the longest quantile.
    pub spans: SmallVec<Span, 1>,
    /// Each quantile's hours, counted by their factors.
    pub weighted: [f32; QUANTILES],
    /// The mean of those, as are the next two.
    pub weighted_hours: f32,
    pub money_per_kw: f32,
    pub grams_per_kw: f32,
}

impl Run {
    /// As the pod is ranked.
    pub fn from_now(cluster: &Cluster, pod: &Pod, policy: &Policy, now: Timestamp) -> Self {
        let forecast = cluster.forecast(pod);
        let assumes_nights = assumes_cheap_nights(cluster, pod, policy);
        Self {
            least_hourly: if follows_night(pod, policy) { NOTIONAL_HOURLY } else { 0.0 },
            ..Self::new(cluster, pod, forecast, now..now, assumes_nights)
        }
    }

    /// After a wait, and at real prices only.
    pub fn later(cluster: &Cluster, pod: &Pod, forecast: Forecast, wait: Range<Timestamp>) -> Self {
        Self::new(cluster, pod, forecast, wait, false)
    }

    fn new(
        cluster: &Cluster,
        pod: &Pod,
        forecast: Forecast,
        wait: Range<Timestamp>,
        assumes_nights: bool,
    ) -> Self {
        let schedule = |clock: &Clock| {
            let assumed = (assumes_nights && clock.zone.is_some()).then(Tariff::cheap_nights);
            Schedule::new(clock, clock.tariff.as_ref().or(assumed), &forecast, wait.end)
        };
        Self {
            forecast,
            start: unix_time(wait.end),
            delay: (wait.end.as_second() - wait.start.as_second()) as f32 / 3600.0,
            holds_node: !pod.footprint.is_owned_by(OwnerKind::Node),
            least_hourly: 0.0,
            by_clock: cluster.clocks().map(schedule).collect(),
        }
    }
}

impl Schedule {
    fn new(clock: &Clock, tariff: Option<&Tariff>, forecast: &Forecast, start: Timestamp) -> Self {
        let hours = forecast.seconds.map(|seconds| seconds as f32 / 3600.0);
        let longest = SignedDuration::from_secs(forecast.seconds[QUANTILES - 1].into());
        let spans: SmallVec<Span, 1> = match tariff {
            Some(tariff) => tariff.spans(clock.zone_or_utc(), start, longest).into(),
            None => SmallVec::from([Span { start: 0.0, end: hours[QUANTILES - 1], factor: 1.0 }]),
        };
        // The sum is made as `cost` makes it for a node, so that equal times give equal sums.
        let weighted = hours.map(|hours| {
            let parts = spans.iter().map(|it| (hours.min(it.end) - it.start).max(0.0) * it.factor);
            parts.fold(0.0, |sum, part| sum + part)
        });
        let start = start.as_second() as f64;
        let mean = |over: fn(&Clock, Range<f64>) -> f64| {
            let each =
                forecast.seconds.map(|seconds| over(clock, start..start + f64::from(seconds)));
            (each.iter().sum::<f64>() / QUANTILES as f64) as f32
        };
        Self {
            weighted_hours: ((weighted[0] + weighted[1]) + (weighted[2] + weighted[3])) / 4.0,
            money_per_kw: mean(Clock::money_per_kw),
            grams_per_kw: mean(Clock::grams_per_kw),
            weighted,
            spans,
        }
    }
}
