//! The scheduling engine: it takes changes and the time, and returns decisions.
//!
//! Invariant: no I/O, clock or unseeded randomness, so equal inputs give equal placements.

mod account;
mod agents;
mod baseline;
mod blackboards;
mod changes;
mod cluster;
mod consolidation;
mod courtesy;
mod decision;
mod feasibility;
mod filters;
mod forecast;
mod gangs;
mod guards;
mod memo;
mod objectives;
mod offers;
mod policies;
mod preemption;
mod queue;
mod ranking;
mod rehearsal;
mod rejection;
mod sandbox;
mod waiting;

use std::collections::VecDeque;
use std::sync::Arc;

use fearless_simd::Level;
use jiff::Timestamp;

pub use account::Figure;
pub use agents::Agents;
pub use changes::Change;
pub use cluster::{Cluster, Host, NodeId, NodeSet};
pub use consolidation::{Consolidation, Release};
pub use decision::{Choice, Decider, Decision, Favour, Occasion, goals};
pub use feasibility::Feasibility;
pub use filters::{Progress, Rules, Step, VolumePlan};
pub use forecast::{Forecast, SERVICE};
pub use gangs::{GangOutlook, Misfit};
pub use objectives::assumes_cheap_nights;
pub use offers::Proposal;
pub use policies::Policies;
pub use preemption::Preemption;
pub use queue::Backlog;
pub use rehearsal::{Candidate, Review};
pub use rejection::{Refusal, Rejection};
pub use waiting::{Plan, latest_start};

use crate::model::{
    Baseline, Constraints, Footprint, Interner, Label, LabelSelector, Pod, Profile, QueueClass,
    Ranking, Text, Timing, Uid,
};
use crate::pareto::Points;
use gangs::{Achievers, Promises};
use queue::{Causes, Grouping, Queue, Wakes};
use waiting::{Site, Spares};

/// The outcome of trying one pod. If a node was chosen, the pod holds its room there from now on.
pub struct Attempt {
    pub pod: Arc<Pod>,
    pub node: Option<Text>,
    /// What would have happened to it now, if it is held.
    pub decision: Decision,
    pub held: Option<Plan>,
    /// The victims of its preemption that the caller must evict.
    pub evictions: Vec<Arc<Pod>>,
}

pub struct Engine {
    scheduler: Text,
    cluster: Cluster,
    spares: Spares,
    policies: Policies,
    queue: Queue,
    wakes: Wakes,
    decider: Decider,
    /// The members of a gang that the caller has yet to hear of.
    decided: VecDeque<Attempt>,
    promises: Promises,
    achievers: Achievers,
    /// A pod that came by then is in no gang for naming a PodGroup that is missing, as the cluster
    /// had no such kind.
    no_pod_groups_at: Timestamp,
    labels: Interner<Label>,
    footprints: Interner<Footprint>,
    constraints: Interner<Constraints>,
    timings: Interner<Timing>,
}

impl Engine {
    /// An engine for the pods that name `scheduler`.
    pub fn new(scheduler: &str) -> Self {
        Self::at_level(scheduler, Level::new())
    }

    /// Like [`Self::new`], with chosen vector instructions.
    pub fn at_level(scheduler: &str, level: Level) -> Self {
        Self {
            scheduler: scheduler.into(),
            cluster: Cluster::default(),
            spares: Spares::new(level),
            policies: Policies::default(),
            queue: Queue::default(),
            wakes: Wakes::default(),
            decider: Decider::new(level, Agents::default()),
            decided: VecDeque::new(),
            promises: Promises::default(),
            achievers: Achievers::default(),
            no_pod_groups_at: Timestamp::MAX,
            labels: Interner::default(),
            footprints: Interner::default(),
            constraints: Interner::default(),
            timings: Interner::default(),
        }
    }

    pub fn with_agents(self, agents: Agents) -> Self {
        Self { decider: Decider::new(self.decider.level(), agents), ..self }
    }

    /// It places pods only on the nodes that match. It must not have heard of any yet.
    pub fn within(mut self, territory: LabelSelector) -> Self {
        assert_eq!(self.cluster.node_count(), 0);
        self.cluster.territory = territory;
        self
    }

    pub fn cluster(&self) -> &Cluster {
        &self.cluster
    }

    pub fn policies(&self) -> &Policies {
        &self.policies
    }

