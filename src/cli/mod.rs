//! The command line. Results go to stdout, and everything else to stderr.

mod consolidate;
mod explain;
mod extender;
mod live;
mod prices;
mod record;
mod run;
mod simulate;
mod tune;
mod workload;

use std::fmt::Display;
use std::io::{self, Write};
use std::path::PathBuf;
use std::process::ExitCode;

use anyhow::{Context, Result};
use clap::{Args, Parser, Subcommand, ValueEnum, value_parser};
use jiff::Timestamp;
use serde::Serialize;
use tracing::Level;
use tracing_subscriber::filter::Targets;
use tracing_subscriber::prelude::*;

use crate::engine::Agents;
use crate::k8s::api::Access;
use crate::k8s::convert::parse_selector;
use crate::k8s::policy;
use crate::model::LabelSelector;
use crate::model::time::parse_time;

/// A Kubernetes scheduler that places each pod where it adds least to the bill, and says why.
#[derive(Parser)]
#[command(name = "lsmos", version)]
struct Cli {
    #[command(subcommand)]
    command: Command,
    /// Log more, such as each decision
    #[arg(short, long, global = true, display_order = 100)]
    verbose: bool,
}

#[derive(Subcommand)]
enum Command {
    /// Schedule the pods that name this scheduler
    Run(run::Run),
    /// Choose among the nodes that a kube-scheduler offers
    Extender(extender::Extender),
    /// Say where a pod would go, and why
    Explain(explain::Explain),
    /// Replay a workload, and compare what it costs under lsmos and under kube-scheduler
    Simulate(simulate::Simulate),
    /// Search for a better policy by replaying a workload, and print it
    Tune(tune::Tune),
    /// Save a cluster's nodes and pods as they come and go, for `simulate`; changes nothing
    Record(record::Record),
    /// Find the paid nodes that could be emptied, and with --apply empty them
    Consolidate(consolidate::Consolidate),
    /// Print a policy with a catalogue's prices for the cluster's regions
    Prices(prices::Prices),
    /// Print the SchedulingPolicy CRD, for `kubectl apply -f -`
    Crd,
}

#[derive(Args)]
struct ClusterAccess {
    /// The kubeconfig file [default: KUBECONFIG, ~/.kube/config, then the service account]
    #[arg(long, value_name = "FILE")]
    kubeconfig: Option<PathBuf>,
    /// The kubeconfig context
    #[arg(long, value_name = "NAME")]
    context: Option<String>,
}

#[derive(Args)]
struct PolicyFile {
    /// SchedulingPolicies that win over those in the cluster
    #[arg(long = "policy", value_name = "FILE", env = "LSMOS_POLICY")]
    path: Option<PathBuf>,
}

#[derive(Args)]
struct Territory {
    /// Place pods only on the nodes that match, written as for kubectl -l [default: all]
    #[arg(long, value_name = "SELECTOR", env = "LSMOS_NODE_SELECTOR", value_parser = parse_selector)]
    node_selector: Option<LabelSelector>,
}

#[derive(Args)]
struct AgentCount {
    /// The threads that share each search [default: several only for a search that is long]
    #[arg(long = "agents", value_name = "N", value_parser = value_parser!(u16).range(1..=Agents::MOST))]
    count: Option<u16>,
}

impl AgentCount {
    fn start(&self) -> Result<Agents> {
        self.count.map_or(Ok(Agents::default()), |count| Agents::exactly(count.into()))
    }
}

#[derive(Args)]
struct Output {
    /// How to print the answer
    #[arg(short, long, value_name = "FORMAT", default_value = "table", ignore_case = true)]
    output: Format,
}

#[derive(Clone, Copy, ValueEnum)]
enum Format {
    Table,
    Json,
}

impl Output {
    fn print(&self, answer: &(impl Display + Serialize)) -> Result<()> {
        match self.output {
            Format::Table => print(&answer.to_string()),
            Format::Json => print(&(serde_json::to_string_pretty(answer)? + "\n")),
        }
    }
}

impl From<ClusterAccess> for Access {
    fn from(ClusterAccess { kubeconfig, context }: ClusterAccess) -> Self {
        Self { kubeconfig, context }
    }
}

pub fn main() -> ExitCode {
    let cli = Cli::parse();
    // Only our own lines: we report the libraries' failures ourselves, once and in plain words.
    let ours =
        Targets::new().with_target("lsmos", if cli.verbose { Level::DEBUG } else { Level::INFO });
    let lines = tracing_subscriber::fmt::layer().with_writer(io::stderr).with_target(false);
    tracing_subscriber::registry().with(lines).with(ours).init();

    let result = match cli.command {
        Command::Run(run) => run.execute(),
        Command::Extender(extender) => extender.execute(),
        Command::Explain(explain) => explain.execute(),
        Command::Simulate(simulate) => simulate.execute(),
        Command::Tune(tune) => tune.execute(),
        Command::Record(record) => record.execute(),
        Command::Consolidate(consolidate) => consolidate.execute(),
        Command::Prices(prices) => prices.execute(),
        Command::Crd => print(&policy::definition()),
    };
    match result {
        Ok(()) => ExitCode::SUCCESS,
        Err(error) => {
            eprintln!("lsmos: {error:#}");
            ExitCode::FAILURE
        }
    }
}

/// One thread: the API server is the limit, and more threads only cost CPU.
fn block_on<T>(future: impl Future<Output = Result<T>>) -> Result<T> {
    let runtime = tokio::runtime::Builder::new_current_thread().enable_all().build()?;
    let result = tokio::task::LocalSet::new().block_on(&runtime, future);
    // A slow name lookup must not hold up the exit.
    runtime.shutdown_background();
    result
}

/// A reader that stops early, such as `head`, is no error.
fn print(text: &str) -> Result<()> {
    match io::stdout().write_all(text.as_bytes()) {
        Err(error) if error.kind() != io::ErrorKind::BrokenPipe => Err(error.into()),
        _ => Ok(()),
    }
}

fn time(text: &str) -> Result<Timestamp> {
    parse_time(text).context("write it like 2027-03-01T22:00:00Z or \"2027-03-01 22:00+09:00\"")
}
