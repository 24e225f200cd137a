//! The image and the chart on real kubelets, from install to uninstall.

mod cluster;
mod consolidate;
mod images;
mod replay;

use std::time::Instant;

use anyhow::{Context, Result, ensure};
use lsmos_e2e::{chart, wait_for, wait_until};
use serde_json::{Value, json};

use cluster::Cluster;
use images::{Images, docker};
use replay::sleeper;

const OURS: &str = "-l=app.kubernetes.io/name=lsmos";

#[test]
#[ignore = "the kind suite needs Docker, and is left out here; `cargo kind` runs it"]
fn the_chart_works_on_real_kubelets() -> Result<()> {
    let cluster = step("Building the images, and creating the cluster", || {
        Cluster::create(&Images::prepare()?)
    })?;
    exercise(&cluster).inspect_err(|_| eprintln!("{}", cluster.describe()))
}

fn step<T>(title: &str, work: impl FnOnce() -> Result<T>) -> Result<T> {
    println!("{title}");
    let start = Instant::now();
    let value = work().with_context(|| title.to_owned())?;
    println!("  took {:.1} s", start.elapsed().as_secs_f64());
    Ok(value)
}

fn exercise(cluster: &Cluster) -> Result<()> {
    let (repository, tag) = images::LSMOS.split_once(':').context("no tag")?;
    let image = json!({"repository": repository, "tag": tag});
    let values =
        cluster.file("values.json", &json!({"image": image, "policy": replay::policy()}))?;
    let (chart, values) = (chart::path().display().to_string(), values.display().to_string());
    let deploy = |verb, settings| {
        cluster.helm(&[
            verb,
            "lsmos",
            &chart,
            "--wait",
            "--timeout=3m",
            "-f",
            &values,
            "--set",
            settings,
        ])?;
        until_only_current_pods(cluster)
    };
    cluster.kubectl(&["create", "namespace", "lsmos"])?;
    cluster.kubectl(&[
        "label",
        "namespace",
        "lsmos",
        "pod-security.kubernetes.io/enforce=restricted",
    ])?;

    step("From helm install --wait to the first pod bound", || {
        deploy("install", consolidate::SETTINGS)?;
        ensure!(was_placed_by_lsmos(&place(cluster, "first")?));
        Ok(())
    })?;
    step("Checking the release", || check_release(cluster))?;
    step("Replaying as a scheduler, and killing the leader midway", || {
        replay::run(cluster, "as-scheduler", || kill_leader(cluster))
    })?;
    step("Emptying a node, while a Deployment with a budget stays available", || {
        consolidate::run(cluster)
    })?;
    step("Surviving an upgrade to a policy that lsmos refuses", || {
        let settings = "--set=policy.prices[0].timeZone=Europe/Berln";
        cluster.helm(&["upgrade", "lsmos", &chart, "--reuse-values", settings])?;
        cluster.kubectl(&["delete", "pods", "-n=lsmos", OURS])?;
        ensure!(was_placed_by_lsmos(&place(cluster, "after-bad-upgrade")?));
        deploy("upgrade", "").map(drop)
    })?;
    step("Upgrading to the extender, and replaying again", || {
        deploy("upgrade", "mode=extender")?;
        check_release(cluster)?;
        replay::run(cluster, "as-extender", || Ok(()))
    })?;
    step("Binding through the extender", || {
        deploy("upgrade", "mode=extender,kubeScheduler.bindThroughLsmos=true")?;
        ensure!(was_placed_by_lsmos(&place(cluster, "annotated")?));
        Ok(())
    })?;
    step("Rolling back", || {
        cluster.helm(&["rollback", "lsmos", "1", "--wait", "--timeout=3m"])?;
        let pods = until_only_current_pods(cluster)?;
        ensure!(pods.iter().all(|pod| pod["spec"]["containers"][0]["args"][0] == "run"));
        ensure!(was_placed_by_lsmos(&place(cluster, "after-rollback")?));
        Ok(())
    })?;
    step("Falling back, with lsmos down and a pod waiting", || {
        deploy("upgrade", "replicas=0")?;
        cluster.create_object(&sleeper("stranded", "10m", 3600))?;
        ensure!(cluster.get(&["pod", "stranded"])?["spec"]["nodeName"].is_null());
        cluster.helm(&[
            "upgrade",
            "lsmos",
            &chart,
            "--reuse-values",
            "--set=mode=fallback",
            "--wait",
        ])?;
        cluster.kubectl(&["wait", "--for=condition=Ready", "pod/stranded", "--timeout=2m"])?;
        ensure!(!was_placed_by_lsmos(&cluster.get(&["pod", "stranded"])?));
        cluster.helm(&["test", "lsmos"]).map(drop)
    })?;
    step("Uninstalling", || {
        cluster.helm(&["uninstall", "lsmos", "--wait"])?;
        let kinds = "all,configmaps,serviceaccounts,pdb,roles,rolebindings,clusterroles,clusterrolebindings,pc";
        wait_until("nothing to be left", || Ok(cluster.list(&[kinds, "-A", OURS])?.is_empty()))?;
        ensure!(cluster.get(&["pod", "first"])?["status"]["phase"] == "Running");
        Ok(())
    })
}

