//! What keeps a pod on its node, or a node in the cluster, when there is only money to save.

use jiff::Timestamp;

use super::annotations::is_set_to;
use crate::k8s::wire::storage::PodVolume;
use crate::k8s::wire::{self, Meta};
use crate::model::{Pod, parse_duration};

/// The pod with its constraints, and why it must not be evicted, in words that follow its name.
pub fn tenant(pod: wire::Pod, scheduler: &str, now: Timestamp) -> (Pod, Option<&'static str>) {
    // Karpenter's annotation may be a time from the pod's start.
    let respite = pod.metadata.annotations.do_not_disrupt.as_ref();
    let respite = respite.and_then(|it| parse_duration(it.0.trim()).ok());
    let is_spared =
        respite.is_some_and(|it| pod.started().is_none_or(|at| now.duration_since(at) < it));
    let has_data = pod.spec.volumes.iter().any(|volume| holds_local_data(volume, &pod.metadata));
    let pod = super::pod::with_its_constraints(pod);
    let footprint = &pod.footprint;
    let anchors = [
        (footprint.do_not_evict || is_spared, "is marked as not to be evicted"),
        (pod.timing.is_some(), "is a running job"),
        (footprint.gang.is_some(), "is in a gang"),
        (footprint.replica_owner().is_none(), "has no ReplicaSet or StatefulSet to recreate it"),
        (pod.constraints.scheduler != scheduler, "belongs to another scheduler"),
        (has_data, "has local data"),
    ];
    (pod, anchors.into_iter().find_map(|(holds, why)| holds.then_some(why)))
}

/// As cluster-autoscaler has it, and with a claim that is deleted with the pod.
fn holds_local_data(volume: &PodVolume, pod: &Meta) -> bool {
    let is_on_disk = volume.empty_dir.as_ref().is_some_and(|dir| dir.medium != "Memory");
    let disposable = pod.annotations.disposable_volumes.as_ref();
    (is_on_disk || volume.host_path.is_some() || volume.ephemeral.is_some())
        && !disposable.is_some_and(|list| list.0.split(',').any(|name| name.trim() == volume.name))
}

/// Why the node must not be emptied.
pub fn node_anchor(node: &wire::Node, includes_karpenter: bool) -> Option<&'static str> {
    let (meta, notes) = (&node.metadata, &node.metadata.annotations);
    let has_any = |keys: [&str; 2]| keys.iter().any(|key| meta.label(key).is_some());
    let is_karpenters = has_any(["karpenter.sh/nodepool", "karpenter.sh/provisioner-name"]);
    let anchors = [
        (
            has_any(["node-role.kubernetes.io/control-plane", "node-role.kubernetes.io/master"]),
            "it runs the control plane",
        ),
        (
            is_set_to(&notes.scale_down_disabled, "true")
                || is_set_to(&notes.do_not_disrupt, "true"),
            "it is marked as not to be removed",
        ),
        (is_karpenters && !includes_karpenter, "it is Karpenter's; see --include-karpenter"),
        (node.spec.unschedulable, "it is cordoned"),
    ];
    anchors.into_iter().find_map(|(holds, why)| holds.then_some(why))
}
