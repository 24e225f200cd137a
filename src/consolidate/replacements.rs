//! Follows a node that is being emptied, and the workloads that leave it.

use anyhow::{Result, bail};
use foldhash::HashMap;
use futures_util::FutureExt;
use futures_util::stream::{BoxStream, StreamExt};
use jiff::Timestamp;

use crate::k8s::api::{Api, Update};
use crate::k8s::{convert, wire};
use crate::model::{Pod, Text, Uid};

#[derive(Clone, Copy, PartialEq, PartialOrd)]
pub enum Stage {
    Pending,
    Bound,
    Ready,
}

/// How far an owner's pods had come before an eviction, and so must come again.
pub struct Strength {
    owner: Text,
    evicted: Text,
    bound: usize,
    ready: usize,
}

pub struct Replacements<'a> {
    node: &'a str,
    scheduler: &'a str,
    updates: BoxStream<'static, Update<wire::Pod>>,
    /// By their owner's UID, and then their own. Terminating pods are left out, as in the next.
    replicas: HashMap<Text, HashMap<Text, Stage>>,
    /// The pods that keep the node alive, each with why it may not be evicted.
    pub tenants: HashMap<Uid, (Pod, Option<&'static str>)>,
    is_current: bool,
}

impl<'a> Replacements<'a> {
    pub async fn follow(
        api: &Api,
        node: &'a str,
        scheduler: &'a str,
        pods: impl Iterator<Item = &Pod>,
    ) -> Result<Self> {
        let replicas = pods.map(|pod| (owner_of(pod), HashMap::default())).collect();
        let (updates, tenants) = (api.watch(), HashMap::default());
        let mut replacements =
            Self { node, scheduler, updates, replicas, tenants, is_current: false };
        replacements.catch_up().await?;
        Ok(replacements)
    }

    /// Takes in all that has arrived.
    pub async fn catch_up(&mut self) -> Result<()> {
        loop {
            let update = match self.is_current {
                true => self.updates.next().now_or_never().flatten(),
                false => self.updates.next().await,
            };
            match update {
                Some(Update::Failed(failure)) if !failure.is_passing() => bail!(failure),
                Some(update) => self.take_in(update),
                None => return Ok(()),
            }
        }
    }

    pub fn strength_with(&self, pod: &Pod) -> Strength {
        let owner = owner_of(pod);
        let [bound, ready] = [Stage::Bound, Stage::Ready].map(|stage| self.count(&owner, stage));
        Strength { owner, evicted: Text::from(&*pod.uid), bound, ready }
    }

    /// Waits until the evicted pod's replacement has come to this stage, or as far as that had.
    pub async fn regained(&mut self, before: &Strength, stage: Stage) {
        let Strength { owner, evicted, bound, ready } = before;
        while !self.is_current
            || self.replicas[owner].contains_key(evicted)
            || self.count(owner, Stage::Bound) < *bound
            || (stage == Stage::Ready && self.count(owner, stage) < *ready)
        {
            let update = self.updates.next().await.expect("a watch never ends");
            self.take_in(update);
        }
    }

    fn count(&self, owner: &Text, least: Stage) -> usize {
        self.replicas[owner].values().filter(|&&stage| stage >= least).count()
    }

    fn take_in(&mut self, update: Update<wire::Pod>) {
        match update {
            Update::Put(pod) if pod.metadata.deletion_timestamp.is_none() => self.put(pod),
            Update::Put(wire::Pod { metadata, .. }) | Update::Gone(wire::Pod { metadata, .. }) => {
                self.tenants.remove(&*metadata.uid);
                self.replicas.values_mut().for_each(|pods| _ = pods.remove(&metadata.uid));
            }
            Update::Listing => {
                self.tenants.clear();
                self.replicas.values_mut().for_each(HashMap::clear);
            }
            Update::Listed(_) => self.is_current = true,
            Update::Failed(failure) => {
                failure.log();
                self.is_current = false;
            }
        }
    }

    fn put(&mut self, pod: wire::Pod) {
        if let Some(replicas) =
            pod.metadata.controller().and_then(|it| self.replicas.get_mut(&it.uid))
        {
            let bound = if pod.is_bound() { Stage::Bound } else { Stage::Pending };
            replicas.insert(
                pod.metadata.uid.clone(),
                if pod.is_ready() { Stage::Ready } else { bound },
            );
        }
        if pod.spec.node_name == self.node {
            let tenant = convert::tenant(pod, self.scheduler, Timestamp::now());
            self.tenants
                .extend(tenant.0.keeps_node_alive().then(|| (tenant.0.uid.clone(), tenant)));
        }
    }
}

pub fn owner_of(pod: &Pod) -> Text {
    pod.footprint.owner.as_ref().map(|owner| owner.uid.clone()).unwrap_or_default()
}
