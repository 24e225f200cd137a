//! Whether a pod's failure says something about its node.

use jiff::{SignedDuration, Timestamp};

use crate::k8s::wire;

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Blame {
    /// The kubelet turned it away, as when two schedulers gave away the same room.
    Rejected,
    /// The kubelet evicted it, or is shutting down.
    Evicted,
    QuickExit,
}

impl Blame {
    /// A pod that fails this soon after it reached its node may have been failed by the node.
    pub const SOON: SignedDuration = SignedDuration::from_secs(60);
}

/// `None` for a failure that is old, or the pod's own doing.
pub fn blame(pod: &wire::Pod, now: Timestamp) -> Option<Blame> {
    let scheduled =
        pod.condition("PodScheduled").and_then(|condition| condition.last_transition_time);
    let arrived = scheduled.or(pod.metadata.creation_timestamp).filter(|_| pod.is_bound())?;
    // Deleting a pod fails it too.
    if now.duration_since(arrived) > Blame::SOON || pod.metadata.deletion_timestamp.is_some() {
        return None;
    }
    match pod.status.reason.as_str() {
        "DeadlineExceeded" | "Preempting" => None,
        "" => Some(Blame::QuickExit),
        "Evicted" | "Terminated" | "NodeShutdown" | "Shutdown" => Some(Blame::Evicted),
        _ => Some(Blame::Rejected),
    }
}
