//! The time of one decision against the size of the cluster, and of a preemption against the agents.
//!
//! `NODES` in the environment lists the sizes, and `CHART` names an SVG file to write.
//! Arguments select cases by name.

mod chart;
#[path = "../common/fleet.rs"]
mod fleet;

use std::sync::Arc;
use std::time::Instant;

use anyhow::{Context, Result, ensure};
use fastrand::Rng;
use jiff::SignedDuration;
use lsmos::engine::{Agents, Change, Engine};
use lsmos::model::{
    DEFAULT_POLICY, LabelSelector, Lifetime, Node, Pod, Policy, Preset, Ranking, Requirement, Test,
    Timing,
};

use fleet::{START, Times, node, pod};

const SIZES: &str = "1000 5000 20000 100000 1048576";
const DECISIONS: usize = 10_000;
const PREEMPTIONS: usize = 200;
const RESIDENT_SHAPES: usize = 200;

#[derive(Clone, Copy)]
struct Case {
    name: &'static str,
    preset: Preset,
    /// Pods in a row that are alike.
    replicas: usize,
    /// Requests are any millicores and MiB, so that few nodes tie.
    is_uneven: bool,
    /// Each pod selects the dearer sorts of node.
    is_selective: bool,
    /// Every pod is a job that declares no duration, and nodes are up to a week old.
    is_unsure: bool,
}

const USUAL: Case = Case {
    name: "Default",
    preset: Preset::Cost,
    replicas: 50,
    is_uneven: false,
    is_selective: false,
    is_unsure: false,
};
const CASES: [Case; 7] = [
    USUAL,
    Case { name: "A new shape for every pod", replicas: 1, ..USUAL },
    Case { name: "Uneven requests", is_uneven: true, ..USUAL },
    Case { name: "A selector that leaves out the cheapest nodes", is_selective: true, ..USUAL },
    Case { name: "Only jobs, of unknown length", is_unsure: true, ..USUAL },
    Case { name: "`preset: balanced`", preset: Preset::Balanced, ..USUAL },
    Case { name: "`preset: headroom`", preset: Preset::Headroom, ..USUAL },
];

fn main() -> Result<()> {
    let sizes = std::env::var("NODES").unwrap_or(SIZES.into());
    let sizes: Vec<usize> = sizes.split(' ').map(str::parse).collect::<Result<_, _>>()?;
    let wanted: Vec<String> = std::env::args().skip(1).filter(|a| !a.starts_with('-')).collect();
    let is_wanted = |name: &str| wanted.is_empty() || wanted.iter().any(|it| name.contains(it));

    let heads = Vec::from_iter(sizes.iter().map(usize::to_string)).join(" | ");
    println!("| Mean (99th percentile), µs | {heads} |\n|{}", " --- |".repeat(1 + sizes.len()));
    let cases = Vec::from_iter(CASES.into_iter().filter(|case| is_wanted(case.name)));
    let mut rows = Vec::from_iter(cases.iter().map(|_| Vec::new()));
    // Size by size, or handing a large cluster's memory back would stall a small one's decisions.
    for &nodes in &sizes {
        for (&case, times) in cases.iter().zip(&mut rows) {
            times.push(decide(case, nodes)?);
        }
    }
    let mut lines = Vec::new();
    for (case, times) in cases.iter().zip(&rows) {
        let cells = Vec::from_iter(times.iter().map(Times::to_string));
        println!("| {} | {} |", case.name, cells.join(" | "));
        lines.push((case.name, Vec::from_iter(times.iter().map(|it| it.mean))));
    }
    if let Some(path) = std::env::var_os("CHART") {
        std::fs::write(path, chart::draw(&sizes, &lines)?)?;
    }
    if is_wanted("agents") {
        compare_agents(100_000)?;
    }
    Ok(())
}

/// Each node is filled to a share that is drawn evenly from `least` to all of it.
fn cluster(case: Case, nodes: usize, least: f64) -> Engine {
    let (mut rng, mut engine) = (Rng::with_seed(1), Engine::new("lsmos"));
    let policy = Policy { ranking: Ranking::Preset(case.preset), ..Policy::default() };
    engine.apply(START, Change::Policy(DEFAULT_POLICY.into(), Some(policy)));
    let shapes = Vec::from_iter((0..RESIDENT_SHAPES).map(|shape| shaped(case, shape)));
    for nth in 0..nodes {
        let age =
            SignedDuration::from_secs(if case.is_unsure { rng.i64(1800..604_800) } else { 0 });
        let node = Node { created: Some(START - age), ..node(nth) };
        let (name, mut room) = (node.name.clone(), node.allocatable.clone());
        let spare = (rng.f64() * (1.0 - least) * room.cpu as f64) as i64;
        engine.apply(START, Change::Node(node));
        while let shape = &shapes[rng.usize(..shapes.len())]
            && room.cpu - shape.footprint.requests.cpu / 2 > spare
            && !shape.footprint.requests.exceeds(&room)
        {
            room.subtract_all(&shape.footprint.requests);
            let started = Some(START - SignedDuration::from_secs(rng.i64(0..1800)));
            let uid = format!("{nth}-{}", room.pods).into();
            engine.apply(
                START,
                Change::Pod(Pod { uid, node: Some(name.clone()), started, ..shape.clone() }),
            );
        }
    }
    engine
}

