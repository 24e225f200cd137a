//! Our writes, and the order in which they get the API server's time.
//!
//! The API server is the limit, so binds go first. Conditions never stop, since an autoscaler is
//! waiting for them, but are paced while binds queue. Events wait for a lull, unless they have waited
//! long or their queue is nearly full.

use std::collections::VecDeque;
use std::rc::Rc;
use std::sync::Arc;
use std::time::{Duration, Instant};

use futures_util::future::LocalBoxFuture;
use futures_util::stream::{FuturesUnordered, StreamExt};
use jiff::{SignedDuration, Timestamp};

use super::metrics::History;
use super::state::Placement;
use crate::engine::{Step, VolumePlan};
use crate::k8s::api::{
    Api, BindOutcome, Binding, Event, Failure, PodVersion, Reporter, Unscheduled, persist,
};
use crate::k8s::policy::PolicyObject;
use crate::live::Verdict;
use crate::model::{Pod, Text, Uid};

/// Enough to keep a distant API server busy, and few enough not to crowd out its other clients.
const MOST_CALLS: usize = 64;
/// While every bind slot is taken, one condition goes this often, after a first few at once. Each
/// costs the API server as much as several binds.
const CONDITION_PACE: Duration = Duration::from_millis(100);
const CONDITION_BURST: u32 = 20;

const MOST_EVENTS: usize = 16_384;
const CROWDED: usize = MOST_EVENTS * 7 / 8;
const LONGEST_EVENT_WAIT: SignedDuration = SignedDuration::from_secs(15);

/// A copy that stands by has left older events to the leader.
const STALE_EVENT: SignedDuration = SignedDuration::from_mins(1);
const MARKER_PAUSE: Duration = Duration::from_millis(50);

pub enum Reply {
    Bind {
        binding: Binding,
        outcome: BindOutcome,
        history: History,
    },
    /// `result` is the pod's new version.
    Condition {
        pod: PodVersion,
        why: Unscheduled,
        result: Result<Text, Failure>,
    },
    Event {
        published: bool,
    },
    Policy,
    Marker {
        written: bool,
    },
    Volumes {
        placement: Placement,
        result: Result<(), Failure>,
    },
    /// `result` is whether the victim was still there.
    Eviction {
        victim: Arc<Pod>,
        preemptor: Arc<Pod>,
        result: Result<bool, Failure>,
    },
}

pub struct Outbox {
    api: Rc<Api>,
    reporter: Rc<Reporter>,
    in_flight: FuturesUnordered<LocalBoxFuture<'static, Reply>>,
    /// Binds, and the writes that they wait for.
    binds: usize,
    conditions: usize,
    events: usize,
    /// Pods whose condition is out of date. What to write is read when its turn comes.
    queued_conditions: VecDeque<Uid>,
    /// When the conditions sent beside binds so far will have been paid for.
    paced_until: Instant,
    queued_events: VecDeque<Event>,
}

impl Outbox {
    pub fn new(api: Api, scheduler: &str) -> Self {
        Self {
            api: api.into(),
            reporter: Reporter::new(scheduler).into(),
            in_flight: FuturesUnordered::new(),
            binds: 0,
            conditions: 0,
            events: 0,
            queued_conditions: VecDeque::new(),
            paced_until: Instant::now(),
            queued_events: VecDeque::new(),
        }
    }

    /// `None` if nothing is in flight.
    pub async fn next_reply(&mut self) -> Option<Reply> {
        let reply = self.in_flight.next().await?;
        match reply {
            Reply::Bind { .. } | Reply::Volumes { .. } | Reply::Eviction { .. } => self.binds -= 1,
            Reply::Condition { .. } => self.conditions -= 1,
            Reply::Event { .. } => self.events -= 1,
            Reply::Policy | Reply::Marker { .. } => {}
        }
        Some(reply)
    }

    /// Pods are decided only as binds can be sent, so each decision sees the latest cluster.
    pub fn can_bind(&self) -> bool {
        self.binds < MOST_CALLS
    }

    pub fn is_binding(&self) -> bool {
        self.binds > 0
    }

    pub fn is_leader(&self) -> bool {
        self.api.is_leader()
    }

    pub fn bind(&mut self, binding: Binding, history: History) {
        let api = self.api.clone();
        self.binds += 1;
        self.in_flight.push(Box::pin(async move {
            let outcome = api.bind(&binding).await;
            Reply::Bind { binding, outcome, history }
        }));
    }

