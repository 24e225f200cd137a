//! lsmos and kube-scheduler in turn, each draining the same backlog on a fresh control plane.
//!
//! Arguments name the workloads, or other contests. `NODES`, `PODS` and `RUNS` in the environment change the size.

mod contenders;

use std::time::Duration;

use anyhow::{Context, Result, ensure};
use jiff::{SignedDuration, Timestamp};
use lsmos_e2e::workloads::{Workload, workload};
use lsmos_e2e::{Api, ControlPlane, lsmos_command, median, setting};
use serde_json::Value;

use contenders::Contender;

type Measures = [(&'static str, f64); 5];

fn main() -> Result<()> {
    let (nodes, pods, runs) =
        (setting("NODES", 5000)?, setting("PODS", 10_000)?, setting("RUNS", 3)?);
    let mut names: Vec<String> =
        std::env::args().skip(1).filter(|it| !it.starts_with('-')).collect();
    if names.is_empty() {
        names.push("plain".into());
    }
    lsmos_command()?;
    for name in &names {
        use Contender::*;
        let extended = |values| [(Extended(values), "plain"), (KubeScheduler, "plain")];
        let pair = match name.as_str() {
            "misfits" => [(Lsmos, "misfits"), (Lsmos, "plain")],
            "searching" => [(Searching, "plain"), (Lsmos, "plain")],
            "extender" => extended(""),
            "extender-binding" => extended("kubeScheduler.bindThroughLsmos=true"),
            "extender-all-nodes" => extended("kubeScheduler.percentageOfNodesToScore=100"),
            name => [(Lsmos, name), (KubeScheduler, name)],
        };
        let mut results: [Vec<Measures>; 2] = Default::default();
        for _ in 0..runs {
            for ((contender, name), results) in pair.into_iter().zip(&mut results) {
                let known = "docs/benchmarks.md lists the workloads";
                let measures = measure(contender, workload(name, nodes, pods).context(known)?)?;
                eprintln!("{contender:?} on {name}: {:.0?}", measures.map(|(_, value)| value));
                results.push(measures);
            }
        }
        let [ours, theirs] = pair.map(|(contender, name)| format!("{contender:?} on {name}"));
        println!("\n| Medians of {runs} | {ours} | {theirs} | Ratio |\n| --- | --- | --- | --- |");
        print_medians(&results);
    }
    Ok(())
}

fn print_medians(results: &[Vec<Measures>; 2]) {
    for (nth, (name, _)) in results[0][0].iter().enumerate() {
        let [ours, theirs] =
            results.each_ref().map(|runs| median(runs.iter().map(|run| run[nth].1)));
        match ours / theirs {
            ratio if ratio.is_nan() => {}
            ratio @ ..0.5 => {
                println!("| {name} | {ours:.0} | {theirs:.0} | 1/{:.1} |", ratio.recip())
            }
            ratio => println!("| {name} | {ours:.0} | {theirs:.0} | {ratio:.2}x |"),
        }
    }
}

fn measure(
    contender: Contender,
    Workload { setting: scenery, backlog }: Workload,
) -> Result<Measures> {
    let plane = ControlPlane::start()?;
    let (api, pods) = (&plane.api, backlog.len());
    scenery.iter().try_for_each(|objects| api.create_all(objects))?;
    api.create_all(&backlog)?;
    let pods_before = count(api, "pods")?;
    // Lets the API server collect the garbage of the set-up.
    std::thread::sleep(Duration::from_secs(2));

    let start = Timestamp::now();
    let running = contender.start(&plane)?;
    let events = scheduled_events(api, pods)?;
    let usage = running.usage()?;
    ensure!(
        running.is_searching()? == matches!(contender, Contender::Searching),
        "the search ended before the burst"
    );
    let (first, last) = bind_times(api, &events)?;
    let rate_from = |time| pods as f64 / last.duration_since(time).as_secs_f64();
    Ok([
        ("Pods a second, from the scheduler's start", rate_from(start)),
        ("Pods a second, from the first bind", rate_from(first)),
        ("CPU per pod, µs", usage.cpu.as_secs_f64() * 1e6 / pods as f64),
        ("Peak memory, MiB", usage.peak_bytes as f64 / f64::from(1 << 20)),
        ("Victims", (pods_before - count(api, "pods")?) as f64),
    ])
}

fn count(api: &Api, resource: &str) -> Result<usize> {
    let page = api.get(&format!("/api/v1/{resource}?limit=1"))?;
    Ok(page["metadata"]["remainingItemCount"].as_u64().unwrap_or(0) as usize + 1)
}

/// Waits for one for each pod. Watching or listing would slow the API server, which is the limit,
/// so the events are only counted until they stop coming.
fn scheduled_events(api: &Api, pods: usize) -> Result<Vec<Value>> {
    let (deadline, mut before) = (Timestamp::now() + SignedDuration::from_mins(30), 0);
    loop {
        ensure!(Timestamp::now() < deadline, "the scheduler did not finish");
        std::thread::sleep(Duration::from_millis(500));
        let now = count(api, "events")?;
        if std::mem::replace(&mut before, now) == now && now >= pods {
            let events = api.events("Scheduled")?;
            if events.len() == pods {
                return Ok(events);
            }
        }
    }
}

/// The first and last bind. Both schedulers stamp a `Scheduled` event when the bind's reply comes.
/// The API server's own stamps are only to the second, and serve as a check.
fn bind_times(api: &Api, events: &[Value]) -> Result<(Timestamp, Timestamp)> {
    let time = |value: &Value| Ok(value.as_str().context("no time")?.parse()?);
    let mut times =
        events.iter().map(|event| time(&event["eventTime"])).collect::<Result<Vec<Timestamp>>>()?;
    times.sort();
    let (first, last, mut bound) = (times[0], times[times.len() - 1], 0);
    for pod in api.pods()? {
        let condition = &pod["status"]["conditions"][0];
        bound += usize::from(
            condition["status"] == "True" && time(&condition["lastTransitionTime"])? <= last,
        );
    }
    ensure!(bound == events.len(), "the events do not match the binds");
    Ok((first, last))
}
