//! The nodes on which a member would soonest have room, if nothing more came to them.

use std::cmp::Reverse;
use std::collections::BinaryHeap;
use std::sync::Arc;

use crate::engine::cluster::{Cluster, NodeId, NodeSet};
use crate::engine::filters::{self, Rules, Trial};
use crate::model::{Lifetime, OwnerKind, Pod, Text};

/// Whether services must go, and the thousandths of the node that must come free.
type Wait = (bool, u32);

/// For the members of one shape.
pub struct Vigil {
    pub pod: Arc<Pod>,
    nodes: BinaryHeap<Reverse<(Wait, NodeId)>>,
    /// The node that was last taken, whose wait has grown.
    taken: Option<NodeId>,
}

impl Vigil {
    pub fn new(cluster: &Cluster, pod: &Arc<Pod>, within: &NodeSet) -> Self {
        let nodes = filters::admitting(cluster, pod);
        let nodes =
            nodes.intersection(within).map(|node| Reverse((wait(cluster, pod, node), node)));
        Self { pod: pod.clone(), nodes: nodes.collect(), taken: None }
    }

    /// A node that would take the member once its pods had left, but for DaemonSets' and those of
    /// the gangs that are `staying`. Also whether services would have to.
    pub fn next(
        &mut self,
        cluster: &Cluster,
        pod: &Pod,
        staying: &[Text],
    ) -> Option<(NodeId, bool)> {
        self.nodes.extend(self.taken.take().map(|node| Reverse((wait(cluster, pod, node), node))));
        self.nodes.peek()?;
        let rules = Rules::of(cluster, pod).ok()?;
        let stays = |other: &Pod| {
            other.footprint.is_owned_by(OwnerKind::Node)
                || (!other.terminating && other.gang().is_some_and(|it| staying.contains(it)))
        };
        loop {
            let Reverse(((needs_services_gone, _), node)) = self.nodes.pop()?;
            let mut trial = Trial::new(&rules, node);
            cluster.host(node).pods.iter().filter(|it| !stays(it)).for_each(|it| trial.remove(it));
            if trial.passes() {
                self.taken = Some(node);
                return Some((node, needs_services_gone));
            }
        }
    }
}

fn wait(cluster: &Cluster, pod: &Pod, node: NodeId) -> Wait {
    let host = cluster.host(node);
    let lacks = pod.footprint.requests.iter().map(|(resource, amount)| {
        let size = host.node.allocatable.get(resource).max(1) as f64;
        (amount as f64 + host.usage.requested.get(resource) as f64 - size) / size
    });
    let will_end = |other: &Pod| {
        other.terminating
            || (other.footprint.lifetime == Lifetime::Job && other.gang() != pod.gang())
    };
    (!host.has_room_for(pod, will_end), (lacks.fold(0.0, f64::max) * 1000.0) as u32)
}
