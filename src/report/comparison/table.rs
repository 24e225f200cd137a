//! A comparison as a table, with a column for each policy.

use std::fmt::{self, Display, Formatter};

use super::Comparison;
use crate::report::text::{Plain, columns, count, duration, number, percentage, write_notes};
use crate::sim::measures::Measures;

pub struct Row {
    pub measure: String,
    pub values: Vec<String>,
}

impl Comparison<'_> {
    pub(super) fn rows(&self) -> Vec<Row> {
        let row = |measure: &str, value: &dyn Fn(&Measures) -> String| Row {
            measure: measure.into(),
            values: self.runs.iter().map(|run| value(&run.measures)).collect(),
        };
        let mut rows = vec![
            row("Bill", &|it| number(it.bill)),
            row("Lower bound", &|it| number(it.lower_bound)),
            row("Carbon (kg)", &|it| number(it.carbon_grams / 1000.0)),
            row("Node hours", &|it| number(it.node_hours)),
            row("Most nodes", &|it| count(it.peak_nodes)),
        ];
        for resource in self.runs[0].measures.utilisation.keys() {
            rows.push(row(&format!("Use of {resource}"), &|it| {
                percentage(it.utilisation[resource])
            }));
        }
        rows.extend([
            row("Mean wait", &|it| duration(it.mean_wait_seconds)),
            row("p99 wait", &|it| duration(it.p99_wait_seconds)),
            row("Makespan", &|it| duration(it.makespan_seconds)),
            row("Pods an hour", &|it| number(it.throughput_per_hour)),
            row("Preemptions", &|it| count(it.preemptions)),
            row("Pods drained", &|it| count(it.moves - it.lost)),
            row("Pods lost with a node", &|it| count(it.lost)),
            row("Unplaced", &|it| count(it.unplaced)),
        ]);
        rows
    }
}

impl Display for Comparison<'_> {
    fn fmt(&self, f: &mut Formatter) -> fmt::Result {
        let plain = |text: &str| Plain(text).to_string();
        let headings =
            [String::new()].into_iter().chain(self.runs.iter().map(|run| plain(&run.policy)));
        let rows =
            self.rows().into_iter().map(|row| [plain(&row.measure)].into_iter().chain(row.values));
        writeln!(f, "{}.\n", Plain(&self.verdict.headline))?;
        writeln!(f, "{}\n", columns(headings, rows, 1..usize::MAX))?;
        writeln!(f, "Replayed {}.", Plain(&self.subject()))?;
        self.check().iter().try_for_each(|check| writeln!(f, "{}", Plain(check)))?;
        write_notes(f, &self.notes)
    }
}
