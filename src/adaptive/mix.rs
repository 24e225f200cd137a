//! A workload's share of each class, and when two are alike.

use std::fmt;

use serde::{Deserialize, Serialize};

use super::Class;
use crate::model::Profile;

/// Classes this many doublings apart count as three fifths alike.
const BLUR: f32 = 2.0;
/// As far apart as if this share of the jobs had gone from one class to an unlike one.
const SIMILAR: f32 = 0.25;

#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
pub struct Mix(pub Vec<Class>);

impl Mix {
    pub fn of(jobs: impl IntoIterator<Item = Profile>) -> Self {
        Self(super::classify(jobs))
    }

    /// From 0 to 1. It is the kernel distance, which needs no classes in common.
    pub fn distance(&self, other: &Self) -> f32 {
        ((self.overlap(self) + other.overlap(other)) / 2.0 - self.overlap(other)).max(0.0).sqrt()
    }

    pub fn is_like(&self, other: &Self) -> bool {
        self.distance(other) <= SIMILAR
    }

    fn overlap(&self, other: &Self) -> f32 {
        let likeness = |a: &Class, b: &Class| {
            let apart = Profile::squared_distance(a.typical.octaves(), b.typical.octaves());
            (a.share * b.share) as f32 * (-apart / (2.0 * BLUR * BLUR)).exp()
        };
        self.0.iter().flat_map(|a| other.0.iter().map(move |b| likeness(a, b))).sum()
    }
}

/// Its largest classes, such as `70% small, short and 30% large, long`.
impl fmt::Display for Mix {
    fn fmt(&self, f: &mut fmt::Formatter) -> fmt::Result {
        let mut classes = Vec::from_iter(&self.0);
        classes.sort_by(|a, b| b.share.total_cmp(&a.share));
        let largest =
            classes.iter().take(2).map(|it| format!("{:.0}% {}", it.share * 100.0, it.name));
        f.write_str(&Vec::from_iter(largest).join(" and "))
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::adaptive::classify;

    #[test]
    fn the_distance_is_the_share_of_jobs_that_changed() {
        let mix = |long: usize, short| {
            let job = |nth| Profile {
                millicores: 1000,
                seconds: if nth < long { 80_000 } else { short },
            };
            Mix(classify((0..100).map(job)))
        };
        assert!((mix(10, 60).distance(&mix(50, 60)) - 0.4).abs() < 0.01);
        assert!(mix(10, 60).is_like(&mix(20, 80)) && !mix(10, 60).is_like(&mix(10, 300)));
    }
}
