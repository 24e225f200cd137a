//! How the engine takes in what happens outside it.

use std::sync::Arc;

use jiff::{SignedDuration, Timestamp};

use super::Engine;
use super::forecast::p99;
use super::queue::{Cause, Wakes};
use crate::model::{
    Due, History, Kind, News, Node, NodeClaim, PastRun, Pod, PodGroup, Policy, Text, Timing, Uid,
};

/// A node that we first see this soon after its creation has just joined.
const JUST_JOINED: SignedDuration = SignedDuration::from_secs(5);

#[derive(Clone, Debug)]
pub enum Change {
    Node(Node),
    NodeGone(Text),
    /// A pod that is pending or on a node, whoever schedules it.
    Pod(Pod),
    /// The pod finished or was deleted.
    PodGone(Uid),
    /// A gang member of the controller with this UID has run to its end.
    MemberSucceeded(Text),
    /// What an earlier copy of lsmos, or another, has learned.
    History(History),
    Fact(News),
    /// As of now, the cluster has no CRD of PodGroups. An engine that never hears this takes it for
    /// granted.
    NoPodGroups,
    /// `None` removes the policy.
    Policy(Text, Option<Policy>),
    /// The pod's bind has failed for certain. Its room is released, and it backs off.
    BindFailed(Uid),
    /// The pod changed before its bind arrived. Its room is released, and it is tried again.
    BindOutdated(Uid),
    /// This victim is staying after all. The pod that it was to make room for backs off.
    EvictionFailed(Uid),
    /// A pod failed on the node: its kubelet turned it away, or it exited soon after it started.
    NodeFailedPod {
        node: Text,
        by_kubelet: bool,
    },
}

impl Engine {
    pub fn apply(&mut self, now: Timestamp, change: Change) {
        self.cluster.set_time(now);
        match change {
            Change::Node(node) => self.put_node(node, now),
            Change::NodeGone(name) => {
                self.cluster.remove_node(&name);
                self.wakes.add(Cause::NodeGone);
                self.wake_nominees(&name);
            }
            Change::Pod(pod) => self.put_pod(pod, now),
            Change::PodGone(uid) => self.remove_pod(&uid, now),
            Change::MemberSucceeded(controller) => self.achievers.add(&controller),
            Change::History(history) => {
                if self.cluster.learn_all(&history) {
                    self.queue.reconsider(now, |_| true);
                }
            }
            Change::Fact(news) => self.put_fact(news),
            Change::NoPodGroups => {
                self.no_pod_groups_at = now;
                let gangs = self.queue.gangs.iter().flat_map(|(key, _)| self.queue.members(key));
                for pod in Vec::from_iter(gangs.filter(|pod| self.lacks_pod_group(pod))) {
                    self.put_pod(Pod::clone(&pod), now);
                }
            }
            Change::Policy(name, policy) => {
                let has_order = |it: &Policy| !it.queue_order.is_empty();
                let may_reorder = policy.iter().chain(self.policies.all()).any(has_order);
                self.policies.set(name, policy);
                if may_reorder {
                    let pods = self.queue.uids().filter_map(|uid| self.queue.get(uid));
                    let yields = pods.map(|pod| (pod.uid.clone(), self.yield_of(pod))).collect();
                    self.queue.reorder(yields, now);
                }
                self.cluster.set_prices(&self.policies.default_policy().prices);
                self.spares.set_prices(&self.policies.default_policy().prices);
                self.cluster.own_hosts().for_each(|host| self.spares.note(&host.node, &host.rate));
                self.queue.reconsider(now, |_| true);
            }
            Change::BindFailed(uid) if self.queue.is_taken(&uid) => {
                let placed = self.cluster.placed(&uid).filter(|pod| pod.gang().is_some()).cloned();
                self.release(&uid, now);
                self.queue.back_off(&uid, now);
                // The rest of its gang is starting.
                if let Some(pod) = placed {
                    self.hold(&Pod { node: None, ..Pod::clone(&pod) }, pod.node.clone(), now);
                }
            }
            Change::BindOutdated(uid) if self.queue.is_taken(&uid) => {
                self.release(&uid, now);
                self.queue.retry(&uid, now);
            }
            // The watch has already shown the pod bound or gone.
            Change::BindFailed(_) | Change::BindOutdated(_) => {}
            Change::EvictionFailed(victim) => {
                if let Some(preemptor) =
                    self.cluster.doomed.remove(&victim).filter(|uid| !self.queue.is_taken(uid))
                {
                    self.queue.back_off(&preemptor, now);
                }
            }
            Change::NodeFailedPod { node, by_kubelet } => {
                self.cluster.hazards.strike(node, by_kubelet, now)
            }
        }
        if !self.queue.has_parked() && !self.wakes.is_empty() {
            self.wakes = Wakes::default();
        }
        self.wakes.trim(&self.cluster);
    }

