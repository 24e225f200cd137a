//! Keeps pods off nodes that are failing them, are on their way out, or will end before they do.
//!
//! A node that fails its pods frees their room, so it would otherwise win again and again.

use jiff::Timestamp;

use crate::engine::cluster::{Cluster, NodeId, NodeSet};
use crate::model::time::unix_time;
use crate::model::{Node, Pod};

pub fn unhealthy(cluster: &Cluster, now: Timestamp) -> Option<NodeSet> {
    let mut failing =
        cluster.hazards.failing_nodes(now).filter_map(|name| cluster.find(name)).peekable();
    (failing.peek().is_some() || !cluster.leaving.is_clear()).then(|| {
        let mut nodes = cluster.leaving.clone();
        nodes.extend(failing);
        nodes
    })
}

/// By the longer of what it declares and its longest estimate, which for a service is a week.
fn finish(cluster: &Cluster, pod: &Pod, now: Timestamp) -> u32 {
    let declared = pod.timing.as_ref().and_then(|timing| timing.declared).unwrap_or(0);
    let [.., longest] = cluster.forecast(pod).seconds;
    unix_time(now).saturating_add(longest.max(declared))
}

/// The nodes that will end before the pod would, and before all of `others`.
pub fn shorter_lived(
    cluster: &Cluster,
    pod: &Pod,
    now: Timestamp,
    others: &[NodeId],
) -> Option<NodeSet> {
    let ends = others.iter().map(|&node| cluster.last_second(node));
    (!cluster.ending.is_clear())
        .then(|| cluster.ending_in(..ends.fold(finish(cluster, pod, now), u32::min)))
}

/// Those that end before the pod, unless all of `nodes` do. Then it is the ones with under half the time of the last, as
/// keeping the last alone would send every pod to it.
pub fn shortest_lived(
    cluster: &Cluster,
    pod: &Pod,
    now: Timestamp,
    nodes: &NodeSet,
) -> Option<NodeSet> {
    let short_lived = shorter_lived(cluster, pod, now, &[])?;
    if !nodes.is_subset(&short_lived) {
        return Some(short_lived);
    }
    let last = nodes.ones().map(|node| cluster.last_second(node)).max()?;
    Some(cluster.ending_in(..last.midpoint(unix_time(now).min(last))))
}

/// The nodes that are in their last week, and have time for the pod. No service wants them.
pub fn last_chances(cluster: &Cluster, pod: &Pod, now: Timestamp) -> Option<NodeSet> {
    let is_wanted = pod.timing.is_some() && !cluster.ending.is_clear();
    is_wanted
        .then(|| cluster.ending_in(finish(cluster, pod, now)..unix_time(now + Node::LAST_WEEK)))
}
