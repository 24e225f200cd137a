//! The fields of a Pod that we read.

use jiff::Timestamp;
use serde::Deserialize;
use serde::de::IgnoredAny;

use super::selector::NodeSelector;
use super::storage::PodVolume;
use super::{LabelSelector, Meta, NodeSelectorTerm, Object, Outline, Pairs, Quantities, Word};
use crate::model::{Protocol, Text};

#[derive(Clone, Debug, Default, Deserialize)]
#[serde(default)]
pub struct Pod {
    pub metadata: Meta,
    pub spec: PodSpec,
    pub status: PodStatus,
    /// Why the rest could not be decoded. The pod then stays pending, or fills its node.
    #[serde(skip)]
    pub unreadable: Option<String>,
}

#[derive(Clone, Debug, Default, Deserialize)]
#[serde(default, rename_all = "camelCase")]
pub struct PodSpec {
    pub node_name: Text,
    pub scheduler_name: Text,
    pub priority: i32,
    pub preemption_policy: Text,
    pub restart_policy: Text,
    pub active_deadline_seconds: Option<i64>,
    pub scheduling_gates: Vec<IgnoredAny>,
    pub containers: Vec<Container>,
    pub init_containers: Vec<Container>,
    pub resources: Requirements,
    pub overhead: Quantities,
    pub node_selector: Pairs<Word>,
    pub affinity: Option<Box<Affinity>>,
    pub tolerations: Vec<Toleration>,
    pub topology_spread_constraints: Vec<SpreadConstraint>,
    pub volumes: Vec<PodVolume>,
    pub resource_claims: Vec<IgnoredAny>,
    pub host_network: bool,
    pub host_users: Option<bool>,
    /// Its name in 1.35 was `workloadRef`.
    #[serde(alias = "workloadRef")]
    pub scheduling_group: Option<IgnoredAny>,
}

#[derive(Clone, Debug, Default, Deserialize)]
#[serde(default, rename_all = "camelCase")]
pub struct Container {
    pub name: Text,
    pub restart_policy: Text,
    pub resources: Requirements,
    pub ports: Vec<Port>,
    pub restart_policy_rules: Vec<RestartRule>,
    pub volume_mounts: Vec<VolumeMount>,
}

#[derive(Clone, Debug, Default, Deserialize)]
#[serde(default)]
pub struct RestartRule {
    pub action: Text,
}

#[derive(Clone, Debug, Default, Deserialize)]
#[serde(default, rename_all = "camelCase")]
pub struct VolumeMount {
    pub bind_mount_options: Vec<IgnoredAny>,
}

impl Container {
    /// For an init container: whether it keeps running beside the others.
    pub fn is_sidecar(&self) -> bool {
        self.restart_policy == "Always"
    }
}

#[derive(Clone, Debug, Default, Deserialize)]
#[serde(default)]
pub struct Requirements {
    pub requests: Quantities,
}

#[derive(Clone, Debug, Default, Deserialize)]
#[serde(default, rename_all = "camelCase")]
pub struct Port {
    pub host_port: u16,
    #[serde(rename = "hostIP")]
    pub host_ip: Text,
    pub protocol: Protocol,
}

#[derive(Clone, Debug, Default, Deserialize)]
#[serde(default)]
pub struct Toleration {
    pub key: Text,
    pub operator: Text,
    pub value: Word,
    pub effect: Text,
}

#[derive(Clone, Debug, Default, Deserialize)]
#[serde(default, rename_all = "camelCase")]
pub struct Affinity {
    pub node_affinity: NodeAffinity,
    pub pod_affinity: PodAffinity,
    pub pod_anti_affinity: PodAffinity,
}

#[derive(Clone, Debug, Default, Deserialize)]
#[serde(default)]
pub struct NodeAffinity {
    #[serde(rename = "requiredDuringSchedulingIgnoredDuringExecution")]
    pub required: Option<NodeSelector>,
    #[serde(rename = "preferredDuringSchedulingIgnoredDuringExecution")]
    pub preferred: Vec<PreferredNodeTerm>,
}

#[derive(Clone, Debug, Default, Deserialize)]
#[serde(default)]
pub struct PreferredNodeTerm {
    pub weight: u8,
    pub preference: NodeSelectorTerm,
}

#[derive(Clone, Debug, Default, Deserialize)]
#[serde(default)]
pub struct PodAffinity {
    #[serde(rename = "requiredDuringSchedulingIgnoredDuringExecution")]
    pub required: Vec<PodAffinityTerm>,
    #[serde(rename = "preferredDuringSchedulingIgnoredDuringExecution")]
    pub preferred: Vec<PreferredPodTerm>,
}

