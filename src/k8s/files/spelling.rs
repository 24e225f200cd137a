//! Refuses a hand-written kind or field that Kubernetes does not have, as `kubectl apply` would.
//! Skipping a misspelt `nodeSelector` would explain a pod that the writer did not mean.

use std::sync::{LazyLock, OnceLock};

use anyhow::{Result, anyhow, ensure};
use k8s_openapi::api::apps::v1::{Deployment, ReplicaSet, StatefulSet};
use k8s_openapi::api::batch::v1::Job;
use k8s_openapi::api::core::v1::{Node, Pod};
use serde_json::Value;

use crate::k8s::facts::Source;
use crate::k8s::wire::schema_of;
use crate::model::Kind;

/// For an object that we are about to skip, whose kind is in lower case.
pub fn check_skipped(group: &str, kind: &str, states_version: bool) -> Result<()> {
    const OTHER_CORE_KINDS: &str = "binding componentstatus configmap endpoints event list podtemplate \
        replicationcontroller resourcequota secret service serviceaccount status";
    // The group of a custom resource, which may have any name, always has a dot.
    let is_stray = !group.contains('.') && matches!(kind, "node" | "pod");
    ensure!(!is_stray, "apiVersion: expected v1");
    let is_known = !group.is_empty() || OTHER_CORE_KINDS.split(' ').any(|known| known == kind);
    ensure!(is_known || !states_version, "kind: there is no such kind in apiVersion v1");
    Ok(())
}

pub fn check_node(node: &Value) -> Result<()> {
    static SCHEMA: LazyLock<Value> = LazyLock::new(schema_of::<Node>);
    check(node, &SCHEMA)
}

pub fn check_fact(object: &Value, source: &Source) -> Result<()> {
    static SCHEMAS: [OnceLock<Value>; Kind::COUNT] = [const { OnceLock::new() }; Kind::COUNT];
    check(object, SCHEMAS[source.kind as usize].get_or_init(source.schema))
}

/// For the kinds that make pods from a template.
pub fn check_workload(kind: &str, workload: &Value) -> Result<()> {
    static SCHEMAS: LazyLock<[(&str, Value); 4]> = LazyLock::new(|| {
        [
            ("deployment", schema_of::<Deployment>()),
            ("replicaset", schema_of::<ReplicaSet>()),
            ("statefulset", schema_of::<StatefulSet>()),
            ("job", schema_of::<Job>()),
        ]
    });
    let mut schemas = SCHEMAS.iter().filter(|(known, _)| known.eq_ignore_ascii_case(kind));
    schemas.try_for_each(|(_, schema)| check(workload, schema))
}

pub fn check_pod(pod: &Value) -> Result<()> {
    static SCHEMA: LazyLock<Value> = LazyLock::new(schema_of::<Pod>);
    check(pod, &SCHEMA)
}

fn check(object: &Value, schema: &Value) -> Result<()> {
    unknown_field(object, schema).map_or(Ok(()), |fault| Err(anyhow!("{}", &fault[1..])))
}

/// The path to the first unknown field, and what to say of it.
fn unknown_field(value: &Value, schema: &Value) -> Option<String> {
    match value {
        Value::Array(items) => items.iter().enumerate().find_map(|(nth, item)| {
            Some(format!("[{nth}]{}", unknown_field(item, &schema["items"])?))
        }),
        Value::Object(fields) => {
            let known = schema["properties"].as_object()?;
            fields.iter().find_map(|(name, value)| match known.get(name) {
                Some(schema) => Some(format!(".{name}{}", unknown_field(value, schema)?)),
                None => Some(match known.keys().find(|key| key.eq_ignore_ascii_case(name)) {
                    Some(meant) => format!(".{name}: unknown field; write it as {meant}"),
                    None => format!(".{name}: unknown field"),
                }),
            })
        }
        _ => None,
    }
}
