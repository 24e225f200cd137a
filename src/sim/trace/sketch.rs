//! A pod, as far as a row of a table describes one.

use serde_json::{Map, Value, json};

use crate::model::Text;
use crate::model::time::Millis;

#[derive(Clone, Default, PartialEq, Eq, Hash)]
pub struct Sketch {
    pub namespace: Option<Text>,
    pub millicores: i64,
    pub bytes: i64,
    pub accelerators: Option<(&'static str, i64)>,
    pub priority: i32,
    /// The kind and name of a service's controller. Any other pod is a job.
    pub service: Option<(&'static str, Text)>,
    pub expected: Option<Millis>,
    pub host_port: Option<u16>,
    /// A node must have one of the values for each label.
    pub node_labels: Vec<(Text, Vec<Text>)>,
}

impl Sketch {
    pub(super) fn manifest(&self) -> Value {
        let mut requests = Map::new();
        let amounts = [("cpu", self.millicores, "m"), ("memory", self.bytes, "")].into_iter();
        let amounts = amounts.chain(self.accelerators.map(|(name, count)| (name, count, "")));
        for (name, amount, unit) in amounts.filter(|&(_, amount, _)| amount > 0) {
            requests.insert(name.into(), format!("{amount}{unit}").into());
        }
        let ports = Vec::from_iter(self.host_port.map(|port| json!({"hostPort": port})));
        let (kind, name) = self.service.clone().unwrap_or(("Job", "batch".into()));
        let namespace = self.namespace.as_deref().unwrap_or("default");
        let owner = json!({"kind": kind, "name": name, "uid": format!("{namespace}/{name}"), "controller": true});
        let mut pod = json!({
            "metadata": {"namespace": namespace, "ownerReferences": [owner]},
            "spec": {
                "containers": [{"resources": {"requests": requests}, "ports": ports}],
                "priority": self.priority,
                "restartPolicy": if self.service.is_some() { "Always" } else { "Never" },
            },
        });
        if let Some(expected) = self.expected {
            pod["metadata"]["annotations"]["lsmos.io/expected-duration"] =
                format!("{expected}ms").into();
        }
        if !self.node_labels.is_empty() {
            let among =
                |(key, values): &(_, _)| json!({"key": key, "operator": "In", "values": values});
            let terms =
                [json!({"matchExpressions": Vec::from_iter(self.node_labels.iter().map(among))})];
            pod["spec"]["affinity"]["nodeAffinity"]["requiredDuringSchedulingIgnoredDuringExecution"] =
                json!({"nodeSelectorTerms": terms});
        }
        pod
    }
}
