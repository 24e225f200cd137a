//! Cuts a scenario in two, so that what is learned on one part can be checked on the other.

use std::ops::Range;

use anyhow::{Result, ensure};

use super::Scenario;
use super::trace::{End, Life, Task, Trace};
use crate::k8s::Snapshot;
use crate::model::time::{HOUR, Millis};

impl Scenario {
    /// The first two thirds of its arrivals, but at most `most`, and the rest. No job is cut apart.
    /// Each comes with the number of its own tasks.
    pub fn earlier_and_later(&self, most: usize) -> Result<[(Self, usize); 2]> {
        let tasks = &self.trace.tasks;
        // What was there from the start is no arrival, unless nothing else is.
        let standing = tasks.partition_point(|task| task.arrival <= self.trace.begin);
        let standing = if tasks.len() - standing < tasks.len().min(60) / 2 { 0 } else { standing };
        let later = ((tasks.len() - standing) / 3).min(most / 2).max(1);
        let starts_a_job = |&nth: &usize| nth == 0 || !tasks[nth].belongs_with(&tasks[nth - 1]);
        let cut_before = |nth: usize| (0..=nth).rev().find(starts_a_job).unwrap_or(0);
        let middle = cut_before(tasks.len().saturating_sub(later));
        ensure!(
            middle > 0,
            "there must be at least two jobs, one to search on and one to check on"
        );
        let first = middle.checked_sub(most).filter(|&it| it > standing).map_or(0, cut_before);
        Ok([first..middle, middle..tasks.len()]
            .map(|range| (self.part(range.clone()), range.len())))
    }

    /// These tasks, after those that would still be running when the first comes.
    fn part(&self, range: Range<usize>) -> Self {
        let whole = &self.trace;
        let begin = if range.start == 0 { whole.begin } else { whole.tasks[range.start].arrival };
        let running = whole.tasks[..range.start].iter().filter_map(|task| task.left_at(begin));
        let next = whole.tasks.get(range.end).map(|task| task.arrival);
        let end = match (whole.end, next) {
            (End::Cut(_), Some(next)) if next > begin => End::Cut(next),
            (End::NotBefore(end), Some(next)) => End::NotBefore(end.min(next + HOUR)),
            (end, _) => end,
        };
        let trace = Trace {
            source: whole.source.clone(),
            calendar: whole.calendar,
            begin,
            end,
            shapes: whole.shapes.clone(),
            tasks: running.chain(whole.tasks[range].iter().cloned()).collect(),
            skipped: Default::default(),
            surroundings: Snapshot {
                facts: whole.surroundings.facts.clone(),
                ..Snapshot::default()
            },
            overheads: Default::default(),
            history: None,
        };
        let (site, policies) = (self.site.clone(), self.policies.clone());
        Self { trace, site, policies, terms: self.terms, notes: Vec::new() }
    }
}

impl Task {
    fn belongs_with(&self, before: &Self) -> bool {
        self.follows || self.is_of_one_job_with(before)
    }

    /// What remains of it at `time`, had it not waited.
    fn left_at(&self, time: Millis) -> Option<Self> {
        let started = self.origin.as_ref().map_or(self.arrival, |origin| origin.started).min(time);
        let life = match self.life {
            _ if self.follows || self.arrival >= time => return None,
            life if life.end(started).is_some_and(|end| end <= time) => return None,
            Life::Runs(run_time) => Life::Runs(started + run_time - time),
            life => life,
        };
        Some(Self { arrival: time, life, ..self.clone() })
    }
}
