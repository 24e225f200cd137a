//! Runs the pinned `cargo deny` with these arguments.

use std::process::{Command, ExitCode};

fn main() -> anyhow::Result<ExitCode> {
    let status =
        Command::new(lsmos_e2e::tool("cargo-deny")?).args(std::env::args().skip(1)).status()?;
    Ok(if status.success() { ExitCode::SUCCESS } else { ExitCode::FAILURE })
}
