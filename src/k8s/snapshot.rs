//! A cluster at one moment, from the API server or from files.

use std::collections::BTreeMap;

use anyhow::Result;

use super::policy::{PolicyObject, fill_feeds, series_among};
use super::{convert, durations, wire};
use crate::model::{DEFAULT_POLICY, History, News, Policy, Text};

#[derive(Default)]
pub struct Snapshot {
    pub nodes: Vec<wire::Node>,
    pub pods: Vec<wire::Pod>,
    pub facts: Vec<News>,
    pub policies: Vec<PolicyObject>,
    pub config_maps: Vec<wire::ConfigMap>,
    /// What the reader should know about how it was taken.
    pub warnings: Vec<String>,
}

impl Snapshot {
    /// Adds its valid policies to those that `policies` lacks, and warns of the others.
    pub fn add_policies_to(&mut self, policies: &mut BTreeMap<Text, Policy>) {
        for object in self.policies.iter().rev() {
            let name = &object.metadata.name;
            match object.validate() {
                Ok(policy) => drop(policies.entry(name.clone()).or_insert(policy)),
                Err(error) => self.warnings.push(format!(
                    "ignored SchedulingPolicy {name}: {error:#}; a running lsmos keeps its last valid spec"
                )),
            }
        }
    }

    /// Gives the default policy the series that are in its ConfigMaps, and warns of any that is not.
    pub fn add_series_to(&mut self, policies: &mut BTreeMap<Text, Policy>) -> Result<()> {
        let Some(policy) = policies.get_mut(DEFAULT_POLICY) else { return Ok(()) };
        fill_feeds(policy, |feed| {
            let series = series_among(&self.config_maps, feed)?;
            self.warnings.extend(series.is_none().then(|| feed.lack()));
            Ok(series)
        })
    }

    /// What this scheduler has stored, and what the finished pods show.
    pub fn history(&mut self, scheduler: &str) -> History {
        let (mut history, name) = (History::default(), durations::config_map_name(scheduler));
        for map in self.config_maps.iter().filter(|map| map.metadata.name == name) {
            match durations::read(map) {
                Ok(stored) => _ = history.merge(&stored),
                Err(error) => self.warnings.push(format!("{error:#}")),
            }
        }
        let runs = self.pods.iter().filter_map(|pod| convert::past_run(pod, pod.finished()?));
        runs.for_each(|(kind, run)| _ = history.learn(&kind, run));
        history
    }
}
