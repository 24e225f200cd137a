//! Work on a block that the next replica can reuse, since a placement changes one block.
//!
//! Invariant: a result depends only on the key, the block's own nodes, and which of them are in
//! question. Reuse then changes the speed and never the answer.

use std::sync::Arc;

use super::cluster::{Cluster, NodeSet};
use crate::model::Footprint;

/// A result for each block.
pub struct Memo<K, T> {
    key: Option<(Arc<Footprint>, K)>,
    entries: Vec<Entry<T>>,
}

/// With the version of the block, and its nodes that were in question.
type Entry<T> = (Option<(u64, usize)>, T);

/// The results for some blocks in a row.
pub struct Stretch<'a, T> {
    first: usize,
    entries: &'a mut [Entry<T>],
}

impl<K, T> Default for Memo<K, T> {
    fn default() -> Self {
        Self { key: None, entries: Vec::new() }
    }
}

impl<K: PartialEq, T: Default> Memo<K, T> {
    /// Forgets all, unless the last pod had the same footprint and key.
    pub fn recall(&mut self, footprint: &Arc<Footprint>, key: K) {
        if !self.is_for(footprint) || self.key.as_ref().is_none_or(|(_, known)| *known != key) {
            self.forget();
            self.key = Some((footprint.clone(), key));
        }
    }

    pub fn is_for(&self, footprint: &Arc<Footprint>) -> bool {
        self.key.as_ref().is_some_and(|(known, _)| Arc::ptr_eq(known, footprint))
    }

    pub fn forget(&mut self) {
        self.key = None;
        self.entries.iter_mut().for_each(|(stamp, _)| *stamp = None);
    }

    pub fn all(&mut self, cluster: &Cluster) -> Stretch<'_, T> {
        self.entries.resize_with(cluster.versions().len(), Default::default);
        Stretch { first: 0, entries: &mut self.entries }
    }
}

impl<'a, T> Stretch<'a, T> {
    /// Into at most this many.
    pub fn split(self, parts: usize) -> impl Iterator<Item = Self> {
        let length = self.entries.len().div_ceil(parts).max(1);
        let parts = self.entries.chunks_mut(length).zip((self.first..).step_by(length));
        parts.map(|(entries, first)| Self { first, entries })
    }

    /// How many blocks [`Self::refresh`] would do.
    pub fn stale_count(&self, cluster: &Cluster, nodes: &NodeSet) -> usize {
        let entries = self.entries.iter().zip(stamps(self.first, cluster, nodes));
        entries.filter(|((stamp, _), now)| *stamp != Some(*now)).count()
    }

    /// Has `work` do each block again that has changed.
    pub fn refresh(
        &mut self,
        cluster: &Cluster,
        nodes: &NodeSet,
        mut work: impl FnMut(usize, &mut T),
    ) {
        let entries = self.entries.iter_mut().zip(stamps(self.first, cluster, nodes));
        for (((stamp, result), now), block) in entries.zip(self.first..) {
            if stamp.replace(now) != Some(now) {
                work(block, result);
            }
        }
    }

    pub fn results(&self) -> impl Iterator<Item = &T> {
        self.entries.iter().map(|(_, result)| result)
    }

    pub fn of_block(&mut self, block: usize) -> &mut T {
        &mut self.entries[block - self.first].1
    }
}

fn stamps(first: usize, cluster: &Cluster, nodes: &NodeSet) -> impl Iterator<Item = (u64, usize)> {
    cluster.versions()[first..].iter().copied().zip(nodes.as_slice()[first..].iter().copied())
}
