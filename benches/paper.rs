//! The experiment of "Grouping-Based Job Scheduling in Cloud computing using Ant Colony Framework".
//!
//! A node's CPU is the work that it can do in its 10 seconds, and a job's request is its length. The
//! engine fills the nodes round after round. Ungrouped, a node takes one job a round.

use std::sync::Arc;

use fastrand::Rng;
use jiff::Timestamp;
use lsmos::engine::{Change, Engine};
use lsmos::model::{
    Baseline, Constraints, DEFAULT_POLICY, Footprint, Lifetime, Node, Pod, Policy, Ranking,
    Resource, Resources, Timing,
};

/// MIPS and MB.
const NODES: [(i64, i64); 5] = [(300, 60), (250, 48), (200, 40), (150, 32), (100, 25)];
const SECONDS_AVAILABLE: i64 = 10;
const JOB_MB: i64 = 5;
const JOBS: usize = 500;
/// The seconds to send a job or a group, and to get its results. The paper gives no figure.
const OVERHEADS: [f64; 3] = [0.0, 0.1, 1.0];

fn amounts(work: i64, mb: i64, pods: i64) -> Resources {
    [(Resource::Cpu, work), (Resource::Memory, mb << 20), (Resource::Pods, pods)]
        .into_iter()
        .collect()
}

fn job(nth: usize, length: i64) -> Pod {
    let requests = amounts(length, JOB_MB, 1);
    let (ranked_cpu, ranked_memory) = (requests.cpu, requests.memory);
    let footprint = Footprint {
        requests,
        ranked_cpu,
        ranked_memory,
        lifetime: Lifetime::Job,
        ..Footprint::default()
    };
    Pod {
        uid: nth.to_string().into(),
        footprint: footprint.into(),
        constraints: Arc::new(Constraints { scheduler: "lsmos".into(), ..Constraints::default() }),
        timing: Some(Timing::default().into()),
        ..Pod::default()
    }
}

/// The seconds until the last job is done, and the mean share of a node that a dispatch fills.
fn run(lengths: &[i64], ranking: &Ranking, jobs_each: i64, overhead: f64) -> (f64, f64) {
    let (mut engine, now) = (Engine::new("lsmos"), Timestamp::UNIX_EPOCH);
    let policy = Policy { ranking: ranking.clone(), ..Policy::default() };
    engine.apply(now, Change::Policy(DEFAULT_POLICY.into(), Some(policy)));
    lengths.iter().enumerate().for_each(|(nth, &it)| engine.apply(now, Change::Pod(job(nth, it))));
    let (mut free_at, mut shares) = ([0.0f64; NODES.len()], Vec::new());
    let mut left = lengths.len();
    while left > 0 {
        // The engine is shown the node that is free first, and of equals the fastest.
        let nth = (0..NODES.len()).min_by(|&a, &b| free_at[a].total_cmp(&free_at[b])).unwrap_or(0);
        let (mips, mb) = NODES[nth];
        let allocatable = amounts(mips * SECONDS_AVAILABLE, mb, jobs_each);
        engine
            .apply(now, Change::Node(Node { name: "free".into(), allocatable, ..Node::default() }));
        let attempts = std::iter::from_fn(|| engine.attempt(now));
        let group = Vec::from_iter(attempts.filter(|it| it.node.is_some()).map(|it| it.pod));
        engine.apply(now, Change::NodeGone("free".into()));
        group.iter().for_each(|pod| engine.apply(now, Change::PodGone(pod.uid.clone())));

        let seconds =
            group.iter().map(|it| it.footprint.requests.cpu).sum::<i64>() as f64 / mips as f64;
        free_at[nth] += overhead + seconds;
        shares.push(seconds / SECONDS_AVAILABLE as f64);
        left -= group.len();
    }
    (free_at.into_iter().fold(0.0, f64::max), shares.iter().sum::<f64>() / shares.len() as f64)
}

fn main() {
    let papers = Ranking::Baseline(Baseline::BigAndSmall);
    let ways = [
        ("Ungrouped", Ranking::Baseline(Baseline::FirstFit), 1),
        ("The paper's rule", papers, JOBS as i64),
        ("lsmos", Ranking::default(), JOBS as i64),
    ];
    println!("| Jobs | Dispatch | Utilisation | Time, with no overhead | With 0.1 s | With 1 s |");
    println!("|{}", " --- |".repeat(6));
    for mean in [100, 200] {
        let mut rng = Rng::with_seed(1);
        let lengths = Vec::from_iter((0..JOBS).map(|_| rng.i64(mean * 7 / 10..=mean * 13 / 10)));
        for (name, ranking, jobs_each) in &ways {
            let runs = OVERHEADS.map(|overhead| run(&lengths, ranking, *jobs_each, overhead));
            let times = String::from_iter(runs.map(|(seconds, _)| format!(" {seconds:.0} s |")));
            println!("| {mean} MI | {name} | {:.0}% |{times}", runs[0].1 * 100.0);
        }
    }
}
