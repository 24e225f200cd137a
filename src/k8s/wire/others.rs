//! The fields that we read of namespaces, disruption budgets, ConfigMaps and finished pods.

use std::collections::BTreeMap;

use k8s_openapi::ByteString;
use serde::Deserialize;
use serde::de::IgnoredAny;

use super::{LabelSelector, Meta, Object, Outline, Pairs, Pod};
use crate::model::{ConfigMapName, Text};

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
    pub selector: Option<LabelSelector>,
}

#[derive(Clone, Debug, Default, Deserialize)]
#[serde(default, rename_all = "camelCase")]
pub struct BudgetStatus {
    pub disruptions_allowed: i32,
    pub disrupted_pods: Pairs<IgnoredAny>,
}

#[derive(Clone, Debug, Default, Deserialize)]
#[serde(default, rename_all = "camelCase")]
pub struct ConfigMap {
    pub metadata: Meta,
    pub data: BTreeMap<Text, String>,
    pub binary_data: BTreeMap<Text, ByteString>,
}

impl ConfigMap {
    pub fn is_named(&self, ConfigMapName { namespace, name }: &ConfigMapName) -> bool {
        // A manifest may leave its namespace to `kubectl -n`.
        self.metadata.name == name && ["", namespace].contains(&&*self.metadata.namespace)
    }

    pub fn entries(&self) -> impl Iterator<Item = (&Text, &[u8])> {
        let texts = self.data.iter().map(|(key, text)| (key, text.as_bytes()));
        texts.chain(self.binary_data.iter().map(|(key, bytes)| (key, &bytes.0[..])))
    }
}

impl Object for ConfigMap {
    type Full = k8s_openapi::api::core::v1::ConfigMap;

    fn meta(&self) -> &Meta {
        &self.metadata
    }

    fn unreadable(outline: Outline, _: String) -> Self {
        Self { metadata: outline.metadata.into(), ..Self::default() }
    }
}

/// The watch of live pods shows only that one has gone, and not how it ended.
#[derive(Clone, Debug, Deserialize)]
pub struct FinishedPod<const HAS_SUCCEEDED: bool>(pub Pod);

pub type FailedPod = FinishedPod<false>;
pub type SucceededPod = FinishedPod<true>;

impl<const HAS_SUCCEEDED: bool> Object for FinishedPod<HAS_SUCCEEDED> {
    type Full = <Pod as Object>::Full;
    const FIELD_SELECTOR: Option<&str> =
        Some(if HAS_SUCCEEDED { "status.phase=Succeeded" } else { "status.phase=Failed" });
    const ENCODING: super::Encoding = Pod::ENCODING;
    const MAY_LAG: bool = true;

    fn meta(&self) -> &Meta {
        &self.0.metadata
    }

    fn unreadable(outline: Outline, why: String) -> Self {
        Self(Pod::unreadable(outline, why))
    }
}
