//! `lsmos simulate`.

use std::fs::{self, File};
use std::io;
use std::path::{Path, PathBuf};

use anyhow::{Context, Result, bail, ensure};
use clap::Args;
use indicatif::{ProgressBar, ProgressStyle};
use jiff::Timestamp;

use super::{Output, PolicyFile, time};
use crate::k8s::files::read_policies;
use crate::model::time::{self as clock, Calendar, Millis};
use crate::model::{Baseline, Text, parse_duration};
use crate::report::Comparison;
use crate::sim::{Contender, Durations, Run, Scenario, Terms};

/// Each takes a thread, and a copy of the cluster.
const MOST_RIVALS: usize = 32;

#[derive(Args)]
pub struct Simulate {
    /// A recording, manifests, a CSV, or an SWF, GWF, Google 2011 or Alibaba 2023 trace; repeatable [default: a built-in example]
    #[arg(long, value_name = "FILE")]
    trace: Vec<PathBuf>,
    /// A Fleet, or a dump or list of nodes; repeatable [default: what the trace implies]
    #[arg(long, value_name = "FILE")]
    cluster: Vec<PathBuf>,
    #[command(flatten)]
    policy: PolicyFile,
    /// least-allocated, most-allocated, prepaid-first, first-fit, big-and-small, a preset, or a policy file
    #[arg(
        long,
        value_name = "A,B",
        value_delimiter = ',',
        default_value = "least-allocated,most-allocated"
    )]
    compare: Vec<String>,
    /// Move only these to lsmos, and leave the rest to the first baseline of --compare
    #[arg(long, value_name = "A,B", value_delimiter = ',')]
    namespaces: Vec<Text>,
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
    /// Write where and when each pod ran
    #[arg(long, value_name = "FILE.csv")]
    placements: Option<PathBuf>,
    /// Write the comparison as one self-contained page
    #[arg(long, value_name = "FILE.html")]
    report: Option<PathBuf>,
    #[command(flatten)]
    output: Output,
}

impl Simulate {
    pub fn execute(self) -> Result<()> {
        self.check_outputs()?;
        let bar = ProgressBar::new(0)
            .with_style(ProgressStyle::with_template("{msg} {wide_bar} {percent}%, {eta} left")?);
        bar.set_message("Reading");
        let result = self.compare(&bar);
        bar.finish_and_clear();
        let (scenario, runs, incumbent) = result?;

        let confinement = incumbent.map(|incumbent| (&self.namespaces[..], incumbent.to_string()));
        let comparison = Comparison::new(&scenario, &runs, confinement);
        self.output.print(&comparison)?;
        write(&self.placements, |path| comparison.write_placements(File::create(path)?))?;
        write(&self.report, |path| Ok(fs::write(path, comparison.page()?)?))
    }

    fn compare(&self, bar: &ProgressBar) -> Result<(Scenario, Vec<Run>, Option<Baseline>)> {
        let policies = self.policy.path.as_deref().map(read_policies).transpose()?;
        let mut scenario = Scenario::read(
            &self.trace,
            &self.cluster,
            policies.unwrap_or_default(),
            self.pod_cpus,
        )?;
        if let Some(start) = self.start {
            clock::from_seconds(start.as_second() as f64)
                .ok()
                .context("--start: expected a year from 1900 to 2099")?;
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
        let mut contenders = vec![Contender::lsmos(&scenario)];
        ensure!(
            self.compare.len() <= MOST_RIVALS,
            "--compare: more than the limit of {MOST_RIVALS}"
        );
        for name in self
            .compare
            .iter()
            .map(|name| name.trim())
            .filter(|name| !["", Contender::LSMOS].contains(name))
        {
            let rival = Contender::named(name, &mut scenario)?;
            if contenders.iter().all(|known| known.name != rival.name) {
                contenders.push(rival);
            }
        }
        let incumbent = (!self.namespaces.is_empty())
            .then(|| self.confine(&scenario, &mut contenders))
            .transpose()?;

        bar.set_message("Replaying");
        bar.set_length((scenario.trace.tasks.len() * contenders.len()) as u64);
        let runs = scenario.compare(&contenders, |pods| bar.inc(pods as u64))?;
        Ok((scenario, runs, incumbent))
    }

    fn confine(&self, scenario: &Scenario, contenders: &mut [Contender]) -> Result<Baseline> {
        let is_unknown =
            |name: &&Text| scenario.trace.shapes.iter().all(|shape| shape.pod.namespace != **name);
        if let Some(name) = self.namespaces.iter().find(is_unknown) {
            bail!("--namespaces: the trace has no pod in {name:?}");
        }
        let incumbent = contenders.iter().find_map(Contender::baseline);
        let incumbent = incumbent
            .context("--namespaces: name a baseline in --compare, to place the other pods")?;
        contenders.iter_mut().for_each(|contender| contender.confine(&self.namespaces, incumbent));
        Ok(incumbent)
    }

    /// A slip of the keyboard must not cost a recording, nor a long replay its results.
    fn check_outputs(&self) -> Result<()> {
        let inputs = self.trace.iter().chain(&self.cluster).chain(&self.policy.path).cloned();
        let inputs = inputs.chain(self.compare.iter().map(PathBuf::from));
        let mut taken: Vec<_> = inputs.filter_map(|path| path.canonicalize().ok()).collect();
        for path in self.placements.iter().chain(&self.report) {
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

fn write(path: &Option<PathBuf>, write: impl Fn(&Path) -> Result<()>) -> Result<()> {
    path.iter().try_for_each(|path| {
        write(path).with_context(|| format!("cannot write {}", path.display()))
    })
}
