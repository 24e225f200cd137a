//! Pareto fronts over plain numbers, after Cérin, Menouer and Lebbah, "Accelerating the
//! Computation of Multi-Objectives Scheduling Solutions for Cloud Computing".
//!
//! Lower is better on every objective. One point dominates another when it is no worse on any
//! objective and better on at least one, so equal points all stay on the front.
//!
//! Invariant: LSH and k-means drop only points that they have shown to be dominated, and Kung
//! finishes the job. The method changes the speed and never the front.

mod cells;
mod jaccard;
mod kmeans;
mod kung;
mod lsh;
mod points;
mod projection;
mod sieve;

pub use jaccard::{jaccard_index, jaccard_similarity};
pub use points::{LANES, Points, each_lane, extent};

use fearless_simd::Level;
use sieve::Sieve;

/// Fixed, so that equal inputs take equal time as well as giving equal fronts.
const SEED: u64 = 0x15_305;

/// How the candidates are thinned before Kung's algorithm runs.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub enum Method {
    /// Random projections pick pivots and hash the points into buckets.
    #[default]
    Lsh,
    /// k-means groups the points into clusters.
    KMeans,
    /// Nothing is thinned.
    Kung,
}

impl Method {
    pub const ALL: [Self; 3] = [Self::Lsh, Self::KMeans, Self::Kung];
}

/// Finds fronts, and keeps its buffers from one to the next.
pub struct FrontFinder {
    sieve: Sieve,
    pivots: Points,
}

impl FrontFinder {
    /// A finder that uses the given vector instructions; `Level::new()` detects the best.
    pub fn new(level: Level) -> Self {
        Self { sieve: Sieve::new(level), pivots: Points::default() }
    }

    /// Removes every dominated point. The rest stay, in no particular order.
    pub fn retain_front(&mut self, points: &mut Points, method: Method) {
        match method {
            Method::Lsh => lsh::thin(&mut self.sieve, points, &mut self.pivots),
            Method::KMeans => kmeans::thin(&mut self.sieve, points),
            Method::Kung => {}
        }
        kung::retain_front(&mut self.sieve, points);
    }
}

/// Every level of vector instructions that this processor has, best first.
pub fn vector_levels() -> Vec<Level> {
    let best = Level::new();
    #[cfg(target_arch = "x86_64")]
    let levels = [
        best.as_avx512().map(Level::Avx512),
        best.as_avx2().map(Level::Avx2),
        best.as_sse4_2().map(Level::Sse4_2),
        best.as_sse2().map(Level::Sse2),
    ];
    #[cfg(not(target_arch = "x86_64"))]
    let levels = [Some(best)];
    levels.into_iter().flatten().collect()
}
