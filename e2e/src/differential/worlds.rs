//! Random clusters.

use serde_json::{Value, json};

use super::Case;
use super::dice::{Dice, NODES, ZONE};
use crate::objects::{With, node, object, priority_class};

/// The label of a pod that is to be left terminating.
pub const TERMINATING: &str = "terminating";

/// The objects that every case shares.
pub fn constants() -> Vec<Value> {
    let overhead =
        json!({"handler": "sandbox", "overhead": {"podFixed": {"cpu": "250m", "memory": "100Mi"}}});
    vec![
        object("v1", "Namespace", "blue", json!({})).labelled("tier", "paid"),
        object("v1", "Namespace", "green", json!({})).labelled("tier", "paid"),
        object("node.k8s.io/v1", "RuntimeClass", "sandbox", overhead),
        priority_class("low", -1),
        priority_class("high", 1),
    ]
}

pub fn generate(seed: u64, probes: usize) -> Case {
    let mut dice = Dice(fastrand::Rng::with_seed(seed));
    let mut objects: Vec<Value> = (0..NODES).map(|nth| dice.node(&format!("n{nth}"))).collect();
    objects.extend(dice.storage());
    for nth in 0..dice.0.usize(6..26) {
        let mut pod = dice.pod(&format!("resident{nth}"), 7);
        let claims = if dice.one_in(2) { dice.mount(&mut pod) } else { Vec::new() };
        let node = dice.node_name();
        objects.push(match dice.0.u32(..14) {
            0 | 1 => pod.with(json!({"status": {"nominatedNodeName": node}})),
            2 => pod.with(json!({"spec": {"nodeName": node}, "status": {"phase": "Succeeded"}})),
            3 | 4 => pod.with_spec(json!({"nodeName": node})).labelled(TERMINATING, ""),
            _ => pod.with_spec(json!({"nodeName": node})),
        });
        objects.extend(claims);
    }
    let probe = |nth| {
        let mut pod = dice.pod(&format!("probe{nth}"), 4);
        if dice.one_in(3) {
            objects.extend(dice.mount(&mut pod));
        }
        pod
    };
    let probes = (0..probes).map(probe).collect();
    Case { objects, probes }
}

impl Dice {
    fn node(&mut self, name: &str) -> Value {
        let (zone, rack, rank) =
            (self.zone(), self.pick(&["r1", "r2"]), self.pick(&["1", "3", "5", "x"]));
        let drivers_zone = ("topology.ebs.csi.aws.com/zone", self.zone());
        let labels = self.labels(&[
            (ZONE, zone),
            drivers_zone,
            ("rack", rack),
            ("rank", rank),
            ("disk", "ssd"),
        ]);
        let taint = |dice: &mut Self| {
            let effect = dice.pick(&["NoSchedule", "NoExecute", "PreferNoSchedule"]);
            json!([{"key": "team", "value": dice.pick(&["web", "db"]), "effect": effect}])
        };
        let extras = json!({"pods": self.pick(&["3", "110", "110", "110"]), "example.com/gpu": self.pick(&["0", "2"]), "ephemeral-storage": self.pick(&["0", "9Gi"])});
        node(name, self.pick(&["4", "8", "16", "16"]), self.pick(&["4Gi", "16Gi", "16Gi"])).with(
            json!({
                "metadata": {"labels": labels},
                "spec": {"taints": self.maybe(5, taint), "unschedulable": self.one_in(10)},
                "status": {"allocatable": extras},
            }),
        )
    }
}
