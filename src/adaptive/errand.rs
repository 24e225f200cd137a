//! The replays that the loop asks for. They need nothing of the engine, so any thread can run them.

use std::collections::BTreeMap;
use std::time::{Duration, Instant};

use anyhow::Result;

use super::subject::in_time;
use super::{Budget, Comparison, Mix, Subject, Tuning};
use crate::model::{Policy, Settings, Text};
use crate::sim::Excerpt;

const TRIALS: usize = 64;

pub struct Errand {
    pub(super) subject: Subject,
    pub(super) question: Question,
    /// As they are in force.
    pub(super) policies: BTreeMap<Text, Policy>,
    pub(super) work: Excerpt,
}

pub(super) enum Question {
    /// Which settings suit this mix, of which so many jobs have been seen?
    Search(Mix, usize),
    /// Would any of the others have done better than the first, which are in force?
    Weigh(Settings, Vec<Settings>),
}

pub(super) enum Answer {
    Search { mix: Mix, jobs: usize, settings: Settings, evidence: Option<Box<Comparison>> },
    Weigh(Settings, Vec<(Settings, Comparison)>),
}

pub struct Finding {
    pub(super) subject: Subject,
    pub(super) answer: Result<Answer>,
}

impl Errand {
    /// A search takes no longer than `limit`. Anything fails after twice that. The replays call
    /// `make_way` now and then, and wait for it.
    pub fn run(self, limit: Option<Duration>, make_way: impl Fn() + Sync) -> Finding {
        let Self { subject, question, policies, work } = self;
        let [until, give_up] =
            [1, 2].map(|times| limit.map(|limit| Instant::now() + limit * times));
        let checkpoint = &|| {
            make_way();
            in_time(give_up)
        };
        let scenario = work.scenario(policies);
        let answer = scenario.and_then(|scenario| match question {
            Question::Search(mix, jobs) => {
                let budget = Budget { trials: TRIALS, until, checkpoint, width: 4 };
                let tuning = Tuning::of(&subject, &scenario, &mix, budget, &|_| ())?;
                let settings = tuning.winner().unwrap_or(&subject.own).clone();
                Ok(Answer::Search {
                    mix,
                    jobs,
                    settings,
                    evidence: tuning.best.map(|best| best.later.into()),
                })
            }
            Question::Weigh(in_force, others) => {
                let comparisons = subject.compare(&scenario, &in_force, &others, checkpoint)?;
                Ok(Answer::Weigh(in_force, others.into_iter().zip(comparisons).collect()))
            }
        });
        Finding { subject, answer }
    }
}
