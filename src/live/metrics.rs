//! The metrics of both live commands. Names are kube-scheduler's where the meaning is the same.

use prometheus_client::metrics::TypedMetric;
use prometheus_client::metrics::counter::Counter;
use prometheus_client::metrics::family::Family;
use prometheus_client::metrics::gauge::Gauge;
use prometheus_client::metrics::histogram::{Histogram, exponential_buckets};
use prometheus_client::registry::{Metric, Registry};

type Labels = Vec<(&'static str, String)>;

/// A handle for each series, since looking one up takes a lock.
#[derive(Clone)]
pub struct ViewMetrics {
    ready: Gauge,
    cached: [Gauge; 2],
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
