//! Carries a plan out, one node and one pod at a time.
//!
//! Invariant: a node that we have marked ends either empty and cordoned, or as we found it.

use std::sync::Arc;
use std::time::Duration;

use anyhow::{Context, Result, bail, ensure};
use foldhash::HashMap;
use jiff::Timestamp;
use tokio::time::{sleep, timeout};
use tracing::{info, warn};

use super::replacements::{Replacements, Stage, Strength, owner_of};
use super::{Survey, Terms};
use crate::engine::Release;
use crate::k8s::api::{Api, Evicted, Mark};
use crate::k8s::{Snapshot, wire};
use crate::live::Stop;
use crate::model::{Node, Pod, Text};

/// Between two tries of an eviction that a budget forbids.
const PAUSE: Duration = Duration::from_secs(1);

/// Undoes what a run that was killed has left, both in the cluster and in the snapshot.
pub async fn clean_up(api: &Api, snapshot: &mut Snapshot) -> Result<()> {
    let is_ours = |taint: &wire::Taint| taint.key == Node::CONSOLIDATING;
    for node in &mut snapshot.nodes {
        let (name, Some(taint)) =
            (&node.metadata.name, node.spec.taints.iter().find(|it| is_ours(it)))
        else {
            continue;
        };
        if taint.value.0 != Mark::Emptied.value() {
            warn!("an earlier run left {name} marked; undoing that");
            node.spec.unschedulable &= taint.value.0 != Mark::Draining.value();
            api.mark_node(name, None).await?;
            node.spec.taints.retain(|taint| !is_ours(taint));
        }
    }
    Ok(())
}

/// A node that can no longer be emptied when its turn comes is passed over. Any failure ends the run.
/// `patience` is for each wait: for a budget, and for a replacement.
pub async fn apply(
    api: &Api,
    releases: &[Release],
    terms: &Terms,
    patience: Duration,
) -> Result<()> {
    let mut stop = Stop::listen()?;
    let mut marked = Vec::from_iter(releases.iter().map(|release| release.node.clone()));
    let result = tokio::select! {
        result = release_all(api, releases, &mut marked, terms, patience) => result,
        () = stop.requested() => Err(anyhow::anyhow!("interrupted")),
    };
    let mut left = Vec::new();
    // The one that is cordoned comes first.
    for node in &marked {
        if let Err(failure) = api.mark_node(node, None).await {
            left.push(format!("{node} ({failure})"));
        }
    }
    ensure!(
        left.is_empty(),
        "{}could not unmark {}; run this again",
        result.err().map(|error| format!("{error:#}, and ")).unwrap_or_default(),
        left.join(", ")
    );
    result
}

/// Takes out of `marked` the nodes that need no undoing.
async fn release_all(
    api: &Api,
    releases: &[Release],
    marked: &mut Vec<Text>,
    terms: &Terms,
    patience: Duration,
) -> Result<()> {
    let occupied = Vec::from_iter(releases.iter().filter(|release| !release.moves.is_empty()));
    if occupied.is_empty() {
        marked.clear();
        return Ok(());
    }
    marked.sort_by_key(|node| !occupied.iter().any(|release| release.node == *node));
    // Or replacements might go to the nodes that are next.
    for node in marked.iter() {
        api.mark_node(node, Some(Mark::Planned)).await?;
    }
    for Release { node, .. } in occupied {
        let emptied = release(api, node, marked, terms, patience).await;
        let mark =
            emptied.with_context(|| format!("cannot empty {node}"))?.then_some(Mark::Emptied);
        api.mark_node(node, mark).await?;
        marked.retain(|other| other != node);
    }
    Ok(())
}

/// Returns whether it did.
async fn release(
    api: &Api,
    node: &Text,
    marked: &[Text],
    terms: &Terms,
    patience: Duration,
) -> Result<bool> {
    if !api.mark_node(node, Some(Mark::Draining)).await? {
        warn!("{node} stays: it has gone, or someone else has cordoned it");
        return Ok(false);
    }
    // Only now is it certain which pods are there.
    let mut snapshot = api.snapshot_with_series(&terms.policies).await?;
    snapshot
        .nodes
        .iter_mut()
        .filter(|it| it.metadata.name == node)
        .for_each(|it| it.spec.unschedulable = false);
    let pods = match Survey::of(snapshot, terms, Timestamp::now())?.drain(node, marked) {
        Ok(release) => Vec::from_iter(release.moves.into_iter().map(|(pod, _)| pod)),
        Err(why) => {
            warn!("{node} stays: {why}");
            return Ok(false);
        }
    };
    info!("cordoned {node}; moving {} pod(s)", pods.len());
    move_all(api, &pods, node, patience).await?;
    info!("{node} is empty, and stays cordoned for the autoscaler to remove");
    Ok(true)
}

/// A workload loses one pod at a time, even if it has no budget.
async fn move_all(api: &Api, pods: &[Arc<Pod>], node: &str, patience: Duration) -> Result<()> {
    let mut replacements = Replacements::follow(api, pods.iter().map(|pod| &**pod)).await?;
    let mut starting = HashMap::<Text, (&Pod, Strength)>::default();
    let wait = async |replacements: &mut Replacements, (pod, before): &(&Pod, Strength), stage| {
        let late = if stage == Stage::Ready { "is not ready" } else { "has no node" };
        let regained = timeout(patience, replacements.regained(before, stage)).await.ok();
        regained.with_context(|| format!("the replacement of {pod} {late} after {patience:?}"))
    };
    for pod in pods {
        if let Some(sibling) = starting.remove(&owner_of(pod)) {
            wait(&mut replacements, &sibling, Stage::Ready).await?;
        }
        let Some(before) = replacements.strength_with(pod) else { continue };
        let (moving, siblings) = ((&**pod, before), replacements.siblings_on(pod, node));
        evict(api, pod, patience).await?;
        wait(&mut replacements, &moving, Stage::Bound).await?;
        ensure!(
            replacements.siblings_on(pod, node) < siblings,
            "the replacement of {pod} came back to it"
        );
        starting.insert(owner_of(pod), moving);
    }
    for moving in starting.values() {
        wait(&mut replacements, moving, Stage::Ready).await?;
    }
    Ok(())
}

async fn evict(api: &Api, pod: &Pod, patience: Duration) -> Result<()> {
    let began = tokio::time::Instant::now();
    while let Evicted::NotYet(why) = api.evict(pod).await? {
        if began.elapsed() > patience {
            bail!("{pod} may still not be evicted after {patience:?}: {why}");
        }
        sleep(PAUSE).await;
    }
    info!("evicted {pod}");
    Ok(())
}

impl Survey {
    fn drain(mut self, node: &Text, closed: &[Text]) -> Result<Release, String> {
        let wanted = Vec::from_iter(self.candidates.into_iter().filter(|it| it == node));
        let mut plan = self.still.engine.consolidate(&wanted, closed, self.now);
        let why = plan.kept.into_iter().chain(self.kept).find(|(it, _)| it == node);
        plan.releases.pop().ok_or(why.map_or("it is no longer paid for".into(), |(_, why)| why))
    }
}
