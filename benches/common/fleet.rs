//! Made-up nodes and pods, for the benchmarks that call the engine.

use std::sync::Arc;

use jiff::Timestamp;
use lsmos::model::{
    Constraints, Footprint, LabelSelector, Lifetime, Node, NodeTerm, Owner, OwnerKind, Pod,
    Requirement, Resource, Timing,
};

/// As in the program.
#[global_allocator]
static ALLOCATOR: mimalloc::MiMalloc = mimalloc::MiMalloc;

/// 2027-03-01, at noon.
pub const START: Timestamp = Timestamp::constant(1_803_902_400, 0);
const REGIONS: [&str; 3] = ["us-east-1", "eu-west-1", "ap-northeast-1"];
/// CPUs and GiB.
const NODE_SHAPES: [(i64, i64); 7] =
    [(4, 16), (8, 32), (16, 64), (16, 32), (8, 64), (32, 128), (64, 256)];

pub fn node(nth: usize) -> Node {
    let (cpus, gib) = NODE_SHAPES[nth % NODE_SHAPES.len()];
    let name = format!("node-{nth:07}");
    let labels = [
        ("kubernetes.io/hostname", name.clone()),
        ("kubernetes.io/os", "linux".into()),
        ("node.kubernetes.io/instance-type", format!("{cpus}x{gib}")),
        ("topology.kubernetes.io/region", REGIONS[nth % REGIONS.len()].into()),
        ("topology.kubernetes.io/zone", format!("{}a", REGIONS[nth % REGIONS.len()])),
    ];
    let size = [(Resource::Cpu, cpus * 1000), (Resource::Memory, gib << 30), (Resource::Pods, 110)];
    Node {
        name: name.into(),
        labels: labels.into_iter().collect(),
        allocatable: size.into_iter().collect(),
        ..Node::default()
    }
}

/// A quarter of the shapes are jobs, of half an hour or more.
pub fn pod(name: String, shape: usize, selective: bool) -> Pod {
    let n = shape as i64;
    let (cpu, memory) = (100 + 100 * (n % 20) + n / 200, (256 + 384 * (n / 20 % 10)) << 20);
    let timing = Timing { declared: Some(60 * (30 + shape as u32 % 200)), ..Timing::default() };
    let footprint = Footprint {
        requests: [(Resource::Cpu, cpu), (Resource::Memory, memory), (Resource::Pods, 1)]
            .into_iter()
            .collect(),
        ranked_cpu: cpu,
        ranked_memory: memory,
        lifetime: if shape.is_multiple_of(4) { Lifetime::Job } else { Lifetime::Service },
        owner: Some(Owner {
            kind: if shape.is_multiple_of(4) { OwnerKind::Other } else { OwnerKind::ReplicaSet },
            uid: shape.to_string().into(),
        }),
        ..Footprint::default()
    };
    let mut constraints = Constraints { scheduler: "lsmos".into(), ..Constraints::default() };
    if selective {
        let shunned = NodeTerm {
            not_named: [format!("node-{shape:07}").into()].into(),
            ..NodeTerm::default()
        };
        constraints.node_selector =
            LabelSelector([Requirement::equals("kubernetes.io/os", "linux")].into());
        constraints.preferred_terms = [(10, shunned)].into();
    }
    Pod {
        uid: name.as_str().into(),
        timing: shape.is_multiple_of(4).then(|| timing.into()),
        name: name.into(),
        footprint: Arc::new(footprint),
        constraints: Arc::new(constraints),
        ..Pod::default()
    }
}

/// In µs.
pub struct Times {
    pub mean: f64,
    p99: f64,
}

impl Times {
    pub fn of(mut micros: Vec<f64>) -> Self {
        micros.sort_by(f64::total_cmp);
        let mean = micros.iter().sum::<f64>() / micros.len() as f64;
        Self { mean, p99: micros[micros.len() * 99 / 100] }
    }
}

impl std::fmt::Display for Times {
    fn fmt(&self, f: &mut std::fmt::Formatter) -> std::fmt::Result {
        write!(f, "{:.1} ({:.0})", self.mean, self.p99)
    }
}
