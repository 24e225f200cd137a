//! Climbs from the best settings so far, a round of replays at a time.
//!
//! Any change sends a replay down another path, which moves a bill by up to a percent or two. So a
//! round's best takes the lead only if it also wins on variations of the workload.
//! Invariant: the budget decides only where the series of trials stops.

use std::ops::Range;
use std::time::Instant;

use anyhow::Result;
use fastrand::Rng;
use rayon::prelude::*;

use super::space::Space;
use super::subject::Subject;
use super::subject::{Checkpoint, in_time};
use super::yardstick::Comparison;
use crate::model::Settings;
use crate::sim::Scenario;
use crate::sim::measures::Outcome;

/// It gives up after so many trials with no gain.
const PATIENCE: usize = 400;
/// Of the least gain that counts: what a trial must add to take the lead.
const MARGIN: f64 = 0.6;
const VARIATIONS: Range<u64> = 1..5;

#[derive(Clone, Copy)]
pub struct Budget<'a> {
    pub trials: usize,
    pub until: Option<Instant>,
    /// It holds even for the replays that no result can do without.
    pub checkpoint: Checkpoint<'a>,
    /// The trials of a round, which run side by side.
    pub width: usize,
}

#[derive(Clone)]
pub struct Trial {
    pub settings: Settings,
    pub outcome: Outcome,
}

#[derive(Clone, Copy)]
pub struct Progress {
    pub trials: usize,
    pub gain: f64,
}

pub struct Search<'a> {
    subject: &'a Subject,
    scenario: &'a Scenario,
    /// The policy's own settings are first.
    pub trials: Vec<Trial>,
    /// Each that has led, against the policy's own over the variations. The last still does.
    pub leaders: Vec<(usize, Comparison)>,
    /// The policy's own, over the variations.
    to_beat: Vec<Outcome>,
}

impl<'a> Search<'a> {
    pub fn new(
        subject: &'a Subject,
        scenario: &'a Scenario,
        checkpoint: Checkpoint,
    ) -> Result<Self> {
        let mut to_beat = subject.replays(scenario, &subject.own, 0..VARIATIONS.end, checkpoint)?;
        let trials = vec![Trial { settings: subject.own.clone(), outcome: to_beat.remove(0) }];
        Ok(Self { subject, scenario, trials, leaders: Vec::new(), to_beat })
    }

    pub fn run(&mut self, space: &Space, budget: Budget, progress: &dyn Fn(Progress)) {
        let (mut seeds, mut rng) = (space.seeds().into_iter(), Rng::with_seed(0));
        let mut tried = vec![self.subject.own.clone()];
        while budget.until.is_none_or(|until| Instant::now() < until) {
            let (first, leader) = (tried.len(), self.leaders.last().map_or(0, |&(nth, _)| nth));
            let last = (first + budget.width).min(budget.trials).min(leader + PATIENCE);
            let mut steps =
                (0..PATIENCE).map(|_| space.near(&self.trials[leader].settings, &mut rng));
            while tried.len() < last
                && let Some(settings) = seeds.next().or_else(|| steps.next())
            {
                tried.extend((!tried.contains(&settings)).then_some(settings));
            }
            if tried.len() == first {
                return;
            }
            self.play(&tried[first..], &|| {
                (budget.checkpoint)().and_then(|()| in_time(budget.until))
            });
            progress(Progress { trials: self.trials.len(), gain: self.lead() });
        }
    }

    /// Settings that fail, or run out of time, are left out.
    fn play(&mut self, round: &[Settings], checkpoint: Checkpoint) {
        let (subject, first) = (self.subject, self.trials.len());
        let replays = |settings, variations| {
            subject.replays(self.scenario, settings, variations, checkpoint).ok()
        };
        let trial =
            |it| Some(Trial { outcome: replays(it, 0..1)?[0], settings: Settings::clone(it) });
        let trials: Vec<_> = round.par_iter().filter_map(trial).collect();

        let (yardstick, mean) = (subject.yardstick(), [Outcome::mean(&self.to_beat)]);
        let bar = self.lead() + MARGIN * yardstick.least_gain();
        let gain = |it: &Comparison| {
            Some(it.gain(subject.aim))
                .filter(|&gain| gain - it.noise > bar && yardstick.objection(it).is_none())
        };
        let gains = trials
            .iter()
            .enumerate()
            .filter_map(|(nth, it)| Some((nth, gain(&yardstick.compare(&mean, &[it.outcome]))?)));
        // Of equals, the first is the simplest.
        let leader = gains.min_by(|a, b| b.1.total_cmp(&a.1)).and_then(|(nth, _)| {
            let comparison =
                yardstick.compare(&self.to_beat, &replays(&trials[nth].settings, VARIATIONS)?);
            gain(&comparison).map(|_| (first + nth, comparison))
        });
        self.leaders.extend(leader);
        self.trials.extend(trials);
    }

    fn lead(&self) -> f64 {
        self.leaders.last().map_or(0.0, |(_, comparison)| comparison.gain(self.subject.aim))
    }
}
