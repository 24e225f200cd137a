//! A gang's pending members, and how many of them must start together.

use std::cmp::Reverse;
use std::hash::BuildHasher;
use std::sync::Arc;

use foldhash::HashSet;
use foldhash::quality::FixedState;

use crate::engine::Engine;
use crate::model::{Gang, Pod, PodGroup, Resource, Resources, Text};

pub struct Roster {
    pub key: Text,
    /// The hardest to place come first.
    pub members: Vec<Arc<Pod>>,
    pub size: usize,
    pub running: usize,
    /// Some pods of its controller have done their part.
    has_successes: bool,
    pub topology: Option<Text>,
    pub pod_group: Option<PodGroup>,
}

/// The controllers, by a hash of their UID, of gang members that have succeeded. The older half is dropped in time.
#[derive(Default)]
pub struct Achievers([HashSet<u64>; 2]);

impl Achievers {
    const MOST: usize = 10_000;

    pub fn add(&mut self, controller: &str) {
        if self.0[0].len() == Self::MOST {
            self.0 = [HashSet::default(), std::mem::take(&mut self.0[0])];
        }
        self.0[0].insert(Self::hash(controller));
    }

    fn has(&self, controller: &str) -> bool {
        self.0.iter().any(|half| half.contains(&Self::hash(controller)))
    }

    fn hash(controller: &str) -> u64 {
        FixedState::default().hash_one(controller)
    }
}

impl Roster {
    /// An error says which of its terms we do not know.
    pub fn of(engine: &Engine, key: &Text, mut members: Vec<Arc<Pod>>) -> Result<Self, String> {
        members.sort_by(|a, b| difficulty(a).cmp(&difficulty(b)));
        let running = engine.cluster.members(key).map(|members| &members.pods);
        let everyone = members.iter().chain(running.into_iter().flat_map(|pods| pods.values()));
        let terms: Vec<&Gang> = everyone.filter_map(|pod| pod.footprint.gang.as_deref()).collect();

        let has_pod_group = terms.iter().any(|gang| gang.has_pod_group);
        let pod_group =
            engine.cluster.facts.get::<PodGroup>(key).filter(|_| has_pod_group).cloned();
        let size =
            terms.iter().filter_map(|gang| gang.size).chain(pod_group.iter().map(|it| it.size));
        let size = match size.max() {
            _ if has_pod_group && pod_group.is_none() => {
                return Err(format!("there is no PodGroup {key}, or lsmos may not list PodGroups"));
            }
            None => return Err(format!("gang {key} has no valid lsmos.io/group-size")),
            Some(size) => size as usize,
        };
        let topologies = || terms.iter().filter_map(|gang| gang.topology.as_ref());
        let topology = topologies().min().cloned();
        if topologies().max() != topology.as_ref() {
            return Err(format!("the pods of gang {key} differ in lsmos.io/group-topology"));
        }
        let running = running.map_or(0, |pods| pods.len());
        let owner = members.first().and_then(|pod| pod.footprint.owner.as_ref());
        let has_successes = owner.is_some_and(|owner| engine.achievers.has(&owner.uid));
        Ok(Self { key: key.clone(), members, size, running, has_successes, topology, pod_group })
    }

    /// Once it has begun, members that do not exist may have finished, and nobody waits for them.
    pub fn quorum(&self) -> usize {
        match self.running {
            0 if !self.has_successes => self.size,
            running => self.size.saturating_sub(running).clamp(1, self.members.len().max(1)),
        }
    }

    /// No quorum requests less of anything.
    pub fn least_requests(&self) -> Resources {
        let least = |resource: &Resource| {
            let mut each =
                Vec::from_iter(self.members.iter().map(|it| it.footprint.requests.get(resource)));
            each.sort_unstable();
            each.into_iter().take(self.quorum()).fold(0, i64::saturating_add)
        };
        let resources =
            self.members.first().into_iter().flat_map(|pod| pod.footprint.requests.iter());
        resources.map(|(resource, _)| (resource.clone(), least(resource))).collect()
    }

    /// The members of each shape.
    pub fn shapes(&self) -> impl Iterator<Item = &[Arc<Pod>]> {
        self.members.chunk_by(|a, b| are_alike(a, b))
    }
}

fn difficulty(pod: &Pod) -> impl Ord {
    let (requests, rules) = (&pod.footprint.requests, &pod.constraints);
    let is_choosy = rules.required_terms.is_some() || !rules.node_selector.0.is_empty();
    let size = (requests.accelerator_count(), requests.cpu, requests.memory);
    // `worker-2` comes before `worker-10`.
    (Reverse((is_choosy, size)), pod.name.len(), &pod.name, &pod.uid)
}

pub fn are_alike(a: &Pod, b: &Pod) -> bool {
    a.shape() == b.shape()
}
