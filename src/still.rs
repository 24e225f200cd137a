//! An engine that holds a cluster as it was at one moment, for `explain` and `consolidate`.

use std::collections::BTreeMap;

use anyhow::Result;
use foldhash::HashSet;
use jiff::Timestamp;

use crate::adaptive::History;
use crate::engine::{Change, Engine};
use crate::k8s::api::{Api, Freshness};
use crate::k8s::{Snapshot, convert, wire};
use crate::model::{LabelSelector, Pod, Policy, Text};

pub struct Still {
    pub engine: Engine,
    /// What the reader should know.
    pub notes: Vec<String>,
    scheduler: Text,
    at: Timestamp,
}

impl Still {
    /// With all of the snapshot but its pods. `policies` win over its own, and the durations and
    /// tuned settings are those that `learner` has stored.
    pub fn new(
        snapshot: &mut Snapshot,
        mut policies: BTreeMap<Text, Policy>,
        (scheduler, learner): (&str, &str),
        territory: LabelSelector,
        at: Timestamp,
    ) -> Result<Self> {
        snapshot.add_policies_to(&mut policies);
        snapshot.add_series_to(&mut policies)?;
        let mut engine = Engine::new(scheduler).within(territory);
        engine.apply(at, Change::History(snapshot.history(learner)));
        let mut notes = std::mem::take(&mut snapshot.warnings);
        let stored = snapshot
            .config_maps
            .iter()
            .rfind(|it| it.metadata.name == History::config_map_name(learner));
        let tuning = stored
            .and_then(|map| History::read(map).map_err(|it| notes.push(format!("{it:#}"))).ok());
        for (name, policy) in policies {
            let policy =
                tuning.as_ref().map(|history| history.in_force(&name, &policy)).unwrap_or(policy);
            engine.apply(at, Change::Policy(name, Some(policy)));
        }
        for node in snapshot.nodes.iter().cloned().map(convert::node) {
            notes.extend(node.warnings.iter().map(|it| format!("node {}: {it}", node.value.name)));
            engine.apply(at, Change::Node(node.value));
        }
        snapshot.facts.iter().for_each(|news| engine.apply(at, Change::Fact(news.clone())));
        for controller in snapshot.pods.iter().filter_map(convert::achiever) {
            engine.apply(at, Change::MemberSucceeded(controller));
        }
        Ok(Self { engine, notes, scheduler: scheduler.into(), at })
    }

    /// Those that take room, or wait for it. Of two copies of a pod, the later counts.
    pub fn pods_among(&self, pods: Vec<wire::Pod>) -> impl Iterator<Item = wire::Pod> + use<> {
        let (mut seen, scheduler) = (HashSet::default(), self.scheduler.clone());
        pods.into_iter().rev().filter(move |pod| {
            // How long we would still yield to another scheduler's pod is not in a snapshot.
            let is_theirs = !pod.is_bound() && pod.spec.scheduler_name != scheduler;
            seen.insert(pod.metadata.key()) && !is_theirs && !pod.is_finished()
        })
    }

    pub fn add(&mut self, pod: Pod) {
        self.engine.apply(self.at, Change::Pod(pod.identified()));
    }
}

/// A live cluster, with the history of tuning if any policy applies what that finds.
pub async fn snapshot(
    api: &Api,
    pods: Freshness,
    policies: &BTreeMap<Text, Policy>,
    scheduler: &str,
) -> Result<Snapshot> {
    let mut snapshot = api.snapshot_with_series(pods, policies).await?;
    let in_cluster = snapshot.policies.iter().filter_map(|object| object.validate().ok()?.adaptive);
    if in_cluster.chain(policies.values().filter_map(|it| it.adaptive)).any(|it| it.applies) {
        api.add_config_maps(&mut snapshot, &History::config_map_name(scheduler)).await?;
    }
    Ok(snapshot)
}
