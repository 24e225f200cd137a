//! The chart's CronJob empties a node under a Deployment that has a disruption budget.

use anyhow::{Result, ensure};
use lsmos_e2e::objects::{With, object, workload};
use lsmos_e2e::wait_until;
use serde_json::{Value, json};

use crate::cluster::Cluster;
use crate::replay::sleeper;

/// The schedule never comes, and the test starts the Job.
pub const SETTINGS: &str = "consolidate.enabled=true,consolidate.schedule=0 0 29 2 *";
const REPLICAS: usize = 6;

pub fn run(cluster: &Cluster) -> Result<()> {
    // A replica takes a while to be ready, so that evicting two at once would show.
    let spec = json!({"replicas": REPLICAS});
    let mut pod = sleeper("shop", "20m", 3600);
    let probe =
        json!({"exec": {"command": ["sleep", "0"]}, "initialDelaySeconds": 2, "periodSeconds": 1});
    pod["spec"]["containers"][0]["readinessProbe"] = probe;
    cluster.create_object(&workload("Deployment", "shop", pod, spec))?;
    let budget = json!({"maxUnavailable": 1, "selector": {"matchLabels": {"app": "shop"}}});
    cluster.create_object(
        &object("policy/v1", "PodDisruptionBudget", "shop", json!({})).with_spec(budget),
    )?;
    cluster.kubectl(&[
        "wait",
        "pdb/shop",
        "--for=jsonpath={.status.disruptionsAllowed}=1",
        "--timeout=2m",
    ])?;

    // lsmos's own pods belong to the default scheduler, and keep their nodes.
    let free = free_paid_node(cluster)?;
    let on_it = || {
        cluster.list(&["pods", "-l=app=shop", &format!("--field-selector=spec.nodeName={free}")])
    };
    ensure!(on_it()?.len() > 1, "too few replicas are on {free}");
    let (_proxy, api) = cluster.api()?;
    let changes = api
        .watch("/apis/apps/v1/namespaces/default/deployments?fieldSelector=metadata.name%3Dshop")?;
    let availability = std::thread::spawn(move || {
        let available = |change: Value| change["object"]["status"]["availableReplicas"].as_u64();
        changes.take_while(|change| change["type"] == "MODIFIED").map(available).min().flatten()
    });

    // The Job's own pod would keep the node that it ran on.
    let mut job =
        cluster.get(&["cronjob/lsmos-consolidate", "-n=lsmos"])?["spec"]["jobTemplate"].take();
    job["spec"]["template"]["spec"]["nodeSelector"] = json!({"pool": "prepaid"});
    let metadata = json!({"name": "now", "namespace": "lsmos"});
    cluster.create_object(&json!({"apiVersion": "batch/v1", "kind": "Job", "metadata": metadata, "spec": job["spec"]}))?;
    let done = cluster.kubectl(&[
        "wait",
        "job/now",
        "-n=lsmos",
        "--for=condition=Complete",
        "--timeout=2m",
    ]);
    println!("{}", cluster.kubectl(&["logs", "job/now", "-n=lsmos"])?);
    done?;
    wait_until("the evicted pods to go", || Ok(on_it()?.is_empty()))?;
    ensure!(cluster.get(&["node", &free])?["spec"]["unschedulable"] == true);

    cluster.kubectl(&["delete", "deployment/shop", "pdb/shop"])?;
    let least = availability.join().expect("no panic");
    ensure!(least == Some(REPLICAS as u64 - 1), "at one time, {least:?} replicas were available");
    cluster.kubectl(&["delete", "job/now", "-n=lsmos"])?;
    let undo = r#"{"spec": {"unschedulable": false, "taints": null}}"#;
    cluster.kubectl(&["patch", "node", &free, "--type=merge", "-p", undo]).map(drop)
}

/// Moves lsmos's own pods off the dear node, if one is there, and returns that node.
fn free_paid_node(cluster: &Cluster) -> Result<String> {
    let name = cluster.kubectl(&[
        "get",
        "nodes",
        "-l=pool=dear",
        "-o=jsonpath={.items[0].metadata.name}",
    ])?;
    cluster.kubectl(&["drain", &name, "--pod-selector=app.kubernetes.io/name=lsmos"])?;
    cluster.kubectl(&["rollout", "status", "deployment/lsmos", "-n=lsmos"])?;
    cluster.kubectl(&["uncordon", &name])?;
    Ok(name)
}
