//! Carries a plan out, one node at a time.
//!
//! Invariant: a node that we have marked ends either empty and cordoned, or as we found it.

use std::sync::Arc;
use std::time::Duration;

use anyhow::{Context, Result, ensure};
use jiff::Timestamp;
use tokio::signal::unix::{SignalKind, signal};
use tracing::{info, warn};

use super::drain::Drain;
use super::replacements::Replacements;
use super::{Survey, Terms};
use crate::engine::Release;
use crate::k8s::api::{Api, Freshness, Mark, Marker};
use crate::k8s::{Snapshot, wire};
use crate::live::Stop;
use crate::model::{Node, Pod, Text};

impl Terms {
    fn marker<'a>(&'a self, api: &'a Api) -> Marker<'a> {
        Marker { api, scheduler: &self.scheduler }
    }
}

/// Undoes what a run that was killed has left, both in the cluster and in the snapshot.
pub async fn clean_up(api: &Api, terms: &Terms, snapshot: &mut Snapshot) -> Result<()> {
    let is_ours = |taint: &wire::Taint| taint.key == Node::CONSOLIDATING;
    for node in &mut snapshot.nodes {
        let (name, Some(taint)) =
            (&node.metadata.name, node.spec.taints.iter().find(|it| is_ours(it)))
        else {
            continue;
        };
        if taint.value.0 != Mark::Emptied.value() && terms.marker(api).mark(name, None).await? {
            warn!("undid the mark that an earlier run left on {name}");
            node.spec.unschedulable &= taint.value.0 != Mark::Draining.value();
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
    let (mut stop, mut hangup) = (Stop::listen()?, signal(SignalKind::hangup())?);
    let mut marked = Vec::from_iter(releases.iter().map(|release| release.node.clone()));
    let result = tokio::select! {
        result = release_all(api, releases, &mut marked, terms, patience) => result,
        () = stop.requested() => Err(anyhow::anyhow!("interrupted")),
        _ = hangup.recv() => Err(anyhow::anyhow!("the terminal has closed")),
    };
    let mut left = Vec::new();
    // The one that is cordoned comes first.
    for node in &marked {
        if let Err(failure) = terms.marker(api).mark(node, None).await {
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
        terms.marker(api).mark(node, Some(Mark::Planned)).await?;
    }
    for Release { node, .. } in occupied {
        let emptied = release(api, node, marked, terms, patience).await;
        let mark =
            emptied.with_context(|| format!("cannot empty {node}"))?.then_some(Mark::Emptied);
        terms.marker(api).mark(node, mark).await?;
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
    if !terms.marker(api).mark(node, Some(Mark::Draining)).await? {
        warn!("{node} stays: it has gone, or someone else has cordoned or marked it");
        return Ok(false);
    }
    // Only now is it certain which pods are there.
    let pods = match pods_to_move(api, node, marked, terms).await? {
        Ok(pods) => pods,
        Err(why) => {
            warn!("{node} stays: {why}");
            return Ok(false);
        }
    };
    info!("cordoned {node}; moving {} pod(s)", pods.len());
    let replacements =
        Replacements::follow(api, node, &terms.scheduler, pods.iter().map(|it| &**it));
    Drain { api, pods: &pods, replacements: replacements.await?, patience }.run().await?;
    info!("{node} is empty, and stays cordoned for the autoscaler to remove");
    Ok(true)
}

/// In order, or else why the node stays.
async fn pods_to_move(
    api: &Api,
    node: &Text,
    closed: &[Text],
    terms: &Terms,
) -> Result<Result<Vec<Arc<Pod>>, String>> {
    let mut snapshot =
        crate::still::snapshot(api, Freshness::Current, &terms.policies, &terms.scheduler).await?;
    let ours = snapshot.nodes.iter_mut().filter(|it| it.metadata.name == node);
    ours.for_each(|node| node.spec.unschedulable = false);
    for pod in snapshot.pods.iter().filter(|pod| pod.spec.node_name == node) {
        if api.is_pinned(&pod.metadata).await? {
            return Ok(Err(format!("the template of {} names a node", pod.metadata.key())));
        }
    }
    let now = Timestamp::now();
    let Survey { mut still, candidates, kept } = Survey::of(snapshot, terms, now)?;
    if let Some((_, why)) = kept.into_iter().find(|(kept, _)| kept == node) {
        return Ok(Err(why));
    }
    if !candidates.contains(node) {
        return Ok(Err("it is no longer a paid node of ours".into()));
    }
    let release = still.engine.drain_alone(node, closed, now);
    Ok(release.map(|release| release.moves.into_iter().map(|(pod, _)| pod).collect()))
}
