//! What the guards' merits and the baselines' scores have in common.

use super::{Index, Members, NodeId, NodeSet};
use crate::model::Text;

/// A whole number for each node.
pub trait NodeSums {
    fn add(&mut self, nodes: &NodeSet, amount: i32);

    fn add_to_node(&mut self, node: NodeId, amount: i32);

    /// Adds to the nodes that have `value` in the index.
    fn add_to_domain(&mut self, index: Option<&Index<Text>>, value: &str, amount: i32) {
        match index.and_then(|index| index.get(value)) {
            Some(Members::Many(nodes)) => self.add(nodes, amount),
            Some(Members::Few(few)) => {
                few.iter().for_each(|&node| self.add_to_node(node as NodeId, amount))
            }
            None => {}
        }
    }
}