    /// A job of this kind has run to its end. Returns whether that was news.
    pub fn learn(&mut self, now: Timestamp, kind: &Text, run: PastRun) -> bool {
        let has_held = self.queue.backlog().held > 0;
        // For a job that declares nothing, and for one that declares so much that its ratio counts.
        let p99s = |history: &History| {
            [None, Some(1_000_000)]
                .map(|declared| has_held.then(|| p99(history.runs(kind), declared)))
        };
        let before = p99s(self.cluster.history());
        let is_news = self.cluster.learn(kind, run);
        // A long run may bring a held job's latest start forward.
        if p99s(self.cluster.history()).iter().zip(before).any(|(after, before)| *after > before) {
            let is_affected = |it: &Arc<Timing>| {
                it.kind.as_ref() == Some(kind) && !matches!(it.due, Some(Due::StartBy(_)))
            };
            self.queue.reconsider(now, |pod| pod.timing.as_ref().is_some_and(is_affected));
        }
        is_news
    }

    fn put_node(&mut self, mut node: Node, now: Timestamp) {
        let old = self.cluster.find(&node.name).map(|id| &self.cluster.host(id).node);
        let is_new = node.created.is_some_and(|it| now.duration_since(it).abs() < JUST_JOINED);
        node.created = node.created.or(old.map_or(Some(now), |old| old.created));
        match old {
            Some(old) if *old == node => return,
            Some(old) => {
                if (old.cordoned, &old.taints) != (node.cordoned, &node.taints) {
                    self.wakes.add(Cause::NodeTaints);
                }
                if old.labels != node.labels {
                    self.wakes.add_labels(&node.name);
                }
                if node.allocatable.exceeds(&old.allocatable) {
                    self.wakes.add_room(&node.name);
                }
                self.cluster.remove_node(&node.name);
                self.wake_nominees(&node.name);
            }
            None => {
                self.wakes.add(Cause::NodeAdded);
                if is_new && self.cluster.runs_daemons() {
                    self.cluster.hazards.add_new_node(&node.name, now);
                }
            }
        }
        node.labels.share(&mut self.labels);
        self.queue.offer(&node.name);
        let id = self.cluster.add_node(node);
        let host = self.cluster.host(id);
        if !host.is_foreign {
            self.spares.note(&host.node, &host.rate);
        }
    }

    fn wake_nominees(&mut self, node: &Text) {
        if !self.cluster.nominees_on(node).is_empty() {
            self.wakes.add_room(node);
        }
    }

    fn put_fact(&mut self, news: News) {
        let (kind, key) = (news.kind, news.key.clone());
        let claimed = |engine: &Self| {
            let claim = engine.cluster.facts.get::<NodeClaim>(&key);
            claim.filter(|_| kind == Kind::NodeClaim).map(|claim| claim.node.clone())
        };
        let claimed_before = claimed(self);
        if self.cluster.facts.put(news) {
            match kind {
                Kind::NodeClaim => {
                    let nodes = [claimed_before, claimed(self)].into_iter().flatten();
                    nodes.for_each(|node| self.cluster.review_end(&node))
                }
                Kind::PodGroup => {
                    self.promises.doubt();
                    self.queue.gangs.call(&key);
                }
                Kind::Budget => {}
                Kind::Namespace => self.wakes.add(Cause::NamespaceLabels),
                Kind::Claim => self.wakes.add_claim(&key),
                _ => self.wakes.add(Cause::Storage),
            }
        }
    }

    pub(super) fn share(&mut self, pod: &mut Pod) {
        pod.labels.share(&mut self.labels);
        self.footprints.share(&mut pod.footprint);
        self.constraints.share(&mut pod.constraints);
        pod.timing.iter_mut().for_each(|timing| self.timings.share(timing));
    }

    fn put_pod(&mut self, mut pod: Pod, now: Timestamp) {
        self.share(&mut pod);
        if pod.node.is_some() {
            if let Some(gang) = pod.gang().filter(|_| self.cluster.placed(&pod.uid).is_none()) {
                self.queue.gangs.call(gang);
            }
            self.queue.remove(&pod.uid, now);
            self.cluster.hazards.remove_rival(&pod.uid);
            self.cluster.facts.withdraw(&pod.uid);
            if self.cluster.placed(&pod.uid).is_none_or(|old| **old != pod) {
                self.occupy(pod, now);
            }
        } else if pod.terminating {
            // A bind cannot land on a pod that is being deleted, so its room is free.
            self.remove_pod(&pod.uid, now);
        } else if pod.constraints.scheduler == self.scheduler || self.is_picked(&pod.uid) {
            self.put_pending_pod(pod, now);
        } else if let Some(node) = pod.destination().filter(|_| !pod.constraints.gated).cloned() {
            self.cluster.hazards.add_rival(Arc::new(pod), &node, now);
        } else {
            self.remove_pod(&pod.uid, now);
        }
    }

