//! Leaves room for other schedulers' pods.
//!
//! If two schedulers give away the same room, the kubelet fails one of the pods for good. So for a
//! few seconds we yield to a pending pod that can go to only one node, and on a node that has just
//! joined, to the DaemonSet pods that are about to be created. This is no filter: a pod that has to
//! yield everywhere waits, and is not marked unschedulable.

use jiff::Timestamp;

use super::cluster::NodeSet;
use super::filters::{Rules, Trial};
use crate::model::Pod;

/// Takes out of `nodes`, and returns, those where the pod has to yield.
pub fn yield_room(rules: &Rules, now: Timestamp, nodes: &mut NodeSet) -> NodeSet {
    let cluster = rules.cluster;
    if cluster.hazards.new_nodes(now).next().is_none()
        && cluster.hazards.rivals(now).next().is_none()
    {
        return NodeSet::new();
    }
    let mut yielded = cluster.no_nodes();
    yielded.extend(cluster.hazards.new_nodes(now).filter_map(|name| cluster.find(name)));
    for (name, rivals) in cluster.hazards.rivals(now) {
        let Some(node) = cluster.find(name).filter(|&node| nodes[node]) else { continue };
        let mut trial = Trial::new(rules, node);
        let leaving = |pod: &Pod| pod.terminating;
        rivals
            .filter(|rival| cluster.host(node).has_room_for(rival, leaving))
            .for_each(|rival| trial.add(rival));
        if !trial.passes() {
            yielded.insert(node);
        }
    }
    yielded.intersect_with(nodes);
    nodes.difference_with(&yielded);
    yielded
}
