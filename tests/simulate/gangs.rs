//! `--gangs`: the pods of a parallel job start together.

use std::collections::BTreeMap;

use fastrand::Rng;

use super::*;

/// Each job has its submit time, its run time and its processors.
fn log(jobs: &[[u32; 3]]) -> String {
    let rows = jobs.iter().zip(1..).map(|([submitted, run_time, cpus], job)| {
        format!("{job} {submitted} -1 {run_time} {cpus}{}\n", " -1".repeat(13))
    });
    rows.collect()
}

/// The distinct start times of each job's pods.
fn starts(outcome: &Outcome, policy: &str) -> Vec<Vec<f64>> {
    let mut jobs = BTreeMap::<u32, Vec<f64>>::new();
    for row in outcome.of(policy) {
        let starts = jobs.entry(row.pod.split('-').nth(1).unwrap().parse().unwrap()).or_default();
        starts.extend(Some(row.started).filter(|start| !starts.contains(start)));
    }
    jobs.into_values().collect()
}

fn at_most(nodes: u32, boot_time: &str) -> Value {
    fleet(json!({"bootTime": boot_time}), &[with(pool("a", 8, 1.0), json!({"max": nodes}))])
}

#[test]
fn a_job_waits_for_room_for_all_its_pods_and_for_its_last_node_to_boot() {
    let trace = log(&[[0, 1000, 4], [200, 50, 16], [210, 50, 24]]);
    let apart = simulate(&trace, &at_most(2, "0s"), &[]);
    assert_eq!(starts(&apart, "lsmos")[1], [200.0, 250.0]);
    let together = simulate(&trace, &at_most(2, "0s"), &["--gangs"]);
    assert_eq!(starts(&together, "lsmos"), [[0.0], [1000.0]]);
    assert_eq!(together.measure("lsmos", "unplaced"), 6.0);
    let booting = simulate(&trace, &at_most(9, "60s"), &["--gangs"]);
    assert_eq!(starts(&booting, "most-allocated"), [[60.0], [260.0], [270.0]]);
}

#[test]
fn every_job_of_a_random_log_starts_whole_under_every_policy() {
    for seed in 0..4 {
        let mut rng = Rng::with_seed(seed);
        let jobs =
            Vec::from_iter((0..150).map(|nth| [nth * 100, rng.u32(1..3000), rng.u32(1..=40)]));
        let outcome = simulate(
            &log(&jobs),
            &at_most(5, if seed % 2 == 0 { "0s" } else { "90s" }),
            &["--gangs"],
        );
        for policy in ["lsmos", "least-allocated", "most-allocated"] {
            assert_eq!(outcome.measure(policy, "unplaced"), 0.0, "seed {seed}, {policy}");
            assert!(starts(&outcome, policy).iter().all(|starts| starts.len() == 1), "seed {seed}");
        }
    }
}
