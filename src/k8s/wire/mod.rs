//! Objects as the API server sends them, cut down to the fields that we read.
//!
//! The full API types would spend most of a burst's CPU and memory on fields that scheduling
//! ignores. Every field has a default, and unknown ones are skipped.

pub mod custom;
mod encoding;
pub mod excerpt;
mod node;
mod others;
mod pod;
mod protobuf;
mod scalars;
mod selector;
pub mod storage;

use anyhow::{Result, anyhow};
use jiff::Timestamp;
use schemars::JsonSchema;
use schemars::generate::SchemaSettings;
use serde::Deserialize;
use serde::de::DeserializeOwned;
use serde_json::Value;

pub use encoding::Encoding;
pub use node::{Node, Taint};
pub use others::{Budget, ConfigMap, FailedPod, Namespace, SucceededPod};
pub use pod::{
    Condition, Container, Pod, PodAffinityTerm, PodSpec, Requirements, SpreadConstraint, Toleration,
};
pub use scalars::{Loose, Pairs, Quantities, Unquoted, Word};
pub use selector::{Expression, LabelSelector, NodeSelectorTerm};

use crate::model::Text;

#[derive(Clone, Debug, Default, Deserialize)]
#[serde(default, rename_all = "camelCase")]
pub struct Meta {
    pub name: Text,
    pub namespace: Text,
    pub uid: Text,
    pub resource_version: Text,
    pub generation: Option<i64>,
    pub creation_timestamp: Option<Timestamp>,
    pub deletion_timestamp: Option<Timestamp>,
    pub labels: Pairs<Word>,
    pub annotations: Box<Annotations>,
    pub owner_references: Vec<OwnerReference>,
    #[serde(skip)]
    pub is_unreadable: bool,
}

impl Meta {
    pub fn controller(&self) -> Option<&OwnerReference> {
        self.owner_references.iter().find(|owner| owner.controller)
    }

    pub fn label(&self, key: &str) -> Option<&Text> {
        self.labels.0.iter().find(|(it, _)| it == key).map(|(_, value)| &value.0)
    }

    /// `namespace/name`, or just the name if there is no namespace.
    pub fn key(&self) -> Text {
        let slash = if self.namespace.is_empty() { "" } else { "/" };
        compact_str::format_compact!("{}{slash}{}", self.namespace, self.name)
    }
}

#[derive(Clone, Debug, Default, Deserialize)]
#[serde(default)]
pub struct Annotations {
    #[serde(rename = "lsmos.io/hourly-price")]
    pub hourly_price: Option<Loose>,
    #[serde(rename = "lsmos.io/billing")]
    pub billing: Option<Loose>,
    #[serde(rename = "lsmos.io/time-zone")]
    pub time_zone: Option<Loose>,
    #[serde(rename = "lsmos.io/available-until")]
    pub available_until: Option<Loose>,
    #[serde(rename = "lsmos.io/expected-duration")]
    pub expected_duration: Option<Loose>,
    #[serde(rename = "lsmos.io/job-kind")]
    pub job_kind: Option<Loose>,
    #[serde(rename = "lsmos.io/deadline")]
    pub deadline: Option<Loose>,
    #[serde(rename = "lsmos.io/group")]
    pub group: Option<Loose>,
    #[serde(rename = "lsmos.io/group-size")]
    pub group_size: Option<Loose>,
    #[serde(rename = "lsmos.io/group-topology")]
    pub group_topology: Option<Loose>,
    #[serde(rename = "lsmos.io/policy")]
    pub policy: Option<Loose>,
    #[serde(rename = "lsmos.io/decision")]
    pub decision: Option<Loose>,
    #[serde(rename = "kubernetes.io/config.mirror")]
    pub mirror: Option<Loose>,
    #[serde(rename = "cluster-autoscaler.kubernetes.io/safe-to-evict")]
    pub safe_to_evict: Option<Loose>,
    #[serde(rename = "cluster-autoscaler.kubernetes.io/safe-to-evict-local-volumes")]
    pub disposable_volumes: Option<Loose>,
    #[serde(rename = "cluster-autoscaler.kubernetes.io/scale-down-disabled")]
    pub scale_down_disabled: Option<Loose>,
    #[serde(rename = "karpenter.sh/do-not-disrupt")]
    pub do_not_disrupt: Option<Loose>,
    #[serde(rename = "karpenter.sh/do-not-evict")]
    pub do_not_evict: Option<Loose>,
    #[serde(rename = "pv.kubernetes.io/bind-completed")]
    pub bind_completed: Option<Loose>,
    #[serde(rename = "volume.kubernetes.io/selected-node")]
    pub selected_node: Option<Loose>,
    #[serde(rename = "volume.beta.kubernetes.io/storage-class")]
    pub storage_class: Option<Loose>,
    #[serde(rename = "storage.alpha.kubernetes.io/migrated-plugins")]
    pub migrated_plugins: Option<Loose>,
}

impl Annotations {
    pub const PRICE_KEYS: [&str; 3] =
        ["lsmos.io/hourly-price", "lsmos.io/billing", "lsmos.io/time-zone"];
}

#[derive(Clone, Debug, Default, Deserialize)]
#[serde(default)]
pub struct OwnerReference {
    pub kind: Text,
    pub name: Text,
    pub uid: Text,
    pub controller: bool,
}

/// The little that can still be read of an object that fails to decode.
#[derive(Debug, Default, Deserialize)]
#[serde(default)]
pub struct Outline {
    pub metadata: Identity,
    spec: Assignment,
}

#[derive(Debug, Default, Deserialize)]
#[serde(default, rename_all = "camelCase")]
pub struct Identity {
    name: Text,
    namespace: Text,
    uid: Text,
    resource_version: Text,
}

#[derive(Debug, Default, Deserialize)]
#[serde(default, rename_all = "camelCase")]
struct Assignment {
    node_name: Text,
    scheduler_name: Text,
}

impl From<Identity> for Meta {
    fn from(Identity { name, namespace, uid, resource_version }: Identity) -> Self {
        Self { name, namespace, uid, resource_version, ..Self::default() }
    }
}

/// An object that can be watched.
pub trait Object: Clone + std::fmt::Debug + DeserializeOwned + Send + 'static {
    /// The full API type, which knows the URL.
    type Full: kube::Resource<DynamicType = ()>;
    const FIELD_SELECTOR: Option<&str> = None;
    const ENCODING: Encoding = Encoding::Json;
    /// Whether the first objects may come late, from the API server's cache, in place of a list.
    const MAY_LAG: bool = false;

    fn meta(&self) -> &Meta;

    /// A safe stand-in for an object that failed to decode.
    fn unreadable(outline: Outline, why: String) -> Self;
}

/// Decodes `value`, which is the field `name` of an object or, if that is empty, the whole of it.
/// An error gives the path of the field at fault.
pub fn decode<T: DeserializeOwned>(name: &str, value: &Value) -> Result<T> {
    serde_path_to_error::deserialize(value).map_err(|error| {
        let path = format!("{name}.{}", error.path());
        anyhow!("{}: {}", path.trim_matches('.'), error.inner())
    })
}

/// The OpenAPI schema of a type, with nothing left to look up.
pub fn schema_of<T: JsonSchema>() -> Value {
    let settings = SchemaSettings::openapi3().with(|settings| settings.inline_subschemas = true);
    settings.into_generator().into_root_schema_for::<T>().into()
}
