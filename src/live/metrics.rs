//! The metrics of both live commands. Names are kube-scheduler's where the meaning is the same.

use std::sync::atomic::AtomicU64;

use jiff::Timestamp;
use prometheus_client::metrics::TypedMetric;
use prometheus_client::metrics::counter::Counter;
use prometheus_client::metrics::family::Family;
use prometheus_client::metrics::gauge::Gauge;
use prometheus_client::metrics::histogram::{Histogram, exponential_buckets};
use prometheus_client::registry::{Metric, Registry};

use crate::engine::Engine;

type Labels = Vec<(&'static str, String)>;

/// A handle for each series, since looking one up takes a lock.
#[derive(Clone)]
pub struct ViewMetrics {
    ready: Gauge,
    cached: [Gauge; 2],
    hourly_spend: Gauge<f64, AtomicU64>,
    guessed_prices: Gauge,
    stale_series: [Gauge; 2],
    learned_kinds: Gauge,
    dropped_events: Counter,
    /// Of other schedulers' pods, and of ours.
    rejections: [Counter; 2],
}

impl ViewMetrics {
    pub fn new(r: &mut Registry, scheduler: &str) -> Self {
        Self {
            ready: add(
                r,
                "lsmos_ready",
                "1 while lsmos has a current view of the cluster",
                Gauge::default(),
            ),
            cached: series(
                r,
                "scheduler_cache_size",
                "Nodes, and pods on them",
                "type",
                ["nodes", "pods"],
            ),
            hourly_spend: add(
                r,
                "lsmos_hourly_spend",
                "What our nodes cost for an hour, at the present tariffs",
                Gauge::default(),
            ),
            guessed_prices: add(
                r,
                "lsmos_guessed_prices",
                "Nodes whose price is a guess",
                Gauge::default(),
            ),
            stale_series: series(
                r,
                "lsmos_stale_series",
                "Series of the default policy that have no value of their own for now, by why",
                "reason",
                ["ended", "missing"],
            ),
            learned_kinds: add(
                r,
                "lsmos_learned_kinds",
                "Kinds of job whose durations are known",
                Gauge::default(),
            ),
            dropped_events: add(
                r,
                "lsmos_dropped_events",
                "Events that could not be queued or sent",
                Counter::default(),
            ),
            rejections: series(
                r,
                "lsmos_kubelet_rejections",
                "Pods that a kubelet turned away, by who bound them",
                "scheduler",
                ["other", scheduler],
            ),
        }
    }

    pub fn is_ready(&self) -> bool {
        self.ready.get() == 1
    }

    /// Returns whether we have just become ready.
    pub fn set_ready(&self, ready: bool) -> bool {
        self.ready.set(ready.into()) == 0 && ready
    }

    pub(super) fn set_sizes(&self, nodes: usize, pods: usize) {
        self.cached[0].set(nodes as i64);
        self.cached[1].set(pods as i64);
    }

    /// The spend, and how much of what decisions rest on is guessed or learned.
    pub(super) fn set_estimates(&self, engine: &Engine, now: Timestamp) {
        self.hourly_spend.set(engine.cluster().hourly_spend(now));
        let (feeds, now) = (|| engine.policies().default_policy().feeds(), now.as_second());
        self.stale_series[0].set(feeds().filter(|it| it.is_forecast(now..now + 1)).count() as i64);
        self.stale_series[1].set(feeds().filter(|it| it.is_missing()).count() as i64);
        self.guessed_prices.set(engine.cluster().guessed_count() as i64);
        self.learned_kinds.set(engine.cluster().history().kind_count() as i64);
    }

    pub(super) fn kubelet_rejected(&self, is_ours: bool) {
        self.rejections[usize::from(is_ours)].inc();
    }

    pub fn dropped_event(&self) {
        self.dropped_events.inc();
    }
}

/// Upstream's buckets, extended down to where our times lie.
pub fn seconds() -> Histogram {
    Histogram::new(exponential_buckets(0.001 / 128.0, 2.0, 22))
}

pub fn add<M: Metric + Clone>(to: &mut Registry, name: &str, help: &str, metric: M) -> M {
    to.register(name, help, metric.clone());
    metric
}

pub fn family<M: Metric + TypedMetric + Clone>(
    to: &mut Registry,
    name: &str,
    help: &str,
    new: fn() -> M,
) -> Family<Labels, M> {
    add(to, name, help, Family::new_with_constructor(new))
}

pub fn series<M: Metric + TypedMetric + Clone + Default, const N: usize>(
    to: &mut Registry,
    name: &str,
    help: &str,
    label: &'static str,
    values: [&str; N],
) -> [M; N] {
    let family = family(to, name, help, M::default);
    values.map(|value| family.get_or_create_owned(&vec![(label, value.into())]))
}
