//! Judges the cluster by what the API server holds. It shares no code with lsmos.

use std::collections::{BTreeMap, BTreeSet};

use anyhow::{Context, Result, ensure};
use serde_json::{Value, json};

use super::burst::{HOST, NODE_SIZE, sized};
use crate::Api;
use crate::objects::With;

#[derive(Default)]
pub struct Judge {
    /// By UID, the node of each pod that was ever seen bound.
    homes: BTreeMap<String, String>,
    rooms: BTreeMap<String, Room>,
    /// What the last look found still to do.
    pub unsettled: String,
}

struct Room {
    node: Value,
    left: [u64; 2],
    /// The `apart` labels of its pods.
    taken: BTreeSet<String>,
}

impl Judge {
    /// Fails on a violation. Returns whether each pod is bound, or marked and fits nowhere.
    pub fn look(&mut self, api: &Api) -> Result<bool> {
        let (Ok(nodes), Ok(pods)) = (api.list("/api/v1/nodes"), api.pods()) else {
            return Ok(false);
        };
        let room = |node: Value| {
            (
                text(&node["metadata"]["name"]),
                Room { node, left: [NODE_SIZE; 2], taken: BTreeSet::new() },
            )
        };
        self.rooms = nodes.into_iter().map(room).collect();
        let (bound, pending): (Vec<_>, Vec<_>) =
            pods.iter().partition(|pod| pod["spec"]["nodeName"].is_string());
        for pod in bound {
            let (name, node) = (&pod["metadata"]["name"], text(&pod["spec"]["nodeName"]));
            let home = self.homes.entry(text(&pod["metadata"]["uid"])).or_insert(node.clone());
            ensure!(*home == node, "{name} was bound to {home}, and then to {node}");
            ensure!(
                scheduled(pod)["status"] == "True",
                "{name} is bound, and marked unschedulable"
            );
            if let Some(room) = self.rooms.get_mut(&node) {
                *room = room.with(pod).with_context(|| format!("{name} does not fit on {node}"))?;
            }
        }
        let unsettled = pending.into_iter().find(|pod| {
            scheduled(pod)["reason"] != "Unschedulable"
                || self.rooms.values().any(|room| room.with(pod).is_some())
        });
        self.unsettled = unsettled.map(|pod| format!("unsettled: {pod}")).unwrap_or_default();
        Ok(unsettled.is_none())
    }

    /// For each node, a pod that takes all that the last look found left.
    pub fn fillers(&self) -> Vec<Value> {
        let filler = |(name, room): (&String, &Room)| {
            sized(&format!("filler-{name}"), room.left)
                .with_spec(json!({"nodeSelector": {HOST: name}}))
        };
        self.rooms.iter().map(filler).collect()
    }
}

impl Room {
    /// `None` if the pod does not fit.
    fn with(&self, pod: &Value) -> Option<Self> {
        let mut wanted = pod["spec"]["nodeSelector"].as_object().into_iter().flatten();
        let mut taken = self.taken.clone();
        let is_allowed = self.node["spec"]["taints"].is_null()
            && wanted.all(|(key, value)| self.node["metadata"]["labels"][key] == *value)
            && pod["metadata"]["labels"]["apart"].as_str().is_none_or(|it| taken.insert(it.into()));
        let [cpu, memory] = requests(pod);
        let left = [self.left[0].checked_sub(cpu)?, self.left[1].checked_sub(memory)?];
        is_allowed.then(|| Self { node: self.node.clone(), left, taken })
    }
}

/// The API server writes 1000m as 1, and 1024Mi as 1Gi.
fn requests(pod: &Value) -> [u64; 2] {
    [("cpu", "m", 1000), ("memory", "Mi", 1024)].map(|(name, unit, larger)| {
        let amount = text(&pod["spec"]["containers"][0]["resources"]["requests"][name]);
        let number: u64 =
            amount.trim_end_matches(char::is_alphabetic).parse().expect("it is whole");
        if amount.ends_with(unit) { number } else { number * larger }
    })
}

fn scheduled(pod: &Value) -> &Value {
    let mut conditions = pod["status"]["conditions"].as_array().into_iter().flatten();
    conditions.find(|it| it["type"] == "PodScheduled").unwrap_or(&Value::Null)
}

fn text(value: &Value) -> String {
    value.as_str().unwrap_or_default().into()
}