fn shaped(case: Case, shape: usize) -> Pod {
    let (mut pod, mut rng) = (pod(String::new(), shape, false), Rng::with_seed(shape as u64));
    if case.is_uneven {
        let footprint = Arc::make_mut(&mut pod.footprint);
        footprint.ranked_cpu += rng.i64(-50..50);
        footprint.ranked_memory += rng.i64(-192..192) << 20;
        (footprint.requests.cpu, footprint.requests.memory) =
            (footprint.ranked_cpu, footprint.ranked_memory);
    }
    if case.is_unsure {
        let footprint = Arc::make_mut(&mut pod.footprint);
        (footprint.lifetime, footprint.owner) = (Lifetime::Job, None);
        pod.timing =
            Some(Timing { kind: Some(shape.to_string().into()), ..Timing::default() }.into());
    }
    if case.is_selective {
        let test = Test::In(["16x64", "8x64", "32x128"].map(Into::into).into());
        let sort = Requirement { key: "node.kubernetes.io/instance-type".into(), test };
        Arc::make_mut(&mut pod.constraints).node_selector = LabelSelector([sort].into());
    }
    pod
}

fn decide(case: Case, nodes: usize) -> Result<Times> {
    let (mut engine, mut now) = (cluster(case, nodes, 0.4), START);
    let cpus =
        engine.cluster().hosts().map(|(_, it)| (it.usage.requested.cpu, it.node.allocatable.cpu));
    let (used, all) = cpus.fold((0, 0), |sum, it| (sum.0 + it.0, sum.1 + it.1));
    let fill = used as f64 / all as f64;
    ensure!((0.68..0.72).contains(&fill), "{fill:.3} of the CPUs are taken");
    // The first decision sets up the blackboards, which is part of starting.
    engine.decide(&shaped(case, 0), now);
    let decisions = DECISIONS.min(2 * nodes);
    for nth in 0..decisions {
        let shape = shaped(case, RESIDENT_SHAPES + nth / case.replicas);
        engine.apply(now, Change::Pod(Pod { uid: format!("pod-{nth}").into(), ..shape }));
    }
    let mut residents = Vec::from_iter(
        engine.cluster().hosts().flat_map(|(_, it)| &it.pods).map(|it| it.uid.clone()),
    );
    Rng::with_seed(2).shuffle(&mut residents);
    let (mut leavers, mut micros) = (residents.into_iter(), Vec::new());
    for _ in 0..decisions {
        now += SignedDuration::from_millis(1);
        let start = Instant::now();
        let attempt = engine.attempt(now);
        micros.push(start.elapsed().as_secs_f64() * 1e6);
        ensure!(attempt.is_some_and(|it| it.node.is_some()), "every pod should fit");
        // Or a small cluster would fill up. The next decision pays for updating the blackboards.
        engine.apply(now, Change::PodGone(leavers.next().context("too few pods")?));
    }
    Ok(Times::of(micros))
}

fn compare_agents(nodes: usize) -> Result<()> {
    println!(
        "\n| On {nodes} nodes, µs | 1 agent | 2 agents | Default |\n| --- | --- | --- | --- |"
    );
    let cases = [
        ("A placement", 0.4, 50),
        ("A preemption by a replica", 1.0, 50),
        ("A preemption by a new shape", 1.0, 1),
    ];
    for (name, least, replicas) in cases {
        let (mut engine, mut cells) = (cluster(USUAL, nodes, least), Vec::new());
        for agents in [Agents::exactly(1)?, Agents::exactly(2)?, Agents::default()] {
            engine = engine.with_agents(agents);
            engine.decide(&shaped(USUAL, 0), START);
            let mut micros = Vec::new();
            for nth in 0..PREEMPTIONS / replicas {
                let mut pod = shaped(USUAL, RESIDENT_SHAPES + nth);
                let footprint = Arc::make_mut(&mut pod.footprint);
                footprint.priority = 1;
                // More than the largest resident, for which a full node has no room.
                footprint.requests.cpu += 2000;
                footprint.requests.memory += 4 << 30;
                for _ in 0..replicas {
                    let start = Instant::now();
                    let decision = engine.decide(&pod, START);
                    micros.push(start.elapsed().as_secs_f64() * 1e6);
                    ensure!(decision.preemption.is_some() == (least == 1.0), "{name}: {decision}");
                }
            }
            cells.push(Times::of(micros).to_string());
        }
        println!("| {name} | {} |", cells.join(" | "));
    }
    Ok(())
}
