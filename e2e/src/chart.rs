//! The Helm chart, as the source of the permissions and configuration that tests run with.

use std::path::PathBuf;
use std::process::Command;

use anyhow::{Context, Result};
use serde_json::Value;

use crate::{KUBERNETES_VERSION, in_repository, output_of, tool};

pub const NAMESPACE: &str = "lsmos";

pub fn path() -> PathBuf {
    in_repository("charts/lsmos")
}

pub fn helm() -> Result<Command> {
    let mut command = Command::new(tool("helm")?);
    command.env("HELM_NAMESPACE", NAMESPACE);
    Ok(command)
}

/// `settings` are as for `--set`.
pub fn template(release: &str, settings: &str) -> Result<String> {
    let options = ["--skip-tests", "--kube-version", KUBERNETES_VERSION, "--set", settings];
    output_of(helm()?.args(["template", release]).arg(path()).args(options))
}

pub fn objects(release: &str, settings: &str) -> Result<Vec<Value>> {
    Ok(serde_saphyr::from_multiple(&template(release, settings)?)?)
}

pub fn kube_scheduler_config(settings: &str) -> Result<Value> {
    let objects = objects("lsmos", settings)?;
    let file = "/spec/template/metadata/annotations/lsmos.io~1kube-scheduler.yaml";
    let text = objects.iter().find_map(|object| object.pointer(file)?.as_str());
    Ok(serde_saphyr::from_str(text.context("no kube-scheduler in this mode")?)?)
}
