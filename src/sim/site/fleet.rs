//! A Fleet file: pools of nodes, and their autoscaler.

use anyhow::{Context, Result, anyhow, bail, ensure};
use serde::Deserialize;
use serde::de::IgnoredAny;
use serde_json::{Map, Value, json};

use super::{DEFAULT_BOOT_TIME, DEFAULT_IDLE_TIMEOUT, DEFAULT_PODS_EACH, MOST_NODES, Pool, Site};
use crate::k8s::convert::{self, Converted};
use crate::k8s::policy::{API_VERSION, fraction};
use crate::k8s::wire::{self, Loose, Quantities, Word};
use crate::model::time::{self, Millis};
use crate::model::{Resource, Resources, Text, cloud, parse_duration};

const MOST_POOLS: usize = 1000;

#[derive(Deserialize)]
#[serde(deny_unknown_fields, rename_all = "camelCase")]
struct FleetSpec {
    api_version: Option<String>,
    #[serde(default, rename = "kind")]
    _kind: IgnoredAny,
    #[serde(default, rename = "metadata")]
    _metadata: IgnoredAny,
    #[serde(default)]
    autoscaler: AutoscalerSpec,
    pools: Vec<PoolSpec>,
}

#[derive(Default, Deserialize)]
#[serde(deny_unknown_fields, rename_all = "camelCase")]
struct AutoscalerSpec {
    boot_time: Option<Loose>,
    idle_timeout: Option<Loose>,
    scale_down_below: Option<Loose>,
}

#[derive(Deserialize)]
#[serde(deny_unknown_fields, rename_all = "camelCase")]
struct PoolSpec {
    name: Word,
    #[serde(default)]
    min: usize,
    max: Option<usize>,
    boot_time: Option<Loose>,
    allocatable: Quantities,
    #[serde(default)]
    overhead: Quantities,
    #[serde(default)]
    labels: Map<String, Value>,
    #[serde(default)]
    annotations: Map<String, Value>,
    #[serde(default)]
    taints: Vec<Value>,
}

pub fn read(fleet: &Value, file: &str) -> Result<Site> {
    let FleetSpec { api_version, autoscaler, pools, .. } = wire::decode("", fleet)?;
    ensure!(api_version.is_none_or(|it| it == API_VERSION), "apiVersion: expected {API_VERSION}");
    ensure!((1..=MOST_POOLS).contains(&pools.len()), "pools: expected 1 to {MOST_POOLS}");
    let boot_time =
        duration(&autoscaler.boot_time, DEFAULT_BOOT_TIME).context("autoscaler.bootTime")?;
    let idle_timeout = duration(&autoscaler.idle_timeout, DEFAULT_IDLE_TIMEOUT)
        .context("autoscaler.idleTimeout")?;
    let scale_down_below = autoscaler.scale_down_below.map(|text| {
        let share = f64::from(fraction(&text.0)?);
        ensure!(share <= 1.0, "expected 100% or less");
        // As typed, and not as the nearest f32.
        Ok((share * 1e6).round() / 1e6)
    });
    let scale_down_below = scale_down_below.transpose().context("autoscaler.scaleDownBelow")?;

    let checked =
        |(nth, spec)| pool(spec, boot_time).map_err(|error| anyhow!("pools[{nth}].{error:#}"));
    let pools = pools.into_iter().enumerate().map(checked).collect::<Result<Vec<_>>>()?;
    for (nth, Pool { name, .. }) in pools.iter().enumerate() {
        ensure!(
            pools[..nth].iter().all(|it| it.name != *name),
            "pools[{nth}].name: {name:?} is used twice"
        );
    }
    let least: usize = pools.iter().map(|pool| pool.min).sum();
    ensure!(least <= MOST_NODES, "pools: more than the limit of {MOST_NODES} nodes");
    let source = format!("the Fleet in {file}");
    Ok(Site { source, given: Vec::new(), pools, idle_timeout, scale_down_below })
}

fn duration(text: &Option<Loose>, default: Millis) -> Result<Millis> {
    text.as_ref().map_or(Ok(default), |text| time::from_duration(parse_duration(text.0.trim())?))
}

fn pool(mut spec: PoolSpec, boot_time: Millis) -> Result<Pool> {
    let (min, max) = (spec.min, spec.max.unwrap_or(MOST_NODES).min(MOST_NODES));
    ensure!(min <= max, "min: expected {max} or less");
    if let Some(key) =
        spec.annotations.keys().find(|key| !wire::Annotations::PRICE_KEYS.contains(&key.as_str()))
    {
        ensure!(
            !key.starts_with("lsmos.io/"),
            "annotations.{key}: expected one of {}",
            wire::Annotations::PRICE_KEYS.join(", ")
        );
    }
    spec.labels.insert(cloud::HOST_KEY.into(), "".into());
    let node = json!({"metadata": {"labels": spec.labels, "annotations": spec.annotations}, "spec": {"taints": spec.taints}});
    let node = wire::decode("", &node).map_err(|error| {
        anyhow!("{}", error.to_string().trim_start_matches("metadata.").trim_start_matches("spec."))
    })?;
    let Converted { value: mut template, warnings } = convert::node(node);
    if let Some(warning) = warnings.first() {
        bail!("annotations.{}", warning.trim_start_matches("ignored annotation "));
    }

    // No label's value is this, so none is taken for the node's name.
    template.name = Text::const_new("/");
    template.allocatable = amounts(&spec.allocatable, "allocatable")?;
    if template.allocatable.pods == 0 {
        template.allocatable.pods = DEFAULT_PODS_EACH;
    }
    let overhead = amounts(&spec.overhead, "overhead")?;
    ensure!(
        !overhead.exceeds(&template.allocatable),
        "overhead: expected no more than is allocatable"
    );
    let boot_time = duration(&spec.boot_time, boot_time).context("bootTime")?;
    Ok(Pool { name: spec.name.0, min, max, boot_time, template, overhead })
}

fn amounts(quantities: &Quantities, field: &str) -> Result<Resources> {
    for (name, _) in &quantities.0 {
        let is_resource = name == "pods" || Resource::can_be_requested(name);
        ensure!(is_resource, "{field}.{name}: not a resource, like cpu, memory or nvidia.com/gpu");
    }
    Ok(convert::rounded(&quantities.0))
}
