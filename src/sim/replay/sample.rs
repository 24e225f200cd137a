//! Picks one decision for the report: of some spread over the trace, that with the richest front.

use foldhash::HashSet;
use jiff::Timestamp;

use crate::engine::{Attempt, Engine, Review};
use crate::sim::log::Sample;

const LOOKS: usize = 200;

pub struct Sampler {
    stride: u32,
    best: Option<([usize; 2], Sample)>,
}

impl Sampler {
    pub fn new(tasks: usize) -> Self {
        Self { stride: tasks.div_ceil(LOOKS).max(1) as u32, best: None }
    }

    pub fn consider(&mut self, engine: &mut Engine, now: Timestamp, task: u32, attempt: &Attempt) {
        let Some(chosen) = attempt.node.as_ref().filter(|_| task.is_multiple_of(self.stride))
        else {
            return;
        };
        let Some(review) = engine.review(now, attempt) else { return };
        let richness = [distinct(&review, true), distinct(&review, false)];
        if self.best.as_ref().is_none_or(|(best, _)| richness > *best) {
            self.best = Some((richness, Sample { task, chosen: chosen.clone(), review }));
        }
    }

    pub fn best(self) -> Option<Sample> {
        self.best.map(|(_, sample)| sample)
    }
}

/// Like nodes draw as one point.
fn distinct(review: &Review, is_on_front: bool) -> usize {
    let candidates = review.candidates.iter().filter(|it| it.is_on_front == is_on_front);
    let digest = |values: &[f32]| {
        values.iter().fold(0u64, |digest, it| digest.rotate_left(21) ^ u64::from(it.to_bits()))
    };
    HashSet::from_iter(candidates.map(|it| digest(&it.values))).len()
}
