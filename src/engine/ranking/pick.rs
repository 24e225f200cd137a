//! Chooses among the nodes of a front.

use fearless_simd::Level;
use smallvec::SmallVec;

use crate::model::{Goal, Objective};
use crate::pareto::{Points, extent};

/// A range narrower than this share of the values is mostly rounding error, and is not magnified.
const LEAST_RANGE: f32 = 1e-4;

/// The greatest value that each budget allows, in the order of the goals.
pub type Limits = SmallVec<Option<f32>, 8>;

/// The indices of the points that are within every budget and, of those, nearest to the ideal
/// point. `distances` is scratch space.
pub fn best<'a>(
    level: Level,
    front: &Points,
    goals: &[Goal],
    distances: &'a mut Vec<f32>,
) -> (impl Iterator<Item = usize> + use<'a>, Limits) {
    distances.clear();
    distances.resize(front.len(), 0.0);
    let limit = |(nth, goal): (usize, &Goal)| {
        goal.within.map(|within| apply_budget(level, front.column(nth), within, distances))
    };
    let limits = goals.iter().enumerate().map(limit).collect();
    for (nth, goal) in goals.iter().enumerate() {
        let values = front.column(nth);
        let (ideal, worst) = extent(level, values);
        let scale = (worst - ideal).max(ideal.abs() * LEAST_RANGE).recip();
        if worst > ideal && scale.is_finite() {
            for (distance, value) in distances.iter_mut().zip(values) {
                *distance += goal.weight * ((value - ideal) * scale).powi(2);
            }
        }
    }
    let (least, _) = extent(level, distances);
    let best = distances.iter().enumerate().filter(move |&(_, &distance)| distance == least);
    (best.map(|(index, _)| index), limits)
}

/// Whether `other` is within every budget, and no worse than the pick on what has none, but for how
/// tightly it fits.
pub fn gives_up_only_fit(
    goals: &[Goal],
    limits: &Limits,
    picked: &[(Objective, f32)],
    other: &[(Objective, f32)],
) -> bool {
    goals.iter().enumerate().all(|(nth, goal)| match limits[nth] {
        Some(limit) => other[nth].1 <= limit,
        None => goal.objective.packs() || !goal.has_say() || other[nth].1 <= picked[nth].1,
    })
}

/// Takes `distances` of 0 for the points still in, and makes those over the budget infinite.
fn apply_budget(level: Level, values: &[f32], within: f32, distances: &mut [f32]) -> f32 {
    distances.iter_mut().zip(values).for_each(|(distance, value)| *distance += value);
    let (best, _) = extent(level, distances);
    let limit = best + best.abs() * within;
    for distance in distances {
        *distance = if *distance <= limit { 0.0 } else { f32::INFINITY };
    }
    limit
}
