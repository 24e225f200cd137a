//! A timed workload, and the pools on which the policy must put it.

use std::time::{Duration, Instant};

use anyhow::{Context, Result, ensure};
use lsmos_e2e::objects::{With, object, pod, workload};
use lsmos_e2e::wait_for;
use serde_json::{Value, json};

use crate::cluster::Cluster;
use crate::images::WORKLOAD;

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
    second: u64,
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
    cluster.kubectl(&["create", "namespace", namespace])?;
    let (steps, start) = (steps(&format!("{}m", cores * 510)), Instant::now());
    for (nth, Step { second, object, .. }) in steps.iter().enumerate() {
        std::thread::sleep(Duration::from_secs(*second).saturating_sub(start.elapsed()));
        if nth == steps.len() / 2 {
            midway()?;
        }
        cluster
            .create_object(&object.clone().with(json!({"metadata": {"namespace": namespace}})))?;
    }

    for Step { object, pools, .. } in &steps {
        let name = object["metadata"]["name"].as_str().context("no name")?;
        let phase = if object["kind"] == "Job" { "Succeeded" } else { "Running" };
        let pods = wait_for(&format!("the pods of {name} to be {phase}"), || {
            let pods = cluster.list(&["pods", "-n", namespace, &format!("-l=app={name}")])?;
            let have_run = pods.iter().all(|pod| pod["status"]["phase"] == phase);
            Ok((have_run && pods.len() == pools.len()).then_some(pods))
        })?;
        let hosts = pods.iter().flat_map(|pod| {
            nodes.iter().find(|node| node["metadata"]["name"] == pod["spec"]["nodeName"])
        });
        let mut found: Vec<_> =
            hosts.flat_map(|node| node["metadata"]["labels"]["pool"].as_str()).collect();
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
