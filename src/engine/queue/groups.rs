//! Fills one node after another from a backlog.
//!
//! Once a pod has a node, the waiting pods that best fill the rest of it are tried out of turn.
//! Invariant: the pod at the head of the queue is passed over for [`PATIENCE`] and one more node at
//! most, and nobody waits for a group to form.

use std::cmp::Reverse;
use std::collections::BTreeMap;
use std::sync::Arc;

use fearless_simd::Level;
use foldhash::HashMap;
use jiff::{SignedDuration, Timestamp};

use super::filling::{Gap, Wanted, size_of};
use super::shelf::{Aisle, Shelf, Tag, aisle_of, length_class};
use super::{Entry, Queue, Rank, State, rank};
use crate::engine::cluster::{Cluster, NodeId};
use crate::model::time::unix_time;
use crate::model::{Pod, Text, Uid};

/// A pod that has waited this long starts the next node, in place of the largest.
const PATIENCE: SignedDuration = SignedDuration::from_secs(5);

/// How the pods of a group are chosen.
#[derive(Clone, Copy, PartialEq)]
pub enum Grouping {
    BestFit,
    /// The paper's rule: the largest and the smallest in turn.
    BigAndSmall,
}

/// A node that is being filled.
pub struct Group {
    node: Text,
    aisle: Aisle,
    priority: i32,
    rule: Grouping,
    /// The run of its first pod.
    seconds: u32,
    pods: u32,
}

#[derive(Default)]
pub struct Groups {
    shelves: HashMap<Aisle, Shelf>,
    /// Pods are put on a shelf only once there is a backlog. Some of these may have gone.
    unshelved: Vec<Uid>,
    /// The ready jobs that have a deadline. No group takes room ahead of them.
    urgent: BTreeMap<Rank, Uid>,
    open: Option<Group>,
    /// The pod that was last taken, if that was to join this group.
    called: Option<(Uid, Group)>,
}

impl Groups {
    pub(super) fn file(&mut self, entry: &Entry) {
        self.urgent.extend(entry.urgency().map(|rank| (rank, entry.pod.uid.clone())));
        if let Some((tag, is_ready)) = entry.shelved() {
            self.shelves.entry(tag.aisle).or_default().insert(tag, is_ready, &entry.pod.uid);
        }
    }

    pub(super) fn unfile(&mut self, entry: &Entry) {
        entry.urgency().iter().for_each(|rank| _ = self.urgent.remove(rank));
        let Some((tag, is_ready)) = entry.shelved() else { return };
        let shelf = self.shelves.get_mut(&tag.aisle).expect("it was filed");
        shelf.remove(tag, is_ready);
        if shelf.shape_count() == 0 {
            self.shelves.remove(&tag.aisle);
        }
    }

    /// The node that the pod was taken out of turn for.
    pub fn node_for(&self, uid: &str) -> Option<&Text> {
        self.called.as_ref().filter(|(called, _)| **called == *uid).map(|(_, group)| &group.node)
    }
}

impl Entry {
    fn urgency(&self) -> Option<Rank> {
        let State::Ready(turn) = self.state else { return None };
        self.pod.has_deadline().then(|| rank(&self.pod, turn))
    }

    fn shelved(&self) -> Option<(&Tag, bool)> {
        let is_ready = matches!(self.state, State::Ready(_));
        let waits = is_ready || matches!(self.state, State::Parked(..));
        self.tag.as_deref().filter(|_| waits).map(|tag| (tag, is_ready))
    }
}

impl Queue {
    /// The pod has been placed. With a `rule`, it starts a group on its node or joins the one there.
    pub fn group_with(
        &mut self,
        uid: &str,
        node: &Text,
        rule: Option<Grouping>,
        cluster: &Cluster,
    ) {
        let called = self.groups.called.take().filter(|(called, _)| **called == *uid);
        let waiting = self.backlog.ready + self.backlog.parked;
        let Some((rule, entry)) = rule.zip(self.entries.get(uid)).filter(|_| waiting > 1) else {
            return;
        };
        self.groups.open = match called {
            Some((_, group)) if group.node == *node => {
                Some(Group { pods: group.pods + 1, ..group })
            }
            // A group that moved on with it might never end.
            Some(_) => None,
            // Room that comes free on a busy node goes to those who have waited longest.
            None if entry.failures > 0 && has_other_tenant(cluster, node, uid) => None,
            None => Some(Group {
                node: node.clone(),
                aisle: aisle_of(&entry.pod),
                priority: entry.pod.footprint.priority,
                rule,
                seconds: length_of(&entry.pod, cluster),
                pods: 1,
            }),
        };
        self.shelve(cluster);
    }

