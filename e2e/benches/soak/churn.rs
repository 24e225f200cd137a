//! Workloads and nodes whose every name, label, owner and kind is new.

use lsmos_e2e::objects::{With, node, object, pod};
use serde_json::{Value, json};

pub const REPLICAS: usize = 20;
const ZONE: &str = "topology.kubernetes.io/zone";

pub struct Workload {
    /// Its pods have a label with this key.
    pub name: String,
    /// What its pods refer to.
    pub others: Vec<Value>,
    pub pods: Vec<Value>,
    pub is_job: bool,
}

pub fn nth_node(nth: usize) -> Value {
    let name = format!("node-{nth}");
    let taint = json!({"key": name, "effect": "PreferNoSchedule"});
    node(&name, "16", "64Gi")
        .labelled(ZONE, &format!("zone-{}", nth / 50 + nth % 3))
        .labelled("node.kubernetes.io/instance-type", &format!("type-{}", nth / 10))
        .labelled(&format!("batch-{}", nth / 5), "yes")
        .annotated("lsmos.io/hourly-price", &format!("0.{}", 1000 + nth % 9000))
        .with_spec(json!({"taints": Vec::from_iter(nth.is_multiple_of(10).then_some(taint))}))
}

pub fn nth_workload(nth: usize) -> Workload {
    let name = format!("workload-{nth}");
    let within = |api_version, kind, spec| {
        object(api_version, kind, &format!("default/{name}"), json!({"spec": spec}))
    };
    let selector = json!({"matchLabels": {&name: name}});
    let own = |key: &str| json!({"topologyKey": key, "labelSelector": selector});
    let apart = own("kubernetes.io/hostname");
    let (is_job, mut others) = (nth % 10 >= 7, Vec::new());
    let spec = match nth % 10 {
        0 => {
            json!({"affinity": {"podAntiAffinity": {"requiredDuringSchedulingIgnoredDuringExecution": [apart]}}})
        }
        1 => {
            json!({"affinity": {"podAffinity": {"preferredDuringSchedulingIgnoredDuringExecution": [{"weight": 1 + nth % 100, "podAffinityTerm": own(ZONE)}]}}})
        }
        2 => {
            json!({"topologySpreadConstraints": [own(ZONE).with(json!({"maxSkew": 5, "whenUnsatisfiable": "DoNotSchedule"}))]})
        }
        // These two never fit.
        3 => json!({"nodeSelector": {&name: "wanted"}}),
        4 => {
            let size = json!({"accessModes": ["ReadWriteMany"], "resources": {"requests": {"storage": "1Gi"}}});
            others.push(within("v1", "PersistentVolumeClaim", size));
            json!({"volumes": [{"name": "data", "persistentVolumeClaim": {"claimName": name}}]})
        }
        5 => {
            others.push(within(
                "policy/v1",
                "PodDisruptionBudget",
                json!({"minAvailable": 1, "selector": selector}),
            ));
            json!({"tolerations": [{"key": name, "operator": "Exists"}]})
        }
        6 => json!({}),
        _ => json!({"restartPolicy": "Never"}),
    };
    let replica = |replica| {
        let own_name = format!("{name}-{replica}");
        let pod = pod(&own_name, &format!("{}m", 50 + nth % 499), &format!("{}Ki", 100_000 + nth))
            .labelled(&name, &name)
            .labelled("replica", &own_name)
            .owned_by(if is_job { "Job" } else { "ReplicaSet" }, &name)
            .with_spec(spec.clone());
        match nth % 10 {
            6 => pod.annotated("lsmos.io/policy", &name),
            7 => pod.annotated("lsmos.io/job-kind", &own_name),
            8 => pod
                .annotated("lsmos.io/group", &name)
                .annotated("lsmos.io/group-size", &REPLICAS.to_string()),
            9 => pod
                .annotated("lsmos.io/expected-duration", &format!("{}s", 600 + nth))
                .annotated("lsmos.io/deadline", "24h"),
            _ => pod,
        }
    };
    let pods = (0..REPLICAS).map(replica).collect();
    Workload { name, others, pods, is_job }
}
