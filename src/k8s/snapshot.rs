//! A cluster at one moment, from the API server or from files.

use std::collections::BTreeMap;

use super::policy::PolicyObject;
use super::wire;
use crate::model::{News, Policy, Text};

#[derive(Default)]
pub struct Snapshot {
    pub nodes: Vec<wire::Node>,
    pub pods: Vec<wire::Pod>,
    pub facts: Vec<News>,
    pub policies: Vec<PolicyObject>,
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
}