    /// The pod is new, or has changed.
    pub(super) fn shelve_later(&mut self, uid: &Uid) {
        let Self { groups: Groups { unshelved, .. }, entries, .. } = self;
        if unshelved.len() > 2 * (entries.len() + 8) {
            unshelved.retain(|uid| entries.contains_key(uid));
        }
        if entries.get(uid).is_none_or(|entry| entry.tag.is_some()) {
            unshelved.push(uid.clone());
        }
    }

    fn shelve(&mut self, cluster: &Cluster) {
        let mut known: Option<(Arc<Pod>, u32)> = None;
        for uid in std::mem::take(&mut self.groups.unshelved) {
            let Some(entry) = self.entries.get_mut(&uid).filter(|it| it.tag.is_none()) else {
                continue;
            };
            let pod = &entry.pod;
            if entry.state != State::Taken && !pod.has_deadline() && pod.nominated_node.is_none() {
                // The pods of a Job come together, and one forecast does for them all.
                known.take_if(|(last, _)| last.timing != pod.timing);
                let (_, seconds) =
                    known.get_or_insert_with(|| (pod.clone(), length_of(pod, cluster)));
                self.serial += 1;
                entry.tag = Some(Tag::new(pod, *seconds, self.serial).into());
                self.groups.file(entry);
            }
        }
    }

    /// The pod to try out of turn: one for the open group, or else one to start the next.
    pub(super) fn next_for_group(
        &mut self,
        level: Level,
        cluster: &Cluster,
        now: Timestamp,
    ) -> Option<Uid> {
        // One that was called and found no node has more against it than a lack of room.
        if let Some((uid, _)) = self.groups.called.take()
            && let Some(entry) = self.entries.get_mut(&uid)
        {
            self.groups.unfile(entry);
            entry.tag = None;
        }
        let group =
            self.groups.open.take().filter(|it| Some(it.priority) >= self.top_priority())?;
        let shelf = self.groups.shelves.get(&group.aisle).filter(|it| it.shape_count() > 1)?;
        if let Some((&(Reverse(priority), _), uid)) = self.groups.urgent.first_key_value()
            && priority == group.priority
        {
            return Some(uid.clone());
        }
        let node = cluster.find(&group.node)?;
        let gap = group.gap(cluster, node, now);
        let empty = Gap { free: gap.size, ..gap };
        let find = |wanted| shelf.find(level, wanted, &gap);
        let follower = match group.rule {
            Grouping::BestFit => find(Wanted::BestFit),
            Grouping::BigAndSmall if group.pods % 2 == 1 => find(Wanted::Smallest),
            Grouping::BigAndSmall => {
                let largest = shelf.find(level, Wanted::Largest, &empty);
                find(Wanted::Largest).filter(|&it| Some(it) == largest).or(find(Wanted::Smallest))
            }
        };
        if let Some(uid) = follower.cloned() {
            self.groups.called = Some((uid.clone(), group));
            return Some(uid);
        }
        let (&(Reverse(priority), _), head) = self.ready.first_key_value()?;
        // Where nodes cost nothing, starting with the largest only keeps more pods waiting.
        let is_patient = (cluster.paid[node] || group.rule == Grouping::BigAndSmall)
            && self.prospects.is_empty()
            && self.parking.sweep_priority().is_none()
            && now < self.entries[head].arrived + PATIENCE;
        (is_patient && priority == group.priority)
            .then(|| shelf.find(level, Wanted::Opener, &empty).cloned())?
    }
}

fn has_other_tenant(cluster: &Cluster, node: &str, uid: &str) -> bool {
    let mut pods = cluster.find(node).into_iter().flat_map(|node| &cluster.host(node).pods);
    pods.any(|pod| pod.keeps_node_alive() && *pod.uid != *uid)
}

fn length_of(pod: &Pod, cluster: &Cluster) -> u32 {
    length_class(cluster.forecast(pod).mean_seconds() as u32)
}

impl Group {
    fn gap(&self, cluster: &Cluster, node: NodeId, now: Timestamp) -> Gap {
        let host = cluster.host(node);
        let (size, used) = (size_of(&host.node.allocatable), size_of(&host.usage.requested));
        let busy = host.jobs.outlook.last_ends[0].saturating_sub(unix_time(now));
        // A longer job would keep a paid node up.
        let longest = match host.rate.hold_hourly() > 0.0 && host.busy_for().is_finite() {
            true => self.seconds.max(length_class(busy)),
            false => u32::MAX,
        };
        let longest = longest.min(cluster.last_second(node).saturating_sub(unix_time(now)));
        let free = std::array::from_fn(|kind| size[kind] - used[kind]);
        Gap { size, free, seconds: self.seconds, longest }
    }
}
