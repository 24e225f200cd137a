//! Follows the pods of the workloads that are being moved, to see their replacements start.

use anyhow::{Result, bail};
use foldhash::{HashMap, HashSet};
use futures_util::stream::{BoxStream, StreamExt};

use crate::k8s::api::{Api, Update};
use crate::k8s::wire;
use crate::model::{Pod, Text};

#[derive(Clone, Copy, PartialEq, PartialOrd)]
pub enum Stage {
    Pending,
    Bound,
    Ready,
}

struct Replica {
    node: Text,
    stage: Stage,
}

/// How far an owner's pods had come before an eviction, and so must come again.
#[derive(Clone)]
pub struct Strength {
    owner: Text,
    evicted: Text,
    bound: usize,
    ready: usize,
}

pub struct Replacements {
    updates: BoxStream<'static, Update<wire::Pod>>,
    /// By their owner's UID, and then their own. Terminating pods are left out.
    replicas: HashMap<Text, HashMap<Text, Replica>>,
    is_current: bool,
}

impl Replacements {
    pub async fn follow(api: &Api, pods: impl Iterator<Item = &Pod>) -> Result<Self> {
        let owners: HashSet<_> = pods.map(owner_of).collect();
        let replicas = owners.into_iter().map(|owner| (owner, HashMap::default())).collect();
        let mut replacements = Self { updates: api.watch(), replicas, is_current: false };
        while !replacements.is_current {
            match replacements.updates.next().await {
                Some(Update::Failed(failure)) => bail!(failure),
                update => replacements.take_in(update),
            }
        }
        Ok(replacements)
    }

    /// `None` if the pod has gone by itself.
    pub fn strength_with(&self, pod: &Pod) -> Option<Strength> {
        let (owner, evicted) = (owner_of(pod), Text::from(&*pod.uid));
        self.replicas[&owner].get(&evicted)?;
        let [bound, ready] = [Stage::Bound, Stage::Ready].map(|stage| self.count(&owner, stage));
        Some(Strength { owner, evicted, bound, ready })
    }

    /// Waits until the evicted pod's replacement has come to this stage, or as far as that had.
    pub async fn regained(&mut self, before: &Strength, stage: Stage) {
        let Strength { owner, evicted, bound, ready } = before;
        while !self.is_current
            || self.replicas[owner].contains_key(evicted)
            || self.count(owner, Stage::Bound) < *bound
            || (stage == Stage::Ready && self.count(owner, stage) < *ready)
        {
            let update = self.updates.next().await;
            self.take_in(update);
        }
    }

    /// How many pods of this one's owner are on the node.
    pub fn siblings_on(&self, pod: &Pod, node: &str) -> usize {
        self.replicas[&owner_of(pod)].values().filter(|replica| replica.node == node).count()
    }

    fn count(&self, owner: &Text, stage: Stage) -> usize {
        self.replicas[owner].values().filter(|replica| replica.stage >= stage).count()
    }

    fn take_in(&mut self, update: Option<Update<wire::Pod>>) {
        let is_gone = matches!(update, Some(Update::Gone(_)));
        match update {
            Some(Update::Put(pod) | Update::Gone(pod)) => self.put(pod, is_gone),
            Some(Update::Listing) => self.replicas.values_mut().for_each(HashMap::clear),
            Some(Update::Listed) | None => self.is_current = true,
            Some(Update::Failed(failure)) => {
                failure.log();
                self.is_current = false;
            }
        }
    }

    fn put(&mut self, pod: wire::Pod, is_gone: bool) {
        let owner = pod.metadata.owner_references.iter().find(|owner| owner.controller);
        let Some(replicas) = owner.and_then(|owner| self.replicas.get_mut(&owner.uid)) else {
            return;
        };
        let stage = match pod.condition("Ready") {
            Some(condition) if condition.status == "True" => Stage::Ready,
            _ if pod.is_bound() => Stage::Bound,
            _ => Stage::Pending,
        };
        match is_gone || pod.metadata.deletion_timestamp.is_some() {
            true => replicas.remove(&pod.metadata.uid),
            false => replicas.insert(pod.metadata.uid, Replica { node: pod.spec.node_name, stage }),
        };
    }
}

pub fn owner_of(pod: &Pod) -> Text {
    pod.footprint.owner.as_ref().map(|owner| owner.uid.clone()).unwrap_or_default()
}
