//! `lsmos simulate`.

use std::fs::{self, File};
use std::path::PathBuf;

use anyhow::{Context, Result, bail, ensure};
use clap::Args;
use indicatif::{ProgressBar, ProgressStyle};

use super::workload::{Workload, write};
use super::{AgentCount, Output};
use crate::adaptive;
use crate::model::{Baseline, Text};
use crate::report::Comparison;
use crate::sim::{Contender, Run, Scenario};

/// Each takes a thread, and a copy of the cluster.
const MOST_RIVALS: usize = 32;

#[derive(Args)]
pub struct Simulate {
    #[command(flatten)]
    workload: Workload,
    /// least-allocated, most-allocated, prepaid-first, first-fit, big-and-small, a preset, or a policy file
    #[arg(
        long,
        value_name = "A,B",
        value_delimiter = ',',
        default_value = "least-allocated,most-allocated"
    )]
    compare: Vec<String>,
    /// Move only these to lsmos, and leave the rest to the first baseline of --compare
    #[arg(long, value_name = "A,B", value_delimiter = ',', value_parser = |it: &str| anyhow::Ok(Text::from(it.trim())))]
    namespaces: Vec<Text>,
    /// Write where and when each pod ran
    #[arg(long, value_name = "FILE.csv")]
    placements: Option<PathBuf>,
    /// Write the comparison as one self-contained page
    #[arg(long, value_name = "FILE.html")]
    report: Option<PathBuf>,
    #[command(flatten)]
    agents: AgentCount,
    #[command(flatten)]
    output: Output,
}

impl Simulate {
    pub fn execute(self) -> Result<()> {
        self.workload.check_outputs(
            self.compare.iter().map(PathBuf::from),
            self.placements.iter().chain(&self.report),
        )?;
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
        let mut scenario = self.workload.read()?;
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

        let agents = self.agents.start()?;
        for contender in &mut contenders {
            contender.agents = agents.clone();
            adaptive::add_pilot(contender);
        }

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
}
