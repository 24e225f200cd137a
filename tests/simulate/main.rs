//! `lsmos simulate`, run as a user runs it.

mod autoscaler;
mod bills;
#[path = "../common/mod.rs"]
mod common;
mod formats;
mod fuzz;
mod gangs;
mod invariants;
mod lifetimes;
mod outputs;
mod recordings;
mod spellings;

use common::Folder;
use serde::Deserialize;
use serde_json::{Value, json};

const HEADER: &str = "name,submitted,duration,cpu\n";

/// A row of `--placements`.
#[derive(Clone, Debug, PartialEq, Deserialize)]
struct Placement {
    policy: String,
    pod: String,
    node: String,
    pool: String,
    cpu_milli: i64,
    submitted: f64,
    started: f64,
    ended: f64,
}

#[derive(Debug, PartialEq)]
struct Outcome {
    json: Value,
    placements: Vec<Placement>,
}

impl Outcome {
    fn run(&self, policy: &str) -> &Value {
        self.json["runs"].as_array().unwrap().iter().find(|run| run["policy"] == policy).unwrap()
    }

    fn measure(&self, policy: &str, name: &str) -> f64 {
        self.run(policy)[name].as_f64().unwrap()
    }

    fn of(&self, policy: &str) -> Vec<&Placement> {
        self.placements.iter().filter(|row| row.policy == policy).collect()
    }

    /// The first stint of a pod in the default namespace, under lsmos.
    fn pod(&self, name: &str) -> &Placement {
        self.of("lsmos").into_iter().find(|row| row.pod == format!("default/{name}")).unwrap()
    }

    /// Each of lsmos's stints: the pod's name, its millicores, and when it came, started and ended.
    fn stints(&self) -> Vec<(&str, i64, [f64; 3])> {
        let rows = self.of("lsmos").into_iter();
        rows.map(|it| {
            (it.pod.split_once('/').unwrap().1, it.cpu_milli, [it.submitted, it.started, it.ended])
        })
        .collect()
    }

    fn notes(&self) -> String {
        self.json["notes"].to_string()
    }
}

/// The trace is the file named `trace`, and the cluster that named `cluster`, if there is one.
fn simulate_files(files: &[(&str, &[u8])], arguments: &[&str]) -> Result<Outcome, String> {
    let folder = Folder::with(files);
    let mut all = vec!["simulate", "--trace=trace", "-o=json", "--placements=out.csv"];
    all.extend(files.iter().any(|(name, _)| *name == "cluster").then_some("--cluster=cluster"));
    let json = serde_json::from_str(&folder.lsmos(&[&all, arguments].concat())?).unwrap();
    let rows = csv::Reader::from_path(folder.0.path().join("out.csv")).unwrap().into_deserialize();
    Ok(Outcome { json, placements: rows.map(Result::unwrap).collect() })
}

fn simulate(trace: &str, cluster: &Value, arguments: &[&str]) -> Outcome {
    simulate_files(
        &[("trace", trace.as_bytes()), ("cluster", cluster.to_string().as_bytes())],
        arguments,
    )
    .unwrap()
}

/// Nodes boot at once, and go after ten minutes, unless `autoscaler` says otherwise.
fn fleet(mut autoscaler: Value, pools: &[Value]) -> Value {
    autoscaler.as_object_mut().unwrap().entry("bootTime").or_insert("0s".into());
    json!({"kind": "Fleet", "autoscaler": autoscaler, "pools": pools})
}

fn pool(name: &str, cpus: u32, hourly: f64) -> Value {
    let size = json!({"cpu": cpus, "memory": "1Ti"});
    json!({"name": name, "allocatable": size, "annotations": {"lsmos.io/hourly-price": hourly}})
}

fn on_demand() -> Value {
    fleet(json!({}), &[pool("on-demand", 8, 1.0)])
}

fn with(mut object: Value, more: Value) -> Value {
    object.as_object_mut().unwrap().extend(more.as_object().unwrap().clone());
    object
}

fn gzipped(bytes: &[u8]) -> Vec<u8> {
    let mut encoder = flate2::write::GzEncoder::new(Vec::new(), flate2::Compression::fast());
    std::io::Write::write_all(&mut encoder, bytes).unwrap();
    encoder.finish().unwrap()
}

#[track_caller]
fn assert_near(found: f64, expected: f64) {
    assert!(
        (found - expected).abs() <= 1e-9 * expected.abs().max(1.0),
        "{found} is not {expected}"
    );
}
