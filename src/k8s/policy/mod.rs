//! The SchedulingPolicy custom resource.

mod crd;
mod prices;
mod series;
mod settings;
mod tidy;
mod validate;

use anyhow::{Result, anyhow, ensure};
use k8s_openapi::apimachinery::pkg::apis::meta::v1::Condition;
use serde::Deserialize;
use serde_json::{Value, json};

pub use crd::{API_VERSION, SchedulingPolicy, definition};
pub use series::{config_maps_of, fill_feeds, series_among, series_in_file};
pub use settings::to_yaml;
pub use validate::fraction;

use super::wire::{Meta, Object, Outline};
use crate::model::{Origin, Policy};

/// A SchedulingPolicy with its spec not yet decoded, so that a bad one can be reported.
#[derive(Clone, Debug, Default, Deserialize)]
#[serde(default)]
pub struct PolicyObject {
    pub metadata: Meta,
    spec: Option<Value>,
    status: crd::PolicyStatus,
    #[serde(skip)]
    unreadable: Option<String>,
}

impl PolicyObject {
    /// The policy, or an error that names the field at fault.
    pub fn validate(&self) -> Result<Policy> {
        let policy = self.validate_as_file()?;
        // Whoever may edit a policy must not get to read our files, by way of its errors.
        for (nth, rule) in policy.prices.iter().enumerate() {
            ensure!(
                !rule.feeds().any(|feed| matches!(feed.origin, Origin::File(_))),
                "spec.prices[{nth}]: only a --policy file can name a file; name a configMap"
            );
        }
        Ok(policy)
    }

    /// Its spec as lsmos reads it.
    pub fn spec(&self) -> Option<Value> {
        self.spec.as_ref().map(tidy::tidied)
    }

    pub fn validate_as_file(&self) -> Result<Policy> {
        self.unreadable.iter().try_for_each(|why| Err(anyhow!("{why}")))?;
        let spec = self.spec().unwrap_or(json!({}));
        let policy = validate::policy(super::wire::decode("spec", &spec)?)?;
        let manifest = json!({"metadata": {"name": self.metadata.name}, "spec": spec});
        Ok(Policy { manifest: Some(manifest.to_string().into()), ..policy })
    }

    pub fn ready_condition(&self) -> Option<&Condition> {
        self.status.conditions.iter().find(|condition| condition.type_ == "Ready")
    }
}

impl Object for PolicyObject {
    type Full = SchedulingPolicy;

    fn meta(&self) -> &Meta {
        &self.metadata
    }

    fn unreadable(outline: Outline, why: String) -> Self {
        Self { metadata: outline.metadata.into(), unreadable: Some(why), ..Self::default() }
    }
}
