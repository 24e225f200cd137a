//! Parked pods, grouped so that a change is weighed once for all the replicas of a workload.

use std::collections::BTreeMap;
use std::hash::{Hash, Hasher};
use std::sync::Arc;

use foldhash::HashMap;
use jiff::Timestamp;

use super::sizes::{Class, Sizes};
use super::{Cause, Causes, Turn, Wakes};
use crate::engine::cluster::Cluster;
use crate::model::{Pod, Uid};

/// A pod, compared only by what the filters read. If no node takes one, none takes its equals.
struct Alike(Arc<Pod>);

impl Alike {
    fn key(&self) -> impl Eq + Hash {
        let pod = &self.0;
        // A nominee's own room is held against the others, so it is like none of them.
        let nominee = pod.nominated_node.as_ref().map(|_| &pod.uid);
        (pod.shape(), &pod.namespace, &pod.labels, nominee)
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

/// Each with the end of its backoff.
type Members = BTreeMap<Turn, (Uid, Timestamp)>;

struct Group {
    class: Arc<Class>,
    causes: Causes,
    members: Members,
    is_prospect: bool,
    /// The sweep during which it last had its turn. One that fails must not come round again.
    swept: u64,
}

/// A group that is worth another look.
pub struct Prospect {
    /// It stands for the group.
    pub pod: Arc<Pod>,
    /// Those of the pod that has waited longest.
    pub since: Timestamp,
    pub backoff_ends: Timestamp,
    /// It is tried at its turn without another look at the changes.
    pub is_sure: bool,
}

impl Group {
    fn new(pod: &Pod, swept: u64) -> Self {
        Self {
            class: Class::of(pod),
            causes: Causes::default(),
            members: BTreeMap::new(),
            is_prospect: false,
            swept,
        }
    }

    fn change_members(
        &mut self,
        pod: &Arc<Pod>,
        sizes: &mut Sizes,
        change: impl FnOnce(&mut Members),
    ) {
        let old = self.members.keys().next().copied();
        change(&mut self.members);
        let new = self.members.keys().next().copied();
        if old != new {
            sizes.refile(&self.class, pod, old, new);
        }
    }

    /// With its first pod's turn. A group is a prospect only once at a time.
    fn make_prospect(&mut self, pod: &Arc<Pod>) -> Option<(Turn, Prospect)> {
        let (&turn, &(_, backoff_ends)) = self.members.first_key_value()?;
        let is_new = !std::mem::replace(&mut self.is_prospect, true);
        is_new.then(|| {
            (turn, Prospect { pod: pod.clone(), since: turn.0, backoff_ends, is_sure: false })
        })
    }
}

#[derive(Default)]
pub struct Parking {
    groups: HashMap<Alike, Group>,
    sizes: Sizes,
    sweeps: u64,
    /// At least what any group waits for, so that most changes need no look at them.
    awaited: Causes,
}

impl Parking {
    pub fn insert(&mut self, pod: &Arc<Pod>, turn: Turn, backoff_ends: Timestamp, causes: Causes) {
        let group =
            self.groups.entry(Alike(pod.clone())).or_insert_with(|| Group::new(pod, self.sweeps));
        // The latest attempt saw the cluster as it is now, so its reasons hold for all.
        group.causes = causes;
        self.awaited = self.awaited.union(causes);
        group.change_members(pod, &mut self.sizes, |members| {
            drop(members.insert(turn, (pod.uid.clone(), backoff_ends)))
        });
    }

    pub fn remove(&mut self, pod: &Arc<Pod>, turn: Turn) {
        let key = Alike(pod.clone());
        if let Some(group) = self.groups.get_mut(&key) {
            group.change_members(pod, &mut self.sizes, |members| drop(members.remove(&turn)));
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

    /// The groups that the changes could help, longest waiting first. Room is left to a sweep.
    pub fn prospects(&mut self, wakes: &Wakes, cluster: &Cluster) -> Vec<Prospect> {
        let kinds = wakes.kinds().without(Cause::Room);
        if !self.awaited.overlaps(kinds) {
            return Vec::new();
        }
        let could_help = wakes.could_help(cluster);
        let (mut awaited, mut prospects) = (Causes::default(), Vec::new());
        for (Alike(pod), group) in &mut self.groups {
            awaited = awaited.union(group.causes);
            if group.causes.overlaps(kinds) && could_help(pod, group.causes.without(Cause::Room)) {
                prospects.extend(group.make_prospect(pod));
            }
        }
        self.awaited = awaited;
        prospects.sort_unstable_by_key(|&(turn, _)| turn);
        prospects.into_iter().map(|(_, prospect)| prospect).collect()
    }

    pub fn start_sweep(&mut self, wakes: &Wakes, cluster: &Cluster) {
        self.sweeps += 1;
        self.sizes.start_sweep(wakes.could_fit_class(cluster));
    }

    pub fn sweep_priority(&self) -> Option<i32> {
        self.sizes.priority()
    }

    /// The next group of at least this priority that the room could help.
    pub fn sweep(
        &mut self,
        least_priority: i32,
        changes: &Wakes,
        cluster: &Cluster,
    ) -> Option<Prospect> {
        self.sweep_priority().filter(|&priority| priority >= least_priority)?;
        let (could_help, groups, sweep) = (changes.could_help(cluster), &self.groups, self.sweeps);
        let is_wanted = |pod: &Arc<Pod>| {
            let waits = || {
                groups.get(&Alike(pod.clone())).is_some_and(|it| {
                    !it.is_prospect && it.swept < sweep && could_help(pod, it.causes)
                })
            };
            // Most fail on room alone, which needs no look at the group.
            could_help(pod, Causes::of(Cause::Room)) && waits()
        };
        let pod = self.sizes.sweep(least_priority, changes.could_fit_class(cluster), is_wanted)?;
        self.prospect_like(&pod)
    }

    /// A prospect's turn has come. Returns its first pod, and what that waits for.
    pub fn call(&mut self, pod: &Arc<Pod>) -> Option<(&Uid, Causes)> {
        let group = self.groups.get_mut(&Alike(pod.clone()))?;
        (group.is_prospect, group.swept) = (false, self.sweeps);
        Some((&group.members.first_key_value()?.1.0, group.causes))
    }
}
