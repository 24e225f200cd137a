//! The clusters and backlogs that are measured.

use serde_json::{Value, json};

use crate::objects::{With, node, pod, priority_class};

const SHAPES: usize = 200;
const REGIONS: [&str; 3] = ["us-east-1", "eu-west-1", "ap-northeast-1"];
/// Instance type, CPUs and GiB.
const NODE_SHAPES: [(&str, u32, u32); 7] = [
    ("m5.xlarge", 4, 16),
    ("m5.2xlarge", 8, 32),
    ("m5.4xlarge", 16, 64),
    ("c5.4xlarge", 16, 32),
    ("r5.2xlarge", 8, 64),
    ("m5.8xlarge", 32, 128),
    ("m5.16xlarge", 64, 256),
];

const ZONE: &str = "topology.kubernetes.io/zone";

pub struct Workload {
    /// Created first, in this order, and not counted.
    pub setting: Vec<Vec<Value>>,
    pub backlog: Vec<Value>,
}

pub fn workload(name: &str, nodes: usize, pods: usize) -> Option<Workload> {
    let mut setting = vec![(0..nodes).map(nth_node).collect()];
    let backlog = (0..pods).map(nth_pod);
    let own = |pod: &Value, key| json!({"topologyKey": key, "labelSelector": {"matchLabels": pod["metadata"]["labels"]}});
    let backlog = match name {
        "plain" => backlog.collect(),
        "spread" => backlog.map(|pod| {
            let rule = own(&pod, ZONE).with(json!({"maxSkew": 1, "whenUnsatisfiable": "DoNotSchedule"}));
            pod.with_spec(json!({"topologySpreadConstraints": [rule]}))
        }).collect(),
        "anti-affinity" => backlog.map(|pod| {
            let terms = json!({"requiredDuringSchedulingIgnoredDuringExecution": [own(&pod, "kubernetes.io/hostname")]});
            pod.with_spec(json!({"affinity": {"podAntiAffinity": terms}}))
        }).collect(),
        "misfits" => {
            // Their names mix them through the queue.
            setting.push((0..pods).map(|nth| pod(&format!("app-{}-misfit-{nth}", nth % SHAPES), &(100 + nth % SHAPES).to_string(), "1Gi")).collect());
            backlog.collect()
        }
        "preemption" => return Some(preemption(nodes / 5)),
        _ => return None,
    };
    Some(Workload { setting, backlog })
}

/// Every node is full of four small pods, three of which must go. With no kubelet, they go at once.
fn preemption(nodes: usize) -> Workload {
    let resident = |nth| {
        let spec =
            json!({"nodeName": format!("node-{}", nth / 4), "terminationGracePeriodSeconds": 0});
        pod(&format!("low-{nth}"), "1", "1Gi").with_spec(spec)
    };
    let urgent = |nth| {
        pod(&format!("high-{nth}"), "3", "1Gi").with_spec(json!({"priorityClassName": "high"}))
    };
    Workload {
        setting: vec![
            vec![priority_class("high", 1000)],
            (0..nodes).map(|nth| node(&format!("node-{nth}"), "4", "16Gi")).collect(),
            (0..4 * nodes).map(resident).collect(),
        ],
        backlog: (0..nodes).map(urgent).collect(),
    }
}

pub fn nth_node(nth: usize) -> Value {
    let (instance_type, cpus, gib) = NODE_SHAPES[nth % NODE_SHAPES.len()];
    let region = REGIONS[nth % REGIONS.len()];
    node(&format!("node-{nth:05}"), &cpus.to_string(), &format!("{gib}Gi"))
        .labelled("node.kubernetes.io/instance-type", instance_type)
        .labelled("topology.kubernetes.io/region", region)
        .labelled(ZONE, &format!("{region}a"))
}

/// A replica of one of the workloads, a quarter of which are jobs.
pub fn nth_pod(nth: usize) -> Value {
    let shape = nth % SHAPES;
    let (millicores, mib) = (100 + 100 * (shape % 20), 256 + 384 * (shape / 20));
    let workload = format!("app-{shape}");
    let pod = pod(&format!("{workload}-{nth}"), &format!("{millicores}m"), &format!("{mib}Mi"))
        .labelled("app", &workload);
    match shape % 4 {
        0 => pod.owned_by("Job", &workload).with_spec(json!({"restartPolicy": "Never"})),
        _ => pod.owned_by("ReplicaSet", &workload),
    }
}
