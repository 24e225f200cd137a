//! Cordons and taints.

use crate::engine::cluster::{Cluster, NodeSet};
use crate::engine::feasibility::Feasibility;
use crate::engine::rejection::Rejection;
use crate::model::{Effect, Pod, Taint, Text};

/// Tolerating this gets a pod past a cordon, whether or not the node bears the taint.
static CORDON: Taint = Taint {
    key: Text::const_new("node.kubernetes.io/unschedulable"),
    value: Text::const_new(""),
    effect: Effect::NoSchedule,
};

pub fn filter(cluster: &Cluster, pod: &Pod, result: &mut Feasibility) {
    if !cluster.cordoned.is_clear() && !pod.constraints.tolerates(&CORDON) {
        result.reject(Rejection::Cordoned, cluster.cordoned.clone());
    }
    if !cluster.taints.is_empty() {
        result.reject(Rejection::Tainted, repelling(cluster, pod));
    }
}

/// The nodes with a hard taint that the pod does not tolerate.
pub fn repelling(cluster: &Cluster, pod: &Pod) -> NodeSet {
    let mut nodes = cluster.no_nodes();
    cluster.taints.add_where(&mut nodes, |taint| repels(taint, pod));
    nodes
}

pub fn repels(taint: &Taint, pod: &Pod) -> bool {
    taint.effect != Effect::PreferNoSchedule && !pod.constraints.tolerates(taint)
}
