//! Reads the whole cluster once.

use std::collections::BTreeMap;

use futures_util::future::join_all;
use futures_util::stream::{BoxStream, StreamExt};

use super::{Api, Failure, Freshness, Update};
use crate::k8s::facts::SOURCES;
use crate::k8s::policy::config_maps_of;
use crate::k8s::wire::{self, ConfigMap, Object};
use crate::k8s::{Snapshot, durations};
use crate::model::{ConfigMapName, DEFAULT_POLICY, Policy, Text};

impl Api {
    pub async fn list<T: Object>(&self) -> Result<Vec<T>, Failure> {
        list(self.watch()).await
    }

    /// The cluster as it is now. Policies are optional, and so is the right to read them.
    pub async fn snapshot(&self, pods: Freshness) -> Result<Snapshot, Failure> {
        let facts = join_all(SOURCES.iter().map(|source| list((source.watch)(self))));
        let (nodes, pods, policies, facts) =
            tokio::join!(self.list(), list(self.watch_many(pods)), self.list(), facts);
        let mut snapshot = Snapshot { nodes: nodes?, pods: pods?, ..Snapshot::default() };
        for (source, listed) in SOURCES.iter().zip(facts) {
            let listed = if source.kind.is_custom() { if_installed(listed) } else { listed };
            // Few people may list them all, and few pods need them all.
            snapshot.facts.extend(if_allowed(listed, &mut snapshot.warnings)?);
        }
        snapshot.policies = if_allowed(if_installed(policies), &mut snapshot.warnings)?;
        Ok(snapshot)
    }

    /// Also with the series of the default policy, which is among `policies` or else the cluster's.
    pub async fn snapshot_with_series(
        &self,
        pods: Freshness,
        policies: &BTreeMap<Text, Policy>,
    ) -> Result<Snapshot, Failure> {
        let mut snapshot = self.snapshot(pods).await?;
        let in_cluster = snapshot.policies.iter().find(|it| it.metadata.name == DEFAULT_POLICY);
        let in_cluster = in_cluster.and_then(|policy| policy.validate().ok());
        if let Some(policy) = policies.get(DEFAULT_POLICY).or(in_cluster.as_ref()) {
            snapshot.config_maps = self.series_maps(policy, &mut snapshot.warnings).await?;
        }
        Ok(snapshot)
    }

    /// The ConfigMaps of the policy's series. One that we may not read is left out, with a warning.
    pub async fn series_maps(
        &self,
        policy: &Policy,
        warnings: &mut Vec<String>,
    ) -> Result<Vec<ConfigMap>, Failure> {
        let mut maps = Vec::new();
        for ConfigMapName { namespace, name } in config_maps_of(policy) {
            maps.extend(if_allowed(self.config_maps(Some(&namespace), &name).await, warnings)?);
        }
        Ok(maps)
    }

    /// Those of this name, in any namespace.
    pub async fn add_config_maps(
        &self,
        snapshot: &mut Snapshot,
        name: &str,
    ) -> Result<(), Failure> {
        snapshot
            .config_maps
            .extend(if_allowed(self.config_maps(None, name).await, &mut snapshot.warnings)?);
        Ok(())
    }

    /// Adds what this scheduler has learned from: its stored durations, and the pods of one
    /// namespace that have succeeded.
    pub async fn add_history(
        &self,
        snapshot: &mut Snapshot,
        scheduler: &str,
        namespace: &str,
    ) -> Result<(), Failure> {
        self.add_config_maps(snapshot, &durations::config_map_name(scheduler)).await?;
        let succeeded = list(self.watch_in::<wire::Pod>(namespace, "status.phase=Succeeded")).await;
        snapshot.pods.extend(succeeded?);
        Ok(())
    }
}

/// A kind whose CRD is missing has no objects.
pub fn if_installed<T>(listed: Result<Vec<T>, Failure>) -> Result<Vec<T>, Failure> {
    listed.or_else(|failure| if failure.code == Some(404) { Ok(Vec::new()) } else { Err(failure) })
}

pub fn if_allowed<T>(
    listed: Result<Vec<T>, Failure>,
    warnings: &mut Vec<String>,
) -> Result<Vec<T>, Failure> {
    match listed {
        Err(failure) if failure.code == Some(403) => {
            warnings.push(failure.to_string());
            Ok(Vec::new())
        }
        listed => listed,
    }
}

/// The objects of a watch's first list.
pub(super) async fn list<T>(mut updates: BoxStream<'static, Update<T>>) -> Result<Vec<T>, Failure> {
    let mut objects = Vec::new();
    loop {
        match updates.next().await {
            Some(Update::Put(object)) => objects.push(object),
            Some(Update::Failed(failure)) => return Err(failure),
            Some(Update::Listed(_)) | None => return Ok(objects),
            Some(Update::Listing) => objects.clear(),
            Some(Update::Gone(_)) => {}
        }
    }
}
