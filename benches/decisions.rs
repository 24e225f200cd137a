//! Times the engine's decisions, from taking a pod off the queue to holding its room.
//!
//! `NODES` in the environment changes the size of the cluster. Arguments select cases by name.

#[path = "common/fleet.rs"]
mod fleet;

use std::sync::Arc;
use std::time::Instant;

use fastrand::Rng;
use fearless_simd::Level;
use jiff::SignedDuration;
use lsmos::engine::{Change, Engine};
use lsmos::model::{DEFAULT_POLICY, FrontMethod, Gang, Policy, Preset, Ranking, Timeline};
use lsmos::pareto::vector_levels;

use fleet::{START, Times, node, pod};

const DECISIONS: usize = 10_000;
const GANG: usize = 1000;

#[derive(Clone)]
struct Case {
    name: &'static str,
    policy: Policy,
    /// The mean share of each node that is taken beforehand.
    fill: f64,
    /// Every pod has requests, a selector and a preference that no pod had before.
    new_shapes: bool,
}

fn main() {
    let nodes = std::env::var("NODES").map_or(5000, |n| n.parse().expect("NODES is a number"));
    let wanted: Vec<String> = std::env::args().skip(1).filter(|a| !a.starts_with('-')).collect();
    let usual = Case { name: "", policy: Policy::default(), fill: 0.4, new_shapes: false };
    let under = |name, policy| Case { name, policy, ..usual.clone() };
    let preset = |preset| Policy { ranking: Ranking::Preset(preset), ..Policy::default() };
    let front = |front| Policy { front, ..Policy::default() };
    let timeline = Timeline { home_region: None, threshold: Vec::new() };
    let cases = [
        Case { name: "Empty nodes", fill: 0.0, ..usual.clone() },
        Case { name: "Nodes 40% full", ..usual.clone() },
        Case { name: "A new shape for every pod", new_shapes: true, ..usual.clone() },
        under("`preset: balanced`", preset(Preset::Balanced)),
        under("`preset: headroom`", preset(Preset::Headroom)),
        under("`timeline`", Policy { timeline: Some(timeline), ..Policy::default() }),
        under("`method: kung`", front(FrontMethod::Kung)),
        under("`method: kmeans`", front(FrontMethod::KMeans)),
    ];

    let levels = vector_levels();
    let names = levels.iter().map(|level| format!("{level:?}").split('(').take(1).collect());
    let names: Vec<String> = names.collect();
    println!("Mean (99th percentile) in µs, of {DECISIONS} decisions on {nodes} nodes\n");
    println!("| Case | {} |\n|{}", names.join(" | "), " --- |".repeat(1 + names.len()));
    for case in cases.iter().filter(|c| wanted.iter().all(|word| c.name.contains(word))) {
        let cells: Vec<_> = levels.iter().map(|&level| time(case, nodes, level)).collect();
        println!("| {} | {} |", case.name, cells.join(" | "));
    }
    if wanted.iter().all(|word| "gang".contains(word)) {
        println!("\n| A gang of {GANG} pods | ms |\n| --- | --- |");
        for (name, shapes, topology) in [
            ("Alike, in as few zones as can be", 1, None),
            ("Of four sizes", 4, None),
            ("Within one region", 1, Some("topology.kubernetes.io/region")),
            ("Within one node, where it cannot fit", 1, Some("kubernetes.io/hostname")),
        ] {
            println!("| {name} | {:.1} |", time_gang(&usual, nodes, shapes, topology));
        }
    }
}

/// An engine with its nodes and their pods.
fn cluster(case: &Case, nodes: usize, level: Level) -> Engine {
    let (mut rng, now) = (Rng::with_seed(1), START);
    let mut engine = Engine::at_level("lsmos", level);
    engine.apply(now, Change::Policy(DEFAULT_POLICY.into(), Some(case.policy.clone())));
    for nth in 0..nodes {
        let node = node(nth);
        let mut room = (rng.f64() * 2.0 * case.fill * node.allocatable.cpu as f64) as i64;
        while room > 1000 {
            let mut resident = pod(format!("resident-{nth}-{room}"), rng.usize(..200), false);
            room -= resident.footprint.requests.cpu;
            resident.node = Some(node.name.clone());
            resident.started = Some(now - SignedDuration::from_mins(rng.i64(0..30)));
            engine.apply(now, Change::Pod(resident));
        }
        engine.apply(now, Change::Node(node));
    }
    engine
}

/// In milliseconds, the median of five. It counts until every member has its answer.
fn time_gang(case: &Case, nodes: usize, shapes: usize, topology: Option<&str>) -> f64 {
    let mut times = [(); 5].map(|()| {
        let mut engine = cluster(case, nodes, Level::new());
        for nth in 0..GANG {
            let mut pod = pod(format!("member-{nth}"), 96 + nth % shapes * 4, false);
            let topology = topology.map(Into::into);
            let gang =
                Gang { key: "g".into(), size: Some(GANG as u32), topology, has_pod_group: false };
            Arc::make_mut(&mut pod.footprint).gang = Some(gang.into());
            engine.apply(START, Change::Pod(pod));
        }
        let start = Instant::now();
        assert_eq!(std::iter::from_fn(|| engine.attempt(START)).count(), GANG);
        start.elapsed().as_secs_f64() * 1e3
    });
    times.sort_by(f64::total_cmp);
    times[2]
}

fn time(case: &Case, nodes: usize, level: Level) -> String {
    let (mut engine, mut now) = (cluster(case, nodes, level), START);
    for nth in 0..DECISIONS {
        let shape = if case.new_shapes { 200 + nth } else { nth % 200 };
        engine.apply(now, Change::Pod(pod(format!("pod-{nth}"), shape, case.new_shapes)));
    }

    let mut micros = Vec::new();
    for _ in 0..DECISIONS {
        now += SignedDuration::from_millis(1);
        let start = Instant::now();
        let placed = engine.attempt(now).is_some_and(|attempt| attempt.node.is_some());
        micros.push(start.elapsed().as_secs_f64() * 1e6);
        assert!(placed, "every pod should fit");
    }
    Times::of(micros).to_string()
}
