//! The status that we write: `PodScheduled` on a pod, and `Ready` and `adaptive` on a policy.

use std::sync::Arc;

use jiff::Timestamp;
use serde_json::{Value, json};

use super::{Api, Call, DECISION, Failure, STRATEGIC_MERGE, path_of, persist, replies};
use crate::k8s::policy::{API_VERSION, PolicyObject};
use crate::k8s::wire;
use crate::model::{Text, Uid};

/// A pod as we last saw it. A write to one is refused if the pod has changed since.
#[derive(Clone, Debug, Default)]
pub struct PodVersion {
    pub namespace: Text,
    pub name: Text,
    pub uid: Uid,
    pub resource_version: Text,
    pub generation: Option<i64>,
    /// When `PodScheduled` became false, if it is.
    pub unscheduled_since: Option<Timestamp>,
    /// What the pod's nomination should be, which goes with any write of its condition.
    pub nominated_node: Option<Text>,
}

/// Why a pod is not scheduled.
#[derive(Clone, Debug, PartialEq)]
pub struct Unscheduled {
    pub reason: &'static str,
    pub message: Arc<str>,
}

impl Unscheduled {
    /// No node fits. Autoscalers look for exactly this reason.
    pub const NO_FIT: &str = "Unschedulable";
    /// It waits for a better start, and no autoscaler should add a node for it.
    pub const HELD: &str = "Held";
    pub const FAULT: &str = "SchedulerError";

    pub fn fault(failure: &Failure) -> Self {
        Self { reason: Self::FAULT, message: failure.to_string().into() }
    }
}

impl Api {
    /// Returns the pod's new resource version. The precondition matters: without it, a late patch
    /// would turn a bound pod's condition back to false.
    pub async fn mark_unscheduled(
        &self,
        pod: &PodVersion,
        why: &Unscheduled,
    ) -> Result<Text, Failure> {
        let now = Timestamp::now();
        let condition = json!({
            "type": "PodScheduled",
            "status": "False",
            "reason": why.reason,
            "message": why.message,
            "observedGeneration": pod.generation,
            // Makes every such patch a change, which the fencing of a lost bind relies on.
            "lastProbeTime": now,
            "lastTransitionTime": pod.unscheduled_since.unwrap_or(now),
        });
        let status = json!({"conditions": [condition], "nominatedNodeName": pod.nominated_node});
        let path = path_of::<wire::Pod>(&pod.namespace, &pod.name);
        let call = status_patch("patch pods/status", &path, &pod.resource_version, status);
        let call = Call { content_type: STRATEGIC_MERGE, ..call }.answered_as::<wire::Pod>();
        let patched: wire::Pod = replies::object(self.send(&call).await?)?;
        Ok(patched.metadata.resource_version)
    }

    /// Sets the annotation that a bind will overwrite. The status takes annotations, so this needs no
    /// right to patch pods themselves.
    pub async fn mark_decision(&self, pod: &PodVersion, text: &str) -> Result<(), Failure> {
        let metadata =
            json!({"resourceVersion": pod.resource_version, "annotations": {DECISION: text}});
        let path = path_of::<wire::Pod>(&pod.namespace, &pod.name) + "/status";
        let call = Call::patch("patch pods/status", path, &json!({"metadata": metadata}));
        self.send(&call.ignoring_reply()).await.map(drop)
    }

    /// Does nothing if the policy already says so.
    pub async fn mark_policy(&self, policy: &PolicyObject, ready: bool, message: &str) {
        let (status, reason) = if ready { ("True", "Valid") } else { ("False", "Invalid") };
        let meta = &policy.metadata;
        let shown = policy.ready_condition().filter(|shown| shown.status == status);
        if shown.is_some_and(|c| c.message == message && c.observed_generation == meta.generation) {
            return;
        }
        let condition = json!({
            "type": "Ready",
            "status": status,
            "reason": reason,
            "message": message,
            "observedGeneration": meta.generation,
            "lastTransitionTime": shown.map_or_else(|| json!(Timestamp::now()), |c| json!(c.last_transition_time)),
        });
        let path = path_of::<PolicyObject>("", &meta.name);
        let permission = "patch schedulingpolicies/status";
        let status = json!({"conditions": [condition]});
        let call = status_patch(permission, &path, &meta.resource_version, status);
        // On a conflict, the watch brings the newer policy and we come here again.
        let _ = persist(async || self.send(&call).await).await;
    }

    /// Replaces `status.adaptive` whole, or with null removes it. Returns false if it is worth another try.
    pub async fn mark_tuning(&self, name: &str, adaptive: Value) -> bool {
        let status = if adaptive.is_null() { json!({}) } else { json!({"adaptive": adaptive}) };
        let body = json!({"apiVersion": API_VERSION, "kind": "SchedulingPolicy", "metadata": {"name": name}, "status": status});
        let path = path_of::<PolicyObject>("", name) + "/status";
        let call = Call::apply("patch schedulingpolicies/status", &path, "lsmos-tuning", &body);
        let result = persist(async || self.send(&call).await).await;
        // A policy that is only in a file has no status.
        result
            .err()
            .filter(|it| it.code != Some(404))
            .inspect(Failure::log)
            .is_none_or(|it| it.is_refusal())
    }
}

fn status_patch(permission: &'static str, object: &str, version: &str, status: Value) -> Call {
    let patch = json!({"metadata": {"resourceVersion": version}, "status": status});
    Call::patch(permission, format!("{object}/status"), &patch)
}
