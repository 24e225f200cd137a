//! The threads that search the groups of nodes.
//!
//! Invariant: they only read the cluster, and their reports are merged by a rule that does not depend
//! on who found what. So their number changes the speed and never the decision.

use std::sync::Arc;

use anyhow::{Context, Result};
use rayon::prelude::*;
use rayon::{ThreadPool, ThreadPoolBuilder};

/// More share the memory's bandwidth, and gain little.
const MOST_BY_DEFAULT: usize = 8;

/// By default a search stays on the caller's thread, unless it is long enough to repay waking others.
#[derive(Clone, Default)]
pub enum Agents {
    #[default]
    AsNeeded,
    One,
    Pool(Arc<ThreadPool>),
}

impl Agents {
    pub const MOST: i64 = 256;

    /// This many share every search.
    pub fn exactly(count: usize) -> Result<Self> {
        if count <= 1 {
            return Ok(Self::One);
        }
        let pool = ThreadPoolBuilder::new().num_threads(count);
        let pool = pool.thread_name(|nth| format!("agent-{nth}")).build();
        Ok(Self::Pool(pool.context("starting the agents")?.into()))
    }

    /// How many should share a search.
    pub(super) fn count(&self, is_long: impl FnOnce() -> bool) -> usize {
        match self {
            Self::Pool(pool) => pool.current_num_threads(),
            Self::AsNeeded if is_long() => rayon::current_num_threads().min(MOST_BY_DEFAULT),
            _ => 1,
        }
    }

    pub(super) fn work<T: Send>(&self, shares: &mut [T], work: impl Fn(usize, &mut T) + Sync) {
        if let [only] = shares {
            return work(0, only);
        }
        let mut in_parallel =
            || shares.par_iter_mut().enumerate().for_each(|(nth, share)| work(nth, share));
        match self {
            Self::Pool(pool) => pool.install(in_parallel),
            _ => in_parallel(),
        }
    }
}
