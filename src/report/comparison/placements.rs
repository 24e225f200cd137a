//! Where and when each pod ran, as CSV.

use std::borrow::Cow;
use std::io::Write;

use anyhow::Result;
use compact_str::{ToCompactString, format_compact};

use super::Comparison;
use crate::model::Text;
use crate::model::time::{Millis, SECOND, seconds};
use crate::sim::log::Stint;
use crate::sim::{Run, Scenario};

impl Comparison<'_> {
    pub fn write_placements(&self, out: impl Write) -> Result<()> {
        let Scenario { trace, site, .. } = self.scenario;
        let mut out = csv::WriterBuilder::new().buffer_capacity(1 << 16).from_writer(out);
        out.write_record([
            "policy",
            "pod",
            "node",
            "pool",
            "cpu_milli",
            "submitted",
            "started",
            "ended",
        ])?;
        for Run { policy, log, .. } in self.runs {
            for &Stint { task, node, submitted, started, ended } in &log.stints {
                let (task, node) = (&trace.tasks[task as usize], &log.nodes[node as usize]);
                let pod = trace.pod_of(task);
                let pool = node.pool.map_or("", |pool| &site.pools[pool].name);
                for text in
                    [policy, &*format_compact!("{}/{}", pod.namespace, task.name), &node.name, pool]
                {
                    out.write_field(&*inert(text))?;
                }
                out.write_field(pod.footprint.requests.cpu.to_compact_string())?;
                out.write_record([submitted, started, ended].map(time))?;
            }
        }
        Ok(out.flush()?)
    }
}

fn time(time: Millis) -> Text {
    if time % SECOND == 0 {
        (time / SECOND).to_compact_string()
    } else {
        seconds(time).to_compact_string()
    }
}

/// A spreadsheet runs a cell that starts like a formula, unless an apostrophe comes first. One that
/// splits at semicolons or tabs sees a cell start after each of those too.
fn inert(text: &str) -> Cow<'_, str> {
    const BREAKS: [char; 4] = [';', '\t', '\r', '\n'];
    let is_formula =
        |cell: &str| cell.trim_start_matches([' ', '"']).starts_with(['=', '+', '-', '@']);
    if !text.split(BREAKS).any(is_formula) {
        return text.into();
    }
    text.split_inclusive(BREAKS)
        .flat_map(|cell| [if is_formula(cell) { "'" } else { "" }, cell])
        .collect()
}
