//! When nodes end, by their annotations and their NodeClaims.

use std::ops::RangeBounds;

use jiff::Timestamp;

use super::{BLOCK, Cluster, NodeId, NodeSet};
use crate::model::Node;
use crate::model::time::unix_time;

impl Cluster {
    /// The earlier of the two.
    pub fn end_of(&self, node: &Node) -> Option<Timestamp> {
        let expires = self.facts.node_claim(&node.name).and_then(|claim| claim.expires);
        node.available_until.into_iter().chain(expires).min()
    }

    /// In Unix seconds, like the next. It is the greatest of all for a node with no end.
    pub(in crate::engine) fn last_second(&self, node: NodeId) -> u32 {
        self.blocks[node / BLOCK].ends_at[node % BLOCK]
    }

    pub(in crate::engine) fn ending_in(&self, times: impl RangeBounds<u32>) -> NodeSet {
        let mut nodes = self.ending.clone();
        for (word, block) in nodes.as_mut_slice().iter_mut().zip(&self.blocks) {
            if *word != 0 {
                let lanes = block.ends_at.iter().rev();
                *word &= lanes.fold(0, |word, end| word << 1 | usize::from(times.contains(end)));
            }
        }
        nodes
    }

    /// Takes in a change to the node's claim.
    pub(in crate::engine) fn review_end(&mut self, name: &str) {
        if let Some(id) = self.find(name) {
            let host = self.take(id);
            self.index_end(id, &host.node, true);
            self.store(id, host);
        }
    }

    pub(super) fn index_end(&mut self, id: NodeId, node: &Node, present: bool) {
        let end = self.end_of(node).filter(|_| present);
        let is_drifted = self.facts.node_claim(&node.name).is_some_and(|claim| claim.is_drifted);
        self.ending.set(id, end.is_some());
        self.leaving.set(id, present && (node.is_leaving() || is_drifted));
        self.blocks[id / BLOCK].ends_at[id % BLOCK] = end.map_or(u32::MAX, unix_time);
    }
}
