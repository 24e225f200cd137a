//! A policy that is being tuned, and its replays under other settings.

use std::ops::Range;
use std::time::Instant;

use anyhow::{Result, ensure};
use rayon::prelude::*;
use serde::{Deserialize, Serialize};

use super::yardstick::{Comparison, Yardstick};
use crate::model::{Aim, Policy, Settings, Text};
use crate::sim::measures::Outcome;
use crate::sim::{Contender, Scenario};

const VARIATIONS: Range<u64> = 0..8;

/// Replays call it now and then. It may hold them up, or end them with an error.
pub type Checkpoint<'a> = &'a (dyn Fn() -> Result<()> + Sync);

pub(super) fn in_time(until: Option<Instant>) -> Result<()> {
    ensure!(until.is_none_or(|until| Instant::now() < until), "the replays take too long");
    Ok(())
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Subject {
    #[serde(rename = "policy")]
    pub name: Text,
    #[serde(rename = "goal")]
    pub aim: Aim,
    /// Those of its spec.
    pub own: Settings,
}

impl Subject {
    /// `None` unless the policy tunes itself.
    pub fn of(name: &str, policy: &Policy) -> Option<Self> {
        policy.adaptive.map(|it| Self { name: name.into(), aim: it.aim, own: policy.settings() })
    }

    pub fn yardstick(&self) -> Yardstick {
        Yardstick::new(self.aim, &self.own)
    }

    /// Each of `others` against `before`.
    pub fn compare(
        &self,
        scenario: &Scenario,
        before: &Settings,
        others: &[Settings],
        checkpoint: Checkpoint,
    ) -> Result<Vec<Comparison>> {
        let replays = |settings| self.replays(scenario, settings, VARIATIONS, checkpoint);
        let (yardstick, before) = (self.yardstick(), replays(before)?);
        let least_noise = yardstick.luck_of(scenario.trace.jobs().count());
        let compare = |after| {
            let comparison = yardstick.compare(&before, &replays(after)?);
            Ok(Comparison { noise: comparison.noise.max(least_noise), ..comparison })
        };
        others.iter().map(compare).collect()
    }

    pub(super) fn replays(
        &self,
        scenario: &Scenario,
        settings: &Settings,
        variations: Range<u64>,
        checkpoint: Checkpoint,
    ) -> Result<Vec<Outcome>> {
        let replay = |variation| {
            let mut contender = Contender::lsmos(scenario);
            contender.variation = variation;
            // A file's only policy is there under two names.
            let policy = contender.policies.entry(self.name.clone()).or_default().clone();
            let same = contender.policies.values_mut().filter(|it| **it == policy);
            same.for_each(|it| *it = policy.with(settings));
            scenario.outcome(&contender, &|_| checkpoint())
        };
        variations.into_par_iter().map(replay).collect()
    }
}
