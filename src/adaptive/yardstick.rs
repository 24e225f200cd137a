//! What counts as better, and what may not be given up for it.

use crate::model::{Aim, Objective, Settings};
use crate::sim::measures::Outcome;
use serde::{Deserialize, Serialize};

/// A clear gain is this many standard errors from none.
const CERTAINTY: f64 = 2.0;

/// Two policies on one workload: the means over its variations.
#[derive(Clone, Copy, Debug, PartialEq, Serialize, Deserialize)]
pub struct Comparison {
    pub before: Outcome,
    pub after: Outcome,
    /// The standard error of the gain.
    pub noise: f64,
}

#[derive(Clone, Copy)]
pub struct Yardstick {
    pub aim: Aim,
    /// The owner ranks on it, so it may not rise.
    minds_carbon: bool,
}

impl Yardstick {
    pub fn new(aim: Aim, own: &Settings) -> Self {
        let mut goals = own.ranking.goals().iter();
        Self {
            aim,
            minds_carbon: goals.any(|it| it.objective == Objective::Carbon && it.has_say()),
        }
    }

    /// The outcomes are of the same variations, in the same order.
    pub fn compare(self, before: &[Outcome], after: &[Outcome]) -> Comparison {
        let (count, means) = (before.len() as f64, [before, after].map(Outcome::mean));
        let rises =
            before.iter().zip(after).map(|(a, b)| b.measure(self.aim) - a.measure(self.aim));
        let mean = rises.clone().sum::<f64>() / count;
        let variance =
            rises.map(|rise| (rise - mean).powi(2)).sum::<f64>() / (count - 1.0).max(1.0);
        let noise = share((variance / count).sqrt(), means[0].measure(self.aim));
        Comparison { before: means[0], after: means[1], noise: (noise * 1e4).round() / 1e4 }
    }

    /// The standard error that comes of which jobs they were, and that no variation of them shows.
    pub fn luck_of(self, jobs: usize) -> f64 {
        let of_one = if self.aim == Aim::Wait { 1.0 } else { 0.25 };
        (of_one / (jobs.max(1) as f64).sqrt() * 1e4).round() / 1e4
    }

    /// A smaller one is not worth a change.
    pub fn least_gain(self) -> f64 {
        if self.aim == Aim::Wait { 0.05 } else { 0.005 }
    }

    pub fn clear_gain(self, comparison: &Comparison) -> f64 {
        self.least_gain().max(CERTAINTY * comparison.noise)
    }

    /// What it gives up, if anything that it may not.
    pub fn objection(self, comparison: &Comparison) -> Option<&'static str> {
        self.worsening(comparison, 1.0)
    }

    /// Likewise, but by more than chance would.
    pub fn harm(self, comparison: &Comparison) -> Option<&'static str> {
        self.worsening(comparison, 1.05)
    }

    fn worsening(
        self,
        Comparison { before, after, .. }: &Comparison,
        allowed: f64,
    ) -> Option<&'static str> {
        let waits_longer = after.mean_wait_seconds > before.mean_wait_seconds * allowed
            || after.p99_wait_seconds > before.p99_wait_seconds * allowed;
        let objections = [
            (after.unplaced > before.unplaced, "more pods unplaced"),
            (waits_longer && self.aim != Aim::Wait, "longer waits"),
            (
                self.minds_carbon && after.carbon_grams > before.carbon_grams * allowed,
                "more carbon",
            ),
        ];
        objections.into_iter().find_map(|(holds, what)| holds.then_some(what))
    }

    pub fn is_clear(self, comparison: &Comparison) -> bool {
        self.objection(comparison).is_none()
            && comparison.gain(self.aim) >= self.clear_gain(comparison)
    }
}

impl Comparison {
    /// As a share of the measure before. A loss is negative.
    pub fn gain(&self, aim: Aim) -> f64 {
        let [before, after] = [self.before, self.after].map(|outcome| outcome.measure(aim));
        share(if aim == Aim::Effectiveness { after - before } else { before - after }, before)
    }

    pub fn reversed(self) -> Self {
        Self { before: self.after, after: self.before, ..self }
    }
}

fn share(part: f64, whole: f64) -> f64 {
    part / whole.abs().max(1e-12)
}
