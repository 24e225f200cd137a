//! `lsmos record`: follows a cluster's nodes and pods into a file. It only lists and watches.

mod file;
mod follower;

use std::path::PathBuf;
use std::time::Duration;

use anyhow::Result;
use futures_util::StreamExt;
use serde_json::Value;
use tokio::time::{Instant, MissedTickBehavior, interval, sleep_until};
use tracing::{info, warn};

use crate::k8s::api::{Access, Api, Freshness, if_allowed, if_installed};
use crate::k8s::policy::PolicyObject;
use crate::k8s::wire::{self, Object, excerpt};
use crate::live::Stop;
use crate::model::DEFAULT_POLICY;
use file::Recording;
use follower::Follower;

/// At most this much is lost in a crash.
const FLUSH: Duration = Duration::from_secs(1);

pub struct Options {
    pub access: Access,
    pub out: PathBuf,
    pub length: Option<Duration>,
}

pub async fn run(Options { access, out, length }: Options) -> Result<()> {
    let mut stop = Stop::listen()?;
    let api = Api::connect(&access).await?;
    let mut follower = Follower::new(Recording::create(&out)?);
    let (mut nodes, mut pods) = (api.watch(), api.watch_many(Freshness::Cached));
    let mut ticks = interval(FLUSH);
    ticks.set_missed_tick_behavior(MissedTickBehavior::Delay);
    let (mut has_started, mut deadline) = (false, None);
    loop {
        tokio::select! {
            Some(update) = nodes.next() => follower.on_node(update)?,
            Some(update) = pods.next() => follower.on_pod(update)?,
            _ = ticks.tick() => follower.flush()?,
            () = async { sleep_until(deadline.unwrap_or_else(Instant::now)).await }, if deadline.is_some() => break,
            () = stop.requested() => break,
        }
        if !has_started && follower.is_synced() {
            let (node_count, pod_count) = follower.start(surroundings(&api).await?)?;
            (has_started, deadline) =
                (true, length.and_then(|length| Instant::now().checked_add(length)));
            info!(
                "recording {node_count} nodes and {pod_count} pods to {}; Ctrl-C stops",
                out.display()
            );
        }
    }
    follower.finish()?;
    if has_started {
        info!("done; replay it with: lsmos simulate --trace {}", out.display());
    }
    Ok(())
}

/// What sets prices, and what ties pods to namespaces and zones.
async fn surroundings(api: &Api) -> Result<Vec<Value>> {
    let lists = tokio::try_join!(
        optional::<PolicyObject>(api, None),
        optional::<wire::Namespace>(api, Some(&[])),
        optional::<wire::storage::Claim>(api, Some(&["volumeName", "accessModes"])),
        optional::<wire::storage::Volume>(api, Some(&["nodeAffinity"])),
    )?;
    let series = series(api, &lists.0).await?;
    Ok([<[_; 4]>::from(lists).concat(), series].concat())
}

/// The ConfigMaps in which the default policy's series are.
async fn series(api: &Api, policies: &[Value]) -> Result<Vec<Value>> {
    let default = policies.iter().find(|it| it["metadata"]["name"] == DEFAULT_POLICY);
    let policy = default.and_then(|it| wire::decode::<PolicyObject>("", it).ok()?.validate().ok());
    let (policy, mut warnings) = (policy.unwrap_or_default(), Vec::new());
    let maps = api.series_maps(&policy, &mut warnings).await?;
    warnings.iter().for_each(|warning| warn!("{warning}; the recording goes on without them"));
    Ok(maps.into_iter().map(|map| excerpt::series(map, &policy)).collect())
}

async fn optional<T: Object>(api: &Api, spec: Option<&[&str]>) -> Result<Vec<Value>> {
    let mut warnings = Vec::new();
    let objects = if_allowed(if_installed(api.list::<excerpt::Raw<T>>().await), &mut warnings)?;
    warnings.iter().for_each(|warning| warn!("{warning}; the recording goes on without them"));
    Ok(objects
        .into_iter()
        .filter(|it| !it.json.is_null())
        .map(|it| excerpt::other(it, spec))
        .collect())
}
