//! The NodeResourcesFit and NodeResourcesBalancedAllocation scores.
//!
//! Upstream divides whole numbers. Rounding a quotient of `f64`s down gives the same, and is quicker.

use fearless_simd::{Level, dispatch, f64x8, prelude::*};
use fearless_simd_macros::simd;

use super::FULL_MARKS;
use crate::engine::cluster::{Block, Column, Gauge};
use crate::model::Footprint;

const LANES: usize = 8;

/// Writes the scores of at least the block's `lanes`. A profile that `packs` has MostAllocated alone:
/// the balance score would often cancel it out.
pub fn score(
    level: Level,
    block: &Block,
    lanes: usize,
    pod: &Footprint,
    packs: bool,
    scores: &mut Column<i32>,
) {
    dispatch!(level, simd => score_block(simd, block, lanes, pod, packs, scores));
}

#[simd]
fn score_block<S: Simd>(
    simd: S,
    block: &Block,
    lanes: usize,
    pod: &Footprint,
    packs: bool,
    scores: &mut Column<i32>,
) {
    let balances = !packs && (pod.requests.cpu != 0 || pod.requests.memory != 0);
    for (part, scores) in scores.as_chunks_mut::<LANES>().0.iter_mut().enumerate() {
        if (lanes >> (part * LANES)) as u8 == 0 {
            continue;
        }
        let cpu = Lanes::of(simd, &block.cpu, part);
        let memory = Lanes::of(simd, &block.memory, part);
        // A resource that the node lacks is left out of the mean, and leaves nothing to balance.
        let has_both = cpu.size.min(memory.size).simd_gt(0.0);
        let sum = cpu.marks(pod.ranked_cpu, packs) + memory.marks(pod.ranked_memory, packs);
        let mut total = has_both.select((sum * 0.5).floor(), sum);
        if balances {
            let gap = (cpu.share(pod.requests.cpu) - memory.share(pod.requests.memory)).abs();
            let gap = has_both.select(gap, f64x8::splat(simd, 0.0));
            total += ((gap * -0.5 + 1.0) * FULL_MARKS).floor();
        }
        // Adding this leaves a small whole number in the low bits, which is quicker than converting.
        let total = total + (1u64 << 52) as f64;
        *scores = std::array::from_fn(|lane| total[lane].to_bits() as i32);
    }
}

/// One resource of eight nodes.
struct Lanes<'a, S: Simd> {
    simd: S,
    gauge: &'a Gauge,
    part: usize,
    size: f64x8<S>,
}

impl<'a, S: Simd> Lanes<'a, S> {
    #[inline(always)]
    fn of(simd: S, gauge: &'a Gauge, part: usize) -> Self {
        Self { simd, gauge, part, size: load(simd, &gauge.as_upstream.size, part) }
    }

    /// For the share in use afterwards if it `packs`, and else for the share left.
    #[inline(always)]
    fn marks(&self, amount: i64, packs: bool) -> f64x8<S> {
        let used = (load(self.simd, &self.gauge.as_upstream.ranked, self.part) + amount as f64)
            .min(self.size);
        let counted = if packs { used } else { self.size - used };
        (counted * FULL_MARKS / self.size.max(1.0)).floor()
    }

    /// The share in use afterwards, by true requests.
    #[inline(always)]
    fn share(&self, amount: i64) -> f64x8<S> {
        let used = load(self.simd, &self.gauge.as_upstream.requested, self.part) + amount as f64;
        (used / self.size.max(1.0)).min(1.0)
    }
}

#[inline(always)]
fn load<S: Simd>(simd: S, column: &Column<f64>, part: usize) -> f64x8<S> {
    f64x8::load_array_ref(simd, &column.as_chunks().0[part])
}
