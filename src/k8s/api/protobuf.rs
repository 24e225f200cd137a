//! A Binding, and the envelopes of replies, in Kubernetes's protobuf encoding.
//!
//! The API server limits the rate of binds, and spends a twentieth of each on JSON. Field numbers
//! are those of `generated.proto` in k8s.io/api and k8s.io/apimachinery, which never change.

use std::collections::BTreeMap;

use anyhow::{Result, ensure};
use bytes::Bytes;
use prost::Message;
use serde::Deserialize;

use super::{Binding, DECISION};

pub const CONTENT_TYPE: &str = "application/vnd.kubernetes.protobuf";
const MAGIC: &[u8] = b"k8s\0";

pub fn encode_binding(Binding { pod, node, decision }: &Binding) -> Vec<u8> {
    let metadata = ObjectMeta {
        name: pod.name.to_string(),
        uid: pod.uid.to_string(),
        resource_version: pod.resource_version.to_string(),
        annotations: [(DECISION.into(), decision.clone())].into(),
    };
    let target = ObjectReference { kind: "Node".into(), name: node.to_string() };
    let envelope = Envelope {
        type_meta: TypeMeta { api_version: "v1".into(), kind: "Binding".into() },
        raw: BindingMessage { metadata, target }.encode_to_vec().into(),
    };
    [MAGIC, &envelope.encode_to_vec()].concat()
}

/// The object in a reply.
pub fn unwrap(body: Bytes) -> Result<Bytes> {
    ensure!(body.starts_with(MAGIC), "it is not protobuf");
    Ok(Envelope::decode(body.slice(MAGIC.len()..))?.raw)
}

pub fn list(body: Bytes) -> Result<(ListMeta, Vec<Bytes>)> {
    let List { metadata, items } = List::decode(unwrap(body)?)?;
    Ok((metadata, items))
}

pub fn event(frame: Bytes) -> Result<(String, Bytes)> {
    let WatchEvent { kind, object } = WatchEvent::decode(frame)?;
    Ok((kind, object.raw))
}

pub fn status(body: Bytes) -> Result<Status> {
    Ok(Status::decode(unwrap(body)?)?)
}

#[derive(Message)]
struct Envelope {
    #[prost(message, required, tag = 1)]
    type_meta: TypeMeta,
    #[prost(bytes = "bytes", tag = 2)]
    raw: Bytes,
}

#[derive(Message)]
struct TypeMeta {
    #[prost(string, tag = 1)]
    api_version: String,
    #[prost(string, tag = 2)]
    kind: String,
}

#[derive(Message)]
struct BindingMessage {
    #[prost(message, required, tag = 1)]
    metadata: ObjectMeta,
    #[prost(message, required, tag = 2)]
    target: ObjectReference,
}

#[derive(Message)]
struct ObjectMeta {
    #[prost(string, tag = 1)]
    name: String,
    #[prost(string, tag = 5)]
    uid: String,
    #[prost(string, tag = 6)]
    resource_version: String,
    #[prost(btree_map = "string, string", tag = 12)]
    annotations: BTreeMap<String, String>,
}

#[derive(Message)]
struct ObjectReference {
    #[prost(string, tag = 1)]
    kind: String,
    #[prost(string, tag = 3)]
    name: String,
}

#[derive(Message)]
struct List {
    #[prost(message, required, tag = 1)]
    metadata: ListMeta,
    #[prost(bytes = "bytes", repeated, tag = 2)]
    items: Vec<Bytes>,
}

#[derive(Message, Deserialize)]
#[serde(default, rename_all = "camelCase")]
pub struct ListMeta {
    #[prost(string, tag = 2)]
    pub resource_version: String,
    #[prost(string, tag = 3)]
    pub r#continue: String,
}

#[derive(Message)]
struct WatchEvent {
    #[prost(string, tag = 1)]
    kind: String,
    #[prost(message, required, tag = 2)]
    object: RawExtension,
}

#[derive(Message)]
struct RawExtension {
    #[prost(bytes = "bytes", tag = 1)]
    raw: Bytes,
}

#[derive(Message, Deserialize)]
pub struct Status {
    #[prost(string, tag = 3)]
    pub message: String,
    #[prost(uint32, tag = 6)]
    pub code: u32,
}
