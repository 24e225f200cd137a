//! Kubernetes's published limit: each scheduler starts on 5,000 nodes with 150,000 running pods, and
//! binds a small backlog. Then each command and endpoint of lsmos is timed there.
//!
//! `NODES`, `PODS` and `RUNS` in the environment change the size.

mod commands;
mod crowd;

use std::time::Duration;

use anyhow::{Context, Result};
use jiff::Timestamp;
use lsmos_e2e::workloads::{nth_node, nth_pod};
use lsmos_e2e::{ControlPlane, Process, lsmos_command, median, setting};
use serde_json::json;

const BACKLOG: usize = 500;
const MIB: f64 = (1 << 20) as f64;

fn main() -> Result<()> {
    let (nodes, runs) = (setting("NODES", 5000)?, setting("RUNS", 3)?);
    lsmos_command()?;
    let plane = ControlPlane::start()?;
    plane.api.create_all(&Vec::from_iter((0..nodes).map(nth_node)))?;
    crowd::fill(&plane, nodes, setting("PODS", 150_000)?)?;
    eprintln!("KUBECONFIG={}", plane.kubeconfig().display());

    let (mut results, admin) = ([Vec::new(), Vec::new()], plane.kubeconfig());
    for run in 0..runs {
        let ours = || {
            Process::start(lsmos_command()?.arg("run").env("KUBECONFIG", &admin), plane.folder())
        };
        let theirs =
            || plane.start_kube_scheduler(json!({"profiles": [{"schedulerName": "lsmos"}]}));
        results[0].push(measure(&plane, 2 * run, ours)?);
        results[1].push(measure(&plane, 2 * run + 1, theirs)?);
        eprintln!("{:.1?} against {:.1?}", results[0][run], results[1][run]);
    }
    println!("| Medians of {runs} | lsmos | kube-scheduler | Ratio |\n| --- | --- | --- | --- |");
    for (nth, name) in ["Start to first bind, s", "CPU, s", "Peak memory, MiB"].iter().enumerate() {
        let [ours, theirs] = results.each_ref().map(|runs| median(runs.iter().map(|run| run[nth])));
        println!("| {name} | {ours:.1} | {theirs:.1} | 1/{:.1} |", theirs / ours);
    }
    commands::time_commands(&plane)?;
    commands::time_endpoints(&plane, nodes)
}

fn measure(
    plane: &ControlPlane,
    turn: usize,
    start: impl Fn() -> Result<Process>,
) -> Result<[f64; 3]> {
    plane.api.create_all(&Vec::from_iter((turn * BACKLOG..).take(BACKLOG).map(nth_pod)))?;
    // Lets the API server collect the garbage of the last turn.
    std::thread::sleep(Duration::from_secs(5));
    let (began, mut process) = (Timestamp::now(), start()?);
    // Both stamp an event when a bind's reply comes. Looking for those costs the server next to nothing.
    let events = loop {
        std::thread::sleep(Duration::from_secs(2));
        process.ensure_running()?;
        anyhow::ensure!(
            began.duration_until(Timestamp::now()).as_mins() < 10,
            "the backlog was not bound"
        );
        if let events = plane.api.events("Scheduled")?
            && events.len() == BACKLOG
        {
            break events;
        }
    };
    let times = events.iter().filter_map(|event| event["eventTime"].as_str()?.parse().ok());
    let first_bind = began.duration_until(times.min().context("no time")?).as_secs_f64();
    let usage = process.usage()?;
    process.terminate()?;
    plane.api.delete("/api/v1/namespaces/default/events")?;
    Ok([first_bind, usage.cpu.as_secs_f64(), usage.peak_bytes as f64 / MIB])
}
