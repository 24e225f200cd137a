//! The few measures by which tuning compares replays.

use serde::{Deserialize, Serialize};

use super::{bill, energy, percentile, ratio, tidy, utilisation, waits};
use crate::model::Aim;
use crate::model::time::{Millis, seconds};
use crate::sim::Scenario;
use crate::sim::log::Log;

#[derive(Clone, Copy, Debug, Default, PartialEq, Serialize, Deserialize)]
#[serde(rename_all = "camelCase")]
pub struct Outcome {
    pub bill: f64,
    pub mean_wait_seconds: f64,
    pub p99_wait_seconds: f64,
    pub makespan_seconds: f64,
    /// The share of the nodes' CPU time that pods requested.
    pub effectiveness: f64,
    pub carbon_grams: f64,
    pub unplaced: usize,
}

impl Outcome {
    pub fn of(scenario: &Scenario, log: &Log) -> Self {
        let trace = &scenario.trace;
        Self::with(
            scenario,
            log,
            &waits(trace.tasks.len(), &log.stints),
            &bill::spending(trace, log).values,
        )
    }

    pub(super) fn with(scenario: &Scenario, log: &Log, waits: &[Millis], spending: &[f64]) -> Self {
        let (trace, waited) = (&scenario.trace, waits.iter().map(|&wait| seconds(wait)).sum());
        Self {
            bill: tidy(spending.iter().sum()),
            mean_wait_seconds: tidy(ratio(waited, waits.len() as f64)),
            p99_wait_seconds: seconds(percentile(waits, 0.99)),
            makespan_seconds: seconds(log.horizon - trace.begin),
            effectiveness: utilisation(scenario, log)["cpu"],
            carbon_grams: tidy(energy::grams(trace, log)),
            unplaced: trace.tasks.len() - waits.len() - log.left_out,
        }
    }

    pub fn mean(outcomes: &[Self]) -> Self {
        let mean = |of: fn(&Self) -> f64| {
            tidy(ratio(outcomes.iter().map(of).sum(), outcomes.len() as f64))
        };
        Self {
            bill: mean(|it| it.bill),
            mean_wait_seconds: mean(|it| it.mean_wait_seconds),
            p99_wait_seconds: mean(|it| it.p99_wait_seconds),
            makespan_seconds: mean(|it| it.makespan_seconds),
            effectiveness: mean(|it| it.effectiveness),
            carbon_grams: mean(|it| it.carbon_grams),
            unplaced: mean(|it| it.unplaced as f64).ceil() as usize,
        }
    }

    pub fn measure(&self, aim: Aim) -> f64 {
        match aim {
            Aim::Bill => self.bill,
            Aim::Wait => self.mean_wait_seconds,
            Aim::Makespan => self.makespan_seconds,
            Aim::Effectiveness => self.effectiveness,
        }
    }
}
