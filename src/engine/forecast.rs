//! How long a job will run: from what it declares, what its kind has done, and how long it has run.
//!
//! The estimate is a weighted mixture of possible run times, given as four of its quantiles.

use smallvec::SmallVec;

use crate::model::{History, Lifetime, PastRun, Pod, Timing};

pub const QUANTILES: usize = 4;
/// They lean to the long side, since a node lasts as long as its longest pod.
const LEVELS: [f32; QUANTILES] = [0.2, 0.5, 0.7, 0.9];

pub const SERVICE: u32 = 7 * 24 * 3600;
/// A job of which nothing is known runs this many seconds more, or its age again if that is more.
pub const UNKNOWN_JOB: u32 = 3600;

/// A run counts this much of the one after it.
const DECAY: f32 = 0.93;
/// And this much if it declared another duration, to which it is scaled.
const UNLIKE: f32 = 0.25;
/// The declared duration counts as this many runs: the first if they all agree, and up to the
/// second as they scatter.
const DECLARED: (f32, f32) = (0.15, 3.15);
/// With none ahead, this many runs stand for a surprise: the job takes these multiples of its age
/// and its kind's last run, on top of its age. They are quantiles of a tail that falls as 1/t.
const SURPRISE: (f32, [f32; QUANTILES]) = (0.5, [1.0 / 7.0, 0.6, 5.0 / 3.0, 7.0]);

#[derive(Clone, Copy, Debug, PartialEq)]
pub struct Forecast {
    /// Equally likely run times from the pod's start, in seconds, the shortest first.
    pub seconds: [u32; QUANTILES],
    /// The finished jobs that it rests on.
    pub runs: usize,
    /// Whether it rests on anything: those, or a declared duration.
    pub is_known: bool,
}

impl Forecast {
    /// For a pod that has yet to start. A service is costed over a week.
    pub fn of(pod: &Pod, history: &History) -> Self {
        match (&pod.timing, pod.footprint.lifetime) {
            (Some(timing), _) => Self::at_age(timing, history, 0),
            (None, Lifetime::Job) => Self::at_age(&Timing::default(), history, 0),
            (None, Lifetime::Service) => {
                Self { seconds: [SERVICE; QUANTILES], runs: 0, is_known: false }
            }
        }
    }

    pub fn at_age(timing: &Timing, history: &History, age: u32) -> Self {
        let runs = runs_of(timing, history);
        let ahead = timing.declared.filter(|&declared| declared > age);
        let seconds = match runs {
            [] => [ahead.unwrap_or(age.saturating_add(age.max(UNKNOWN_JOB))); QUANTILES],
            _ => quantiles(mixture(runs, timing.declared, age)),
        };
        Self {
            seconds: seconds.map(|seconds| seconds.clamp(1, timing.limit.unwrap_or(u32::MAX))),
            runs: runs.len(),
            is_known: timing.declared.is_some() || !runs.is_empty(),
        }
    }

    pub fn mean_seconds(&self) -> f64 {
        self.seconds.iter().map(|&seconds| f64::from(seconds)).sum::<f64>() / QUANTILES as f64
    }

    /// The geometric mean, as classes of jobs are on a log scale.
    pub fn typical_seconds(&self) -> u32 {
        let product: f64 = self.seconds.iter().map(|&seconds| f64::from(seconds)).product();
        product.powf(1.0 / QUANTILES as f64).round() as u32
    }

    /// From near 0 to 1, where all the quantiles agree.
    pub fn certainty(&self) -> f32 {
        self.seconds[0] as f32 / self.seconds[QUANTILES - 1] as f32
    }
}

/// The seconds to allow a job so that it finishes in time.
pub fn allowance(timing: &Timing, history: &History) -> Option<u32> {
    let longer = timing.declared.max(p99(runs_of(timing, history), timing.declared))?;
    Some(longer.min(timing.limit.unwrap_or(u32::MAX)))
}

/// So few runs cannot show a p99. The longest stands for it, with a margin that shrinks as they add up.
pub fn p99(runs: &[PastRun], declared: Option<u32>) -> Option<u32> {
    let longest = runs.iter().map(|run| run.ran.max(like(run, declared).0 as u32)).max()?;
    Some(longest.saturating_add(longest.div_ceil(runs.len() as u32)))
}

fn runs_of<'a>(timing: &Timing, history: &'a History) -> &'a [PastRun] {
    timing.kind.as_ref().map_or(&[], |kind| history.runs(kind))
}

/// What the run says of a job that declares this: a run time, and its weight.
fn like(run: &PastRun, declared: Option<u32>) -> (f32, f32) {
    match (run.declared, declared) {
        (theirs, ours) if theirs == ours => (run.ran as f32, 1.0),
        (Some(theirs), Some(ours)) => (run.ran as f32 * ours as f32 / theirs as f32, UNLIKE),
        _ => (run.ran as f32, UNLIKE),
    }
}

