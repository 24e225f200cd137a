//! Which nodes can take a pod, and which filter turned each of the others away.

use std::fmt;

use super::cluster::{Cluster, NodeId, NodeSet};
use super::rejection::{Refusal, Rejection};

/// The filters' answer for every node.
#[derive(Default)]
pub struct Feasibility {
    pub node_count: usize,
    pub feasible: NodeSet,
    /// A node is listed under its first failing filter, and under each resource that it lacks.
    pub rejections: Vec<(Rejection, NodeSet)>,
    pub refusal: Option<Refusal>,
}

impl Feasibility {
    pub(super) fn of_all(cluster: &Cluster) -> Self {
        let (node_count, feasible) = (cluster.node_count(), cluster.present.clone());
        Self { node_count, feasible, rejections: Vec::new(), refusal: None }
    }

    pub(super) fn refused(cluster: &Cluster, refusal: Refusal) -> Self {
        Self { feasible: cluster.no_nodes(), refusal: Some(refusal), ..Self::of_all(cluster) }
    }

    fn nodes_for(&mut self, reason: Rejection) -> &mut NodeSet {
        let at =
            self.rejections.iter().position(|(known, _)| *known == reason).unwrap_or_else(|| {
                self.rejections.push((reason, NodeSet::with_capacity(self.feasible.len())));
                self.rejections.len() - 1
            });
        &mut self.rejections[at].1
    }

    /// Rejects a feasible node, if there is any reason to.
    pub(super) fn reject_node(
        &mut self,
        node: NodeId,
        reasons: impl IntoIterator<Item = Rejection>,
    ) {
        for reason in reasons {
            self.feasible.remove(node);
            self.nodes_for(reason).insert(node);
        }
    }

    /// Rejects those of `nodes` that are still feasible.
    pub(super) fn reject(&mut self, reason: Rejection, mut nodes: NodeSet) {
        nodes.intersect_with(&self.feasible);
        self.reject_for_each([(reason, nodes)]);
    }

    /// Rejects feasible nodes, each of which may have several of the reasons.
    pub(super) fn reject_for_each(&mut self, sets: impl IntoIterator<Item = (Rejection, NodeSet)>) {
        for (reason, nodes) in sets.into_iter().filter(|(_, nodes)| !nodes.is_clear()) {
            self.feasible.difference_with(&nodes);
            match self.rejections.iter_mut().find(|(known, _)| *known == reason) {
                Some((_, known)) => known.union_with(&nodes),
                None => self.rejections.push((reason, nodes)),
            }
        }
    }

    /// Rejects the feasible nodes that are not in `nodes`.
    pub(super) fn require(&mut self, reason: Rejection, nodes: &NodeSet) {
        let mut others = self.feasible.clone();
        others.difference_with(nodes);
        self.reject_for_each([(reason, others)]);
    }

    /// The text of the `Unschedulable` condition.
    pub fn message(&self) -> String {
        let counts = self.rejections.iter().map(|(reason, nodes)| (reason, nodes.count_ones(..)));
        match &self.refusal {
            _ if self.node_count == 0 => "no nodes available to schedule pods".into(),
            Some(refusal) => format!("0/{} nodes are available: {refusal}.", self.node_count),
            None => unavailable(self.node_count, counts),
        }
    }
}

pub fn unavailable(
    nodes: usize,
    counts: impl IntoIterator<Item = (impl fmt::Display, usize)>,
) -> String {
    let counts = counts.into_iter().filter(|&(_, count)| count > 0);
    let mut reasons: Vec<String> =
        counts.map(|(reason, count)| format!("{count} {reason}")).collect();
    // As text, count and all, because upstream does.
    reasons.sort();
    format!("0/{nodes} nodes are available: {}.", reasons.join(", "))
}
