//! Tuning, as a user meets it: `lsmos tune`, and the loop under `lsmos simulate`.

mod command;
#[path = "../common/mod.rs"]
mod common;
mod history;
mod looping;

use std::fmt::Write;

use common::Folder;
use fastrand::Rng;
use serde_json::{Value, json};

const DAY: u32 = 86_400;

/// A stretch of seconds, and the run times of its shorter and longer jobs.
type Phase = (u32, [u32; 2]);

/// Jobs of 4 CPUs that declare their durations, and would keep `busy` CPUs busy. Seven in ten are short.
fn trace(phases: &[Phase], busy: f64, seed: u64) -> String {
    let (mut csv, mut rng) =
        ("submitted,duration,expected duration,cpu\n".to_owned(), Rng::with_seed(seed));
    let (mut now, mut end) = (0.0, 0.0);
    for &(length, [short, long]) in phases {
        end += f64::from(length);
        let gap = 4.0 * (0.7 * f64::from(short) + 0.3 * f64::from(long)) / busy;
        while now < end {
            // They come six at a time, so that there is often a queue.
            for _ in 0..6 {
                let usual = if rng.u8(..10) < 7 { short } else { long };
                writeln!(csv, "{now:.0},{},{usual},4", rng.u32(usual * 3 / 4..usual * 5 / 4))
                    .unwrap();
            }
            now -= 6.0 * gap * (1.0 - rng.f64()).ln();
        }
    }
    csv
}

/// Nodes of 16 CPUs.
fn fleet(min: u32, max: u32) -> String {
    let (size, price) =
        (json!({"cpu": 16, "memory": "1Ti"}), json!({"lsmos.io/hourly-price": "1"}));
    let pool =
        json!({"name": "pool", "min": min, "max": max, "allocatable": size, "annotations": price});
    json!({"kind": "Fleet", "autoscaler": {"bootTime": "0s"}, "pools": [pool]}).to_string()
}

fn folder(trace: &str, cluster: &str, spec: Value) -> Folder {
    let policy = json!({"metadata": {"name": "ours"}, "spec": spec}).to_string();
    Folder::with(
        &[("trace", trace), ("cluster", cluster), ("policy", &policy)]
            .map(|(name, it)| (name, it.as_bytes())),
    )
}

const FILES: [&str; 3] = ["--trace=trace", "--cluster=cluster", "--policy=policy"];

impl Folder {
    fn write(&self, name: &str, text: &str) {
        std::fs::write(self.0.path().join(name), text).unwrap();
    }

    /// The policy, and what was said beside it.
    fn tune(&self, options: &[&str]) -> (String, String) {
        let (succeeded, policy, said) =
            self.run(&[&["tune", "--trials=25", "--budget=1h"], &FILES[..], options].concat());
        assert!(succeeded, "{said}");
        (policy, said)
    }

    /// The run of the file `policy`, and those of its rivals.
    fn runs(&self, rivals: &str) -> Vec<Value> {
        let answer =
            self.lsmos(&[&["simulate", "-o=json", "--compare", rivals], &FILES[..]].concat());
        serde_json::from_value(
            serde_json::from_str::<Value>(&answer.unwrap()).unwrap()["runs"].take(),
        )
        .unwrap()
    }
}

fn figures(runs: &[Value], measure: &str) -> Vec<f64> {
    runs.iter().map(|run| run[measure].as_f64().unwrap()).collect()
}

fn parsed(yaml: &str) -> Value {
    serde_saphyr::from_str(yaml).unwrap()
}
