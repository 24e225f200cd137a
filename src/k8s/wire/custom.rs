//! The fields that we read of other projects' custom resources.

use k8s_openapi::apimachinery::pkg::apis::meta::v1::ObjectMeta;
use serde::Deserialize;
use serde_json::{Value, json};

use super::{Condition, Meta, Quantities};
use crate::model::Text;

#[derive(Clone, Debug, Default, Deserialize)]
#[serde(default)]
pub struct PodGroup {
    pub metadata: Meta,
    pub spec: PodGroupSpec,
}

#[derive(Clone, Debug, Default, Deserialize)]
#[serde(default, rename_all = "camelCase")]
pub struct PodGroupSpec {
    pub min_member: i32,
    pub min_resources: Quantities,
    pub schedule_timeout_seconds: i32,
}

impl PodGroup {
    /// Enough to catch a misspelt field.
    pub fn schema() -> Value {
        let spec = json!({"minMember": {}, "minResources": {}, "scheduleTimeoutSeconds": {}});
        let spec = json!({"properties": spec});
        json!({"properties": {"apiVersion": {}, "kind": {}, "metadata": {}, "spec": spec, "status": {}}})
    }
}

#[derive(Clone, Debug, Default, Deserialize)]
#[serde(default)]
pub struct NodeClaim {
    pub metadata: Meta,
    pub spec: NodeClaimSpec,
    pub status: NodeClaimStatus,
}

#[derive(Clone, Debug, Default, Deserialize)]
#[serde(default, rename_all = "camelCase")]
pub struct NodeClaimSpec {
    /// A duration, or `Never`.
    pub expire_after: Text,
}

#[derive(Clone, Debug, Default, Deserialize)]
#[serde(default, rename_all = "camelCase")]
pub struct NodeClaimStatus {
    pub node_name: Text,
    pub conditions: Vec<Condition>,
}

/// Stands for the full API type, of which only the URL is needed.
macro_rules! address {
    ($name:ident, $group:literal, $version:literal, $kind:literal, $plural:literal, $scope:ident) => {
        pub struct $name(ObjectMeta);

        impl k8s_openapi::Resource for $name {
            const API_VERSION: &str = concat!($group, "/", $version);
            const GROUP: &str = $group;
            const KIND: &str = $kind;
            const VERSION: &str = $version;
            const URL_PATH_SEGMENT: &str = $plural;
            type Scope = k8s_openapi::$scope;
        }

        impl k8s_openapi::Metadata for $name {
            type Ty = ObjectMeta;

            fn metadata(&self) -> &ObjectMeta {
                &self.0
            }

            fn metadata_mut(&mut self) -> &mut ObjectMeta {
                &mut self.0
            }
        }
    };
}

address!(
    PodGroups,
    "scheduling.x-k8s.io",
    "v1alpha1",
    "PodGroup",
    "podgroups",
    NamespaceResourceScope
);
address!(NodeClaims, "karpenter.sh", "v1", "NodeClaim", "nodeclaims", ClusterResourceScope);
