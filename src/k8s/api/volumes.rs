//! The writes that come before the bind of a pod with unbound claims.

use serde_json::json;

use super::{Api, Call, Failure, path_of};
use crate::k8s::wire::storage::{Claim, Volume};

impl Api {
    /// Reserves a volume for a claim, which the volume controller then binds.
    pub async fn reserve_volume(
        &self,
        volume: &str,
        version: &str,
        claim: &str,
        claim_uid: &str,
    ) -> Result<(), Failure> {
        let (namespace, name) = claim.split_once('/').unwrap_or_default();
        let reference = json!({"apiVersion": "v1", "kind": "PersistentVolumeClaim", "namespace": namespace, "name": name, "uid": claim_uid});
        let patch = json!({
            "metadata": {"resourceVersion": version, "annotations": {"pv.kubernetes.io/bound-by-controller": "yes"}},
            "spec": {"claimRef": reference},
        });
        let call = Call::patch("patch persistentvolumes", path_of::<Volume>("", volume), &patch);
        self.send(&call.by_leader()).await.map(drop)
    }

    /// Tells the claim's provisioner which node its volume is for.
    pub async fn select_node(&self, claim: &str, version: &str, node: &str) -> Result<(), Failure> {
        let (namespace, name) = claim.split_once('/').unwrap_or_default();
        let annotations = json!({"volume.kubernetes.io/selected-node": node});
        let patch = json!({"metadata": {"resourceVersion": version, "annotations": annotations}});
        let path = path_of::<Claim>(namespace, name);
        let call = Call::patch("patch persistentvolumeclaims", path, &patch);
        self.send(&call.by_leader()).await.map(drop)
    }
}
