//! The nodes that a backlog of jobs needs, over the lower bound.
//!
//! `cargo bench --bench backlog -- FOLDER`. `PODS` in the environment changes its size.

mod common;
#[path = "common/shapes.rs"]
mod shapes;

use anyhow::{Context, Result, ensure};
use serde_json::json;

fn main() -> Result<()> {
    let count = std::env::var("PODS").map_or(Ok(10_000), |count| count.parse())?;
    let folder = tempfile::tempdir()?;
    let (trace, fleet) = (folder.path().join("backlog.csv"), folder.path().join("fleet.json"));
    println!("| Sizes | Node | Lower bound | lsmos | `most-allocated` | `big-and-small` |");
    println!("|{}", " --- |".repeat(6));
    for (name, sizes, nodes) in shapes::sources(&common::data_folder()?)? {
        for node in nodes {
            let pods = shapes::draw(&sizes, node, count);
            let rows = pods.iter().map(|[cpu, memory]| format!("0,3600,{cpu}m,{memory}\n"));
            std::fs::write(
                &trace,
                format!("submitted,duration,cpu,memory\n{}", String::from_iter(rows)),
            )?;
            let pool = json!({
                "name": "on-demand",
                "max": count,
                "allocatable": {"cpu": node[0] / 1000, "memory": node[1], "pods": 110},
                "annotations": {"lsmos.io/hourly-price": 1},
            });
            std::fs::write(&fleet, json!({"kind": "Fleet", "pools": [pool]}).to_string())?;

            let mut command = common::simulate();
            command.arg("--trace").arg(&trace).arg("--cluster").arg(&fleet);
            let bound = shapes::lower_bound(&pods, node);
            print!("| {name} | {} | {bound} |", shapes::describe(node));
            for run in common::runs_of(command.arg("--compare=most-allocated,big-and-small"))? {
                ensure!(run["unplaced"] == 0, "{run}");
                let needed = run["peakNodes"].as_f64().context("a run lacks a measure")?;
                print!(" +{:.1}% |", (needed / bound as f64 - 1.0) * 100.0);
            }
            println!();
        }
    }
    Ok(())
}