    pub fn backlog(&self) -> Backlog {
        self.queue.backlog()
    }

    /// When [`Self::attempt`] will next have work, if nothing changes before then.
    pub fn next_alarm(&self) -> Option<Timestamp> {
        self.queue.next_alarm().into_iter().chain(self.promises.expiry()).min()
    }

    /// How far the volumes of a pod that holds its room have come.
    pub fn volume_progress(&self, uid: &str) -> Option<Progress> {
        let (plan, pod) = (self.cluster.facts.plan(uid)?, self.cluster.placed(uid)?);
        Some(match plan.progress(&self.cluster) {
            // Minutes may have passed since the decision.
            Progress::Ready if !filters::still_admits(&self.cluster, pod, &plan.node) => {
                Progress::Failed(format!("node {} no longer admits the pod", plan.node))
            }
            progress => progress,
        })
    }

    /// The pod, if it is ours to place, or placed but not yet seen bound.
    pub fn pending(&self, uid: &str) -> Option<&Arc<Pod>> {
        self.queue.get(uid)
    }

    pub fn is_pending(&self, uid: &str) -> bool {
        self.pending(uid).is_some()
    }

    /// Every pod that we know of.
    pub fn pod_uids(&self) -> impl Iterator<Item = &Uid> {
        self.cluster.pod_uids().chain(self.queue.uids())
    }

    /// The node that a pending pod is nominated to.
    pub fn nomination(&self, uid: &str) -> Option<&Text> {
        self.queue.get(uid)?.nominated_node.as_deref()
    }

    /// Its class in its policy's queue order. A job with a deadline has none, as it must not yield.
    pub fn class_of(&self, pod: &Pod) -> Option<&QueueClass> {
        let classes = &self.policies.of(pod).1.queue_order;
        (!classes.is_empty() && !pod.has_deadline()).then_some(())?;
        let pods = self.cluster.gang_size(pod).unwrap_or(1) as i64;
        let millicores = pod.footprint.requests.cpu.saturating_mul(pods);
        let seconds = self.cluster.forecast(pod).typical_seconds();
        QueueClass::nearest(classes, Profile { millicores, seconds })
    }

    /// Tries the next pending pod, if one is due.
    pub fn attempt(&mut self, now: Timestamp) -> Option<Attempt> {
        loop {
            if let Some(attempt) = self.next_member(now) {
                return Some(attempt);
            }
            self.review_promises(now);
            if !self.wakes.is_empty() {
                self.queue.wake(std::mem::take(&mut self.wakes), &self.cluster, now);
            }
            match self.queue.take_gang(&self.cluster, now) {
                Some(gang) => self.try_gang(&gang, now),
                None => match self.attempt_pod(now) {
                    // The pods that came before it had no hope after all.
                    None if self.queue.gangs.has_due() => {}
                    attempt => return attempt,
                },
            }
        }
    }

    fn attempt_pod(&mut self, now: Timestamp) -> Option<Attempt> {
        let pod = self.queue.take(self.decider.level(), &self.cluster, now)?;
        let mut decision = self.decide(&pod, now);
        if decision.choice.is_none() {
            decision = self.decide_in_collected_room(&pod, now).unwrap_or(decision);
        }
        let may_hold = pod.has_deadline() && self.queue.may_hold(&pod.uid);
        if let Some(plan) = may_hold.then(|| self.plan(&pod, &decision, now)).flatten() {
            self.queue.hold(&pod.uid, &plan);
            return Some(Attempt {
                pod,
                node: None,
                decision,
                held: Some(plan),
                evictions: vec![],
            });
        }
        let node = self.settle(&pod, &decision, now);
        let mut evictions = Vec::new();
        if let Some(node) = &node {
            self.queue.placed(&pod.uid, now);
            self.group_with(&pod, node);
        } else if decision.is_deferred() {
            self.queue.defer(&pod.uid, now);
        } else {
            match &decision.preemption {
                Some(Preemption::Evict { node, victims }) => {
                    evictions = self.preempt(&pod, *node, victims, now)
                }
                Some(Preemption::Underway) => {}
                _ if pod.nominated_node.is_some() => self.nominate(&pod.uid, None, now),
                _ => {}
            }
            self.queue.park(&pod.uid, Causes::that_could_lift(&decision), now);
        }
        Some(Attempt { pod, node, decision, held: None, evictions })
    }

