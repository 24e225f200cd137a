//! What a replay tells the engine of each job's time.

use std::fmt;

use clap::ValueEnum;

use super::Scenario;
use super::trace::{Life, Task};
use crate::model::time::{DAY, Millis, SECOND, unix_time};
use crate::model::{Due, PastRun, Timing};

#[derive(Clone, Copy, Debug, Default, PartialEq, ValueEnum)]
pub enum Durations {
    /// The true run times
    Exact,
    /// A log's requested times, corrected by the jobs that have ended
    Declared,
    /// Only the pods' own annotations, and the jobs that have ended
    #[default]
    Learned,
}

impl fmt::Display for Durations {
    fn fmt(&self, f: &mut fmt::Formatter) -> fmt::Result {
        f.write_str(match self {
            Self::Exact => "lsmos is told each job's true run time, which no cluster knows",
            Self::Declared => "lsmos is told the time that each job asked for, and learns from those that have ended",
            Self::Learned => "lsmos learns durations from pods' annotations, and from the jobs that have ended",
        })
    }
}

#[derive(Clone, Copy, Default)]
pub struct Terms {
    pub durations: Durations,
    /// How late a job with no deadline of its own may start.
    pub slack: Millis,
    /// Whether each parallel job of a log is a gang.
    pub gangs: bool,
}

/// What counts as the run time of a job that outlasts its trace.
const ENDLESS: Millis = 366 * DAY;

fn whole_seconds(millis: Millis) -> u32 {
    (millis.max(1) as u64).div_ceil(SECOND as u64).try_into().unwrap_or(u32::MAX)
}

impl Scenario {
    /// `None` for a service. The task is created at `arrival`.
    ///
    /// Invariant: but for `exact`, nothing here depends on how long it runs.
    pub(super) fn timing(&self, task: &Task, arrival: Millis, boot_time: Millis) -> Option<Timing> {
        let own = self.trace.pod_of(task).timing.as_deref()?;
        let declared = match (self.terms.durations, task.life) {
            (Durations::Exact, life) => {
                Some(whole_seconds(life.end(arrival).map_or(ENDLESS, |end| end - arrival)))
            }
            (Durations::Declared, _) => task.requested.or(own.declared),
            (Durations::Learned, _) => own.declared,
        };
        // One that goes at a set time would only run for less.
        let has_slack = self.terms.slack > boot_time && !matches!(task.life, Life::Until(_));
        let date = |time| self.trace.calendar.date(time);
        let start_by = || Due::StartBy(date(arrival + self.terms.slack - boot_time));
        let due = own.due.or(has_slack.then(start_by));
        let kind = task.kind.as_ref().or(own.kind.as_ref());
        Some(Timing {
            kind: kind.filter(|_| self.terms.durations != Durations::Exact).cloned(),
            declared,
            limit: own.limit,
            due,
            created: due.map(|_| date(arrival)),
        })
    }

    pub(super) fn past_run(&self, timing: &Timing, started: Millis, ended: Millis) -> PastRun {
        let (ran, declared) = (whole_seconds(ended - started), timing.declared);
        PastRun { ended: unix_time(self.trace.calendar.date(ended)), ran, declared }
    }
}
