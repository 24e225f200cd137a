//! The engine on its own, with time passed in.

mod churn;
mod queue;
mod reference;
mod replicas;
mod reuse;
mod waiting;

use std::sync::Arc;

use jiff::{SignedDuration, Timestamp};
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
