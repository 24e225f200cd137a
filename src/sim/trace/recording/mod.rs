//! The file that `lsmos record` writes: a header, then one JSON object a line.
//!
//! Users keep these. A change to what a line means needs a new [`VERSION`], and old ones must still open.

mod read;

use jiff::Timestamp;
use serde::{Deserialize, Serialize};
use serde_json::Value;
use serde_json::value::RawValue;

pub use read::read;

use crate::model::Text;

const FORMAT: &str = "lsmos-recording";
const VERSION: u32 = 1;

pub fn is_header(line: &str) -> bool {
    line.trim_start().starts_with('{') && line.contains(FORMAT) && line.contains("\"format\"")
}

#[derive(Serialize, Deserialize)]
pub struct Header {
    format: Text,
    version: u32,
    start: Timestamp,
}

impl Header {
    pub fn new(start: Timestamp) -> Self {
        Self { format: FORMAT.into(), version: VERSION, start }
    }
}

/// One thing that happened or, with nothing but a time, a sign that the recorder was watching.
#[derive(Default, Serialize, Deserialize)]
#[serde(rename_all = "camelCase", deny_unknown_fields)]
pub struct Line<'a> {
    /// Seconds from the start. What was already there has 0.
    pub at: f64,
    /// A node has joined or changed.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub node: Option<Value>,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub node_gone: Option<Text>,
    #[serde(borrow, skip_serializing_if = "Option::is_none")]
    pub pod: Option<Arrival<'a>>,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub bound: Option<Bound>,
    /// The UID of a pod that has finished or been deleted.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub pod_gone: Option<Text>,
    /// A policy, namespace, claim or volume, as it was at the start.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub object: Option<Value>,
}

#[derive(Serialize, Deserialize)]
#[serde(deny_unknown_fields)]
pub struct Arrival<'a> {
    pub uid: Text,
    pub name: Text,
    #[serde(borrow)]
    pub template: &'a RawValue,
}

#[derive(Serialize, Deserialize)]
#[serde(deny_unknown_fields)]
pub struct Bound {
    pub uid: Text,
    pub node: Text,
    /// When a pod that was already running had started.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub since: Option<Timestamp>,
}
