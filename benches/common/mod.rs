//! Runs `lsmos simulate` on public data, as a user does.

use std::path::PathBuf;
use std::process::Command;

use anyhow::{Context, Result, ensure};
use serde_json::Value;

/// The first argument that is no option.
pub fn data_folder() -> Result<PathBuf> {
    let named = std::env::args().skip(1).find(|it| !it.starts_with('-'));
    Ok(std::path::absolute(named.context("name the folder of data")?)?)
}

pub fn simulate() -> Command {
    let mut command = Command::new(env!("CARGO_BIN_EXE_lsmos"));
    command.args(["simulate", "-o=json"]);
    command
}

pub fn runs_of(command: &mut Command) -> Result<Vec<Value>> {
    let output = command.output()?;
    ensure!(output.status.success(), "{}", String::from_utf8_lossy(&output.stderr));
    Ok(serde_json::from_value(serde_json::from_slice::<Value>(&output.stdout)?["runs"].take())?)
}
