//! The answer of `lsmos explain`. Its JSON form is a public format.

use jiff::{SignedDuration, Timestamp};
use serde::{Serialize, Serializer};

use crate::model::{Billing, Goal, Guard, Objective, Resources, Text};

#[derive(Serialize)]
#[serde(rename_all = "camelCase")]
pub struct Explanation {
    pub pod: String,
    pub at: Timestamp,
    pub policy: String,
    /// Where the pod would go at that time.
    pub chosen: Option<Text>,
    /// Why, or why nowhere, in one line.
    pub message: String,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub placed: Option<Placed>,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub preemption: Option<Victims>,
    #[serde(skip_serializing_if = "Vec::is_empty")]
    pub notes: Vec<String>,
    /// In order of name.
    pub nodes: Vec<NodeReport>,
    #[serde(skip)]
    pub(super) requests: Resources,
    #[serde(skip)]
    pub(super) goals: Vec<Goal>,
    #[serde(skip)]
    pub(super) costed_time: SignedDuration,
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
}

#[derive(Serialize)]
#[serde(rename_all = "camelCase")]
pub struct Price {
    pub hourly: f64,
    pub billing: Billing,
    pub source: String,
    /// The tariff's factor at that time.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub tariff_factor: Option<f32>,
}

fn as_map<S: Serializer>(pairs: &[(Objective, f32)], serializer: S) -> Result<S::Ok, S::Error> {
    serializer.collect_map(pairs.iter().copied())
}
