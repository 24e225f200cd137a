//! Six batch logs and two fleets, and tables with a column for each log.

use std::path::PathBuf;

use anyhow::Result;

pub const FLEETS: [(&str, &str); 2] = [
    ("On demand", include_str!("../../manifests/fleets/on-demand.yaml")),
    ("Prepaid and burst", include_str!("../../manifests/fleets/prepaid-and-burst.yaml")),
];

pub struct Log {
    name: &'static str,
    file: &'static str,
    /// In nodes.
    median_demand: u32,
}

pub const LOGS: [Log; 6] = [
    Log { name: "LCG", file: "LCG-2005", median_demand: 40 },
    Log { name: "KTH", file: "KTH-SP2-1996-cln", median_demand: 2 },
    Log { name: "HPC2N", file: "HPC2N-2002-2.1-cln-10000", median_demand: 3 },
    Log { name: "wagap", file: "wagap-2013", median_demand: 36 },
    Log { name: "NASA", file: "NASA-iPSC-1993-3.1-cln", median_demand: 2 },
    Log { name: "Thunder", file: "LLNL-Thunder-2007-1.1-cln-5000", median_demand: 109 },
];

impl Log {
    pub fn path(&self) -> Result<PathBuf> {
        Ok(crate::common::data_folder()?.join(format!("traces/swf/{}.swf.gz", self.file)))
    }

    /// The fleet, with any prepaid pool at the log's median demand.
    pub fn sized(&self, fleet: &str) -> String {
        fleet.replace(": 40\n", &format!(": {}\n", self.median_demand))
    }
}

pub fn print_head(title: &str) {
    let names = LOGS.map(|log| log.name).join(" | ");
    println!("| {title} | Mean | {names} |\n|{}", " --- |".repeat(LOGS.len() + 2));
}

/// The mean is geometric.
pub fn print_row(name: &str, ratios: &[f64]) {
    let mean = ratios.iter().product::<f64>().powf(1.0 / ratios.len() as f64);
    let each = String::from_iter(ratios.iter().map(|ratio| format!(" {ratio:.3} |")));
    println!("| {name} | **{mean:.3}** |{each}");
}
