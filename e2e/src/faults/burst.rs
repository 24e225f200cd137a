//! The cluster, and pods that ask for a little more than it has.

use fastrand::Rng;
use serde_json::{Value, json};

use crate::objects::{With, node, pod};

const NODES: usize = 16;
const PODS: usize = 320;
/// In millicores, and in MiB.
pub const NODE_SIZE: u64 = 4000;
pub const URGENT: &str = "urgent";
pub const HOST: &str = "kubernetes.io/hostname";

/// The last has a taint that no pod tolerates.
pub fn nodes() -> Vec<Value> {
    let nth_node = |nth: usize| {
        let taints = (nth == NODES).then(|| json!([{"key": "closed", "effect": "NoExecute"}]));
        node(&format!("node-{nth:02}"), &format!("{NODE_SIZE}m"), &format!("{NODE_SIZE}Mi"))
            .labelled("side", &(nth % 2).to_string())
            .annotated("lsmos.io/hourly-price", &(1 + nth % 3).to_string())
            .with_spec(json!({"taints": taints}))
    };
    (0..=NODES).map(nth_node).collect()
}

/// With no kubelet, a victim goes only if it has no grace period.
pub fn sized(name: &str, [cpu, memory]: [u64; 2]) -> Value {
    pod(name, &format!("{cpu}m"), &format!("{memory}Mi"))
        .with_spec(json!({"terminationGracePeriodSeconds": 0}))
}

/// Pods with the same `apart` label may not share a node.
pub fn pods(rng: &mut Rng) -> Vec<Value> {
    let preempts = rng.bool();
    let nth_pod = |nth: usize| {
        let name = format!("p{nth}");
        // A gang asks for no room, so it must always start.
        if nth % 40 < 4 {
            let member = sized(&name, [0, 0]).annotated("lsmos.io/group-size", "4");
            return member.annotated("lsmos.io/group", &format!("g{}", nth / 40));
        }
        let mut pod = sized(&name, [100 * rng.u64(1..=4), 50 * rng.u64(1..=8)]);
        match rng.u8(..10) {
            0 => {
                let group = rng.u8(..3).to_string();
                let terms = json!([{"topologyKey": HOST, "labelSelector": {"matchLabels": {"apart": group}}}]);
                let shunned = json!({"requiredDuringSchedulingIgnoredDuringExecution": terms});
                pod.labelled("apart", &group)
                    .with_spec(json!({"affinity": {"podAntiAffinity": shunned}}))
            }
            1 => {
                pod["spec"]["containers"][0]["ports"] =
                    json!([{"containerPort": 80, "hostPort": 80}]);
                pod.labelled("apart", "port")
            }
            2 => pod.with_spec(json!({"nodeSelector": {"side": "1"}})),
            3 if preempts => pod.with_spec(json!({"priorityClassName": URGENT})),
            _ => pod,
        }
    };
    (0..PODS).map(nth_pod).collect()
}
