//! What tuning gains: tuned on the first half of each batch log, and judged on the second.
//!
//! `cargo bench --bench tuning -- FOLDER [bill] [headroom] [wait] [classes]`

mod common;
#[path = "common/logs.rs"]
mod logs;

use std::fs::{self, File};
use std::io::Read;
use std::process::Command;
use std::time::Instant;

use anyhow::{Context, Result, ensure};
use lsmos::adaptive::classify;
use lsmos::sim::trace::Trace;
use serde_json::{Value, json};

use logs::{FLEETS, LOGS, Log};

/// Each log's own CPUs.
const MACHINES: [u32; 6] = [24_515, 100, 240, 2176, 128, 4008];
/// In place of the time budget, so that the figures do not depend on the machine's speed.
const TRIALS: &str = "--trials=200";
const PAPERS_JOBS: usize = 3_646_188;

/// The default policy's run on the second half, and the tuned one's.
fn judge(
    log: &Log,
    fleet: &str,
    start: &str,
    tuning: &[&str],
    both: &[&str],
) -> Result<[Value; 2]> {
    let (folder, mut text) = (tempfile::tempdir()?, String::new());
    flate2::read::GzDecoder::new(File::open(log.path()?)?).read_to_string(&mut text)?;
    let (header, jobs): (Vec<_>, Vec<_>) = text.lines().partition(|line| line.starts_with(';'));
    let (first, second) = jobs.split_at(jobs.len() / 2);
    let [first, second] = [first, second].map(|half| [&header, half].concat().join("\n"));
    let start = json!({"spec": {"preset": start}}).to_string();
    for (name, text) in
        [("first", &*first), ("second", &second), ("fleet", fleet), ("start", &start)]
    {
        fs::write(folder.path().join(name), text)?;
    }

    let mut tune = Command::new(env!("CARGO_BIN_EXE_lsmos"));
    tune.args([
        "tune",
        "--trace=first",
        "--cluster=fleet",
        "--policy=start",
        TRIALS,
        "--budget=1h",
    ]);
    let output = tune.args(tuning).args(both).current_dir(&folder).output()?;
    ensure!(output.status.success(), "{}", String::from_utf8_lossy(&output.stderr));
    fs::write(folder.path().join("tuned"), output.stdout)?;
    let mut simulate = common::simulate();
    simulate.args(["--trace=second", "--cluster=fleet", "--compare=tuned"]).args(both);
    let runs = common::runs_of(simulate.current_dir(&folder))?;
    ensure!(runs[0]["unplaced"] == runs[1]["unplaced"], "pods are left unplaced");
    runs.try_into().ok().context("expected two runs")
}

fn ratio(runs: &[Value; 2], measure: &str) -> f64 {
    let [default, tuned] = [0, 1].map(|nth| runs[nth][measure].as_f64().unwrap_or(f64::NAN));
    if tuned == default { 1.0 } else { tuned / default }
}

fn bills(start: &str) -> Result<()> {
    logs::print_head(&format!("Bill, from `{start}`"));
    for (title, fleet) in FLEETS {
        let each = LOGS
            .iter()
            .map(|log| Ok(ratio(&judge(log, &log.sized(fleet), start, &[], &[])?, "bill")));
        logs::print_row(title, &each.collect::<Result<Vec<_>>>()?);
    }
    Ok(())
}

/// Prepaid nodes of 32 CPUs, and one of the rest.
fn machine(cpus: u32) -> String {
    let pools =
        [("whole", cpus / 32, 32), ("rest", 1, cpus % 32)].into_iter().filter(|it| it.2 > 0);
    let pools = pools.map(|(name, nodes, cpus)| {
        let (size, notes) =
            (json!({"cpu": cpus, "memory": "4Pi"}), json!({"lsmos.io/billing": "prepaid"}));
        json!({"name": name, "min": nodes, "max": nodes, "allocatable": size, "annotations": notes})
    });
    json!({"kind": "Fleet", "pools": Vec::from_iter(pools)}).to_string()
}

fn waits() -> Result<()> {
    let runs = LOGS
        .iter()
        .zip(MACHINES)
        .map(|(log, cpus)| judge(log, &machine(cpus), "cost", &["--goal=wait"], &["--gangs"]));
    let runs = runs.collect::<Result<Vec<_>>>()?;
    logs::print_head("`--goal wait`");
    for (name, measure) in [
        ("Mean wait", "meanWaitSeconds"),
        ("p99 wait", "p99WaitSeconds"),
        ("Makespan", "makespanSeconds"),
    ] {
        logs::print_row(name, &Vec::from_iter(runs.iter().map(|runs| ratio(runs, measure))));
    }
    Ok(())
}

/// The jobs of all six logs, again and again, each time a little longer.
fn classes() -> Result<()> {
    let traces =
        LOGS.iter().map(|log| Trace::read(&[log.path()?], 4)).collect::<Result<Vec<_>>>()?;
    let jobs = (0..).flat_map(|round| {
        traces.iter().flat_map(Trace::jobs).map(move |mut job| {
            job.seconds += round;
            job
        })
    });
    let (jobs, started) = (Vec::from_iter(jobs.take(PAPERS_JOBS)), Instant::now());
    let count = classify(jobs).len();
    println!("{PAPERS_JOBS} jobs into {count} classes: {:.0?}", started.elapsed());
    Ok(())
}

fn main() -> Result<()> {
    let wanted = Vec::from_iter(std::env::args().filter(|it| !it.starts_with('-')).skip(2));
    let parts: [(&str, &dyn Fn() -> Result<()>); _] = [
        ("classes", &classes),
        ("bill", &|| bills("cost")),
        ("headroom", &|| bills("headroom")),
        ("wait", &waits),
    ];
    let mut parts =
        parts.iter().filter(|(name, _)| wanted.is_empty() || wanted.iter().any(|it| it == name));
    parts.try_for_each(|(_, part)| part().map(|()| println!()))
}
