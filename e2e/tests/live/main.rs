//! lsmos and its chart against a real API server. Each test has a control plane of its own.

mod access;
mod alerts;
mod baselines;
mod chart;
mod consolidate;
mod encodings;
mod extender;
mod extender_safety;
mod failover;
mod faults;
mod gangs;
mod lifetimes;
mod mixed;
mod neighbours;
mod operations;
mod oracle;
mod policies;
mod recording;
mod releases;
mod replays;
mod scheduling;
mod tuning;
mod workloads;

use std::collections::BTreeMap;

use anyhow::Result;
use lsmos_e2e::objects::{With, node, node_path, object, pod, pod_path, policy};
use lsmos_e2e::{Api, ControlPlane, Lsmos, lsmos_command, output_of, wait_for, wait_until};
use serde_json::{Value, json};

/// A control plane that holds these objects.
fn cluster(objects: &[Value]) -> Result<ControlPlane> {
    let plane = ControlPlane::start()?;
    plane.api.create_all(objects)?;
    Ok(plane)
}

/// Nodes of 4000m and 4000Mi.
fn nodes(count: usize) -> Vec<Value> {
    (0..count).map(|nth| node(&format!("n{nth}"), "4", "4000Mi")).collect()
}

/// Pods of mixed shapes, of 250m and 250Mi on average.
fn burst(count: usize) -> Vec<Value> {
    let shaped = |nth| {
        pod(
            &format!("p{nth}"),
            &format!("{}m", 100 + nth % 4 * 100),
            &format!("{}Mi", 50 + nth % 5 * 100),
        )
    };
    (0..count).map(shaped).collect()
}

fn priced(node: Value, hourly: &str) -> Value {
    node.annotated("lsmos.io/hourly-price", hourly)
}

fn decision_of(api: &Api, pod: &str) -> Result<String> {
    Ok(api.pod(pod)?["metadata"]["annotations"]["lsmos.io/decision"].to_string())
}

fn bound_count(api: &Api) -> Result<usize> {
    Ok(api.pods()?.iter().filter(|pod| pod["spec"]["nodeName"].is_string()).count())
}

/// The millicores and MiB that a pod of a [`burst`] asks for.
fn size(pod: &Value) -> [u64; 2] {
    let requests = &pod["spec"]["containers"][0]["resources"]["requests"];
    ["cpu", "memory"].map(|name| {
        requests[name].as_str().unwrap().trim_end_matches(['m', 'M', 'i']).parse().unwrap()
    })
}

/// Waits until every pod is bound, or marked unschedulable and fits on none of the [`nodes`].
/// All along, no node may be overcommitted, and no bound pod marked unschedulable.
fn eventually_sound(api: &Api) -> Result<()> {
    wait_until("every pod that fits to be bound", || {
        let names =
            api.list("/api/v1/nodes")?.into_iter().map(|node| node["metadata"]["name"].to_string());
        let mut room: BTreeMap<String, [u64; 2]> = names.map(|name| (name, [4000; 2])).collect();
        let (bound, pending): (Vec<_>, Vec<_>) =
            api.pods()?.into_iter().partition(|pod| pod["spec"]["nodeName"].is_string());
        for pod in bound {
            assert_eq!(pod["status"]["conditions"][0]["status"], "True", "{pod}");
            let left = room.get_mut(&pod["spec"]["nodeName"].to_string()).unwrap();
            *left = [0, 1].map(|nth| {
                left[nth].checked_sub(size(&pod)[nth]).expect("a node is overcommitted")
            });
        }
        Ok(pending.iter().all(|pod| {
            let [cpu, memory] = size(pod);
            pod["status"]["conditions"][0]["reason"] == "Unschedulable"
                && room.values().all(|left| left[0] < cpu || left[1] < memory)
        }))
    })
}

/// Installs a CRD that takes any fields, in place of another project's.
fn install_kind(api: &Api, api_version: &str, kind: &str, scope: &str) -> Result<()> {
    let (group, version) = api_version.split_once('/').expect("it has a group");
    let plural = kind.to_lowercase() + "s";
    let schema = json!({"openAPIV3Schema": {"type": "object", "x-kubernetes-preserve-unknown-fields": true}});
    let versions = [json!({"name": version, "served": true, "storage": true, "schema": schema})];
    let spec = json!({"group": group, "scope": scope, "names": {"kind": kind, "plural": plural}, "versions": versions});
    let name = format!("{plural}.{group}");
    api.create(&object(
        "apiextensions.k8s.io/v1",
        "CustomResourceDefinition",
        &name,
        json!({"spec": spec}),
    ))?;
    wait_until("the CRD", || Ok(api.get(&format!("/apis/{api_version}/{plural}")).is_ok()))
}

fn explain(plane: &ControlPlane, pod: &str) -> Result<Value> {
    let mut command = lsmos_command()?;
    command.args(["explain", pod, "-o=json", "--kubeconfig"]).arg(plane.kubeconfig());
    Ok(serde_json::from_str(&output_of(&mut command)?)?)
}

/// With one more pod, lsmos lists them from the server's cache.
fn cluster_with_a_full_page_of_pods() -> Result<ControlPlane> {
    let elsewhere = |pod: Value| pod.with_spec(json!({"nodeName": "elsewhere"}));
    cluster(&Vec::from_iter(burst(1000).into_iter().map(elsewhere)))
}
