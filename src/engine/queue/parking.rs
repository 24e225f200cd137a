//! Parked pods, grouped so that a change is weighed once for all the replicas of a workload.

use std::collections::BTreeMap;
use std::hash::{Hash, Hasher};
use std::sync::Arc;

use foldhash::HashMap;
use jiff::Timestamp;

use super::{Causes, Turn};
use crate::model::{Pod, Uid};

/// A pod, compared only by what the filters read. If no node takes one, none takes its equals.
struct Alike(Arc<Pod>);

impl Alike {
    fn key(&self) -> impl Eq + Hash {
        let pod = &self.0;
        // A nominee's own room is held against the others, so it is like none of them.
        let nominee = pod.nominated_node.as_ref().map(|_| &pod.uid);
        let shared = (Arc::as_ptr(&pod.footprint), Arc::as_ptr(&pod.constraints));
        (shared, &pod.namespace, &pod.labels, nominee)
    }
}

impl PartialEq for Alike {
    fn eq(&self, other: &Self) -> bool {
        self.key() == other.key()
    }
}

impl Eq for Alike {}

impl Hash for Alike {
    fn hash<H: Hasher>(&self, state: &mut H) {
        self.key().hash(state);
    }
}

#[derive(Default)]
struct Group {
    causes: Causes,
    /// Each with the end of its backoff.
    members: BTreeMap<Turn, (Uid, Timestamp)>,
    is_prospect: bool,
}

/// A group that is worth another look.
pub struct Prospect {
    /// It stands for the group.
    pub pod: Arc<Pod>,
    /// That of the pod that has waited longest.
    pub backoff_ends: Timestamp,
    /// It is tried at its turn without another look at the changes.
    pub is_sure: bool,
}

impl Group {
    /// With its first pod's turn. A group is a prospect only once at a time.
    fn make_prospect(&mut self, pod: &Arc<Pod>) -> Option<(Turn, Prospect)> {
        let (&turn, &(_, backoff_ends)) = self.members.first_key_value()?;
        let is_new = !std::mem::replace(&mut self.is_prospect, true);
        is_new.then(|| (turn, Prospect { pod: pod.clone(), backoff_ends, is_sure: false }))
    }
}

#[derive(Default)]
pub struct Parking {
    groups: HashMap<Alike, Group>,
    /// At least what any group waits for, so that most changes need no look at them.
    awaited: Causes,
}

impl Parking {
    pub fn insert(&mut self, pod: &Arc<Pod>, turn: Turn, backoff_ends: Timestamp, causes: Causes) {
        let group = self.groups.entry(Alike(pod.clone())).or_default();
        // The latest attempt saw the cluster as it is now, so its reasons hold for all.
        group.causes = causes;
        self.awaited = self.awaited.union(causes);
        group.members.insert(turn, (pod.uid.clone(), backoff_ends));
    }

    pub fn remove(&mut self, pod: &Arc<Pod>, turn: Turn) {
        let key = Alike(pod.clone());
        if let Some(group) = self.groups.get_mut(&key) {
            group.members.remove(&turn);
            if group.members.is_empty() {
                self.groups.remove(&key);
            }
        }
    }

    pub fn also_await(&mut self, pod: &Arc<Pod>, causes: Causes) {
        if let Some(group) = self.groups.get_mut(&Alike(pod.clone())) {
            (group.causes, self.awaited) = (group.causes.union(causes), self.awaited.union(causes));
        }
    }

    /// What the pods like this one wait for, if any is parked.
    pub fn causes_of(&self, pod: &Arc<Pod>) -> Option<Causes> {
        Some(self.groups.get(&Alike(pod.clone()))?.causes)
    }

    pub fn prospect_like(&mut self, pod: &Arc<Pod>) -> Option<Prospect> {
        Some(self.groups.get_mut(&Alike(pod.clone()))?.make_prospect(pod)?.1)
    }

    /// The groups that pass the test, longest waiting first.
    pub fn prospects(
        &mut self,
        changes: Causes,
        test: impl Fn(&Pod, Causes) -> bool,
    ) -> Vec<Prospect> {
        if !self.awaited.overlaps(changes) {
            return Vec::new();
        }
        let (mut awaited, mut prospects) = (Causes::default(), Vec::new());
        for (Alike(pod), group) in &mut self.groups {
            awaited = awaited.union(group.causes);
            if test(pod, group.causes) {
                prospects.extend(group.make_prospect(pod));
            }
        }
        self.awaited = awaited;
        prospects.sort_unstable_by_key(|&(turn, _)| turn);
        prospects.into_iter().map(|(_, prospect)| prospect).collect()
    }

    /// A prospect's turn has come. Returns its first pod, and what that waits for.
    pub fn call(&mut self, pod: &Arc<Pod>) -> Option<(&Uid, Causes)> {
        let group = self.groups.get_mut(&Alike(pod.clone()))?;
        group.is_prospect = false;
        Some((&group.members.first_key_value()?.1.0, group.causes))
    }
}
