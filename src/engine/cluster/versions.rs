//! What has changed since when, so that work on the rest can be kept.

use super::{BLOCK, Cluster, NodeId};

/// Blocks are passed over this many at a time.
const STRIDE: usize = 32;

impl Cluster {
    /// How often the nodes have been laid out, and how many changes there have been.
    pub(in crate::engine) fn version(&self) -> (u64, u64) {
        (self.layouts, self.changes)
    }

    pub(in crate::engine) fn versions(&self) -> &[u64] {
        &self.versions
    }

    pub(in crate::engine) fn blocks_changed_since(&self, seen: u64) -> impl Iterator<Item = usize> {
        let strides = self.stride_versions.iter().enumerate().filter(move |(_, it)| **it > seen);
        let blocks =
            strides.flat_map(|(nth, _)| nth * STRIDE..self.versions.len().min((nth + 1) * STRIDE));
        blocks.filter(move |&nth| self.versions[nth] > seen)
    }

    /// It includes the nodes that have left.
    pub(in crate::engine) fn changed_since(&self, seen: u64) -> impl Iterator<Item = NodeId> {
        self.blocks_changed_since(seen).flat_map(move |nth| {
            let lanes = self.blocks[nth].versions.iter().zip(nth * BLOCK..);
            lanes.filter(move |(version, _)| **version > seen).map(|(_, node)| node)
        })
    }

    pub(super) fn touch(&mut self, id: NodeId) {
        self.changes += 1;
        self.stride_versions.resize(self.versions.len().div_ceil(STRIDE), 0);
        self.stride_versions[id / BLOCK / STRIDE] = self.changes;
        self.versions[id / BLOCK] = self.changes;
        self.blocks[id / BLOCK].versions[id % BLOCK] = self.changes;
    }
}