/// Helm does not wait for the old pods to go, and one of them may still lead.
fn until_only_current_pods(cluster: &Cluster) -> Result<Vec<Value>> {
    wait_for("the old pods to go", || {
        let replicas = &cluster.get(&["deployment", "lsmos", "-n=lsmos"])?["spec"]["replicas"];
        let pods = cluster.list(&["pods", "-n=lsmos", OURS])?;
        let are_staying = pods.iter().all(|pod| pod["metadata"]["deletionTimestamp"].is_null());
        Ok((are_staying && *replicas == pods.len()).then_some(pods))
    })
}

fn place(cluster: &Cluster, name: &str) -> Result<Value> {
    cluster.create_object(&sleeper(name, "10m", 3600))?;
    wait_for("the bind", || {
        Ok(Some(cluster.get(&["pod", name])?).filter(|pod| pod["spec"]["nodeName"].is_string()))
    })
}

/// Does what the chart's notes suggest.
fn check_release(cluster: &Cluster) -> Result<()> {
    let pods = cluster.list(&["pods", "-n=lsmos", OURS])?;
    ensure!(
        pods[0]["spec"]["nodeName"] != pods[1]["spec"]["nodeName"],
        "the replicas share a node"
    );
    cluster.helm(&["test", "lsmos"])?;
    let exec = ["exec", "-n=lsmos", "deployment/lsmos", "-c=lsmos", "--", "/lsmos"];
    let answer =
        cluster.kubectl(&[&exec[..], &["explain", "default/first", "-o=json"]].concat())?;
    ensure!(answer.contains("Asia/Tokyo"), "the image knows no time zones: {answer}");
    Ok(())
}

fn kill_leader(cluster: &Cluster) -> Result<()> {
    let lease = cluster.get(&["lease", "lsmos", "-n=lsmos"])?;
    let holder = lease["spec"]["holderIdentity"].as_str().and_then(|holder| holder.split_once('_'));
    let pod = cluster.get(&["pod", holder.context("no leader")?.0, "-n=lsmos"])?;
    // Deleting the pod would let it hand the Lease on. The node is a container of ours.
    let node = pod["spec"]["nodeName"].as_str().context("no node")?;
    let pid = docker(&["exec", node, "pgrep", "--exact", "lsmos"])?;
    docker(&["exec", node, "kill", "-KILL", pid.trim()]).map(drop)
}

fn was_placed_by_lsmos(pod: &Value) -> bool {
    pod["metadata"]["annotations"]["lsmos.io/decision"].to_string().contains("nodes fit")
}
