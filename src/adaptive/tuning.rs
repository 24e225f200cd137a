//! One tuning: a search on the earlier part of a workload, and a check on the later.

use std::time::Instant;

use anyhow::Result;

use super::search::{Budget, Progress, Search, Trial};
use super::space::Space;
use super::{Comparison, Mix, Subject};
use crate::model::Settings;
use crate::sim::Scenario;

/// The search replays no more arrivals than this, and the check half as many. They are the latest.
const MOST_SEARCHED: usize = 100_000;

pub struct Tuning {
    /// On the earlier part. The policy's own settings are first.
    pub trials: Vec<Trial>,
    /// Unless none beat those.
    pub best: Option<Best>,
    /// How many pods the search saw, and how many the check.
    pub pods: [usize; 2],
}

/// A trial, against the policy's own settings on each part.
pub struct Best {
    pub trial: usize,
    pub earlier: Comparison,
    pub later: Comparison,
    pub is_clear: bool,
}

impl Tuning {
    pub fn of(
        subject: &Subject,
        scenario: &Scenario,
        mix: &Mix,
        budget: Budget,
        progress: &dyn Fn(Progress),
    ) -> Result<Self> {
        let [(earlier, searched), (later, checked)] = scenario.earlier_and_later(MOST_SEARCHED)?;
        let started = Instant::now();
        let mut search = Search::new(subject, &earlier, budget.checkpoint)?;
        // The check comes out of the budget too, and takes about twice as long as that did.
        let until = budget.until.map(|it| it.checked_sub(started.elapsed() * 2).unwrap_or(started));
        let start = search.trials[0].outcome;
        if start.measure(subject.aim) != 0.0 {
            let classes = if start.mean_wait_seconds > 0.0 { &mix.0[..] } else { &[] };
            search.run(
                &Space::new(&earlier, &subject.own, classes),
                Budget { until, ..budget },
                progress,
            );
        }

        let Search { trials, mut leaders, .. } = search;
        let check = |(trial, earlier): (usize, Comparison)| {
            let later = subject.compare(
                &later,
                &subject.own,
                std::slice::from_ref(&trials[trial].settings),
                budget.checkpoint,
            )?[0];
            anyhow::Ok(Best {
                trial,
                earlier,
                later,
                is_clear: subject.yardstick().is_clear(&later),
            })
        };
        let best = leaders.pop().map(check).transpose()?;
        Ok(Self { trials, best, pods: [searched, checked] })
    }

    /// `None` if nothing clearly beats the policy's own.
    pub fn winner(&self) -> Option<&Settings> {
        self.best
            .as_ref()
            .filter(|best| best.is_clear)
            .map(|best| &self.trials[best.trial].settings)
    }
}