    fn lacks_pod_group(&self, pod: &Pod) -> bool {
        let gang = pod.footprint.gang.as_ref().filter(|gang| gang.has_pod_group);
        gang.is_some_and(|gang| self.cluster.facts.get::<PodGroup>(&gang.key).is_none())
    }

    /// A CRD may be installed just before its first use, so only an answer that is newer than the pod
    /// counts.
    pub(super) fn disband_if_unserved(&mut self, pod: &mut Pod, now: Timestamp) {
        if self.lacks_pod_group(pod)
            && self.queue.arrival_of(&pod.uid).unwrap_or(now) <= self.no_pod_groups_at
        {
            Arc::make_mut(&mut pod.footprint).gang = None;
            self.footprints.share(&mut pod.footprint);
        }
    }

    fn put_pending_pod(&mut self, mut pod: Pod, now: Timestamp) {
        self.disband_if_unserved(&mut pod, now);
        if let Some(ours) = self.queue.own_nomination(&pod.uid) {
            pod.nominated_node = ours;
        }
        if self.queue.get(&pod.uid).is_none_or(|old| **old != pod) {
            let uid = pod.uid.clone();
            self.cluster.prepare_for(&pod);
            let yields = self.yield_of(&pod);
            self.queue.put(Arc::new(pod), yields, now);
            if !self.queue.is_taken(&uid) {
                self.release(&uid, now);
            }
        }
    }

    fn yield_of(&self, pod: &Pod) -> SignedDuration {
        SignedDuration::from_secs(self.class_of(pod).map_or(0, |class| class.yields.into()))
    }

    pub(super) fn remove_pod(&mut self, uid: &str, now: Timestamp) {
        self.queue.remove(uid, now);
        self.cluster.hazards.remove_rival(uid);
        self.cluster.doomed.remove(uid);
        self.vacate(uid, None, now);
    }

    pub(super) fn occupy(&mut self, pod: Pod, now: Timestamp) {
        let pod = Arc::new(pod);
        self.vacate(&pod.uid, Some(&pod), now);
        pod.node.iter().for_each(|node| self.queue.offer(node));
        self.cluster.add_pod(pod);
    }

    /// Leaves a queued pod holding no room but that of its nomination.
    pub(super) fn release(&mut self, uid: &str, now: Timestamp) {
        self.vacate(uid, None, now);
        if let Some(pod) = self.queue.get(uid) {
            self.cluster.add_nominee(pod.clone());
        }
    }

    /// Frees the room that a pod holds, and notes whom that could help. `successor` is the same pod
    /// as it is about to be placed.
    fn vacate(&mut self, uid: &str, successor: Option<&Arc<Pod>>, now: Timestamp) {
        let old = self.cluster.remove_pod(uid).or_else(|| self.cluster.remove_nominee(uid));
        if old.iter().chain(successor).any(|pod| pod.gang().is_some()) {
            self.promises.doubt();
        }
        let stands_as_before = |(old, new): (&Arc<Pod>, &Arc<Pod>)| {
            (&old.node, &old.labels, old.terminating) == (&new.node, &new.labels, new.terminating)
        };
        if self.queue.has_parked() && !old.as_ref().zip(successor).is_some_and(stands_as_before) {
            old.iter().chain(successor).for_each(|pod| self.wakes.add_peer(pod));
        }
        let Some(old) = old else { return };
        // The rest of its gang may now go elsewhere.
        let has_left = old.node.is_some() && successor.is_none_or(|new| new.terminating);
        old.gang().filter(|_| has_left).into_iter().for_each(|gang| self.queue.gangs.call(gang));
        let Some(node) = old.node.as_ref().or(old.nominated_node.as_deref()) else { return };
        let successor = successor.filter(|new| new.node.as_ref() == Some(node));
        if successor.is_none_or(|new| old.footprint.requests.exceeds(&new.footprint.requests)) {
            self.wakes.add_room(node);
            self.queue.offer(node);
            self.cluster.hazards.renew_rivals(node, now);
        }
        if successor.is_none() {
            self.cluster.facts.withdraw(uid);
            if !old.footprint.mounts.is_empty() {
                self.wakes.add(Cause::VolumesFreed);
            }
        }
    }
}
