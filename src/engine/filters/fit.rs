//! Room for the pod's requests, in exact integers. A resource that it does not ask for is not
//! checked, even on a node that is overcommitted in it.

use fearless_simd::{Level, dispatch, i64x8, prelude::*};
use fearless_simd_macros::simd;
use smallvec::SmallVec;

use crate::engine::cluster::{Amounts, Cluster, NodeSet, Stock};
use crate::engine::rejection::{Feasibility, Rejection};
use crate::model::{Pod, Resource};

pub fn filter(level: Level, cluster: &Cluster, pod: &Pod, result: &mut Feasibility) {
    let shortfall = |(resource, amount): (&Resource, i64)| {
        let mut nodes = result.feasible.clone();
        dispatch!(level, simd => keep_short(simd, cluster, resource, amount, |stock| &stock.free, &mut nodes));
        (Rejection::Short(resource.clone()), nodes)
    };
    let shortfalls: SmallVec<[_; 4]> = pod.footprint.requests.iter().map(shortfall).collect();
    result.reject_for_each(shortfalls);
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
    dispatch!(level, simd => keep_short(simd, cluster, resource, amount, |stock| &stock.size, &mut nodes));
    nodes
}

#[simd]
fn keep_short<S: Simd, F: Fn(&Stock) -> &Amounts>(
    simd: S,
    cluster: &Cluster,
    resource: &Resource,
    amount: i64,
    column: F,
    nodes: &mut NodeSet,
) {
    for (word, block) in nodes.as_mut_slice().iter_mut().zip(cluster.blocks()) {
        let Some(stock) = block.stock(resource).filter(|_| *word != 0) else { continue };
        let amounts = column(stock);
        if amount <= amounts.least {
            *word = 0;
        } else if amount <= amounts.most {
            let mut short = 0;
            for (nth, values) in amounts.lanes.as_chunks::<8>().0.iter().enumerate() {
                short |=
                    i64x8::load_array_ref(simd, values).simd_lt(amount).to_bitmask() << (8 * nth);
            }
            *word &= short as usize;
        }
    }
}
