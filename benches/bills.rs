//! The bill as a ratio to `most-allocated`, on six batch logs and two fleets.
//!
//! `cargo bench --bench bills -- FOLDER`, where docs/benchmarks.md says what the folder holds.

mod common;
#[path = "common/logs.rs"]
mod logs;

use std::collections::BTreeMap;

use anyhow::{Context, Result, ensure};
use serde_json::Value;

use logs::{FLEETS, LOGS};

const RIVALS: [&str; 2] = ["least-allocated", "prepaid-first"];
const CASES: [&str; 5] = ["learned", "declared", "exact", "learned --slack 4h", "exact --slack 4h"];

fn figure(run: &Value, name: &str) -> Result<f64> {
    run[name].as_f64().context("a run lacks a measure")
}

/// Each row's name and ratio, for one log.
fn ratios(trace: &std::path::Path, fleet: &str) -> Result<Vec<(String, f64)>> {
    let file = tempfile::NamedTempFile::new()?;
    std::fs::write(&file, fleet)?;
    let runs = |rivals: &str, case: &str| {
        let mut command = common::simulate();
        command.arg("--trace").arg(trace).arg("--cluster").arg(file.path());
        common::runs_of(command.args(["--compare", rivals, "--durations"]).args(case.split(' ')))
    };
    let baselines = runs(&format!("most-allocated,{}", RIVALS.join(",")), "exact")?;
    let (packed, mut bills) = (&baselines[1], Vec::new());
    for (name, run) in RIVALS.iter().zip(&baselines[2..]) {
        bills.push((format!("`{name}`"), figure(run, "bill")?));
    }
    bills.push(("Lower bound with no waiting".into(), figure(packed, "lowerBound")?));
    for case in CASES {
        let run = &runs("lsmos", case)?[0];
        let waits_longer = figure(run, "meanWaitSeconds")? > figure(packed, "meanWaitSeconds")?;
        ensure!(run["unplaced"] == 0 && (case.contains("slack") || !waits_longer), "{case}: {run}");
        bills.push((format!("`{case}`"), figure(run, "bill")?));
    }
    let whole = figure(packed, "bill")?;
    Ok(bills.into_iter().map(|(name, bill)| (name, bill / whole)).collect())
}

fn main() -> Result<()> {
    for (title, fleet) in FLEETS {
        let mut rows: BTreeMap<(usize, String), Vec<f64>> = BTreeMap::new();
        for log in LOGS {
            let found = ratios(&log.path()?, &log.sized(fleet))?;
            for (nth, (name, ratio)) in found.into_iter().enumerate() {
                rows.entry((nth, name)).or_default().push(ratio);
            }
        }
        logs::print_head(title);
        rows.iter().for_each(|((_, name), ratios)| logs::print_row(name, ratios));
        println!();
    }
    Ok(())
}
