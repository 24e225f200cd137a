//! `lsmos explain` and `lsmos consolidate` on files, run as a user runs them.

mod cases;
mod catalogs;
#[path = "../common/mod.rs"]
mod common;
mod consolidate;
mod ends;
mod files;
mod filters;
mod gangs;
mod lifetimes;
mod newer_rules;
#[allow(dead_code, reason = "shared with the live tests, which use the rest")]
#[path = "../../e2e/src/objects.rs"]
mod objects;
mod options;
mod placement;
mod policies;
mod preemption;
mod prices;
mod series;
mod table;
mod waiting;

use objects::With;
use serde_json::{Value, json};

/// Noon in London, 07:00 in New York, 21:00 in Tokyo and 23:00 in Sydney.
const NOON: &str = "2027-01-15T12:00:00Z";
const REGION: &str = "topology.kubernetes.io/region";

/// Runs lsmos in a folder that holds `files`. Gives its stdout or, if it fails, its stderr.
fn lsmos(files: &[(&str, &[u8])], arguments: &[&str]) -> Result<String, String> {
    common::Folder::with(files).lsmos(arguments)
}

/// Explains the pod `probe` in one file.
fn explain_file(file: impl AsRef<[u8]>, at: &str) -> Result<Answer, String> {
    let arguments = ["explain", "probe", "--cluster=file", "-o=json", "--at", at];
    let json = lsmos(&[("file", file.as_ref())], &arguments)?;
    Ok(Answer(serde_json::from_str(&json).unwrap()))
}

fn explain_at(at: &str, objects: &[Value]) -> Answer {
    explain_file(json!({"kind": "List", "items": objects}).to_string(), at).unwrap()
}

fn explain(objects: &[Value]) -> Answer {
    explain_at(NOON, objects)
}

#[derive(Debug, PartialEq)]
struct Answer(Value);

impl Answer {
    fn chosen(&self) -> &str {
        self.0["chosen"].as_str().unwrap_or("nowhere")
    }

    fn message(&self) -> &str {
        self.0["message"].as_str().unwrap()
    }

    fn notes(&self) -> String {
        self.0["notes"].to_string()
    }

    fn node(&self, name: &str) -> &Value {
        self.0["nodes"].as_array().unwrap().iter().find(|node| node["name"] == name).unwrap()
    }

    /// The names of the nodes for which `flag` is true.
    fn nodes(&self, flag: &str) -> Vec<&str> {
        let nodes = self.0["nodes"].as_array().unwrap().iter();
        nodes.filter(|node| node[flag] == true).map(|node| node["name"].as_str().unwrap()).collect()
    }

    #[track_caller]
    fn assert_value(&self, node: &str, objective: &str, expected: f64) {
        let found = self.node(node)["objectives"][objective].as_f64().unwrap();
        assert!((found - expected).abs() <= expected.abs() * 1e-3, "{found} is not {expected}");
    }
}

/// A node with 8 CPUs and 32 GiB.
fn node(name: &str) -> Value {
    objects::node(name, "8", "32Gi")
}

fn paid(name: &str, hourly: &str) -> Value {
    node(name).annotated("lsmos.io/hourly-price", hourly)
}

/// A replica of a service, with 1 CPU and 4 GiB.
fn service() -> Value {
    objects::pod("probe", "1", "4Gi").owned_by("ReplicaSet", "web")
}

/// A Job's pod of the same size.
fn job(duration: &str) -> Value {
    service()
        .owned_by("Job", "batch")
        .with_spec(json!({"restartPolicy": "Never"}))
        .annotated("lsmos.io/expected-duration", duration)
}

/// A copy of `pod` that has been on `node` since noon.
fn on(node: &str, pod: Value) -> Value {
    let name = format!("resident-of-{node}");
    pod.with(json!({"metadata": {"name": name}, "spec": {"nodeName": node}, "status": {"startTime": NOON}}))
}

fn requesting(mut pod: Value, requests: Value) -> Value {
    pod["spec"]["containers"][0]["resources"]["requests"] = requests;
    pod
}

fn default_policy(spec: Value) -> Value {
    objects::policy("default", spec)
}
