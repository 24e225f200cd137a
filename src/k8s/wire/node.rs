//! The fields of a Node that we read.

use serde::Deserialize;

use super::{Meta, Object, Outline, Quantities, Word};
use crate::model::{Effect, Text};

#[derive(Clone, Debug, Default, Deserialize)]
#[serde(default)]
pub struct Node {
    pub metadata: Meta,
    pub spec: NodeSpec,
    pub status: NodeStatus,
    /// Why the rest could not be decoded. The node then offers no room.
    #[serde(skip)]
    pub unreadable: Option<String>,
}

#[derive(Clone, Debug, Default, Deserialize)]
#[serde(default)]
pub struct NodeSpec {
    #[serde(rename = "providerID")]
    pub provider_id: Text,
    pub unschedulable: bool,
    pub taints: Vec<Taint>,
}

#[derive(Clone, Debug, Deserialize)]
pub struct Taint {
    pub key: Text,
    #[serde(default)]
    pub value: Word,
    pub effect: Effect,
}

#[derive(Clone, Debug, Default, Deserialize)]
#[serde(default)]
pub struct NodeStatus {
    pub allocatable: Quantities,
}

impl Object for Node {
    type Full = k8s_openapi::api::core::v1::Node;
    const ENCODING: super::Encoding = super::Encoding::Protobuf(&super::protobuf::NODE);

    fn meta(&self) -> &Meta {
        &self.metadata
    }

    fn unreadable(outline: Outline, why: String) -> Self {
        Self { metadata: outline.metadata.into(), unreadable: Some(why), ..Self::default() }
    }
}
