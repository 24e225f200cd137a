//! `lsmos tune`.

use std::cell::Cell;
use std::fs;
use std::path::PathBuf;
use std::time::{Duration, Instant};

use anyhow::Result;
use clap::Args;

use super::workload::{Workload, write};
use super::{print, tell, up_to_a_day};
use crate::adaptive::{Budget, Mix, Progress, Subject, Tuning};
use crate::model::{Aim, DEFAULT_POLICY};
use crate::report::tuning::{Findings, class_table, progress_line};

/// Between two lines of progress.
const QUIET: Duration = Duration::from_secs(5);

#[derive(Args)]
pub struct Tune {
    #[command(flatten)]
    workload: Workload,
    /// The measure to improve
    #[arg(long, value_name = "GOAL", default_value = "bill", ignore_case = true)]
    goal: Aim,
    /// How long to search
    #[arg(long, value_name = "D", default_value = "60s", value_parser = up_to_a_day)]
    budget: Duration,
    /// The most policies to try. If this ends the search, it can be repeated exactly
    #[arg(long, value_name = "N", default_value_t = 5000, value_parser = clap::value_parser!(u32).range(2..=20_000))]
    trials: u32,
    /// Write the classes and the trade-off between bill and wait as one self-contained page
    #[arg(long, value_name = "FILE.html")]
    report: Option<PathBuf>,
}

impl Tune {
    pub fn execute(self) -> Result<()> {
        let started = Instant::now();
        self.workload.check_outputs([], &self.report)?;
        let scenario = self.workload.read()?;
        let policy = scenario.policies.get(DEFAULT_POLICY).cloned().unwrap_or_default();
        let subject =
            Subject { name: DEFAULT_POLICY.into(), aim: self.goal, own: policy.settings() };
        let mix = Mix::of(scenario.trace.jobs());
        tell(format_args!("{}\n", class_table(&scenario, &mix)));

        let width = rayon::current_num_threads().next_multiple_of(4);
        let budget = Budget {
            trials: self.trials as usize,
            until: Some(started + self.budget),
            checkpoint: &|| Ok(()),
            width,
        };
        let next_line = Cell::new(started);
        let tuning = Tuning::of(&subject, &scenario, &mix, budget, &|progress: Progress| {
            if Instant::now() >= next_line.get() {
                next_line.set(Instant::now() + QUIET);
                tell(progress_line(started.elapsed(), self.goal, progress));
            }
        })?;
        let findings = Findings {
            scenario: &scenario,
            policy: &policy,
            subject: &subject,
            mix: &mix,
            tuning: &tuning,
            ran_out_of_time: started.elapsed() > self.budget / 2,
        };
        tell(format_args!("\n{findings}"));
        print(&findings.policy_yaml()?)?;
        write(&self.report, |path| Ok(fs::write(path, findings.page()?)?))
    }
}
