//! Times `lsmos simulate` as a whole command, on public traces.
//!
//! `cargo bench --bench replays -- FOLDER`, where docs/benchmarks.md says what the folder holds.

mod common;

use std::fmt::Write;
use std::fs;
use std::io::read_to_string;
use std::path::Path;
use std::process::{Command, Stdio};
use std::time::Instant;

use anyhow::{Context, Result, ensure};
use lsmos::files::Input;
use serde_json::{Value, json};

const ROUNDS: usize = 3;
const FLEET: &str = concat!(env!("CARGO_MANIFEST_DIR"), "/manifests/fleets/on-demand.yaml");

/// Prints and returns the median seconds.
fn time(title: &str, trace: &Path, cluster: &Path, rivals: &str) -> Result<f64> {
    let mut command = common::simulate();
    command.args(["--compare", rivals, "--trace"]).arg(trace).arg("--cluster").arg(cluster);
    let (mut times, mut pods) = (Vec::new(), Value::Null);
    for _ in 0..ROUNDS {
        let start = Instant::now();
        pods = common::runs_of(&mut command)?[0]["pods"].take();
        times.push(start.elapsed().as_secs_f64());
    }
    times.sort_by(f64::total_cmp);
    println!(
        "{title}: {pods} pods in {:.2} s ({:.2} to {:.2})",
        times[ROUNDS / 2],
        times[0],
        times[ROUNDS - 1]
    );
    Ok(times[ROUNDS / 2])
}

/// The log's jobs, this many times over, each copy starting where the last one's submissions end.
fn repeated(log: &str, copies: u64) -> Result<String> {
    let rows = log
        .lines()
        .filter(|line| !line.starts_with(';'))
        .map(|line| Vec::from_iter(line.split_whitespace()));
    let jobs = rows
        .map(|fields| Ok((fields[1].parse::<u64>()?, fields[2..].join(" "))))
        .collect::<Result<Vec<_>>>()?;
    let (length, mut text) = (jobs.last().context("no job")?.0 + 1, String::new());
    for (number, (copy, (submitted, rest))) in
        (0..copies).flat_map(|copy| jobs.iter().map(move |job| (copy, job))).enumerate()
    {
        writeln!(text, "{number} {} {rest}", copy * length + submitted)?;
    }
    Ok(text)
}

/// 60,000 workloads of 50 pods, a quarter of them jobs, which all come to run at once on 100,000 nodes.
fn at_full_scale() -> Result<()> {
    let (folder, mut rng) = (tempfile::tempdir()?, fastrand::Rng::with_seed(1));
    let mut trace = String::from("name,submitted,duration,cpu,memory,count\n");
    for nth in 0..60_000 {
        let duration = if nth % 4 == 0 { rng.u32(7200..10_000).to_string() } else { String::new() };
        let (cpu, memory) = (100 * rng.u32(1..15), 128 * rng.u32(1..41));
        writeln!(trace, "w{nth},{},{duration},{cpu}m,{memory}Mi,50", nth / 20)?;
    }
    let pool = json!({"name": "all", "min": 100_000, "max": 100_000,
        "allocatable": {"cpu": 32, "memory": "128Gi"}, "annotations": {"lsmos.io/hourly-price": "1.5"}});
    fs::write(folder.path().join("trace"), trace)?;
    fs::write(folder.path().join("fleet"), json!({"kind": "Fleet", "pools": [pool]}).to_string())?;

    let mut command = Command::new("/usr/bin/time");
    command.args(["-f", "100,000 nodes and 3,000,000 pods: %e s, and at most %M KiB"]);
    command.args([
        env!("CARGO_BIN_EXE_lsmos"),
        "simulate",
        "--trace=trace",
        "--cluster=fleet",
        "--compare=lsmos",
    ]);
    let status = command.current_dir(&folder).stdout(Stdio::null()).status();
    ensure!(status.context("GNU time measures the memory")?.success(), "the replay failed");
    Ok(())
}

fn main() -> Result<()> {
    let folder = common::data_folder()?.join("traces");
    let path = |name: &str| folder.join(name);
    let (lcg, both) = (path("swf/LCG-2005.swf.gz"), "least-allocated,most-allocated");
    time("LCG, three policies", &lcg, FLEET.as_ref(), both)?;

    let tasks = path("google-2011/task_events/part-00000-of-00500.csv.gz");
    let machines = path("google-2011/machine_events/part-00000-of-00001.csv.gz");
    time("Google, lsmos alone", &tasks, &machines, "lsmos")?;
    time("Google, three policies", &tasks, &machines, both)?;

    at_full_scale()?;

    let (log, scratch) =
        (read_to_string(Input::open(&lcg, Input::LARGE)?)?, tempfile::NamedTempFile::new()?);
    let [once, tenfold] = [1, 10].map(|copies| {
        fs::write(&scratch, repeated(&log, copies)?)?;
        time(&format!("LCG {copies} times over, unzipped"), scratch.path(), FLEET.as_ref(), both)
    });
    println!("Ten times the trace takes {:.1}x the time", tenfold? / once?);
    Ok(())
}
