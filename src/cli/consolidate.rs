//! `lsmos consolidate`.

use std::path::PathBuf;
use std::time::Duration;

use anyhow::{Result, ensure};
use clap::Args;
use jiff::Timestamp;

use super::{ClusterAccess, Output, PolicyFile, Territory, block_on, live, up_to_a_day};
use crate::consolidate::{self, Plan, Terms};
use crate::k8s::api::{Api, Freshness};
use crate::k8s::{Snapshot, files};
use crate::report::Releases;

#[derive(Args)]
pub struct Consolidate {
    /// Read the cluster from a dump or manifests, in YAML or JSON; repeatable, - for stdin
    #[arg(long, value_name = "FILE", conflicts_with_all = ["kubeconfig", "context", "apply"])]
    cluster: Vec<PathBuf>,
    /// Cordon each node in turn, evict its pods, and wait for their replacements
    #[arg(long)]
    apply: bool,
    /// Move the pods of no more than this many nodes
    #[arg(long, value_name = "N")]
    max_nodes: Option<usize>,
    /// How long to wait for a disruption budget, or for a replacement
    #[arg(long, value_name = "D", default_value = "5m", value_parser = up_to_a_day)]
    timeout: Duration,
    /// Empty Karpenter's nodes too, which it would otherwise consolidate itself
    #[arg(long)]
    include_karpenter: bool,
    /// Only the pods with this spec.schedulerName are moved
    #[arg(long, value_name = "NAME", default_value = "lsmos", value_parser = live::name)]
    scheduler_name: String,
    #[command(flatten)]
    policy: PolicyFile,
    #[command(flatten)]
    territory: Territory,
    #[command(flatten)]
    output: Output,
    #[command(flatten)]
    access: ClusterAccess,
}

impl Consolidate {
    pub fn execute(self) -> Result<()> {
        let policies = self.policy.read()?;
        let terms = Terms {
            scheduler: self.scheduler_name,
            policies,
            territory: self.territory.node_selector.unwrap_or_default(),
            includes_karpenter: self.include_karpenter,
            most_nodes: self.max_nodes.unwrap_or(usize::MAX),
        };
        let print_plan = |snapshot: Snapshot| -> Result<Plan> {
            ensure!(!snapshot.nodes.is_empty(), "there is no node to consolidate");
            let plan = consolidate::plan(snapshot, &terms, Timestamp::now())?;
            self.output.print(&Releases::of(&plan, self.apply)).map(|()| plan)
        };
        if !self.cluster.is_empty() {
            return print_plan(files::read_cluster(&self.cluster)?).map(drop);
        }
        block_on(async {
            let api = Api::connect(&self.access.into()).await?;
            // Each node is checked against a current list before it is emptied.
            let mut snapshot =
                crate::still::snapshot(&api, Freshness::Cached, &terms.policies, &terms.scheduler)
                    .await?;
            if !self.apply {
                return print_plan(snapshot).map(drop);
            }
            consolidate::clean_up(&api, &terms, &mut snapshot).await?;
            let releases = print_plan(snapshot)?.consolidation.releases;
            consolidate::apply(&api, &releases, &terms, self.timeout).await
        })
    }
}
