//! Small Kubernetes objects, to be adjusted with [`With::with`].

use serde_json::{Value, json};

pub const POLICIES: &str = "/apis/lsmos.io/v1alpha1/schedulingpolicies";

pub fn node(name: &str, cpu: &str, memory: &str) -> Value {
    let size = json!({"cpu": cpu, "memory": memory, "pods": "110"});
    json!({
        "apiVersion": "v1",
        "kind": "Node",
        "metadata": {"name": name, "labels": {"kubernetes.io/hostname": name}},
        "status": {"capacity": size, "allocatable": size},
    })
}

/// A pod for lsmos, in the default namespace.
pub fn pod(name: &str, cpu: &str, memory: &str) -> Value {
    let resources = json!({"requests": {"cpu": cpu, "memory": memory}});
    json!({
        "apiVersion": "v1",
        "kind": "Pod",
        "metadata": {"name": name, "namespace": "default"},
        "spec": {
            "schedulerName": "lsmos",
            "containers": [{"name": "app", "image": "registry.example/app:1", "resources": resources}],
        },
    })
}

pub fn policy(name: &str, spec: Value) -> Value {
    json!({"apiVersion": "lsmos.io/v1alpha1", "kind": "SchedulingPolicy", "metadata": {"name": name}, "spec": spec})
}

/// Any other kind of object. `name` may be `namespace/name`.
pub fn object(api_version: &str, kind: &str, name: &str, fields: Value) -> Value {
    let metadata = match name.split_once('/') {
        Some((namespace, name)) => json!({"namespace": namespace, "name": name}),
        None => json!({"name": name}),
    };
    json!({"apiVersion": api_version, "kind": kind, "metadata": metadata}).with(fields)
}

/// A workload whose pods are like `pod`, and are labelled `app: NAME`.
pub fn workload(kind: &str, name: &str, pod: Value, spec: Value) -> Value {
    let template = json!({"metadata": {"labels": {"app": name}}, "spec": pod["spec"]});
    let fields =
        json!({"spec": {"selector": {"matchLabels": {"app": name}}, "template": template}});
    object("apps/v1", kind, &format!("default/{name}"), fields).with_spec(spec)
}

pub fn priority_class(name: &str, value: i32) -> Value {
    object("scheduling.k8s.io/v1", "PriorityClass", name, json!({"value": value}))
}

pub fn pod_path(name: &str) -> String {
    format!("/api/v1/namespaces/default/pods/{name}")
}

pub fn node_path(name: &str) -> String {
    format!("/api/v1/nodes/{name}")
}

pub trait With: Sized {
    /// This object, with the fields of `more` merged in.
    fn with(self, more: Value) -> Self;

    fn with_spec(self, spec: Value) -> Self {
        self.with(json!({"spec": spec}))
    }

    fn labelled(self, key: &str, value: &str) -> Self {
        self.with(json!({"metadata": {"labels": {key: value}}}))
    }

    fn annotated(self, key: &str, value: &str) -> Self {
        self.with(json!({"metadata": {"annotations": {key: value}}}))
    }

    fn owned_by(self, kind: &str, name: &str) -> Self {
        let group = match kind {
            "Pod" => "v1",
            "Job" => "batch/v1",
            _ => "apps/v1",
        };
        let owner = json!({"apiVersion": group, "kind": kind, "name": name, "uid": name, "controller": true});
        self.with(json!({"metadata": {"ownerReferences": [owner]}}))
    }
}

impl With for Value {
    fn with(mut self, more: Value) -> Self {
        merge(&mut self, more);
        self
    }
}

fn merge(base: &mut Value, more: Value) {
    match (base, more) {
        (Value::Object(base), Value::Object(more)) => {
            more.into_iter()
                .for_each(|(key, value)| merge(base.entry(key).or_insert(Value::Null), value));
        }
        (base, more) => *base = more,
    }
}
