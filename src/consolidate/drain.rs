//! Moves a cordoned node's pods. A workload loses one pod at a time, even if it has no budget.

use std::sync::Arc;
use std::time::Duration;

use anyhow::{Context, Result, bail, ensure};
use foldhash::HashMap;
use tokio::time::{Instant, sleep, timeout};
use tracing::info;

use super::replacements::{Replacements, Stage, Strength, owner_of};
use crate::k8s::api::{Api, Evicted};
use crate::model::{Pod, Text};

/// Between two tries of an eviction that a budget forbids.
const PAUSE: Duration = Duration::from_secs(1);

pub struct Drain<'a> {
    pub api: &'a Api,
    pub pods: &'a [Arc<Pod>],
    pub replacements: Replacements<'a>,
    pub patience: Duration,
}

impl Drain<'_> {
    pub async fn run(mut self) -> Result<()> {
        let mut starting = HashMap::<Text, (&Pod, Strength)>::default();
        for pod in self.pods {
            if let Some((sibling, before)) = starting.remove(&owner_of(pod)) {
                self.wait(sibling, &before, Stage::Ready).await?;
            }
            if let Some(before) = self.evict(pod).await? {
                self.wait(pod, &before, Stage::Bound).await?;
                starting.insert(owner_of(pod), (pod, before));
            }
        }
        for (pod, before) in starting.values() {
            self.wait(pod, before, Stage::Ready).await?;
        }
        self.look_again().await
    }

    /// `None` if the pod has gone by itself.
    async fn evict(&mut self, pod: &Pod) -> Result<Option<Strength>> {
        let (began, patience) = (Instant::now(), self.patience);
        loop {
            self.look_again().await?;
            if !self.replacements.tenants.contains_key(&pod.uid) {
                return Ok(None);
            }
            let before = self.replacements.strength_with(pod);
            let Evicted::NotYet(why) = self.api.evict(pod).await? else {
                info!("evicted {pod}");
                return Ok(Some(before));
            };
            ensure!(
                began.elapsed() < patience,
                "{pod} may still not be evicted after {patience:?}: {why}"
            );
            sleep(PAUSE).await;
        }
    }

    /// Fails if the node can no longer be emptied.
    async fn look_again(&mut self) -> Result<()> {
        let caught_up = timeout(self.patience, self.replacements.catch_up()).await;
        caught_up.context("cannot follow the pods")??;
        for (uid, (pod, anchor)) in &self.replacements.tenants {
            ensure!(self.pods.iter().any(|planned| planned.uid == *uid), "{pod} has come to it");
            if let Some(why) = anchor {
                bail!("{pod} now {why}");
            }
        }
        Ok(())
    }

    async fn wait(&mut self, pod: &Pod, before: &Strength, stage: Stage) -> Result<()> {
        let (late, patience) =
            (if stage == Stage::Ready { "is not ready" } else { "has no node" }, self.patience);
        let regained = timeout(patience, self.replacements.regained(before, stage)).await.ok();
        regained.with_context(|| format!("the replacement of {pod} {late} after {patience:?}"))
    }
}
