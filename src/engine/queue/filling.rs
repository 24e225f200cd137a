//! Which waiting pod best fills what is left of a node.
//!
//! A pod gains by its size, and loses by the room that it would leave in a mix of CPU, memory,
//! accelerators and pod places that the rest of the backlog could not fill. Both count most in the
//! resource that the backlog needs most nodes for.

use fearless_simd::{Level, dispatch, f32x16, prelude::*};
use fearless_simd_macros::simd;

use crate::model::Resources;
use crate::pareto::LANES;

/// How much more a share of wasted room counts than a share that is filled.
const WASTE_WEIGHT: f32 = 2.0;
/// Once so few pods would end a node, the endings after each of the best few are compared.
const ENDING: usize = 3;
const RIVALS: usize = 6;
/// Another ending must fill this much more of the node, since it uses up smaller pods.
const LEAST_GAIN: f32 = 0.02;

pub const KINDS: usize = 4;
pub type Size = [i64; KINDS];

pub fn size_of(amounts: &Resources) -> Size {
    [amounts.cpu, amounts.memory, amounts.accelerator_count(), amounts.pods]
}

/// What is left of a node.
pub struct Gap {
    pub size: Size,
    pub free: Size,
    /// The length that would suit it best, and the longest that it has time for.
    pub seconds: u32,
    pub longest: u32,
}

#[derive(Clone, Copy)]
pub enum Wanted {
    BestFit,
    /// Of those that fit, by CPU.
    Largest,
    Smallest,
    /// A pod to start the next node with: of those not yet tried, the longest and then the largest.
    Opener,
}

/// Sixteen shapes.
#[derive(Default)]
pub struct Columns {
    pub sizes: [[f32; LANES]; KINDS],
    pub seconds: [f32; LANES],
    /// 1 where there are pods, and where some of them have yet to be tried.
    pub pods: [f32; LANES],
    pub ready: [f32; LANES],
}

/// The place of the wanted shape. `demand` is what all the pods of these shapes add up to.
pub fn find(
    level: Level,
    (shapes, demand): (&[Columns], &[i128; KINDS]),
    wanted: Wanted,
    gap: &Gap,
) -> Option<usize> {
    let best =
        |gap: &Measure, below| dispatch!(level, simd => best(simd, shapes, wanted, gap, below));
    let gap = Measure::new(gap, demand);
    let (first, mut score) = best(&gap, f32::INFINITY)?;
    // The share of the node that is left unfilled if it ends soon after this pod.
    let unfilled = |mut place| {
        let mut gap = gap;
        for _ in 0..ENDING {
            gap.take(&shapes[place / LANES], place % LANES);
            match best(&gap, f32::INFINITY) {
                Some((next, _)) => place = next,
                None => return Some(gap.free_share()),
            }
        }
        None
    };
    let ending = matches!(wanted, Wanted::BestFit).then(|| unfilled(first)).flatten();
    let (mut winner, mut to_beat) = (first, ending.map_or(0.0, |it| it - LEAST_GAIN));
    for _ in 1..RIVALS {
        let Some((rival, lower)) = (to_beat > 0.0).then(|| best(&gap, score)).flatten() else {
            break;
        };
        score = lower;
        if let Some(left) = unfilled(rival).filter(|&left| left < to_beat) {
            (winner, to_beat) = (rival, left);
        }
    }
    Some(winner)
}

/// A gap, against the backlog. Shares are of the node.
#[derive(Clone, Copy)]
struct Measure {
    free: [f32; KINDS],
    share_per_unit: [f32; KINDS],
    /// The backlog's share of each resource, where the greatest is 1.
    mix: [f32; KINDS],
    weights: [f32; KINDS],
    seconds: f32,
    longest: f32,
}