    /// Has the pod hold the room that was chosen for it, if any was.
    fn settle(&mut self, pod: &Pod, decision: &Decision, now: Timestamp) -> Option<Text> {
        let node = self.name_of(decision.choice.as_ref()?.node);
        self.occupy(Pod { node: Some(node.clone()), started: Some(now), ..pod.clone() }, now);
        if let Some(plan) = &decision.volume_plan {
            self.cluster.facts.promise(&pod.uid, plan.clone());
        }
        Some(node)
    }

    /// Where the pod would go now, on its own. Nothing is placed.
    pub fn decide(&mut self, pod: &Pod, now: Timestamp) -> Decision {
        self.review_promises(now);
        let decision = self.decide_within(pod, self.occasion(pod, now), None);
        let fits = decision.choice.is_some() && pod.nominated_node.is_none();
        match fits.then(|| self.promised_away(pod, &pod.footprint.requests)).flatten() {
            Some(why) => {
                Decision { choice: None, volume_plan: None, obstacle: Some(why.into()), ..decision }
            }
            None => decision,
        }
    }

    fn decide_within(
        &mut self,
        pod: &Pod,
        occasion: Occasion,
        bounds: Option<&NodeSet>,
    ) -> Decision {
        self.cluster.advance(occasion.now);
        self.cluster.foresee(pod);
        self.decider.decide_within(&self.cluster, pod, self.policies.of(pod).1, occasion, bounds)
    }

    /// The later start that would do better than `decision`, if the pod may wait for one.
    pub fn plan(&mut self, pod: &Pod, decision: &Decision, now: Timestamp) -> Option<Plan> {
        let site = Site { cluster: &self.cluster, ranker: &mut self.decider.ranker };
        waiting::plan((site, &mut self.spares), (pod, self.policies.of(pod).1), decision, now)
    }

    /// As [`Decider::survey`].
    pub fn survey(&mut self, pod: &Pod, decision: &Decision, now: Timestamp) -> (Points, NodeSet) {
        let (policy, occasion) = (self.policies.of(pod).1, self.occasion(pod, now));
        self.decider.survey(&self.cluster, pod, policy, occasion, decision)
    }

    pub fn occasion(&self, pod: &Pod, now: Timestamp) -> Occasion {
        let group = self.queue.groups.node_for(&pod.uid).and_then(|name| self.cluster.find(name));
        Occasion { now, waiting: self.queue.waiting_like(pod), group }
    }

    /// Has the backlog fill the rest of the pod's node, if its policy packs.
    fn group_with(&mut self, pod: &Pod, node: &Text) {
        let policy = self.policies.of(pod).1;
        let packs = || {
            let goals = goals(&self.cluster, pod, policy);
            goals.iter().any(|goal| goal.objective.packs() && goal.has_say())
        };
        let rule = match policy.ranking {
            Ranking::Baseline(Baseline::BigAndSmall) => Some(Grouping::BigAndSmall),
            _ => packs().then_some(Grouping::BestFit),
        };
        self.queue.group_with(&pod.uid, node, rule, &self.cluster);
    }

    fn name_of(&self, node: NodeId) -> Text {
        self.cluster.host(node).node.name.clone()
    }

    /// Holds the node for the pod, and returns the victims that are not already leaving.
    fn preempt(
        &mut self,
        pod: &Pod,
        node: NodeId,
        victims: &[Arc<Pod>],
        now: Timestamp,
    ) -> Vec<Arc<Pod>> {
        let name = self.name_of(node);
        // Nominees of lower priority may no longer fit there, and must look again.
        let nominees = self.cluster.nominees_on(&name).iter();
        let outranked: Vec<_> =
            nominees.filter(|other| preemption::is_lower(other, pod)).cloned().collect();
        outranked.iter().for_each(|other| self.nominate(&other.uid, None, now));
        self.queue.made_room(&pod.uid, now);
        if self.nomination(&pod.uid) != Some(&name) {
            self.nominate(&pod.uid, Some(name), now);
        }
        let mut doom = |victim: &Pod| {
            self.cluster.doomed.insert(victim.uid.clone(), pod.uid.clone()).is_none()
        };
        victims.iter().filter(|victim| doom(victim) && !victim.terminating).cloned().collect()
    }

    fn nominate(&mut self, uid: &str, node: Option<Text>, now: Timestamp) {
        self.queue.nominate(uid, node, now);
        self.release(uid, now);
    }
}
