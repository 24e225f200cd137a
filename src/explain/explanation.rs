//! The answer of `lsmos explain`. Its JSON form is a public format.

use jiff::{SignedDuration, Timestamp};
use serde::{Serialize, Serializer};

use crate::engine::{Forecast, Plan};
use crate::model::{Billing, Goal, Guard, Objective, Pod, QueueClass, Resources, Settings, Text};

#[derive(Serialize)]
#[serde(rename_all = "camelCase")]
pub struct Explanation {
    pub pod: String,
    pub at: Timestamp,
    pub policy: String,
    /// Those in force.
    pub settings: Settings,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub tuned_since: Option<Timestamp>,
    #[serde(skip)]
    pub class: Option<QueueClass>,
    /// Where the pod would go at that time.
    pub chosen: Option<Text>,
    /// Why, or why nowhere, in one line.
    pub message: String,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub placed: Option<Placed>,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub lifetime: Option<Lifetime>,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub held: Option<Held>,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub gang: Option<GangReport>,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub preemption: Option<Victims>,
    #[serde(skip_serializing_if = "Vec::is_empty")]
    pub notes: Vec<String>,
    /// In order of name.
    pub nodes: Vec<NodeReport>,
    #[serde(skip)]
    pub requests: Resources,
    #[serde(skip)]
    pub goals: Vec<Goal>,
    #[serde(skip)]
    pub costed_time: SignedDuration,
}

/// How long a job is expected to run.
#[derive(Serialize)]
#[serde(rename_all = "camelCase")]
pub struct Lifetime {
    pub kind: Option<Text>,
    pub declared_seconds: Option<u32>,
    /// How many finished jobs of its kind the estimate rests on.
    pub learned_from: usize,
    /// Equally likely, the shortest first.
    pub seconds: [u32; 4],
    #[serde(skip_serializing_if = "Option::is_none")]
    pub latest_start: Option<Timestamp>,
}

impl Lifetime {
    pub fn of(pod: &Pod, forecast: &Forecast, latest_start: Option<Timestamp>) -> Option<Self> {
        pod.timing.as_ref().map(|timing| Self {
            kind: timing.kind.clone(),
            declared_seconds: timing.declared,
            learned_from: forecast.runs,
            seconds: forecast.seconds,
            latest_start,
        })
    }
}

/// The later start that a job would wait for.
#[derive(Serialize)]
pub struct Held {
    pub start: Timestamp,
    /// `None` is one that an autoscaler would add.
    pub node: Option<Text>,
    pub objective: Objective,
    pub saving: f32,
}

impl Held {
    pub fn of(Plan { start, node, objective, saving, .. }: &Plan) -> Self {
        Self { start: *start, node: node.clone(), objective: *objective, saving: *saving }
    }
}

/// The pod is among the pending.
#[derive(Serialize)]
pub struct GangReport {
    pub name: Text,
    pub size: Option<usize>,
    pub running: usize,
    pub pending: usize,
    /// How many of the pending fit together.
    pub fit: usize,
}

/// The pods that would be evicted to make room.
#[derive(Serialize)]
pub struct Victims {
    pub node: Text,
    pub victims: Vec<String>,
}

/// Where a pod is, and why as lsmos saw it then.
#[derive(Serialize)]
pub struct Placed {
    pub node: Text,
    pub decision: Option<Text>,
}

#[derive(Serialize)]
#[serde(rename_all = "camelCase")]
pub struct NodeReport {
    pub name: Text,
    pub feasible: bool,
    #[serde(skip_serializing_if = "Vec::is_empty")]
    pub reasons: Vec<String>,
    /// The pods, claims or domains behind those reasons.
    #[serde(skip_serializing_if = "Vec::is_empty")]
    pub details: Vec<String>,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub removed_by: Option<Guard>,
    pub on_front: bool,
    #[serde(skip_serializing_if = "Vec::is_empty", serialize_with = "as_map")]
    pub objectives: Vec<(Objective, f32)>,
    pub price: Price,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub time_zone: Option<String>,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub local_time: Option<String>,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub available_until: Option<Timestamp>,
}

#[derive(Serialize)]
#[serde(rename_all = "camelCase")]
pub struct Price {
    pub hourly: f64,
    pub billing: Billing,
    pub source: String,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub watts: Option<f64>,
    /// For a MWh at that time.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub electricity: Option<f32>,
    /// Grams for a kWh at that time.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub carbon: Option<f32>,
    /// The tariff's factor at that time.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub tariff_factor: Option<f32>,
}

fn as_map<S: Serializer>(pairs: &[(Objective, f32)], serializer: S) -> Result<S::Ok, S::Error> {
    serializer.collect_map(pairs.iter().copied())
}
