//! `lsmos prices`.

use std::path::PathBuf;

use anyhow::{Context, Result, ensure};
use clap::Args;

use super::{ClusterAccess, block_on, print, tell};
use crate::catalog::{Catalog, Machine};
use crate::files::Input;
use crate::k8s::api::{Access, Api, if_installed};
use crate::k8s::files::read_manifests;
use crate::k8s::{Snapshot, convert};
use crate::model::{DEFAULT_POLICY, Node, Text};
use crate::report;
use crate::sim::site::read_fleet;

#[derive(Args)]
pub struct Prices {
    /// A SkyPilot catalogue, or an OpenCost price file in CSV or JSON; repeatable, - for stdin
    #[arg(long, value_name = "FILE", required = true)]
    catalog: Vec<PathBuf>,
    /// Read the nodes, and any default policy, from a dump or a Fleet; repeatable, - for stdin
    #[arg(long, value_name = "FILE", conflicts_with_all = ["kubeconfig", "context"])]
    cluster: Vec<PathBuf>,
    #[command(flatten)]
    access: ClusterAccess,
}

impl Prices {
    pub fn execute(self) -> Result<()> {
        let catalog = Catalog::read(&self.catalog)?;
        let (snapshot, pools) = match self.cluster.is_empty() {
            true => (block_on(fetch(&self.access.into()))?, Vec::new()),
            false => read(&self.cluster)?,
        };
        let nodes = snapshot
            .nodes
            .into_iter()
            .map(|node| (node.spec.provider_id.clone(), convert::node(node).value));
        let nodes = nodes.chain(pools.into_iter().map(|node| (Text::default(), node)));
        let machines =
            Vec::from_iter(nodes.map(|(provider_id, node)| Machine { node, provider_id }));
        ensure!(!machines.is_empty(), "there is no node to price");

        let current = snapshot.policies.iter().rfind(|it| it.metadata.name == DEFAULT_POLICY);
        let proposal = catalog.propose(&machines, current).context("SchedulingPolicy default")?;
        print(&proposal.yaml)?;
        tell(report::price_summary(&proposal, machines.len()));
        Ok(())
    }
}

/// Unlike `explain`, it must read the policy, since what it prints will take that one's place.
async fn fetch(access: &Access) -> Result<Snapshot> {
    let api = Api::connect(access).await?;
    let policies = if_installed(api.list().await)?;
    Ok(Snapshot { nodes: api.list().await?, policies, ..Snapshot::default() })
}

/// Also gives a node of each pool of a Fleet.
fn read(paths: &[PathBuf]) -> Result<(Snapshot, Vec<Node>)> {
    let inputs = paths.iter().map(|path| Input::open(path, Input::LARGE));
    let (manifests, mut nodes) = (read_manifests(inputs.collect::<Result<Vec<_>>>()?)?, Vec::new());
    for (place, fleet) in &manifests.fleets {
        let pools = read_fleet(fleet, "").with_context(|| place.clone())?.pools;
        nodes.extend(pools.into_iter().map(|pool| Node { name: pool.name, ..pool.template }));
    }
    Ok((manifests.cluster, nodes))
}
