//! The least harm that preempting on a node could do, read from its tiers and not from its pods.
//!
//! Most nodes can then be passed over: they cannot beat the best so far, or cannot make room at all.

use std::cmp::Reverse;

use super::candidate::{Harm, weight};
use crate::engine::cluster::{BLOCK, Cluster, NodeId, Room, room_of};
use crate::model::Pod;

pub enum Floor {
    Harm(Harm),
    /// Whether it would still be short of CPU, and of memory, with every lower pod gone.
    Short([bool; 2]),
}

/// The node must have a pod of lower priority.
#[inline]
pub fn of(cluster: &Cluster, pod: &Pod, node: NodeId) -> Floor {
    let (block, requests) = (&cluster.blocks()[node / BLOCK], room_of(pod));
    let free = [&block.cpu, &block.memory].map(|gauge| gauge.stock.free.lanes[node % BLOCK]);
    let lack: Room = [0, 1]
        .map(|nth| if requests[nth] == 0 { 0 } else { requests[nth].saturating_sub(free[nth]) });

    let (mut left, mut largest) = (lack, [1; 2]);
    for tier in cluster.host(node).usage.tiers.below(pod.footprint.priority) {
        left = [0, 1].map(|nth| left[nth].saturating_sub(tier.total[nth]));
        largest = [0, 1].map(|nth| tier.largest[nth].max(largest[nth]));
        if left[0] <= 0 && left[1] <= 0 {
            // As if each victim were as large as the largest, and all but one of the lowest priority.
            let more = |nth: usize| {
                if lack[nth] <= largest[nth] { 0 } else { (lack[nth] - 1) / largest[nth] }
            };
            let others = more(0).max(more(1));
            return Floor::Harm(Harm {
                broken_budgets: 0,
                top_priority: tier.priority,
                priority_sum: weight(tier.priority)
                    + others * weight(block.lowest_priority[node % BLOCK]),
                victims: others as usize + 1,
                earliness: Reverse(tier.latest_start),
            });
        }
    }
    Floor::Short(left.map(|left| left > 0))
}
