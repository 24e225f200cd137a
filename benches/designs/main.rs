//! The experiment of "Multi-Agent Model for Job Scheduling in Cloud Computing": its hybrid design, its
//! agents and lsmos, on Google's trace.
//!
//! `cargo bench --bench designs -- FOLDER`

#[allow(dead_code, reason = "it replays through the library")]
#[path = "../common/mod.rs"]
mod common;
mod rivals;

use std::collections::{BTreeMap, BTreeSet};
use std::path::Path;
use std::sync::Arc;

use anyhow::Result;
use fastrand::Rng;
use lsmos::model::time::{HOUR, Millis, SECOND};
use lsmos::sim::log::Log;
use lsmos::sim::trace::{End, Life};
use lsmos::sim::{Contender, Scenario};

use rivals::{Design, is_central};

const MACHINES: usize = 500;
/// Each draws other machines.
const SEEDS: u64 = 3;
const STALENESS: [Millis; 5] = [1, 10, 60, 300, 1800];
const STRETCHES: [&[&str]; 2] = [&["00000"], &["00235", "00236"]];

fn main() -> Result<()> {
    let folder = common::data_folder()?.join("traces/google-2011");
    for parts in STRETCHES {
        let mut rows = Vec::<(String, Vec<[f64; 8]>)>::new();
        for seed in 0..SEEDS {
            let mut scenario = scenario(&folder, parts, seed)?;
            let hybrids = STALENESS.map(|seconds| {
                (format!("Hybrid, refreshed every {seconds} s"), Design::Hybrid(seconds * SECOND))
            });
            let designs = hybrids.into_iter().chain([("Agents".into(), Design::Agents)]);
            let rivals = designs.map(|(name, it)| (name, rivals::replay(&scenario, it, seed)));
            let mut logs = Vec::from_iter(rivals);
            logs.extend(lsmos_runs(&mut scenario, "")?);
            for pod in scenario.trace.shapes.iter_mut().map(|shape| &mut shape.pod) {
                Arc::make_mut(&mut pod.constraints).never_preempts = !is_central(&pod.footprint);
            }
            logs.extend(lsmos_runs(&mut scenario, ", where batch never preempts")?);
            for (nth, (name, log)) in logs.into_iter().enumerate() {
                rows.extend((seed == 0).then(|| (name, Vec::new())));
                let measures = measures(&scenario, &log);
                eprintln!("{}, draw {seed}: {measures:.1?}", rows[nth].0);
                rows[nth].1.push(measures);
            }
        }
        println!(
            "| Part {} | CPU in use | By runs that are cut short | Memory in use | Tasks finished an hour | Their CPU hours an hour | Mean wait | Preemptions | Lost |\n|{}",
            parts.join(" and "),
            " --- |".repeat(9)
        );
        for (name, runs) in rows {
            let [cpu, wasted, memory, finished, work, wait, preemptions, lost] =
                std::array::from_fn(|nth| {
                    runs.iter().map(|run| run[nth]).sum::<f64>() / SEEDS as f64
                });
            println!(
                "| {name} | {cpu:.1}% | {wasted:.1}% | {memory:.1}% | {finished:.0} | {work:.0} | {wait:.0} s | {preemptions:.0} | {lost:.0} |"
            );
        }
        println!();
    }
    Ok(())
}

/// By the default preset, and by the one that is the paper's E-PVM score.
fn lsmos_runs(scenario: &mut Scenario, remark: &str) -> Result<Vec<(String, Log)>> {
    let presets = [Contender::named("cost", scenario)?, Contender::named("headroom", scenario)?];
    let runs = scenario.compare(&presets, |_| ())?.into_iter();
    Ok(runs.map(|run| (format!("lsmos, `{}`{remark}", run.policy), run.log)).collect())
}

/// As in the paper: some of the machines, at half their size, and none of the tasks that were there
/// before the trace began. Times are whole seconds, which is the rivals' tick.
fn scenario(folder: &Path, parts: &[&str], seed: u64) -> Result<Scenario> {
    let file = |part| folder.join(format!("task_events/part-{part}-of-00500.csv.gz"));
    let machines = folder.join("machine_events/part-00000-of-00001.csv.gz");
    let mut scenario =
        Scenario::read(&Vec::from_iter(parts.iter().map(file)), &[machines], BTreeMap::new(), 4)?;
    let (trace, given) = (&mut scenario.trace, &mut scenario.site.given);
    let begin = trace.begin;
    let on_tick = |time: Millis| begin + (time - begin + SECOND - 1) / SECOND * SECOND;

    let present = given.iter().filter(|it| it.life.contains(&begin)).map(|it| it.node.name.clone());
    let mut names = Vec::from_iter(present);
    Rng::with_seed(seed).shuffle(&mut names);
    let names = BTreeSet::from_iter(names.into_iter().take(MACHINES));
    given.retain(|it| names.contains(&it.node.name) && it.life.end > begin);
    for machine in given {
        let size = &mut machine.node.allocatable;
        (size.cpu, size.memory) = (size.cpu / 2, size.memory / 2);
        let (start, end) = (machine.life.start.max(begin), machine.life.end);
        machine.life = on_tick(start)..if end == Millis::MAX { end } else { on_tick(end) };
    }

    trace.tasks.retain(|task| task.arrival > begin);
    for task in &mut trace.tasks {
        task.arrival = on_tick(task.arrival);
        if let Life::Runs(run_time) = &mut task.life {
            *run_time = on_tick(begin + *run_time) - begin;
        }
    }
    Ok(scenario)
}

/// A task waits whenever it is not running, until it finishes or the replay ends.
fn measures(scenario: &Scenario, log: &Log) -> [f64; 8] {
    let (trace, End::Cut(end) | End::NotBefore(end)) = (&scenario.trace, scenario.trace.end);
    let (mut room, mut used) = ([0.0; 2], [0.0; 2]);
    for machine in &scenario.site.given {
        let time = (machine.life.end.min(end) - machine.life.start).max(0) as f64;
        room[0] += machine.node.allocatable.cpu as f64 * time;
        room[1] += machine.node.allocatable.memory as f64 * time;
    }
    let mut waited: Millis = trace.tasks.iter().map(|task| (end - task.arrival).max(0)).sum();
    let (mut finished, mut work, mut wasted) = (0.0, 0.0, 0.0);
    for stint in &log.stints {
        let (task, time) = (&trace.tasks[stint.task as usize], stint.ended - stint.started);
        let requests = &trace.pod_of(task).footprint.requests;
        let cpu_time = requests.cpu as f64 * time as f64;
        used[0] += cpu_time;
        used[1] += requests.memory as f64 * time as f64;
        waited -= time;
        if task.life == Life::Runs(time) {
            finished += 1.0;
            work += cpu_time / 1000.0 / HOUR as f64;
            waited -= end - stint.ended;
        } else if stint.ended < end {
            wasted += cpu_time;
        }
    }
    let wait = waited as f64 / (trace.tasks.len() as Millis * SECOND) as f64;
    let hours = (end - trace.begin) as f64 / HOUR as f64;
    let [cpu, memory] = [0, 1].map(|nth| 100.0 * used[nth] / room[nth]);
    let (wasted, preemptions) = (100.0 * wasted / room[0], log.preemptions as f64);
    [cpu, wasted, memory, finished / hours, work / hours, wait, preemptions, log.lost as f64]
}
