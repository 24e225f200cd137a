//! Which nodes are grouped. It decides how much a search can skip, and never what it finds.

use std::hash::BuildHasher;

use foldhash::fast::FixedState;

use super::forest::Key;
use super::sheet::{CPU, Field, MEMORY, Row};
use crate::engine::cluster::{Cluster, Host, NodeId};
use crate::model::{Resource, cloud};

/// What all the nodes of a tree have in common.
#[derive(PartialEq)]
pub struct Kin {
    /// So that one reading of the tariff prices them all.
    pub clock: usize,
    pub accelerators: Vec<Resource>,
    /// A hash of what pods often select or avoid nodes by. The nodes that they leave out may be the
    /// cheapest, which no bound would rule out.
    pub(super) sort: u64,
}

impl Kin {
    pub(super) fn of(cluster: &Cluster, id: NodeId) -> Self {
        let Host { node, is_foreign, .. } = cluster.host(id);
        let kind = cloud::instance_type(&node.labels);
        let sort = (kind, cluster.spot[id], is_foreign, node.cordoned, &node.taints);
        Self {
            clock: cluster.clock_of(id),
            accelerators: node.allocatable.accelerators().map(|(kind, _)| kind.clone()).collect(),
            sort: FixedState::default().hash_one(sort),
        }
    }
}

/// Within a tree, nodes lie by price and size. Within those, they follow a Z-shaped curve through
/// free CPU, free memory and end time, so that neighbours are near in all three.
pub fn key(row: &Row, has_accelerators: bool, node: NodeId) -> Key {
    // The first bits of a float are its logarithm.
    let log = |field: Field, bits: u32| row[field] >> (31 - bits);
    let has_end = row[Field::BUSY_FOR] != f32::INFINITY.to_bits();
    let end = if has_end { row[Field::BUSY_UNTIL[2]] >> END_STEP } else { 0 };
    let curve = spaced(log(CPU.left, 16)) << 2 | spaced(log(MEMORY.left, 16)) << 1 | spaced(end);
    let parts = [
        (log(Field::SHARE_PRICE, 14).into(), 14),
        (log(CPU.per_unit, 10).into(), 10),
        (log(MEMORY.per_unit, 10).into(), 10),
        (if has_accelerators { log(Field::ACCELERATORS_FREE, 10).into() } else { 0 }, 10),
        (has_end.into(), 1),
        (curve, 48),
        (node as u64, 32),
    ];
    parts.into_iter().fold(0, |key, (part, bits)| key << bits | Key::from(part))
}

/// Ends count in steps of 32 s, which makes two hours as far as a doubling of the free room.
const END_STEP: u32 = 5;

/// The low 16 bits, each followed by two zeros.
fn spaced(bits: u32) -> u64 {
    let steps = [
        (16, 0x0000_ff00_00ff),
        (8, 0x00f0_0f00_f00f),
        (4, 0x0c30_c30c_30c3),
        (2, 0x2492_4924_9249),
    ];
    steps.into_iter().fold(u64::from(bits as u16), |bits, (by, mask)| (bits | bits << by) & mask)
}