impl Measure {
    fn new(gap: &Gap, demand: &[i128; KINDS]) -> Self {
        let share_per_unit = gap.size.map(|it| if it > 0 { (it as f32).recip() } else { 0.0 });
        let nodes: [f32; KINDS] = std::array::from_fn(|it| demand[it] as f32 * share_per_unit[it]);
        let most = nodes.into_iter().fold(f32::MIN_POSITIVE, f32::max);
        let mix = nodes.map(|nodes| nodes / most);
        Self {
            free: gap.free.map(|free| free.max(0) as f32),
            share_per_unit,
            mix,
            weights: mix.map(|it| (it * it) * (it * it)),
            seconds: gap.seconds as f32,
            longest: gap.longest as f32,
        }
    }

    fn take(&mut self, shapes: &Columns, lane: usize) {
        self.free.iter_mut().zip(&shapes.sizes).for_each(|(free, sizes)| *free -= sizes[lane]);
    }

    fn free_share(&self) -> f32 {
        (0..KINDS).map(|it| self.free[it] * self.share_per_unit[it] * self.weights[it]).sum()
    }

    #[inline(always)]
    fn gain<S: Simd>(&self, simd: S, sizes: &[f32x16<S>; KINDS]) -> f32x16<S> {
        let mut gain = f32x16::splat(simd, 0.0);
        for (kind, &size) in sizes.iter().enumerate() {
            gain += size * (self.share_per_unit[kind] * self.weights[kind]);
        }
        gain
    }

    #[inline(always)]
    fn waste<S: Simd>(&self, simd: S, sizes: &[f32x16<S>; KINDS]) -> f32x16<S> {
        // How much of the backlog's mix would still fit.
        let (mut left, mut usable) = (*sizes, f32x16::splat(simd, 1.0));
        for (kind, left) in left.iter_mut().enumerate() {
            *left = (f32x16::splat(simd, self.free[kind]) - *left) * self.share_per_unit[kind];
            if self.mix[kind] > 0.0 {
                usable = usable.min(*left * self.mix[kind].recip());
            }
        }
        let mut waste = f32x16::splat(simd, 0.0);
        for (kind, &left) in left.iter().enumerate() {
            // A node filled with the mix has this much over anyway.
            let spare = 1.0 - self.mix[kind];
            waste += (left - usable * self.mix[kind] - spare).max(0.0) * self.weights[kind];
        }
        waste
    }
}

/// The place of the first shape with the highest score that is `below`, and that score.
#[simd]
fn best<S: Simd>(
    simd: S,
    columns: &[Columns],
    wanted: Wanted,
    gap: &Measure,
    below: f32,
) -> Option<(usize, f32)> {
    let (mut top, mut place) = (f32::NEG_INFINITY, None);
    let none = f32x16::splat(simd, top);
    for (nth, shapes) in columns.iter().enumerate() {
        let mut sizes = [none; KINDS];
        let seconds = f32x16::load_array_ref(simd, &shapes.seconds);
        let mut suits = f32x16::load_array_ref(simd, &shapes.pods).simd_gt(0.0);
        for (kind, size) in sizes.iter_mut().enumerate() {
            *size = f32x16::load_array_ref(simd, &shapes.sizes[kind]);
            suits &= size.simd_le(gap.free[kind]);
        }
        if !suits.any_true() {
            continue;
        }
        let scores = match wanted {
            Wanted::BestFit => {
                suits &= seconds.simd_le(gap.longest);
                let nearness = (seconds / gap.seconds).min(1.0);
                gap.gain(simd, &sizes) * nearness - gap.waste(simd, &sizes) * WASTE_WEIGHT
            }
            Wanted::Largest => sizes[0],
            Wanted::Smallest => -sizes[0],
            Wanted::Opener => {
                suits &= f32x16::load_array_ref(simd, &shapes.ready).simd_gt(0.0);
                // Lengths differ by a third or more, which a gain of at most `KINDS` cannot make up.
                seconds * (gap.gain(simd, &sizes) * (1.0 / 16.0) + 1.0)
            }
        };
        let scores = (suits & scores.simd_lt(below)).select(scores, none);
        if scores.simd_gt(top).any_true() {
            top = scores.reduce_max();
            place = Some(nth * LANES + scores.simd_eq(top).to_bitmask().trailing_zeros() as usize);
        }
    }
    place.map(|place| (place, top))
}
