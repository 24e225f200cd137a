//! What lsmos may change in a policy by itself, and to what end.

use clap::ValueEnum;
use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

use super::time::Millis;
use super::{LongRun, Policy, QueueClass, Ranking, Resource};

/// The part of a policy that is tuned. The guards and prices are not in it.
#[derive(Clone, Debug, Default, PartialEq)]
pub struct Settings {
    pub ranking: Ranking,
    pub headroom_fallback: bool,
    pub long_run: LongRun,
    /// Empty for a policy with no timeline.
    pub threshold: Vec<(Resource, i64)>,
    pub queue_order: Vec<QueueClass>,
}

impl Policy {
    pub fn settings(&self) -> Settings {
        Settings {
            ranking: self.ranking.clone(),
            headroom_fallback: self.headroom_fallback,
            long_run: self.long_run,
            threshold: self.timeline.as_ref().map_or(Vec::new(), |it| it.threshold.clone()),
            queue_order: self.queue_order.clone(),
        }
    }

    pub fn with(&self, settings: &Settings) -> Self {
        let Settings { ranking, headroom_fallback, long_run, threshold, queue_order } =
            settings.clone();
        let mut policy = Self { ranking, headroom_fallback, long_run, queue_order, ..self.clone() };
        if let Some(timeline) = policy.timeline.as_mut().filter(|_| !threshold.is_empty()) {
            timeline.threshold = threshold;
        }
        policy
    }
}

/// A policy that tunes itself.
#[derive(Clone, Copy, Debug, PartialEq)]
pub struct Adaptive {
    /// Or else it only recommends.
    pub applies: bool,
    pub aim: Aim,
    /// Between two looks at the workload.
    pub interval: Millis,
}

/// The measure that tuning is to improve.
#[derive(Clone, Copy, Debug, Default, PartialEq, Serialize, Deserialize, JsonSchema, ValueEnum)]
#[serde(rename_all = "camelCase")]
pub enum Aim {
    #[default]
    Bill,
    Wait,
    Makespan,
    Effectiveness,
}

impl Aim {
    /// Such as `its bill 3.1% lower`.
    pub fn describe(self, gain: f64) -> String {
        let (measure, better, worse) = match self {
            Self::Bill => ("bill", "lower", "higher"),
            Self::Wait => ("mean wait", "shorter", "longer"),
            Self::Makespan => ("makespan", "shorter", "longer"),
            Self::Effectiveness => ("effectiveness", "higher", "lower"),
        };
        format!(
            "its {measure} {:.1}% {}",
            gain.abs() * 100.0,
            if gain < 0.0 { worse } else { better }
        )
    }
}
