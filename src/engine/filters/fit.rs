//! Room for the pod's requests, in exact integers. A resource that it does not ask for is not
//! checked, even on a node that is overcommitted in it.

use fearless_simd::{Level, dispatch, i64x8, prelude::*};
use smallvec::SmallVec;

use crate::engine::cluster::{Amounts, Cluster, NodeSet};
use crate::engine::feasibility::Feasibility;
use crate::engine::rejection::Rejection;
use crate::model::{Pod, Resource};

/// How many amounts are remembered.
const MOST_SHORTAGES: usize = 64;

/// The nodes that are short of the amounts that pods have lately asked for, the latest first. A
/// placement changes one block, so the next replica reads only that.
#[derive(Default)]
pub struct Shortages(Vec<Shortage>);

struct Shortage {
    resource: Resource,
    amount: i64,
    nodes: NodeSet,
    /// The cluster's version that they are of.
    seen: u64,
}

impl Shortages {
    pub fn filter(&mut self, level: Level, cluster: &Cluster, pod: &Pod, result: &mut Feasibility) {
        let shortfall = |(resource, amount): (&Resource, i64)| {
            let short = self.of(level, cluster, resource, amount);
            let mut nodes = (!short.is_disjoint(&result.feasible)).then(|| short.clone())?;
            nodes.intersect_with(&result.feasible);
            Some((Rejection::Short(resource.clone()), nodes))
        };
        let shortfalls: SmallVec<_, 4> =
            pod.footprint.requests.iter().filter_map(shortfall).collect();
        result.reject_for_each(shortfalls);
    }

    fn of(
        &mut self,
        level: Level,
        cluster: &Cluster,
        resource: &Resource,
        amount: i64,
    ) -> &NodeSet {
        let known = self.0.iter().position(|it| it.amount == amount && it.resource == *resource);
        if known.is_none() {
            self.0.truncate(MOST_SHORTAGES - 1);
            self.0.push(Shortage {
                resource: resource.clone(),
                amount,
                nodes: NodeSet::new(),
                seen: 0,
            });
        }
        let at = known.unwrap_or(self.0.len() - 1);
        self.0[..=at].rotate_right(1);
        let Shortage { nodes, seen, .. } = &mut self.0[0];
        nodes.grow(cluster.present.len());
        let changed = cluster.blocks_changed_since(std::mem::replace(seen, cluster.version().1));
        let (blocks, words) = (cluster.blocks(), nodes.as_mut_slice());
        dispatch!(level, simd => for nth in changed {
            words[nth] = short_lanes(simd, blocks[nth].stock(resource).map(|it| &it.free), amount);
        });
        nodes
    }
}

/// Those of `nodes` that would be short of the resource even if they were empty.
pub fn too_small(
    level: Level,
    cluster: &Cluster,
    pod: &Pod,
    resource: &Resource,
    mut nodes: NodeSet,
) -> NodeSet {
    let amount = pod.footprint.requests.get(resource);
    let words =
        nodes.as_mut_slice().iter_mut().zip(cluster.blocks()).filter(|(word, _)| **word != 0);
    dispatch!(level, simd => for (word, block) in words {
        *word &= short_lanes(simd, block.stock(resource).map(|it| &it.size), amount);
    });
    nodes
}

#[inline(always)]
fn short_lanes<S: Simd>(simd: S, amounts: Option<&Amounts>, amount: i64) -> usize {
    let Some(amounts) = amounts.filter(|it| amount <= it.most) else { return usize::MAX };
    let mut short = 0;
    if amount > amounts.least {
        for (nth, values) in amounts.lanes.as_chunks::<8>().0.iter().enumerate() {
            short |= i64x8::load_array_ref(simd, values).simd_lt(amount).to_bitmask() << (8 * nth);
        }
    }
    short as usize
}
