//! What a replay keeps of an object.
//!
//! Invariant: fields are kept by name, never dropped by name, so that nothing new can leak into a
//! recording.

use std::marker::PhantomData;

use kube::Resource;
use serde::de::{Deserialize, Deserializer, Error};
use serde_json::{Map, Value, json};

use super::{ConfigMap, Encoding, Meta, Object, Outline, protobuf};
use crate::model::{Origin, Policy};

/// Beside our own.
const ANNOTATIONS: [&str; 5] = [
    "cluster-autoscaler.kubernetes.io/safe-to-evict",
    "karpenter.sh/do-not-disrupt",
    "karpenter.sh/do-not-evict",
    "kubernetes.io/config.mirror",
    "pv.kubernetes.io/bind-completed",
];

/// A `T` as the API server sent it, in JSON's terms. It is null if it could not be read.
#[derive(Clone, Debug)]
pub struct Raw<T> {
    pub metadata: Meta,
    pub json: Value,
    kind: PhantomData<T>,
}

impl<'de, T> Deserialize<'de> for Raw<T> {
    fn deserialize<D: Deserializer<'de>>(deserializer: D) -> Result<Self, D::Error> {
        let json = Value::deserialize(deserializer)?;
        let metadata = Meta::deserialize(&json["metadata"]).map_err(D::Error::custom)?;
        Ok(Self { metadata, json, kind: PhantomData })
    }
}

impl<T: Object> Object for Raw<T> {
    type Full = T::Full;
    const FIELD_SELECTOR: Option<&str> = T::FIELD_SELECTOR;
    const ENCODING: Encoding = T::ENCODING;

    fn meta(&self) -> &Meta {
        &self.metadata
    }

    fn unreadable(outline: Outline, why: String) -> Self {
        let metadata = Meta::from(outline.metadata);
        tracing::warn!("cannot read {}, so it is left out: {why}", metadata.key());
        Self { metadata, json: Value::Null, kind: PhantomData }
    }
}

/// What a pod has in common with its replicas, in JSON.
pub fn pod(mut pod: Value) -> String {
    protobuf::POD.trim(&mut pod);
    let mut spec = pod["spec"].take();
    if let Value::Object(spec) = &mut spec {
        spec.remove("nodeName");
        spec.remove("schedulingGates");
        // Most volumes bear on no rule, and some have a name that differs from pod to pod.
        keep_items(spec, "volumes", |volume| volume.get("persistentVolumeClaim").is_some());
        for list in ["containers", "initContainers"] {
            let containers = spec.get_mut(list).and_then(Value::as_array_mut).into_iter().flatten();
            for container in containers.filter_map(Value::as_object_mut) {
                keep_items(container, "ports", |port| port.get("hostPort").is_some());
                keep_items(container, "volumeMounts", |it| it.get("bindMountOptions").is_some());
            }
        }
    }
    let metadata = metadata(&mut pod, &["namespace", "labels", "ownerReferences"]);
    json!({"metadata": metadata, "spec": spec}).to_string()
}

pub fn node(mut node: Value) -> Value {
    protobuf::NODE.trim(&mut node);
    if let Some(Value::Object(spec)) = node.get_mut("spec") {
        spec.remove("providerID");
    }
    let metadata = metadata(&mut node, &["name", "labels", "deletionTimestamp"]);
    let mut kept = pick(&mut node, &["spec", "status"]);
    kept.insert("metadata".into(), metadata);
    kept.into()
}

/// Any other object, with these fields of its spec, or else all.
pub fn other<T: Object>(Raw { mut json, .. }: Raw<T>, spec: Option<&[&str]>) -> Value {
    let metadata = metadata(&mut json, &["name", "namespace", "labels"]);
    let spec = match spec {
        Some(fields) => pick(&mut json["spec"], fields).into(),
        None => json["spec"].take(),
    };
    let (version, kind) = (T::Full::api_version(&()), T::Full::kind(&()));
    json!({"apiVersion": version, "kind": kind, "metadata": metadata, "spec": spec})
}

/// A ConfigMap, with only the keys that the policy reads.
pub fn series(mut map: ConfigMap, policy: &Policy) -> Value {
    let keys = policy.feeds().filter_map(|feed| match &feed.origin {
        Origin::ConfigMap(name, key) if map.is_named(name) => {
            let only = map.entries().next().filter(|_| map.entries().count() == 1);
            key.as_ref().or(only.map(|(key, _)| key)).cloned()
        }
        _ => None,
    });
    let keys = Vec::from_iter(keys);
    map.data.retain(|key, _| keys.contains(key));
    map.binary_data.retain(|key, _| keys.contains(key));
    let metadata = json!({"name": map.metadata.name, "namespace": map.metadata.namespace});
    json!({"apiVersion": "v1", "kind": "ConfigMap", "metadata": metadata, "data": map.data, "binaryData": map.binary_data})
}

fn metadata(object: &mut Value, fields: &[&str]) -> Value {
    let mut kept = pick(&mut object["metadata"], fields);
    if let Some(Value::Object(notes)) = object["metadata"].get_mut("annotations") {
        let is_ours = |key: &str| key.starts_with("lsmos.io/") && key != "lsmos.io/decision";
        notes.retain(|key, _| is_ours(key) || ANNOTATIONS.contains(&key.as_str()));
        if !notes.is_empty() {
            kept.insert("annotations".into(), std::mem::take(notes).into());
        }
    }
    kept.into()
}

fn pick(object: &mut Value, fields: &[&str]) -> Map<String, Value> {
    fields.iter().filter_map(|&name| Some((name.into(), object.get_mut(name)?.take()))).collect()
}

fn keep_items(holder: &mut Map<String, Value>, list: &str, keeps: fn(&Value) -> bool) {
    if let Some(Value::Array(items)) = holder.get_mut(list) {
        items.retain(keeps);
        if items.is_empty() {
            holder.remove(list);
        }
    }
}