    pub fn write_volumes(&mut self, placement: Placement, plan: VolumePlan) {
        let api = self.api.clone();
        self.binds += 1;
        self.in_flight.push(Box::pin(async move {
            let write_all = async {
                for Step { claim, claim_uid, volume, version, .. } in
                    plan.steps.iter().filter(|step| !step.is_written)
                {
                    match volume {
                        Some(volume) => {
                            api.reserve_volume(volume, version, claim, claim_uid).await?
                        }
                        None => api.select_node(claim, version, &plan.node).await?,
                    }
                }
                Ok(())
            };
            Reply::Volumes { placement, result: write_all.await.inspect_err(Failure::log) }
        }));
    }

    pub fn evict(&mut self, victim: Arc<Pod>, preemptor: Arc<Pod>) {
        let api = self.api.clone();
        self.binds += 1;
        self.in_flight.push(Box::pin(async move {
            let result = api
                .preempt(&victim, &preemptor.constraints.scheduler)
                .await
                .inspect_err(Failure::log);
            Reply::Eviction { victim, preemptor, result }
        }));
    }

    pub fn queue_condition(&mut self, uid: Uid) {
        self.queued_conditions.push_back(uid);
    }

    /// The next pod whose condition may be written now.
    pub fn next_condition(&mut self) -> Option<Uid> {
        if self.conditions == MOST_CALLS || self.queued_conditions.is_empty() {
            return None;
        }
        if !self.can_bind() {
            let now = Instant::now();
            if self.paced_until > now + CONDITION_PACE * CONDITION_BURST {
                return None;
            }
            self.paced_until = self.paced_until.max(now) + CONDITION_PACE;
        }
        self.queued_conditions.pop_front()
    }

    pub fn write_condition(&mut self, pod: PodVersion, why: Unscheduled) {
        let api = self.api.clone();
        self.conditions += 1;
        self.in_flight.push(Box::pin(async move {
            let result = persist(async || api.mark_unscheduled(&pod, &why).await).await;
            Reply::Condition { pod, why, result }
        }));
    }

    pub fn write_verdict(&mut self, policy: PolicyObject, Verdict { ready, message }: Verdict) {
        let api = self.api.clone();
        self.in_flight.push(Box::pin(async move {
            api.mark_policy(&policy, ready, &message).await;
            Reply::Policy
        }));
    }

    pub fn write_marker(&mut self, pod: PodVersion, marker: String) {
        let api = self.api.clone();
        self.in_flight.push(Box::pin(async move {
            let result = api.mark_decision(&pod, &marker).await;
            if let Err(failure) = &result {
                // A pod that has gone or changed is no news.
                if !matches!(failure.code, Some(404 | 409)) {
                    failure.log();
                }
                tokio::time::sleep(MARKER_PAUSE).await;
            }
            Reply::Marker { written: result.is_ok() }
        }));
    }

    /// Returns whether there was room for it.
    pub fn queue_event(&mut self, event: Event) -> bool {
        let has_room = self.queued_events.len() < MOST_EVENTS;
        if has_room {
            self.queued_events.push_back(event);
        }
        has_room
    }

    pub fn queued_events(&self) -> usize {
        self.queued_events.len()
    }

    pub fn forget_old_events(&mut self, now: Timestamp) {
        let is_old = |event: &mut Event| now.duration_since(event.time) > STALE_EVENT;
        while self.queued_events.pop_front_if(is_old).is_some() {}
    }

    pub fn send_events(&mut self, now: Timestamp) {
        while let Some(oldest) = self.queued_events.front() {
            let is_pressing = self.queued_events.len() > CROWDED
                || now.duration_since(oldest.time) > LONGEST_EVENT_WAIT;
            // Pressing events get more calls than binds do, or they could never catch up.
            let may_send = match is_pressing {
                true => self.events < 2 * MOST_CALLS,
                false => self.binds + self.conditions + self.events < MOST_CALLS,
            };
            let Some(event) = may_send.then(|| self.queued_events.pop_front()).flatten() else {
                return;
            };
            let (api, reporter) = (self.api.clone(), self.reporter.clone());
            self.events += 1;
            self.in_flight.push(Box::pin(async move {
                Reply::Event { published: api.publish(&reporter, &event).await }
            }));
        }
    }
}
