//! Keeps pods off nodes that are failing them, or are on their way out.
//!
//! A node that fails its pods frees their room, so it would otherwise win again and again.

use jiff::Timestamp;

use crate::engine::cluster::{Cluster, NodeSet};

pub fn unhealthy(cluster: &Cluster, now: Timestamp) -> Option<NodeSet> {
    let mut failing =
        cluster.hazards.failing_nodes(now).filter_map(|name| cluster.find(name)).peekable();
    (failing.peek().is_some() || !cluster.leaving.is_clear()).then(|| {
        let mut nodes = cluster.leaving.clone();
        nodes.extend(failing);
        nodes
    })
}