#[derive(Clone, Debug, Default, Deserialize)]
#[serde(default, rename_all = "camelCase")]
pub struct PreferredPodTerm {
    pub weight: u8,
    pub pod_affinity_term: PodAffinityTerm,
}

#[derive(Clone, Debug, Default, Deserialize)]
#[serde(default, rename_all = "camelCase")]
pub struct PodAffinityTerm {
    pub label_selector: Option<LabelSelector>,
    pub namespaces: Vec<Text>,
    pub namespace_selector: Option<LabelSelector>,
    pub topology_key: Text,
}

#[derive(Clone, Debug, Default, Deserialize)]
#[serde(default, rename_all = "camelCase")]
pub struct SpreadConstraint {
    pub topology_key: Text,
    pub label_selector: Option<LabelSelector>,
    pub match_label_keys: Vec<Text>,
    pub max_skew: i32,
    pub min_domains: usize,
    pub when_unsatisfiable: Text,
    pub node_affinity_policy: Text,
    pub node_taints_policy: Text,
}

#[derive(Clone, Debug, Default, Deserialize)]
#[serde(default, rename_all = "camelCase")]
pub struct PodStatus {
    pub phase: Text,
    /// Set when the kubelet itself has failed the pod.
    pub reason: Text,
    pub nominated_node_name: Text,
    pub start_time: Option<Timestamp>,
    pub conditions: Vec<Condition>,
    pub container_statuses: Vec<ContainerStatus>,
    pub init_container_statuses: Vec<ContainerStatus>,
    /// Of the whole pod, like the next.
    pub resources: Option<Requirements>,
    pub allocated_resources: Quantities,
    pub node_allocatable_resource_claim_statuses: Vec<IgnoredAny>,
}

#[derive(Clone, Debug, Default, Deserialize)]
#[serde(default, rename_all = "camelCase")]
pub struct Condition {
    #[serde(rename = "type")]
    pub kind: Text,
    pub status: Text,
    pub reason: Text,
    pub message: Text,
    pub observed_generation: Option<i64>,
    pub last_transition_time: Option<Timestamp>,
}

#[derive(Clone, Debug, Default, Deserialize)]
#[serde(default, rename_all = "camelCase")]
pub struct ContainerStatus {
    pub name: Text,
    pub resources: Option<Requirements>,
    pub allocated_resources: Quantities,
    pub state: ContainerState,
}

#[derive(Clone, Debug, Default, Deserialize)]
#[serde(default)]
pub struct ContainerState {
    pub terminated: Termination,
}

#[derive(Clone, Debug, Default, Deserialize)]
#[serde(default, rename_all = "camelCase")]
pub struct Termination {
    pub finished_at: Option<Timestamp>,
}

impl Pod {
    pub fn condition(&self, kind: &str) -> Option<&Condition> {
        self.status.conditions.iter().find(|condition| condition.kind == kind)
    }

    pub fn is_bound(&self) -> bool {
        !self.spec.node_name.is_empty()
    }

    pub fn is_ready(&self) -> bool {
        self.condition("Ready").is_some_and(|condition| condition.status == "True")
    }

    /// When it reached its node, if it has.
    pub fn started(&self) -> Option<Timestamp> {
        let scheduled = self.condition("PodScheduled").and_then(|it| it.last_transition_time);
        let started = self.status.start_time.or(scheduled).or(self.metadata.creation_timestamp);
        started.filter(|_| self.is_bound())
    }

    /// When the last of its containers ended.
    pub fn finished(&self) -> Option<Timestamp> {
        let statuses = self.status.container_statuses.iter();
        statuses.filter_map(|status| status.state.terminated.finished_at).max()
    }

    pub fn is_finished(&self) -> bool {
        matches!(self.status.phase.as_str(), "Succeeded" | "Failed")
    }
}

impl Object for Pod {
    type Full = k8s_openapi::api::core::v1::Pod;
    const FIELD_SELECTOR: Option<&str> = Some("status.phase!=Succeeded,status.phase!=Failed");
    const ENCODING: super::Encoding = super::Encoding::Protobuf(&super::protobuf::POD);

    fn meta(&self) -> &Meta {
        &self.metadata
    }

    fn unreadable(Outline { metadata, spec }: Outline, why: String) -> Self {
        let (node_name, scheduler_name) = (spec.node_name, spec.scheduler_name);
        Self {
            metadata: metadata.into(),
            spec: PodSpec { node_name, scheduler_name, ..PodSpec::default() },
            status: PodStatus::default(),
            unreadable: Some(why),
        }
    }
}
