//! The policies that a replay compares.

use std::collections::BTreeMap;
use std::path::Path;

use anyhow::{Result, ensure};
use jiff::Timestamp;
use serde::de::DeserializeOwned;

use super::{Scenario, Window};
use crate::engine::{Agents, Engine};
use crate::k8s::files::read_policies;
use crate::model::{Baseline, DEFAULT_POLICY, Policy, Ranking, Text};

/// No SchedulingPolicy can have this name.
const INCUMBENT: &str = "(incumbent)";

pub struct Contender {
    pub name: String,
    pub policies: BTreeMap<Text, Policy>,
    /// Where its policies apply, if not everywhere. The incumbent places the other pods.
    namespaces: Vec<Text>,
    /// Any but 0 changes the workload a little, which shows how much of a result is chance.
    pub variation: u64,
    pub pilot: Option<NewPilot>,
    pub agents: Agents,
}

type NewPilot = fn(&Contender) -> Box<dyn Pilot>;

/// Changes a contender's policies during its replay.
pub trait Pilot {
    /// Called whenever something has happened. Returns what it has to say.
    fn steer(&mut self, engine: &mut Engine, window: &Window, now: Timestamp) -> Vec<String>;
}

impl Contender {
    pub const LSMOS: &str = "lsmos";

    pub fn lsmos(scenario: &Scenario) -> Self {
        Self {
            name: Self::LSMOS.into(),
            policies: scenario.policies.clone(),
            namespaces: Vec::new(),
            variation: 0,
            pilot: None,
            agents: Agents::default(),
        }
    }

    /// A baseline, a preset, or a policy file. All are billed at the scenario's prices.
    pub fn named(name: &str, scenario: &mut Scenario) -> Result<Self> {
        let prices = scenario.prices().to_vec();
        let mut contender = Self::lsmos(scenario);
        if let Some(baseline) = word::<Baseline>(name) {
            contender.name = baseline.to_string();
            contender.policies = [(DEFAULT_POLICY.into(), ranked_by(baseline))].into();
        } else if let Some(preset) = word(name) {
            contender.name = name.to_lowercase();
            contender.default_policy().ranking = Ranking::Preset(preset);
        } else {
            ensure!(
                Path::new(name).exists(),
                "--compare: {name:?} is not least-allocated, most-allocated, prepaid-first, first-fit or big-and-small, a preset \
                 (cost, carbon, balanced or headroom), or a policy file"
            );
            contender.name = name.into();
            contender.policies.extend(read_policies(Path::new(name))?);
            let own = &contender.default_policy().prices;
            if !own.is_empty() && *own != prices {
                scenario.notes.push(format!(
                    "the prices in {name} are ignored, so that all bills are alike; see --policy"
                ));
            }
        }
        contender.default_policy().prices = prices;
        Ok(contender)
    }

    fn default_policy(&mut self) -> &mut Policy {
        self.policies.entry(DEFAULT_POLICY.into()).or_default()
    }

    pub fn baseline(&self) -> Option<Baseline> {
        match self.policies.get(DEFAULT_POLICY)?.ranking {
            Ranking::Baseline(baseline) => Some(baseline),
            _ => None,
        }
    }

    /// Leaves the pods of all other namespaces to `incumbent`.
    pub fn confine(&mut self, namespaces: &[Text], incumbent: Baseline) {
        if self.baseline().is_none() {
            self.namespaces = namespaces.into();
            self.policies.insert(INCUMBENT.into(), ranked_by(incumbent));
        }
    }

    /// The policy of a pod that is not ours to place.
    pub fn policy_outside(&self, namespace: &Text) -> Option<Text> {
        (!self.namespaces.is_empty() && !self.namespaces.contains(namespace))
            .then(|| INCUMBENT.into())
    }
}

fn ranked_by(baseline: Baseline) -> Policy {
    Policy { ranking: Ranking::Baseline(baseline), ..Policy::default() }
}

fn word<T: DeserializeOwned>(name: &str) -> Option<T> {
    serde_json::from_value(name.to_lowercase().into()).ok()
}
