//! The bill as a ratio to `most-allocated`, on six batch logs and two fleets.
//!
//! `cargo bench --bench bills -- FOLDER`, where docs/benchmarks.md says what the folder holds.

mod common;

use std::collections::BTreeMap;

use anyhow::{Context, Result, ensure};
use serde_json::Value;

const ON_DEMAND: &str = include_str!("../manifests/fleets/on-demand.yaml");
const PREPAID: &str = include_str!("../manifests/fleets/prepaid-and-burst.yaml");

/// Each with its file, and its median demand in nodes.
const LOGS: [(&str, &str, u32); 6] = [
    ("LCG", "LCG-2005", 40),
    ("KTH", "KTH-SP2-1996-cln", 2),
    ("HPC2N", "HPC2N-2002-2.1-cln-10000", 3),
    ("wagap", "wagap-2013", 36),
    ("NASA", "NASA-iPSC-1993-3.1-cln", 2),
    ("Thunder", "LLNL-Thunder-2007-1.1-cln-5000", 109),
];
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
    let folder = common::data_folder()?.join("traces/swf");
    for (title, fleet) in [("On demand", ON_DEMAND), ("Prepaid and burst", PREPAID)] {
        let mut rows: BTreeMap<(usize, String), Vec<f64>> = BTreeMap::new();
        for (_, file, base) in LOGS {
            let fleet = fleet.replace(": 40\n", &format!(": {base}\n"));
            let found = ratios(&folder.join(format!("{file}.swf.gz")), &fleet)?;
            for (nth, (name, ratio)) in found.into_iter().enumerate() {
                rows.entry((nth, name)).or_default().push(ratio);
            }
        }
        println!(
            "| {title} | Mean | {} |\n|{}",
            LOGS.map(|(name, ..)| name).join(" | "),
            " --- |".repeat(8)
        );
        for ((_, name), ratios) in rows {
            let mean = ratios.iter().product::<f64>().powf(1.0 / ratios.len() as f64);
            let each = String::from_iter(ratios.iter().map(|ratio| format!(" {ratio:.3} |")));
            println!("| {name} | **{mean:.3}** |{each}");
        }
        println!();
    }
    Ok(())
}
