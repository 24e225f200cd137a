//! What must hold of any replay, checked from `--placements` alone on seeded random workloads.

use std::collections::BTreeMap;
use std::fmt::Write;

use fastrand::Rng;

use super::*;

const POLICIES: [&str; 6] =
    ["lsmos", "least-allocated", "most-allocated", "first-fit", "big-and-small", "balanced"];
const IDLE: f64 = 600.0;
const JOBS: usize = 400;

/// A pool's name, CPUs and hourly price.
const POOLS: [(&str, u32, f64); 3] = [("prepaid", 16, 0.0), ("small", 8, 1.0), ("large", 32, 3.5)];

fn workload(rng: &mut Rng, priorities: u32) -> String {
    let mut trace = "name,submitted,duration,cpu,priority\n".to_owned();
    for nth in 0..JOBS {
        let (at, run_time) = (rng.u32(..20) * 3000 + rng.u32(..200), 1 + rng.u32(..120).pow(2));
        writeln!(
            trace,
            "j{nth},{at},{run_time},{},{}",
            [0.5, 1.0, 2.0, 4.0, 12.0][rng.usize(..5)],
            rng.u32(..priorities)
        )
        .unwrap();
    }
    trace
}

fn replay(trace: &str, boot_seconds: f64, most: u32) -> Outcome {
    let pools = POOLS.map(|(name, cpus, hourly)| match name {
        "prepaid" => with(
            pool(name, cpus, 7.0),
            json!({"min": 2, "max": 2, "annotations": {"lsmos.io/billing": "prepaid"}}),
        ),
        _ => with(pool(name, cpus, hourly), json!({"max": most})),
    });
    simulate(
        trace,
        &fleet(json!({"bootTime": format!("{boot_seconds}s")}), &pools),
        &["--compare", &POLICIES.join(",")],
    )
}

fn by_node<'a>(
    outcome: &'a Outcome,
    policy: &str,
) -> impl Iterator<Item = (u32, f64, Vec<&'a Placement>)> {
    let mut nodes = BTreeMap::<_, Vec<_>>::new();
    outcome.of(policy).into_iter().for_each(|row| nodes.entry(&row.node).or_default().push(row));
    nodes.into_values().map(|rows| {
        let (_, cpus, hourly) = POOLS.into_iter().find(|(name, ..)| *name == rows[0].pool).unwrap();
        (cpus, hourly, rows)
    })
}

fn assert_within_capacity(outcome: &Outcome, policy: &str) {
    for (cpus, _, rows) in by_node(outcome, policy) {
        for row in &rows {
            let running =
                rows.iter().filter(|other| (other.started..other.ended).contains(&row.started));
            assert!(
                running.map(|it| it.cpu_milli).sum::<i64>() <= i64::from(cpus) * 1000,
                "{row:?}"
            );
        }
    }
}

#[test]
fn the_bill_follows_from_the_placements_and_no_node_is_ever_over_capacity() {
    for seed in 0..6 {
        let boot = [0.0, 90.0][seed % 2];
        let outcome =
            replay(&workload(&mut Rng::with_seed(seed as u64), 1), boot, [1000, 1000, 2][seed % 3]);
        for policy in POLICIES {
            let bills = by_node(&outcome, policy).map(|(_, hourly, rows)| {
                let first = rows.iter().map(|row| row.started).fold(f64::MAX, f64::min);
                let last = rows.iter().map(|row| row.ended).fold(0.0, f64::max);
                hourly * (boot + last - first + IDLE) / 3600.0
            });
            assert_near(outcome.measure(policy, "bill"), bills.sum());
            assert!(
                (1.0..outcome.measure(policy, "bill"))
                    .contains(&outcome.measure(policy, "lowerBound"))
            );
            let waits = outcome.of(policy).into_iter().map(|row| row.started - row.submitted);
            assert_near(
                outcome.measure(policy, "meanWaitSeconds"),
                waits.sum::<f64>() / JOBS as f64,
            );
            assert_eq!(outcome.of(policy).len(), JOBS);
            assert_within_capacity(&outcome, policy);
        }
    }
}

#[test]
fn under_preemption_every_job_still_runs_whole_once() {
    for seed in 0..4 {
        let trace = workload(&mut Rng::with_seed(seed), 4);
        let outcome = replay(&trace, [0.0, 90.0][seed as usize % 2], 2);
        let jobs = trace.lines().skip(1).map(|line| Vec::from_iter(line.split(',')));
        let run_times = BTreeMap::from_iter(
            jobs.map(|job| (format!("default/{}", job[0]), job[2].parse().unwrap())),
        );
        for policy in POLICIES {
            assert!(outcome.measure(policy, "preemptions") > 10.0);
            let last_stints = outcome
                .of(policy)
                .into_iter()
                .map(|row| (row.pod.clone(), row.ended - row.started));
            assert_eq!(BTreeMap::from_iter(last_stints), run_times);
            assert_within_capacity(&outcome, policy);
        }
    }
}

#[test]
fn the_same_inputs_give_the_same_output() {
    let trace = workload(&mut Rng::with_seed(9), 4);
    assert_eq!(replay(&trace, 90.0, 3), replay(&trace, 90.0, 3));
    let example = || {
        let folder = Folder::with(&[]);
        let table = folder.lsmos(&["simulate", "--report=page"]).unwrap();
        (table, std::fs::read_to_string(folder.0.path().join("page")).unwrap())
    };
    assert_eq!(example(), example());
}