/// A run time and its weight, packed to sort by the time. Positive floats sort as their bits do.
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
struct Chance(u64);

impl Chance {
    fn new(seconds: f32, weight: f32) -> Self {
        Self(u64::from(seconds.to_bits()) << 32 | u64::from(weight.to_bits()))
    }

    fn seconds(self) -> f32 {
        f32::from_bits((self.0 >> 32) as u32)
    }

    fn weight(self) -> f32 {
        f32::from_bits(self.0 as u32)
    }
}

type Mixture = SmallVec<Chance, { History::MOST_RUNS + QUANTILES }>;

/// The run times that are still possible at this age.
fn mixture(runs: &[PastRun], declared: Option<u32>, age: u32) -> Mixture {
    let (mut mixture, age) = (Mixture::new(), age as f32);
    let (mut recency, mut shortest, mut longest) = (1.0, f32::MAX, 0f32);
    for (seconds, weight) in runs.iter().map(|run| like(run, declared)) {
        (shortest, longest) = (shortest.min(seconds), longest.max(seconds));
        if seconds > age {
            mixture.push(Chance::new(seconds, weight * recency));
        }
        recency *= DECAY;
    }
    match declared.map(|declared| declared as f32).filter(|&declared| declared > age) {
        Some(declared) => {
            let scatter = 1.0 - shortest / longest;
            mixture.push(Chance::new(declared, DECLARED.0 + (DECLARED.1 - DECLARED.0) * scatter));
        }
        None => {
            let (scale, weight) = (age + like(&runs[0], declared).0, SURPRISE.0 / QUANTILES as f32);
            mixture.extend(SURPRISE.1.map(|multiple| Chance::new(age + scale * multiple, weight)));
        }
    }
    mixture
}

fn quantiles(mut mixture: Mixture) -> [u32; QUANTILES] {
    mixture.sort_unstable();
    let total: f32 = mixture.iter().map(|chance| chance.weight()).sum();
    let (mut at, mut so_far) = (0, mixture[0].weight());
    LEVELS.map(|level| {
        while so_far < level * total {
            at += 1;
            so_far += mixture[at].weight();
        }
        mixture[at].seconds().ceil() as u32
    })
}

#[cfg(test)]
mod tests {
    use super::*;

    fn after(ran: &[u32], declared: Option<u32>) -> (Timing, History) {
        let mut history = History::default();
        for (&ran, ended) in ran.iter().zip(1..) {
            history.learn("k", PastRun { ended, ran, declared });
        }
        (Timing { kind: Some("k".into()), declared, ..Timing::default() }, history)
    }

    fn seconds((timing, history): &(Timing, History), age: u32) -> [u32; QUANTILES] {
        Forecast::at_age(timing, history, age).seconds
    }

    #[test]
    fn a_declared_duration_stands_until_steady_runs_correct_it() {
        assert_eq!(seconds(&after(&[], Some(7200)), 0), [7200; 4]);
        assert_eq!(seconds(&after(&[600, 610, 620], Some(7200)), 0), [600, 610, 620, 620]);
        assert_eq!(seconds(&after(&[5, 4000, 60], Some(7200)), 0)[2..], [7200; 2]);

        let (timing, history) = after(&[600; 9], Some(7200));
        assert_eq!(seconds(&(Timing { declared: Some(3600), ..timing }, history), 0), [300; 4]);
    }

    #[test]
    fn a_job_that_outlives_the_short_runs_is_one_of_the_long() {
        let mixed = after(&[60, 60, 60, 9000].repeat(6), None);
        assert_eq!(seconds(&mixed, 0)[..2], [60; 2]);
        assert_eq!(seconds(&mixed, 120), [9000; 4]);
        assert!(seconds(&mixed, 20_000).iter().all(|&seconds| seconds > 20_000));
        assert_eq!(seconds(&after(&[], Some(60)), 7200), [14_400; 4]);
    }

    #[test]
    fn the_allowance_is_the_longer_of_declared_and_learned_within_the_limit() {
        let allowed = |(timing, history)| allowance(&timing, &history);
        assert_eq!(allowed(after(&[], None)), None);
        assert_eq!(allowed(after(&[100; 10], Some(900))), Some(900));
        assert_eq!(allowed(after(&[100, 2000, 100, 100], Some(900))), Some(2500));
        let (timing, history) = after(&[2000], None);
        let limited = (Timing { limit: Some(1500), ..timing }, history);
        assert_eq!((seconds(&limited, 0)[3], allowed(limited)), (1500, Some(1500)));
    }
}
