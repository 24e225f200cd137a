//! The scheduler's state, and its turn of work.

mod attempts;
mod reports;
mod updates;
mod volumes;

use std::time::{Duration, Instant};

use foldhash::HashMap;
use jiff::Timestamp;
use tracing::info;

pub use volumes::Placement;

use super::listing::Listing;
use super::metrics::Metrics;
use super::outbox::{Outbox, Reply};
use super::policies::PolicySources;
use super::ticket::Ticket;
use crate::engine::{Change, Engine};
use crate::k8s::api::Api;
use crate::model::{Kind, Text, Uid};

/// Attempts between two looks at the watches.
const ATTEMPTS_A_TURN: usize = 256;

pub struct Scheduler {
    name: Text,
    dry_run: bool,
    engine: Engine,
    nodes: Listing,
    pods: Listing,
    facts: [Listing; Kind::COUNT],
    /// The failed pods that we have held against their nodes, until they are too old to count again.
    failed_pods: HashMap<Text, Timestamp>,
    awaiting_volumes: Vec<Placement>,
    volumes_may_have_moved: bool,
    policies: PolicySources,
    /// One for each of our pending pods.
    tickets: HashMap<Uid, Ticket>,
    /// The last warning about each node that has one.
    node_warnings: HashMap<Text, String>,
    pub outbox: Outbox,
    metrics: Metrics,
}

impl Scheduler {
    pub fn new(
        api: Api,
        name: &str,
        policies: PolicySources,
        metrics: Metrics,
        dry_run: bool,
    ) -> Self {
        Self {
            name: name.into(),
            dry_run,
            engine: Engine::new(name),
            nodes: Listing::default(),
            pods: Listing::default(),
            facts: Default::default(),
            failed_pods: HashMap::default(),
            awaiting_volumes: Vec::new(),
            volumes_may_have_moved: false,
            policies,
            tickets: HashMap::default(),
            node_warnings: HashMap::default(),
            outbox: Outbox::new(api, name),
            metrics,
        }
    }

    /// Nothing is decided on a view that may be missing something.
    fn is_synced(&self) -> bool {
        [&self.nodes, &self.pods].into_iter().chain(&self.facts).all(Listing::is_current)
            && self.policies.is_settled()
    }

    pub fn has_nodes(&self) -> bool {
        self.nodes.is_current()
    }

    pub fn each_second(&mut self) {
        self.volumes_may_have_moved = true;
        let now = Timestamp::now();
        self.failed_pods.retain(|_, until| now <= *until);
        self.policies.reload_file();
        self.apply_policies();
    }

    /// How long until a pod's backoff or parking ends, if we could then act on it.
    pub fn time_to_next_attempt(&self) -> Option<Duration> {
        let alarm =
            self.engine.next_alarm().filter(|_| self.is_synced() && self.outbox.can_bind())?;
        Some(Timestamp::now().duration_until(alarm).try_into().unwrap_or_default())
    }

    /// Decides pods and starts writes. Returns whether more could be done at once.
    pub fn work(&mut self) -> bool {
        let synced = self.is_synced();
        if self.metrics.set_ready(synced) {
            let (name, cluster) = (&self.name, self.engine.cluster());
            let (nodes, placed) = (cluster.node_count(), cluster.placed_count());
            info!("scheduling as {name:?}, with {nodes} nodes and {placed} pods on them");
        }
        if synced {
            self.check_volumes();
        }
        let mut attempts = 0;
        while synced && self.outbox.can_bind() && attempts < ATTEMPTS_A_TURN {
            let started = Instant::now();
            let Some(attempt) = self.engine.attempt(Timestamp::now()) else { break };
            self.metrics.decided(started);
            self.on_attempt(attempt, started);
            attempts += 1;
        }
        // With pods still to try, free bind slots are no sign of a lull.
        if attempts < ATTEMPTS_A_TURN {
            self.send_reports();
        }
        self.metrics.set_sizes(&self.engine, self.outbox.queued_events());
        attempts == ATTEMPTS_A_TURN
    }

    /// Finishes the binds under way, and sends every queued condition and event.
    pub async fn drain(&mut self) {
        self.metrics.set_ready(false);
        self.send_reports();
        while let Some(reply) = self.outbox.next_reply().await {
            self.on_reply(reply);
            self.send_reports();
        }
    }

    fn apply(&mut self, change: Change) {
        self.engine.apply(Timestamp::now(), change);
    }

    pub fn on_reply(&mut self, reply: Reply) {
        match reply {
            Reply::Bind { binding, outcome, history } => self.on_bind(binding, outcome, &history),
            Reply::Condition { pod, why, result } => self.on_condition(&pod, &why, result),
            Reply::Volumes { placement, result } => self.on_volumes_written(placement, result),
            Reply::Eviction { victim, preemptor, result } => {
                self.on_eviction(&victim, &preemptor, result)
            }
            Reply::Event { published: false } => self.metrics.dropped_event(),
            Reply::Event { published: true } | Reply::Policy => {}
        }
    }
}
