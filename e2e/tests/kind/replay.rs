//! A timed workload of real controllers and a trace, and the pools on which the policy must put it.

use std::collections::BTreeSet;

use anyhow::{Context, Result, ensure};
use lsmos::model::time::{Millis, SECOND};
use lsmos::sim::trace::Trace;
use lsmos_e2e::objects::{With, object, pod, workload};
use lsmos_e2e::replay::{Cue, Life, Pace, cues, play};
use lsmos_e2e::{in_repository, wait_for};
use serde_json::{Value, json};

use crate::cluster::Cluster;
use crate::images::WORKLOAD;

const REAL_TIME: Pace = Pace::Speed(1.0);

pub fn policy() -> Value {
    json!({"prices": [
        {"match": {"pool": "prepaid"}, "billing": "prepaid"},
        {"match": {"pool": "cheap"}, "hourly": 0.1},
        {"match": {"topology.kubernetes.io/region": "ap-northeast-1"}, "hourly": 0.9},
    ]})
}

pub fn sleeper(name: &str, cpu: &str, seconds: u32) -> Value {
    let mut pod = pod(name, cpu, "16Mi").with_spec(json!({"terminationGracePeriodSeconds": 0}));
    let container = &mut pod["spec"]["containers"][0];
    *container = container
        .take()
        .with(json!({"image": WORKLOAD, "command": ["sleep", seconds.to_string()]}));
    pod
}

struct Step {
    second: i64,
    object: Value,
    /// The pool of each pod, in alphabetical order.
    pools: &'static [&'static str],
}

/// `large` is a little over half of a node's CPU.
fn steps(large: &str) -> [Step; 6] {
    let service = |kind, name, replicas: u32| {
        workload(kind, name, sleeper(name, "20m", 3600), json!({"replicas": replicas}))
    };
    let job = |name, cpu, seconds, pods: u32| {
        let pod = sleeper(name, cpu, seconds)
            .labelled("app", name)
            .with_spec(json!({"restartPolicy": "Never"}));
        let template =
            json!({"metadata": {"labels": pod["metadata"]["labels"]}, "spec": pod["spec"]});
        let spec = json!({"template": template, "parallelism": pods, "completions": pods});
        object("batch/v1", "Job", name, json!({"spec": spec}))
    };
    let in_tokyo = json!({"nodeSelector": {"topology.kubernetes.io/region": "ap-northeast-1"}});
    let pinned = job("pinned", "20m", 1, 1).with_spec(json!({"template": {"spec": in_tokyo}}));
    [
        Step { second: 0, object: service("Deployment", "web", 1), pools: &["prepaid"] },
        Step { second: 2, object: job("report", "50m", 1, 2), pools: &["prepaid", "prepaid"] },
        // The spread guard parts the replicas, and the second takes the next cheapest node.
        Step {
            second: 4,
            object: service("StatefulSet", "store", 2),
            pools: &["cheap", "prepaid"],
        },
        Step { second: 8, object: job("crunch", large, 8, 2), pools: &["cheap", "prepaid"] },
        Step {
            second: 9,
            object: service("Deployment", "api", 3),
            pools: &["cheap", "dear", "prepaid"],
        },
        Step { second: 10, object: pinned, pools: &["dear"] },
    ]
}

/// Replays the workload in a new namespace, calling `midway` after half of it.
pub fn run(
    cluster: &Cluster,
    namespace: &str,
    mut midway: impl FnMut() -> Result<()>,
) -> Result<()> {
    let nodes = cluster.list(&["nodes", "-l=pool"])?;
    let cores: u32 =
        nodes[0]["status"]["allocatable"]["cpu"].as_str().context("no CPU")?.parse()?;
    let steps = steps(&format!("{}m", cores * 510));
    let cue = |Step { second, object, .. }: &Step| Cue {
        at: Some(second * SECOND),
        object: object.clone(),
        life: Life::Endless,
    };
    let mut script = Vec::from(steps.each_ref().map(cue));
    let trace = Trace::read(&[in_repository("e2e/tests/kind/trace.csv")], 4)?;
    let container = json!({"image": WORKLOAD, "command": ["sleep", "3600"]});
    script.extend(cues(&trace, REAL_TIME, &container)?);
    script.iter_mut().for_each(|cue| cue.object["metadata"]["namespace"] = namespace.into());
    let (_proxy, api) = cluster.api()?;
    let bound = play(&api, &script, REAL_TIME, Millis::MAX, |index| {
        if index == steps.len() / 2 { midway() } else { Ok(()) }
    })?;

    let pool_of = |name: &Value| {
        let node = nodes.iter().find(|node| node["metadata"]["name"] == *name)?;
        node["metadata"]["labels"]["pool"].as_str()
    };
    let traced = BTreeSet::from_iter(
        trace
            .tasks
            .iter()
            .zip(&bound[steps.len()..])
            .map(|(task, node)| (&task.name[..4], pool_of(&json!(node)))),
    );
    ensure!(
        traced == [("free", Some("prepaid")), ("east", Some("cheap"))].into(),
        "the trace ran on {traced:?}"
    );
    for Step { object, pools, .. } in &steps {
        let name = object["metadata"]["name"].as_str().context("no name")?;
        let phase = if object["kind"] == "Job" { "Succeeded" } else { "Running" };
        let pods = wait_for(&format!("the pods of {name} to be {phase}"), || {
            let pods = cluster.list(&["pods", "-n", namespace, &format!("-l=app={name}")])?;
            let have_run = pods.iter().all(|pod| pod["status"]["phase"] == phase);
            Ok((have_run && pods.len() == pools.len()).then_some(pods))
        })?;
        let mut found: Vec<_> =
            pods.iter().flat_map(|pod| pool_of(&pod["spec"]["nodeName"])).collect();
        found.sort();
        ensure!(found == *pools, "{name} ran on {found:?}, not on {pools:?}");
    }
    cluster.kubectl(&[
        "delete",
        "deployments,statefulsets,jobs",
        "--all",
        "--cascade=foreground",
        "-n",
        namespace,
    ])?;
    Ok(())
}
