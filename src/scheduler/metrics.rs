//! The scheduler's own metrics. Names are kube-scheduler's where the meaning is the same.

use std::time::Instant;

use prometheus_client::metrics::counter::Counter;
use prometheus_client::metrics::gauge::Gauge;
use prometheus_client::metrics::histogram::{Histogram, exponential_buckets};
use prometheus_client::registry::Registry;

use crate::engine::Backlog;
use crate::live::metrics::{add, family, seconds, series};

/// How a pod came to its bind.
pub struct History {
    pub attempts: u32,
    pub queued: Instant,
    /// When the last attempt began.
    pub started: Instant,
}

pub struct Metrics {
    scheduled: Outcome,
    unschedulable: Outcome,
    error: Outcome,
    algorithm_seconds: Histogram,
    pod_attempts: Histogram,
    pod_seconds: Histogram,
    pending: [Gauge; 6],
    queued_events: Gauge,
    preemptions: Counter,
    victims: Histogram,
    leader: [Gauge; 1],
}

struct Outcome(Counter, Histogram);

impl Outcome {
    fn record(&self, started: Instant) {
        self.0.inc();
        self.1.observe(started.elapsed().as_secs_f64());
    }
}

impl Metrics {
    pub fn new(r: &mut Registry, profile: &str) -> Self {
        let counts = family(
            r,
            "scheduler_schedule_attempts",
            "Attempts to schedule pods, by result",
            Counter::default,
        );
        let times = family(
            r,
            "scheduler_scheduling_attempt_duration_seconds",
            "Time to decide and bind, by result",
            seconds,
        );
        let [scheduled, unschedulable, error] =
            ["scheduled", "unschedulable", "error"].map(|result| {
                let labels = vec![("profile", profile.into()), ("result", result.into())];
                Outcome(counts.get_or_create_owned(&labels), times.get_or_create_owned(&labels))
            });
        Self {
            scheduled,
            unschedulable,
            error,
            algorithm_seconds: add(
                r,
                "scheduler_scheduling_algorithm_duration_seconds",
                "Time to decide",
                seconds(),
            ),
            pod_attempts: add(
                r,
                "scheduler_pod_scheduling_attempts",
                "Attempts that a bound pod took",
                Histogram::new(exponential_buckets(1.0, 2.0, 5)),
            ),
            pod_seconds: add(
                r,
                "scheduler_pod_scheduling_sli_duration_seconds",
                "Time from a pod's entering the queue to its bind",
                Histogram::new(exponential_buckets(0.01, 2.0, 20)),
            ),
            pending: series(
                r,
                "scheduler_pending_pods",
                "Pending pods, by what they wait for",
                "queue",
                ["active", "backoff", "unschedulable", "gated", "held", "gang"],
            ),
            queued_events: add(
                r,
                "lsmos_queued_events",
                "Events waiting to be sent",
                Gauge::default(),
            ),
            preemptions: add(
                r,
                "lsmos_preemptions",
                "Preemptions that evicted pods",
                Counter::default(),
            ),
            victims: add(
                r,
                "scheduler_preemption_victims",
                "Victims of each preemption",
                Histogram::new(exponential_buckets(1.0, 2.0, 7)),
            ),
            leader: series(
                r,
                "leader_election_master_status",
                "1 while this copy may bind",
                "name",
                [profile],
            ),
        }
    }

    pub fn set_gauges(&self, backlog: Backlog, queued_events: usize, is_leader: bool) {
        let gauges = self.pending.iter().chain([&self.queued_events]).chain(&self.leader);
        let Backlog { ready, backing_off, parked, gated, held, in_gangs } = backlog;
        let values =
            [ready, backing_off, parked, gated, held, in_gangs, queued_events, is_leader.into()];
        for (gauge, value) in gauges.zip(values) {
            gauge.set(value as i64);
        }
    }

    pub fn decided(&self, started: Instant) {
        self.algorithm_seconds.observe(started.elapsed().as_secs_f64());
    }

    pub fn scheduled(&self, history: &History) {
        self.scheduled.record(history.started);
        self.pod_attempts.observe(history.attempts.into());
        self.pod_seconds.observe(history.queued.elapsed().as_secs_f64());
    }

    pub fn unschedulable(&self, started: Instant) {
        self.unschedulable.record(started);
    }

    pub fn failed(&self, started: Instant) {
        self.error.record(started);
    }

    pub fn preempted(&self, victims: usize) {
        self.preemptions.inc();
        self.victims.observe(victims as f64);
    }
}
