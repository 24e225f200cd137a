//! Takes a pod off its node.

use http::Method;
use jiff::Timestamp;
use serde_json::{Value, json};

use super::{Api, Call, Failure, STRATEGIC_MERGE, escaped, path_of};
use crate::k8s::wire;
use crate::model::Pod;

pub enum Evicted {
    Done,
    /// Its disruption budget forbids it for now, or the pod has just gone.
    NotYet(Failure),
}

impl Api {
    /// Through the Eviction API, which keeps to disruption budgets.
    pub async fn evict(&self, pod: &Pod) -> Result<Evicted, Failure> {
        let eviction = json!({
            "apiVersion": "policy/v1",
            "kind": "Eviction",
            "metadata": {"namespace": pod.namespace, "name": pod.name},
            "deleteOptions": {"preconditions": {"uid": pod.uid}},
        });
        let path = path_of::<wire::Pod>(&pod.namespace, &pod.name) + "/eviction";
        let call = Call { retries: 0, ..Call::create("create pods/eviction", path, &eviction) };
        match self.send(&call).await {
            Err(failure) if matches!(failure.code, Some(404 | 409 | 429)) => {
                Ok(Evicted::NotYet(failure))
            }
            result => result.map(|_| Evicted::Done),
        }
    }

    /// Whether the pod's controller would create it on a node of its own choosing, past any cordon.
    pub async fn is_pinned(&self, pod: &wire::Meta) -> Result<bool, Failure> {
        let Some(owner) = pod.controller() else { return Ok(false) };
        let (group, plural) = match owner.kind.as_str() {
            "ReplicaSet" => ("apis/apps", "replicasets"),
            "StatefulSet" => ("apis/apps", "statefulsets"),
            "ReplicationController" => ("api", "replicationcontrollers"),
            _ => return Ok(false),
        };
        let (namespace, name) = (&pod.namespace, escaped(&owner.name));
        let path = format!("/{group}/v1/namespaces/{namespace}/{plural}/{name}");
        let body = match self.send(&Call::get(format!("get {plural}"), path)).await {
            // It may be another project's kind of the same name.
            Err(failure) if failure.code == Some(404) => return Ok(false),
            reply => reply?,
        };
        let owner: Value = serde_json::from_slice(&body).map_err(Failure::garbled)?;
        Ok(owner["spec"]["template"]["spec"]["nodeName"].is_string())
    }

    /// Marks the pod, for Job failure policies, and deletes it with its own grace period. Both
    /// calls name its UID, so a new pod of the same name is safe. Returns whether it was still there.
    pub async fn preempt(&self, victim: &Pod, scheduler: &str) -> Result<bool, Failure> {
        let path = path_of::<wire::Pod>(&victim.namespace, &victim.name);
        let condition = json!({
            "type": "DisruptionTarget",
            "status": "True",
            "reason": "PreemptionByScheduler",
            "message": format!("{scheduler}: preempting to accommodate a higher priority pod"),
            "lastTransitionTime": Timestamp::now(),
        });
        let patch = json!({"metadata": {"uid": victim.uid}, "status": {"conditions": [condition]}});
        let mark = Call {
            content_type: STRATEGIC_MERGE,
            ..Call::patch("patch pods/status", format!("{path}/status"), &patch)
        };
        let options = json!({"preconditions": {"uid": victim.uid}});
        let delete = Call { method: Method::DELETE, ..Call::create("delete pods", path, &options) };
        for call in [mark, delete] {
            match self.send(&call.ignoring_reply().by_leader()).await {
                Ok(_) => {}
                // Another UID is a conflict to the delete, and an invalid change to the patch.
                Err(failure) if matches!(failure.code, Some(404 | 409 | 422)) => return Ok(false),
                Err(failure) => return Err(failure),
            }
        }
        Ok(true)
    }
}
