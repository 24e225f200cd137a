//! The nodes that have some trait. Most traits are absent from most clusters, so it knows that at once.

use std::ops::Deref;

use super::{NodeId, NodeSet};

#[derive(Default)]
pub struct Marked {
    nodes: NodeSet,
    count: usize,
}

impl Marked {
    pub fn is_clear(&self) -> bool {
        self.count == 0
    }

    pub(super) fn set(&mut self, node: NodeId, is_marked: bool) {
        self.count = self.count + usize::from(is_marked) - usize::from(self.nodes[node]);
        self.nodes.set(node, is_marked);
    }

    pub(super) fn grow(&mut self, places: usize) {
        self.nodes.grow(places);
    }
}

impl Deref for Marked {
    type Target = NodeSet;

    fn deref(&self) -> &NodeSet {
        &self.nodes
    }
}
