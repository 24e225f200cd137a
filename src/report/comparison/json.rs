//! A comparison as JSON, which is a public format.

use std::collections::BTreeMap;

use jiff::Timestamp;
use serde::{Serialize, Serializer};

use super::Comparison;
use super::assumptions::assumptions;
use crate::model::Resources;
use crate::model::time::seconds;
use crate::sim::Scenario;
use crate::sim::measures::Measures;

#[derive(Serialize)]
struct Answer<'a> {
    verdict: &'a str,
    rival: Option<&'a str>,
    saving: Option<f64>,
    start: Timestamp,
    runs: Vec<Run<'a>>,
    pools: Vec<Pool<'a>>,
    skipped: &'a BTreeMap<&'static str, usize>,
    notes: &'a [String],
    assumptions: Vec<String>,
}

#[derive(Serialize)]
struct Run<'a> {
    policy: &'a str,
    #[serde(flatten)]
    measures: &'a Measures,
    #[serde(skip_serializing_if = "<[_]>::is_empty")]
    tuning: &'a [String],
}

#[derive(Serialize)]
#[serde(rename_all = "camelCase")]
struct Pool<'a> {
    name: &'a str,
    min: usize,
    max: usize,
    boot_seconds: f64,
    allocatable: BTreeMap<&'a str, i64>,
    overhead: BTreeMap<&'a str, i64>,
}

impl Serialize for Comparison<'_> {
    fn serialize<S: Serializer>(&self, serializer: S) -> Result<S::Ok, S::Error> {
        let Scenario { trace, site, .. } = self.scenario;
        let pools = site.pools.iter().map(|pool| Pool {
            name: &pool.name,
            min: pool.min,
            max: pool.max,
            boot_seconds: seconds(pool.boot_time),
            allocatable: by_name(&pool.template.allocatable),
            overhead: by_name(&pool.overhead),
        });
        let answer = Answer {
            verdict: &self.verdict.headline,
            rival: self.verdict.rival.map(|run| run.policy.as_str()),
            saving: self.verdict.saving,
            start: trace.calendar.date(trace.begin),
            runs: self
                .runs
                .iter()
                .map(|run| Run {
                    policy: &run.policy,
                    measures: &run.measures,
                    tuning: &run.log.tuning,
                })
                .collect(),
            pools: pools.collect(),
            skipped: &trace.skipped,
            notes: &self.notes,
            assumptions: assumptions(self.scenario),
        };
        answer.serialize(serializer)
    }
}

fn by_name(amounts: &Resources) -> BTreeMap<&str, i64> {
    amounts.iter().map(|(resource, amount)| (resource.name(), amount)).collect()
}
