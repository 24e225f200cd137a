//! The fields that we read of namespaces, disruption budgets and failed pods.

use serde::Deserialize;
use serde::de::IgnoredAny;

use super::{LabelSelector, Meta, Object, Outline, Pairs, Pod};

#[derive(Clone, Debug, Default, Deserialize)]
#[serde(default)]
pub struct Namespace {
    pub metadata: Meta,
}

#[derive(Clone, Debug, Default, Deserialize)]
#[serde(default)]
pub struct Budget {
    pub metadata: Meta,
    pub spec: BudgetSpec,
    pub status: BudgetStatus,
}

#[derive(Clone, Debug, Default, Deserialize)]
#[serde(default)]
pub struct BudgetSpec {
    pub selector: LabelSelector,
}

#[derive(Clone, Debug, Default, Deserialize)]
#[serde(default, rename_all = "camelCase")]
pub struct BudgetStatus {
    pub disruptions_allowed: i32,
    pub disrupted_pods: Pairs<IgnoredAny>,
}

/// The watch of live pods shows only that one has gone, and not how it ended.
#[derive(Clone, Debug, Deserialize)]
pub struct FailedPod(pub Pod);

impl Object for FailedPod {
    type Full = <Pod as Object>::Full;
    const FIELD_SELECTOR: Option<&str> = Some("status.phase=Failed");
    const ENCODING: super::Encoding = Pod::ENCODING;
    const MAY_LAG: bool = true;

    fn meta(&self) -> &Meta {
        &self.0.metadata
    }

    fn unreadable(outline: Outline, why: String) -> Self {
        Self(Pod::unreadable(outline, why))
    }
}
