//! Keeps a ReplicaSet or StatefulSet from losing too much with one zone or one node.

use super::merits::Merits;
use crate::engine::cluster::Cluster;
use crate::engine::cluster::NodeSums;
use crate::model::Pod;

/// A node loses a point for each replica over a third in its zone, and over a fifth on itself.
pub fn score(cluster: &Cluster, pod: &Pod, merits: &mut Merits) {
    let owner = pod.footprint.replica_owner();
    let Some(replicas) = owner.and_then(|owner| cluster.replicas.get(&owner.uid)) else { return };
    let excess =
        |count: u32, share| (count + 1).saturating_sub((replicas.total + 1).div_ceil(share)) as i32;
    for (zone, count) in replicas.by_zone.iter().filter(|&(_, count)| excess(count, 3) > 0) {
        merits.add_to_domain(Some(&cluster.zones), zone, -excess(count, 3));
    }
    if excess(replicas.most_together, 5) == 0 {
        return;
    }
    for (&node, count) in replicas.by_node.iter().filter(|&(_, count)| excess(count, 5) > 0) {
        merits.add_to_node(node, -excess(count, 5));
    }
}
