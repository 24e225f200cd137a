//! Classes of jobs, and which of them let the others go first.

use serde::{Deserialize, Serialize};

use super::Text;

/// What tells one class of jobs from another.
#[derive(Clone, Copy, Debug, PartialEq, Serialize, Deserialize)]
pub struct Profile {
    /// Of all its pods.
    pub millicores: i64,
    pub seconds: u32,
}

/// The base-2 logarithms of a profile, so that a factor of two counts the same at any size.
pub type Octaves = [f32; 2];

impl Profile {
    /// As in ranking, a smaller job counts as this.
    const LEAST_MILLICORES: i64 = 100;

    pub fn octaves(self) -> Octaves {
        [self.millicores.max(Self::LEAST_MILLICORES) as f32, self.seconds.max(1) as f32]
            .map(f32::log2)
    }

    pub fn squared_distance(a: Octaves, b: Octaves) -> f32 {
        (a[0] - b[0]).powi(2) + (a[1] - b[1]).powi(2)
    }
}

#[derive(Clone, Debug, PartialEq)]
pub struct QueueClass {
    /// Only for people.
    pub name: Option<Text>,
    pub typical: Profile,
    /// For so many seconds after it arrives, a job of the class comes after those that yield less.
    pub yields: u32,
}

impl QueueClass {
    pub fn nearest(classes: &[Self], job: Profile) -> Option<&Self> {
        let job = job.octaves();
        let distance = |class: &Self| Profile::squared_distance(class.typical.octaves(), job);
        classes.iter().min_by(|a, b| distance(a).total_cmp(&distance(b)))
    }
}
