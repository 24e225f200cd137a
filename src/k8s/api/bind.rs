//! Binds a pod, and finds out for certain whether it worked.
//!
//! A bind whose reply is lost may still land, even after a read has shown the pod unbound. So each
//! bind names the version of the pod that we checked. Once the pod has any other version, that
//! bind has either landed or never can, and a read tells which.

use std::time::Duration;

use http::Method;

use super::{Api, Call, Failure, PodVersion, Unscheduled, path_of, protobuf};
use crate::k8s::wire;
use crate::model::Text;

const SETTLE_PAUSE: Duration = Duration::from_secs(1);

pub struct Binding {
    pub pod: PodVersion,
    pub node: Text,
    /// Why this node won. The API server copies it to the pod.
    pub decision: String,
}

pub enum BindOutcome {
    Bound,
    /// The pod was deleted, or something else bound it. The watch will show which.
    Overtaken,
    /// The pod changed after we checked it, and is still unbound.
    Outdated,
    /// The pod is unbound, and this bind can no longer land.
    Failed(Failure),
}

impl Api {
    /// After a failure that is no refusal, the bind may have landed, or may yet.
    pub async fn try_bind(&self, binding: &Binding) -> Result<(), Failure> {
        let path = path_of::<wire::Pod>(&binding.pod.namespace, &binding.pod.name) + "/binding";
        let call = Call {
            method: Method::POST,
            content_type: protobuf::CONTENT_TYPE,
            body: protobuf::encode_binding(binding).into(),
            ..Call::get("create pods/binding", path)
        };
        self.send(&call.ignoring_reply().by_leader()).await.map(drop)
    }

    /// Does not return until the outcome is known, however long the API server is away.
    pub async fn bind(&self, binding: &Binding) -> BindOutcome {
        match self.try_bind(binding).await {
            Ok(()) => BindOutcome::Bound,
            Err(failure) if failure.is_refusal() && !matches!(failure.code, Some(404 | 409)) => {
                BindOutcome::Failed(failure)
            }
            Err(failure) => Box::pin(self.settle(binding, failure)).await,
        }
    }

    async fn settle(&self, Binding { pod, node, .. }: &Binding, failure: Failure) -> BindOutcome {
        let may_still_land = !failure.is_refusal();
        loop {
            // Reporting the fault changes the pod's version, and so shuts the bind out.
            if may_still_land
                && let Ok(version) = self.mark_unscheduled(pod, &Unscheduled::fault(&failure)).await
                && version != pod.resource_version
            {
                return BindOutcome::Failed(failure);
            }
            match self.get_pod(&pod.namespace, &pod.name).await {
                Ok(Some(now)) if now.metadata.uid == *pod.uid => {
                    let changed = now.metadata.resource_version != pod.resource_version;
                    match &now.spec.node_name {
                        bound if bound == node => return BindOutcome::Bound,
                        bound if !bound.is_empty() => return BindOutcome::Overtaken,
                        _ if changed && !may_still_land => return BindOutcome::Outdated,
                        _ if changed || !may_still_land => return BindOutcome::Failed(failure),
                        _ => {}
                    }
                }
                Ok(_) => return BindOutcome::Overtaken,
                Err(_) if !may_still_land => return BindOutcome::Failed(failure),
                Err(unread) => unread.log(),
            }
            tokio::time::sleep(SETTLE_PAUSE).await;
        }
    }
}
