//! The command line. Results go to stdout, and everything else to stderr.

mod consolidate;
mod explain;
mod extender;
mod live;
mod logging;
mod prices;
mod record;
mod run;
mod simulate;
mod streams;
mod tune;
mod values;
mod workload;

use std::collections::BTreeMap;
use std::fmt::Display;
use std::path::PathBuf;
use std::process::ExitCode;

use anyhow::Result;
use clap::{Args, CommandFactory, FromArgMatches, Parser, Subcommand, ValueEnum, value_parser};
use serde::Serialize;

use crate::engine::Agents;
use crate::k8s::api::Access;
use crate::k8s::convert::parse_selector;
use crate::k8s::{files, policy};
use crate::model::{LabelSelector, Policy, Text};
use streams::{print, tell};
use values::{time, up_to_a_day};

/// A Kubernetes scheduler that places each pod where it adds least to the bill, and says why.
#[derive(Parser)]
#[command(name = "lsmos", version)]
struct Cli {
    #[command(subcommand)]
    command: Command,
    #[command(flatten)]
    logging: logging::Logging,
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
    /// Print the script that completes commands and options in a shell
    Completions {
        #[arg(ignore_case = true)]
        shell: clap_complete::Shell,
    },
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

impl PolicyFile {
    fn read(&self) -> Result<BTreeMap<Text, Policy>> {
        self.path.as_deref().map_or(Ok(BTreeMap::new()), files::read_policies)
    }
}

#[derive(Args)]
struct Territory {
    /// The nodes that this scheduler places pods on, written as for kubectl -l [default: all]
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
    let cli = parse();
    cli.logging.start();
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
        Command::Completions { shell } => {
            let mut script = Vec::new();
            clap_complete::generate(shell, &mut Cli::command(), "lsmos", &mut script);
            print(&String::from_utf8_lossy(&script))
        }
    };
    match result {
        Ok(()) => ExitCode::SUCCESS,
        Err(error) => {
            cli.logging.last_words(&error);
            ExitCode::FAILURE
        }
    }
}

/// kubectl runs a program named `kubectl-lsmos` as its plugin, and the help then says so.
fn parse() -> Cli {
    let program = PathBuf::from(std::env::args_os().next().unwrap_or_default());
    let is_plugin = program.file_stem().is_some_and(|name| name == "kubectl-lsmos");
    let command = Cli::command().bin_name(if is_plugin { "kubectl lsmos" } else { "lsmos" });
    Cli::from_arg_matches(&command.get_matches()).unwrap_or_else(|error| error.exit())
}

/// One thread: the API server is the limit, and more threads only cost CPU.
fn block_on<T>(future: impl Future<Output = Result<T>>) -> Result<T> {
    let runtime = tokio::runtime::Builder::new_current_thread().enable_all().build()?;
    let result = tokio::task::LocalSet::new().block_on(&runtime, future);
    // A slow name lookup must not hold up the exit.
    runtime.shutdown_background();
    result
}
