//! The options of `simulate` and `tune` that say what is replayed.

use std::io;
use std::path::{Path, PathBuf};

use anyhow::{Context, Result, ensure};
use clap::Args;
use jiff::Timestamp;

use super::{PolicyFile, time};
use crate::model::parse_duration;
use crate::model::time::{self as clock, Calendar, Millis};
use crate::sim::{Durations, Scenario, Terms};

#[derive(Args)]
pub struct Workload {
    /// A recording, manifests, a CSV, or an SWF, GWF, Google 2011 or Alibaba 2023 trace; repeatable, - for stdin [default: a built-in example]
    #[arg(long, value_name = "FILE")]
    trace: Vec<PathBuf>,
    /// A Fleet, or a dump or list of nodes; repeatable, - for stdin [default: what the trace implies]
    #[arg(long, value_name = "FILE")]
    cluster: Vec<PathBuf>,
    #[command(flatten)]
    policy: PolicyFile,
    /// What lsmos is told of how long jobs will run
    #[arg(long, value_name = "SOURCE", default_value = "learned", ignore_case = true)]
    durations: Durations,
    /// Let each job start up to this late, such as 4h
    #[arg(long, value_name = "D", default_value = "0", value_parser = slack)]
    slack: Millis,
    /// A batch log's job becomes pods of this many CPUs, and one of the rest
    #[arg(long, value_name = "N", default_value_t = 4, value_parser = clap::value_parser!(u32).range(1..=1_000_000))]
    pod_cpus: u32,
    /// Start the pods of each parallel job of a batch log together, as a gang
    #[arg(long)]
    gangs: bool,
    /// When the trace begins, which matters to tariffs and local hours [default: its own date]
    #[arg(long, value_name = "TIME", value_parser = time)]
    start: Option<Timestamp>,
}

impl Workload {
    pub fn read(&self) -> Result<Scenario> {
        let policies = self.policy.read()?;
        let mut scenario = Scenario::read(&self.trace, &self.cluster, policies, self.pod_cpus)?;
        if let Some(start) = self.start {
            scenario.trace.calendar = Calendar::matching(scenario.trace.begin, start);
        }
        scenario.terms = Terms { durations: self.durations, slack: self.slack, gangs: self.gangs };
        if self.gangs {
            scenario.notes.push(match scenario.trace.tasks.iter().any(|task| task.job.is_some()) {
                true => "each parallel job starts as a gang, under every policy".into(),
                false => {
                    "--gangs changes nothing, as no job of a batch log has several pods".into()
                }
            });
        }
        Ok(scenario)
    }

    /// A slip of the keyboard must not cost a recording, nor a long replay its results.
    pub fn check_outputs<'a>(
        &self,
        more_inputs: impl IntoIterator<Item = PathBuf>,
        outputs: impl IntoIterator<Item = &'a PathBuf>,
    ) -> Result<()> {
        let inputs = self.trace.iter().chain(&self.cluster).chain(&self.policy.path).cloned();
        let inputs = inputs.chain(more_inputs);
        let mut taken: Vec<_> = inputs.filter_map(|path| path.canonicalize().ok()).collect();
        for path in outputs {
            let is_folder = path.is_dir() || path.to_string_lossy().ends_with('/');
            ensure!(!is_folder, "cannot write {}: it is a folder", path.display());
            ensure!(path != "-", "cannot write to -, as the answer goes to stdout; name a file");
            let in_folder = || -> io::Result<_> {
                let path = std::path::absolute(path)?;
                Ok(path
                    .parent()
                    .unwrap_or(&path)
                    .canonicalize()?
                    .join(path.file_name().unwrap_or_default()))
            };
            let real = path.canonicalize().or_else(|_| in_folder());
            let real = real.with_context(|| format!("cannot write {}", path.display()))?;
            ensure!(
                !taken.contains(&real),
                "{} is named twice, and would be overwritten",
                path.display()
            );
            taken.push(real);
        }
        Ok(())
    }
}

fn slack(text: &str) -> Result<Millis> {
    let slack = parse_duration(text.trim())?;
    ensure!(slack.as_hours() <= 366 * 24, "expected at most 366 days");
    clock::from_duration(slack)
}

pub fn write(path: &Option<PathBuf>, write: impl Fn(&Path) -> Result<()>) -> Result<()> {
    path.iter().try_for_each(|path| {
        write(path).with_context(|| format!("cannot write {}", path.display()))
    })
}
