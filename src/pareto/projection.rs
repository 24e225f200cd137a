//! Projections of points onto a line, on a scale that gives each objective an equal say.

use fearless_simd::{Level, dispatch, f32x16, mask32x16, prelude::*, u32x16};
use fearless_simd_macros::simd;
use smallvec::SmallVec;

use super::points::{LANES, Points, extent, lanes_before, load};

/// A number for each objective.
pub type PerObjective = SmallVec<f32, 8>;

/// Normalisation: maps the range of each objective onto 0 to 1.
pub struct Scale {
    pub least: PerObjective,
    /// One over the range, or 0 for an objective on which the points agree.
    pub factor: PerObjective,
}

impl Scale {
    pub fn of(level: Level, points: &Points) -> Self {
        let (least, factor) = (0..points.objectives())
            .map(|objective| {
                let (least, greatest) = extent(level, points.column(objective));
                let factor = (greatest - least).recip();
                (least, if factor.is_finite() { factor } else { 0.0 })
            })
            .unzip();
        Self { least, factor }
    }

    pub fn apply(&self, objective: usize, value: f32) -> f32 {
        (value - self.least[objective]) * self.factor[objective]
    }

    /// The projection with these weights on the scaled objectives.
    pub fn projection(&self, mut weight_of: impl FnMut(usize) -> f32) -> Projection<'_> {
        let weights = self.factor.iter().enumerate().map(|(at, factor)| factor * weight_of(at));
        Projection { least: &self.least, weights: weights.collect() }
    }
}

/// With positive weights, a point projects no higher than any point that it dominates.
pub struct Projection<'a> {
    least: &'a [f32],
    weights: PerObjective,
}

impl Projection<'_> {
    /// The projections of the vector of points at `at`.
    #[inline(always)]
    pub fn of_vector<S: Simd>(&self, simd: S, points: &Points, at: usize) -> f32x16<S> {
        let mut sum = f32x16::splat(simd, 0.0);
        for ((column, &least), &weight) in points.columns.iter().zip(self.least).zip(&*self.weights)
        {
            sum += (load(simd, column, at) - least) * weight;
        }
        sum
    }

    /// The index of the lowest point, in a set that is not empty.
    pub fn lowest(&self, level: Level, points: &Points) -> usize {
        dispatch!(level, simd => lowest(simd, self, points))
    }
}

#[simd]
fn lowest<S: Simd>(simd: S, projection: &Projection, points: &Points) -> usize {
    let mut best = f32x16::splat(simd, f32::INFINITY);
    let mut best_at = u32x16::splat(simd, 0);
    let lane_numbers = u32x16::from_fn(simd, |lane| lane as u32);
    for at in (0..points.len()).step_by(LANES) {
        let heights = projection.of_vector(simd, points, at);
        let real = mask32x16::from_bitmask(simd, lanes_before(points.len(), at).into());
        let lower = heights.simd_lt(best) & real;
        best = lower.select(heights, best);
        best_at = lower.select(lane_numbers + at as u32, best_at);
    }
    let lane = best.simd_eq(best.reduce_min()).to_bitmask().trailing_zeros();
    best_at.as_slice()[lane as usize] as usize
}

/// At most `limit` points, in whole vectors spread evenly over the set.
pub fn sample(points: &Points, limit: usize) -> Points {
    let vectors = points.len().div_ceil(LANES);
    let starts = (0..points.len()).step_by(vectors.div_ceil(limit / LANES).max(1) * LANES);
    let spans = starts.map(|at| at..points.len().min(at + LANES));
    let mut sample = Points::new(points.objectives());
    sample.len = spans.clone().map(|span| span.len()).sum();
    for (to, from) in sample.columns.iter_mut().zip(&points.columns) {
        to.clear();
        to.reserve(sample.len + LANES);
        spans.clone().for_each(|span| to.extend_from_slice(&from[span]));
    }
    sample.reserve(0);
    sample
}
