//! Follows a policy's jobs, and notices when their mix changes.

use super::Mix;
use crate::model::Profile;
use crate::model::time::Millis;

/// Fewer jobs than this say too little about their mix.
pub const LEAST_JOBS: usize = 60;
/// A spell is looked at again each time that its jobs have doubled, or grown by so many.
const LONGEST_STRIDE: usize = 20_000;

/// A time during which the mix has stayed the same.
pub struct Spell {
    pub begin: Millis,
    pub mix: Mix,
    pub jobs: usize,
    /// How many jobs it had when it was last looked at whole.
    milestone: usize,
    /// The latest batch, if that was unlike it.
    odd: Option<Box<Spell>>,
}

impl Spell {
    pub fn new(begin: Millis, jobs: Vec<Profile>) -> Self {
        Self { begin, jobs: jobs.len(), milestone: jobs.len(), mix: Mix::of(jobs), odd: None }
    }

    /// Whether the latest batch was of its mix.
    pub fn is_steady(&self) -> bool {
        self.odd.is_none()
    }

    /// Takes in the next batch. Returns whether it has changed, or grown enough for another look.
    ///
    /// One odd batch is a burst. It takes two alike to make a change, or one of a mix that `is_known`.
    pub fn take_in(
        &mut self,
        batch: Self,
        is_known: bool,
        jobs_since: impl Fn(Millis) -> Vec<Profile>,
    ) -> bool {
        let (odd, is_odd) = (self.odd.take(), !batch.mix.is_like(&self.mix));
        self.jobs += batch.jobs;
        match odd.filter(|odd| is_odd && odd.mix.is_like(&batch.mix)) {
            Some(odd) => *self = Self::new(odd.begin, jobs_since(odd.begin)),
            None if is_odd && is_known => *self = batch,
            None if is_odd || self.jobs < self.milestone + self.milestone.min(LONGEST_STRIDE) => {
                self.odd = is_odd.then(|| batch.into());
                return false;
            }
            None => (self.mix, self.milestone) = (Mix::of(jobs_since(self.begin)), self.jobs),
        }
        true
    }
}
