//! Reads `--policy FILE`: the same YAML that `kubectl apply` takes.

use std::collections::BTreeMap;
use std::path::Path;

use anyhow::{Context, Result, bail, ensure};
use serde_json::{Value, json};

use super::documents::{self, Digest, Found};
use crate::files::Input;
use crate::k8s::policy::{API_VERSION, PolicyObject, fill_feeds, series_in_file};
use crate::k8s::wire;
use crate::model::{DEFAULT_POLICY, Origin, Policy, Text};

/// Ten times what the API server stores of one object.
const MAX_BYTES: u64 = 16 << 20;

/// The policies by name. A file's only policy is also the default one, whatever its name.
pub fn read_policies(path: &Path) -> Result<BTreeMap<Text, Policy>> {
    Input::open(path, MAX_BYTES)?.read_with(read)
}

fn read(input: &mut Input) -> Result<BTreeMap<Text, Policy>> {
    let (mut policies, folder) = (BTreeMap::new(), input.path.with_file_name(""));
    for Found { place, digest: Checked(checked), .. } in documents::read(input)? {
        let (name, mut policy) = checked.with_context(|| place.clone())?;
        for feed in policy.feeds_mut() {
            if let Origin::File(path) = &mut feed.origin {
                *path = folder.join(&path);
            }
        }
        fill_feeds(&mut policy, series_in_file).with_context(|| place.clone())?;
        let earlier = policies.insert(name.clone(), policy);
        ensure!(earlier.is_none(), "{place}: a second policy is named {name:?}");
    }
    match policies.values().collect::<Vec<_>>()[..] {
        [] => bail!("there is no SchedulingPolicy in this file"),
        [only] => drop(policies.insert(DEFAULT_POLICY.into(), only.clone())),
        _ => {}
    }
    Ok(policies)
}

struct Checked(Result<(Text, Policy)>);

impl Digest for Checked {
    fn digest(mut object: Value) -> Self {
        super::defaults::drop_nulls(&mut object);
        Self(check(&object))
    }
}

fn check(object: &Value) -> Result<(Text, Policy)> {
    for (field, expected) in [("kind", "SchedulingPolicy"), ("apiVersion", API_VERSION)] {
        let stated = &object[field];
        ensure!(
            stated.is_null() || stated == expected,
            "{field}: expected {expected}, not {stated}"
        );
    }
    for field in object.as_object().context("expected a SchedulingPolicy")?.keys() {
        let known = ["apiVersion", "kind", "metadata", "spec", "status"].contains(&field.as_str());
        ensure!(known, "{field}: unknown field; a policy's settings go under spec");
    }
    let decoded: PolicyObject = wire::decode("", object)?;
    let name = Some(decoded.metadata.name.clone()).filter(|name| !name.is_empty());
    let manifest = json!({"metadata": object["metadata"], "spec": decoded.spec()}).to_string();
    Ok((
        name.unwrap_or(DEFAULT_POLICY.into()),
        Policy { manifest: Some(manifest.into()), ..decoded.validate_as_file()? },
    ))
}
