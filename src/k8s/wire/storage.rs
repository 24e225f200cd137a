//! The fields that we read of storage objects, and of a pod's volumes.

use serde::Deserialize;
use serde::de::IgnoredAny;

use super::selector::NodeSelector;
use super::{LabelSelector, Meta, Quantities, Word};
use crate::model::{Quantity, Text};

/// A volume in a pod's spec.
#[derive(Clone, Debug, Default, Deserialize)]
#[serde(default, rename_all = "camelCase")]
pub struct PodVolume {
    pub name: Text,
    pub persistent_volume_claim: Option<ClaimSource>,
    pub ephemeral: Option<IgnoredAny>,
    pub host_path: Option<IgnoredAny>,
    pub empty_dir: Option<EmptyDir>,
    pub aws_elastic_block_store: Option<Box<DiskSource>>,
    pub azure_disk: Option<Box<DiskSource>>,
    pub cinder: Option<Box<DiskSource>>,
    pub gce_persistent_disk: Option<Box<DiskSource>>,
    pub portworx_volume: Option<Box<DiskSource>>,
    pub iscsi: Option<Box<DiskSource>>,
    pub rbd: Option<Box<DiskSource>>,
}

#[derive(Clone, Debug, Default, Deserialize)]
#[serde(default, rename_all = "camelCase")]
pub struct ClaimSource {
    pub claim_name: Text,
}

#[derive(Clone, Debug, Default, Deserialize)]
#[serde(default)]
pub struct EmptyDir {
    pub medium: Text,
}

/// Any kind of disk. Each kind has its own name for what identifies one.
#[derive(Clone, Debug, Default, Deserialize)]
#[serde(default, rename_all = "camelCase")]
pub struct DiskSource {
    #[serde(
        rename = "volumeID",
        alias = "volumeHandle",
        alias = "pdName",
        alias = "diskURI",
        alias = "iqn",
        alias = "image"
    )]
    pub id: Text,
    pub read_only: bool,
    pub driver: Text,
    pub pool: Option<Text>,
    pub monitors: Vec<Text>,
}

#[derive(Clone, Debug, Default, Deserialize)]
#[serde(default)]
pub struct Claim {
    pub metadata: Meta,
    pub spec: StorageSpec,
    pub status: Phase,
}

#[derive(Clone, Debug, Default, Deserialize)]
#[serde(default)]
pub struct Volume {
    pub metadata: Meta,
    pub spec: VolumeSpec,
    pub status: Phase,
}

#[derive(Clone, Debug, Default, Deserialize)]
#[serde(default)]
pub struct Phase {
    pub phase: Text,
}

/// A claim's spec, most of which a volume has too.
#[derive(Clone, Debug, Default, Deserialize)]
#[serde(default, rename_all = "camelCase")]
pub struct StorageSpec {
    pub storage_class_name: Text,
    pub volume_attributes_class_name: Text,
    pub volume_mode: Text,
    pub access_modes: Vec<Text>,
    pub resources: super::pod::Requirements,
    pub selector: LabelSelector,
    pub volume_name: Text,
}

#[derive(Clone, Debug, Default, Deserialize)]
#[serde(default, rename_all = "camelCase")]
pub struct VolumeSpec {
    pub capacity: Quantities,
    pub claim_ref: Option<Meta>,
    pub node_affinity: VolumeAffinity,
    pub csi: Option<DiskSource>,
    #[serde(flatten)]
    pub shared: StorageSpec,
    #[serde(flatten)]
    pub in_tree: PodVolume,
}

#[derive(Clone, Debug, Default, Deserialize)]
#[serde(default)]
pub struct VolumeAffinity {
    pub required: Option<NodeSelector>,
}

#[derive(Clone, Debug, Default, Deserialize)]
#[serde(default, rename_all = "camelCase")]
pub struct StorageClass {
    pub metadata: Meta,
    pub provisioner: Text,
    pub volume_binding_mode: Text,
    pub allowed_topologies: Vec<TopologyTerm>,
}

#[derive(Clone, Debug, Default, Deserialize)]
#[serde(default, rename_all = "camelCase")]
pub struct TopologyTerm {
    pub match_label_expressions: Vec<TopologyValues>,
}

#[derive(Clone, Debug, Default, Deserialize)]
#[serde(default)]
pub struct TopologyValues {
    pub key: Text,
    pub values: Vec<Word>,
}

#[derive(Clone, Debug, Default, Deserialize)]
#[serde(default)]
pub struct CsiNode {
    pub metadata: Meta,
    pub spec: CsiNodeSpec,
}

#[derive(Clone, Debug, Default, Deserialize)]
#[serde(default)]
pub struct CsiNodeSpec {
    /// The API server writes `null` for none.
    pub drivers: Option<Vec<NodeDriver>>,
}

#[derive(Clone, Debug, Default, Deserialize)]
#[serde(default)]
pub struct NodeDriver {
    pub name: Text,
    pub allocatable: VolumeCount,
}

#[derive(Clone, Debug, Default, Deserialize)]
#[serde(default)]
pub struct VolumeCount {
    pub count: Option<usize>,
}

#[derive(Clone, Debug, Default, Deserialize)]
#[serde(default)]
pub struct CsiDriver {
    pub metadata: Meta,
    pub spec: CsiDriverSpec,
}

#[derive(Clone, Debug, Default, Deserialize)]
#[serde(default, rename_all = "camelCase")]
pub struct CsiDriverSpec {
    pub storage_capacity: bool,
    pub prevent_pod_scheduling_if_missing: bool,
}

#[derive(Clone, Debug, Default, Deserialize)]
#[serde(default, rename_all = "camelCase")]
pub struct Capacity {
    pub metadata: Meta,
    pub storage_class_name: Text,
    pub node_topology: Option<LabelSelector>,
    pub capacity: Option<Quantity>,
    pub maximum_volume_size: Option<Quantity>,
}

#[derive(Clone, Debug, Default, Deserialize)]
#[serde(default)]
pub struct Attachment {
    pub metadata: Meta,
    pub spec: AttachmentSpec,
}

#[derive(Clone, Debug, Default, Deserialize)]
#[serde(default, rename_all = "camelCase")]
pub struct AttachmentSpec {
    pub attacher: Text,
    pub node_name: Text,
    pub source: AttachmentSource,
}

#[derive(Clone, Debug, Default, Deserialize)]
#[serde(default, rename_all = "camelCase")]
pub struct AttachmentSource {
    pub persistent_volume_name: Option<Text>,
}
