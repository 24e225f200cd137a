//! The replays that the loop asks for. They need nothing of the engine, so any thread can run them.

use std::collections::BTreeMap;
use std::time::Instant;

use anyhow::Result;

use super::{Budget, Comparison, Mix, Subject, Tuning};
use crate::model::{Aim, Policy, Settings, Text};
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
    /// Would the second settings have done better than the first, which are in force?
    Weigh(Box<[Settings; 2]>),
}

pub struct Finding {
    pub(super) subject: Subject,
    pub(super) question: Question,
    /// The settings that were weighed, or that the search chose, and the replays behind that.
    pub(super) answer: Result<(Settings, Option<Comparison>)>,
}

impl Errand {
    /// A search stops by `until`.
    pub fn run(self, until: Option<Instant>) -> Finding {
        let Self { subject, question, policies, work } = self;
        let scenario = work.scenario(policies, matches!(subject.aim, Aim::Wait | Aim::Makespan));
        let answer = scenario.and_then(|scenario| match &question {
            Question::Search(mix, _) => {
                let tuning = Tuning::of(
                    &subject,
                    &scenario,
                    mix,
                    Budget { trials: TRIALS, until, width: 4 },
                    &|_| (),
                )?;
                Ok((
                    tuning.winner().unwrap_or(&subject.own).clone(),
                    tuning.best.map(|best| best.later),
                ))
            }
            Question::Weigh(both) => {
                Ok((both[1].clone(), Some(subject.compare(&scenario, &both[0], &both[1])?)))
            }
        });
        Finding { subject, question, answer }
    }
}
