//! Work on a stretch of blocks that the next replica can reuse, since a placement changes one block.
//!
//! Invariant: a result depends only on the key, the stretch's own nodes, and which of them are in
//! question. Reuse then changes the speed and never the answer.

use std::ops::Range;
use std::sync::Arc;

use super::cluster::{Cluster, NodeSet};
use crate::model::Footprint;

/// A result for each stretch of `BLOCKS`.
pub struct Memo<K, T, const BLOCKS: usize> {
    key: Option<(Arc<Footprint>, K)>,
    stretches: Vec<(Option<Stamp<BLOCKS>>, T)>,
}

/// The version of each block, and its nodes that were in question.
type Stamp<const BLOCKS: usize> = [(u64, usize); BLOCKS];

impl<K, T, const BLOCKS: usize> Default for Memo<K, T, BLOCKS> {
    fn default() -> Self {
        Self { key: None, stretches: Vec::new() }
    }
}

impl<K: PartialEq, T: Default, const BLOCKS: usize> Memo<K, T, BLOCKS> {
    /// Returns whether the last pod had the same footprint and key. If not, all is forgotten.
    pub fn recall(&mut self, footprint: &Arc<Footprint>, key: K) -> bool {
        let is_same =
            self.is_for(footprint) && self.key.as_ref().is_some_and(|(_, known)| *known == key);
        if !is_same {
            self.forget();
            self.key = Some((footprint.clone(), key));
        }
        is_same
    }

    pub fn is_for(&self, footprint: &Arc<Footprint>) -> bool {
        self.key.as_ref().is_some_and(|(known, _)| Arc::ptr_eq(known, footprint))
    }

    pub fn forget(&mut self) {
        self.key = None;
        self.stretches.iter_mut().for_each(|(stamp, _)| *stamp = None);
    }

    /// Has `work` do each stretch again that has changed.
    pub fn refresh(
        &mut self,
        cluster: &Cluster,
        nodes: &NodeSet,
        mut work: impl FnMut(Range<usize>, &mut T),
    ) {
        let (versions, words) = (cluster.versions(), nodes.as_slice());
        self.stretches.resize_with(versions.len().div_ceil(BLOCKS), Default::default);
        for ((stamp, result), first) in self.stretches.iter_mut().zip((0..).step_by(BLOCKS)) {
            let now = std::array::from_fn(|nth| {
                versions.get(first + nth).map_or((0, 0), |&it| (it, words[first + nth]))
            });
            if stamp.replace(now) != Some(now) {
                work(first..versions.len().min(first + BLOCKS), result);
            }
        }
    }

    pub fn results(&mut self) -> impl Iterator<Item = &mut T> {
        self.stretches.iter_mut().map(|(_, result)| result)
    }

    pub fn of_block(&mut self, block: usize) -> &mut T {
        &mut self.stretches[block / BLOCKS].1
    }
}
