//! Fills a cluster with running pods.
//!
//! Two writes each through the API server would take a quarter of an hour. So one pod goes that way,
//! and what the server stored of it is copied within etcd, under other names.

use anyhow::{Context, Result};
use base64::prelude::{BASE64_STANDARD as BASE64, Engine};
use lsmos_e2e::objects::{With, pod, pod_path};
use lsmos_e2e::{Api, ControlPlane, wait_until};
use serde_json::{Value, json};

const REPLICAS: usize = 30;
/// etcd's limit on the writes of a transaction.
const AT_ONCE: usize = 128;
const NAME: &str = "w99999-7c9f8d6b54-r999999";

pub fn fill(plane: &ControlPlane, nodes: usize, pods: usize) -> Result<()> {
    let etcd = Api::on_loopback(plane.etcd_url.rsplit(':').next().context("no port")?.parse()?);
    let key = |name: &str| BASE64.encode(format!("/registry/pods/default/{name}"));
    let uid = plane.api.create_with_status(&running_pod())?["metadata"]["uid"].take();
    let uid = uid.as_str().context("no UID")?;
    let stored = etcd.post("/v3/kv/range", &json!({"key": key(NAME)}))?["kvs"][0]["value"].take();
    let stored = BASE64.decode(stored.as_str().context("the pod is not in etcd")?)?;
    plane.api.delete(&pod_path(NAME))?;
    eprintln!("A running pod takes {} bytes", stored.len());

    let places = ["w99999", "r999999", "node-99999", "99m", uid].map(|old| {
        Vec::from_iter((0..stored.len()).filter(|&at| stored[at..].starts_with(old.as_bytes())))
    });
    let name_of = |nth: usize| format!("w{:05}-7c9f8d6b54-r{nth:06}", nth / REPLICAS);
    let copy = |nth: usize| {
        let (workload, mut bytes) = (nth / REPLICAS, stored.clone());
        let texts = [
            format!("w{workload:05}"),
            format!("r{nth:06}"),
            format!("node-{:05}", nth % nodes),
            format!("{}m", 10 + workload % 90),
            format!("{nth:08x}"),
        ];
        for (places, text) in places.iter().zip(texts) {
            places
                .iter()
                .for_each(|&at| bytes[at..][..text.len()].copy_from_slice(text.as_bytes()));
        }
        json!({"requestPut": {"key": key(&name_of(nth)), "value": BASE64.encode(bytes)}})
    };
    for first in (0..pods).step_by(AT_ONCE) {
        let copies = Vec::from_iter((first..pods.min(first + AT_ONCE)).map(copy));
        etcd.post("/v3/kv/txn", &json!({"success": copies}))?;
    }
    let last = format!("{}?resourceVersion=0", pod_path(&name_of(pods - 1)));
    wait_until("the API server's cache", || Ok(plane.api.get(&last).is_ok()))
}

/// As a Deployment makes it, and a kubelet reports it.
fn running_pod() -> Value {
    let (since, token) = ("2027-01-01T00:00:00Z", "kube-api-access-x7k2p");
    let mounts = json!([{"name": token, "mountPath": "/var/run/secrets/kubernetes.io/serviceaccount", "readOnly": true}]);
    let sources = json!([
        {"serviceAccountToken": {"path": "token", "expirationSeconds": 3607}},
        {"configMap": {"name": "kube-root-ca.crt", "items": [{"key": "ca.crt", "path": "ca.crt"}]}},
        {"downwardAPI": {"items": [{"path": "namespace", "fieldRef": {"fieldPath": "metadata.namespace"}}]}},
    ]);
    let mut pod = pod(NAME, "99m", "256Mi")
        .labelled("app", "w99999")
        .labelled("pod-template-hash", "7c9f8d6b54")
        .owned_by("ReplicaSet", "w99999-7c9f8d6b54")
        .with_spec(json!({"nodeName": "node-99999", "serviceAccountName": "default", "volumes": [{"name": token, "projected": {"sources": sources}}]}));
    let container = &mut pod["spec"]["containers"][0];
    let resources = container["resources"].clone();
    *container = container.take().with(json!({
        "ports": [{"name": "http", "containerPort": 8080}],
        "env": [{"name": "SERVICE", "value": "w99999"}, {"name": "LOG_LEVEL", "value": "info"}],
        "readinessProbe": {"httpGet": {"path": "/ready", "port": "http"}},
        "volumeMounts": mounts,
    }));
    let conditions =
        ["PodReadyToStartContainers", "Initialized", "Ready", "ContainersReady", "PodScheduled"]
            .map(|kind| json!({"type": kind, "status": "True", "lastTransitionTime": since}));
    let digest = "0123456789abcdef".repeat(4);
    pod.with(json!({"status": {
        "phase": "Running", "startTime": since, "hostIP": "10.1.2.3", "podIP": "10.64.5.6", "conditions": conditions,
        "containerStatuses": [{
            "name": "app", "ready": true, "started": true, "restartCount": 0, "state": {"running": {"startedAt": since}},
            "image": "registry.example/app:1", "imageID": format!("registry.example/app@sha256:{digest}"),
            "containerID": format!("containerd://{digest}"), "volumeMounts": mounts,
            "allocatedResources": resources["requests"], "resources": resources,
        }],
    }}))
}
