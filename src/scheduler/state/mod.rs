//! The scheduler's state, and its turn of work.

mod attempts;
mod lag;
mod reports;
mod updates;
mod volumes;

use std::time::{Duration, Instant};

use foldhash::HashMap;
use jiff::Timestamp;

pub use volumes::Placement;

use super::metrics::Metrics;
use super::outbox::{Outbox, Reply};
use super::ticket::Ticket;
use crate::k8s::api::{Api, Lease};
use crate::live::View;
use crate::model::Uid;
use lag::Lag;

/// Attempts between two looks at the watches.
const ATTEMPTS_A_TURN: usize = 256;

pub struct Scheduler {
    dry_run: bool,
    pub view: View,
    /// One for each of our pending pods. Boxed, since the table keeps the size of the longest backlog.
    tickets: HashMap<Uid, Box<Ticket>>,
    awaiting_volumes: Vec<Placement>,
    volumes_may_have_moved: bool,
    lag: Option<Lag>,
    is_relisting_by_choice: bool,
    pub outbox: Outbox,
    metrics: Metrics,
}

impl Scheduler {
    pub fn new(api: Api, view: View, metrics: Metrics, dry_run: bool) -> Self {
        Self {
            dry_run,
            tickets: HashMap::default(),
            awaiting_volumes: Vec::new(),
            volumes_may_have_moved: false,
            lag: None,
            is_relisting_by_choice: false,
            outbox: Outbox::new(api, &view.scheduler),
            view,
            metrics,
        }
    }

    /// Nothing is decided on a view that may be missing something.
    fn may_decide(&self) -> bool {
        self.view.is_synced() && self.lag.is_none() && self.outbox.is_leader()
    }

    /// To hold the Lease. A list in place of a marker may outlast it, and a successor would need one too.
    pub fn is_fit(&self) -> bool {
        self.view.is_synced() || self.is_relisting_by_choice
    }

    pub fn each_second(&mut self) {
        self.volumes_may_have_moved = true;
        self.view.each_second();
        if self.outbox.is_leader() && !self.dry_run {
            self.view.tune().into_iter().for_each(|event| self.publish(event));
            self.view.save_in_time();
            self.view.take_alerts().into_iter().for_each(|event| self.publish(event));
        }
    }

    /// How long until a pod's backoff, parking or holding ends, if we could then act on it.
    pub fn time_to_next_attempt(&self) -> Option<Duration> {
        let alarm = self.view.engine.next_alarm();
        let alarm = alarm.filter(|_| self.outbox.can_bind() && self.may_decide())?;
        Some(Timestamp::now().duration_until(alarm).try_into().unwrap_or_default())
    }

    /// Decides pods and starts writes. Returns whether more could be done at once.
    pub fn work(&mut self) -> bool {
        self.catch_up();
        let may_decide = self.may_decide();
        if may_decide {
            self.check_volumes();
        }
        let mut attempts = 0;
        while may_decide && self.outbox.can_bind() && attempts < ATTEMPTS_A_TURN {
            let started = Instant::now();
            let Some(attempt) = self.view.engine.attempt(Timestamp::now()) else { break };
            self.metrics.decided(started);
            self.on_attempt(attempt, started);
            attempts += 1;
        }
        let is_leader = self.outbox.is_leader();
        if !is_leader {
            self.outbox.forget_old_events(Timestamp::now());
        } else if attempts < ATTEMPTS_A_TURN {
            // With pods still to try, free bind slots would be no sign of a lull.
            self.send_reports();
        }
        self.view.report();
        self.metrics.set_gauges(self.view.engine.backlog(), self.outbox.queued_events(), is_leader);
        attempts == ATTEMPTS_A_TURN
    }

    /// Finishes the binds under way, hands the Lease on, and then sends every condition and event.
    pub async fn drain(&mut self, lease: Option<Lease>) {
        self.view.metrics.set_ready(false);
        let was_leader = self.outbox.is_leader();
        while self.outbox.is_binding()
            && let Some(reply) = self.outbox.next_reply().await
        {
            self.on_reply(reply);
        }
        if let Some(lease) = lease {
            lease.release().await;
        }
        if was_leader && !self.dry_run {
            self.view.last_save().await;
            self.send_reports();
            while let Some(reply) = self.outbox.next_reply().await {
                self.on_reply(reply);
                self.send_reports();
            }
        }
    }

    pub fn on_reply(&mut self, reply: Reply) {
        match reply {
            Reply::Bind { binding, outcome, history } => self.on_bind(binding, outcome, &history),
            Reply::Condition { pod, why, result } => self.on_condition(&pod, &why, result),
            Reply::Volumes { placement, result } => self.on_volumes_written(placement, result),
            Reply::Eviction { victim, preemptor, result } => {
                self.on_eviction(&victim, &preemptor, result)
            }
            Reply::Marker { written } => self.on_marker(written),
            Reply::Event { published: false } => self.view.metrics.dropped_event(),
            Reply::Event { published: true } | Reply::Policy => {}
        }
    }
}
