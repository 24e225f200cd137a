//! The versioned JSON that lsmos keeps in ConfigMaps.

use anyhow::{Context, Result, ensure};
use serde::de::DeserializeOwned;
use serde_json::Value;

use super::wire::{self, ConfigMap};

/// A ConfigMap holds 1 MiB.
pub const MOST_BYTES: usize = 900 << 10;

/// `None` if the map lacks the key.
pub fn read<T: DeserializeOwned>(map: &ConfigMap, key: &str, version: u32) -> Result<Option<T>> {
    let stored = map.data.get(key).map(|text| parse(text, version)).transpose();
    stored.with_context(|| format!("ConfigMap {}: {key}", map.metadata.key()))
}

fn parse<T: DeserializeOwned>(text: &str, known: u32) -> Result<T> {
    let stored: Value = serde_json::from_str(text)?;
    let version = &stored["version"];
    ensure!(version == known, "it is of version {version}, and this lsmos reads version {known}");
    wire::decode("", &stored)
}
