//! A whole number for each node, for the guards that add up several considerations.
//!
//! Numbers are held a bit at a time, as node sets. They are small, so a sum over all nodes takes a
//! few operations on sets.

use smallvec::SmallVec;

use crate::engine::cluster::{BLOCK, Cluster, NodeId, NodeSet, NodeSums};
use crate::pareto::each_lane;

/// Higher is better. It costs nothing until something is added.
pub struct Merits {
    gains: Sums,
    losses: Sums,
}

/// For each bit, from the lowest, the nodes whose sum has it.
struct Sums {
    bits: Vec<NodeSet>,
    places: usize,
}

impl NodeSums for Merits {
    fn add(&mut self, nodes: &NodeSet, amount: i32) {
        self.side(amount).add(0, nodes.as_slice(), amount.unsigned_abs().into());
    }

    fn add_to_node(&mut self, node: NodeId, amount: i32) {
        self.side(amount).add(node / BLOCK, &[1 << (node % BLOCK)], amount.unsigned_abs().into());
    }
}

impl Merits {
    pub fn new(cluster: &Cluster) -> Self {
        let sums = || Sums { bits: Vec::new(), places: cluster.present.len() };
        Self { gains: sums(), losses: sums() }
    }

    /// Those of `nodes` that score under the best of them.
    pub fn below_best(self, nodes: &NodeSet) -> Option<NodeSet> {
        let Self { gains, mut losses } = self;
        // To miss a gain is to lose it.
        for (bit, mut missed) in gains.bits.into_iter().enumerate() {
            missed.toggle_range(..);
            losses.add(0, missed.as_slice(), 1 << bit);
        }
        let mut best = (!losses.bits.is_empty()).then(|| nodes.clone())?;
        for losers in losses.bits.iter().rev() {
            if !best.is_subset(losers) {
                best.difference_with(losers);
            }
        }
        best.symmetric_difference_with(nodes);
        Some(best)
    }

    fn side(&mut self, amount: i32) -> &mut Sums {
        if amount > 0 { &mut self.gains } else { &mut self.losses }
    }
}

impl Sums {
    /// Adds to the nodes in `words`, which begin at block `first`.
    fn add(&mut self, first: usize, words: &[usize], amount: u64) {
        for lowest in each_lane(amount) {
            let mut carries = SmallVec::<usize, 1>::from(words);
            for bit in lowest.. {
                let empty = || NodeSet::with_capacity(self.places);
                self.bits.resize_with(self.bits.len().max(bit + 1), empty);
                let mut any_carry = 0;
                for (word, carry) in
                    self.bits[bit].as_mut_slice()[first..].iter_mut().zip(&mut carries)
                {
                    (*word, *carry) = (*word ^ *carry, *word & *carry);
                    any_carry |= *carry;
                }
                if any_carry == 0 {
                    break;
                }
            }
        }
    }
}
