//! The engine on its own, with time passed in.

mod backlog;
mod blackboards;
mod churn;
mod gangs;
mod generator;
mod queue;
mod queue_order;
mod reference;
mod replicas;
mod reuse;
mod scan;
mod territory;
mod waiting;

use std::sync::Arc;

use jiff::{SignedDuration, Timestamp};
use lsmos::engine::{Change, Engine};
use lsmos::model::{Constraints, Footprint, Lifetime, Node, Pod, Resource, Timing};

fn at(seconds: i64) -> Timestamp {
    Timestamp::from_second(1_800_000_000).unwrap() + SignedDuration::from_secs(seconds)
}

fn node(name: &str, cpus: i64) -> Node {
    let size = [(Resource::Cpu, cpus * 1000), (Resource::Memory, 64 << 30), (Resource::Pods, 110)];
    Node { name: name.into(), allocatable: size.into_iter().collect(), ..Node::default() }
}

fn pod(name: &str, cpus: i64) -> Pod {
    let requests = [(Resource::Cpu, cpus * 1000), (Resource::Pods, 1)].into_iter().collect();
    Pod {
        uid: name.into(),
        namespace: "default".into(),
        name: name.into(),
        footprint: Arc::new(Footprint {
            requests,
            ranked_cpu: cpus * 1000,
            ..Footprint::default()
        }),
        constraints: Arc::new(Constraints { scheduler: "lsmos".into(), ..Constraints::default() }),
        ..Pod::default()
    }
}

fn job(mut pod: Pod, declared: Option<u32>) -> Pod {
    footprint(&mut pod).lifetime = Lifetime::Job;
    Pod { timing: Some(Timing { declared, ..Timing::default() }.into()), ..pod }
}

fn footprint(pod: &mut Pod) -> &mut Footprint {
    Arc::make_mut(&mut pod.footprint)
}

fn constraints(pod: &mut Pod) -> &mut Constraints {
    Arc::make_mut(&mut pod.constraints)
}

struct Bench(Engine);

impl Bench {
    fn new(nodes: &[Node], pods: &[Pod]) -> Self {
        let mut bench = Self(Engine::new("lsmos"));
        nodes.iter().for_each(|node| bench.0.apply(at(0), Change::Node(node.clone())));
        pods.iter().for_each(|pod| bench.0.apply(at(0), Change::Pod(pod.clone())));
        bench
    }

    /// Every attempt that is due, as `pod>node`, or `pod>` if no node took it.
    fn attempts(&mut self, seconds: i64) -> Vec<String> {
        let attempts = std::iter::from_fn(|| self.0.attempt(at(seconds)));
        attempts.map(|it| format!("{}>{}", it.pod.name, it.node.unwrap_or_default())).collect()
    }

    fn after(&mut self, seconds: i64, change: Change) -> Vec<String> {
        self.0.apply(at(seconds), change);
        self.attempts(seconds)
    }
}

const NONE: [&str; 0] = [];

fn placed(name: &str, cpus: i64, node: &str) -> Pod {
    Pod { node: Some(node.into()), ..pod(name, cpus) }
}
