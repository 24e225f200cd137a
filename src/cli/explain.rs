//! `lsmos explain`.

use std::collections::BTreeMap;
use std::path::PathBuf;

use anyhow::{Context, Result, bail};
use clap::Args;
use jiff::Timestamp;

use super::{ClusterAccess, Output, PolicyFile, Territory, block_on, time};
use crate::k8s::api::{Access, Api, Freshness};
use crate::k8s::{Snapshot, convert, files, wire};
use crate::model::{Policy, Text};
use crate::{explain, still};

#[derive(Args)]
pub struct Explain {
    /// The pod, pending or placed: NAME or NAMESPACE/NAME
    pod: String,
    /// The pod's namespace [default: the context's, or in files the only one with such a pod]
    #[arg(short, long, value_name = "NS")]
    namespace: Option<String>,
    /// Read the cluster from a dump or manifests, in YAML or JSON; repeatable, - for stdin
    #[arg(long, value_name = "FILE", conflicts_with_all = ["kubeconfig", "context"])]
    cluster: Vec<PathBuf>,
    #[command(flatten)]
    policy: PolicyFile,
    #[command(flatten)]
    territory: Territory,
    /// Decide as of this time, such as 2027-03-01T22:00:00Z; UTC unless it says [default: now]
    #[arg(long, value_name = "TIME", value_parser = time)]
    at: Option<Timestamp>,
    #[command(flatten)]
    output: Output,
    #[command(flatten)]
    access: ClusterAccess,
}

impl Explain {
    pub fn execute(self) -> Result<()> {
        let policies = self.policy.read()?;
        let (namespace, name) = match self.pod.split_once('/') {
            Some(("pod" | "pods" | "po", name)) => (self.namespace.as_deref(), name),
            Some((namespace, name)) => (Some(namespace), name),
            None => (self.namespace.as_deref(), self.pod.as_str()),
        };
        if let Some(other) = self.namespace.as_deref().filter(|&it| Some(it) != namespace) {
            bail!("{} is not in the namespace {other:?}; name only one", self.pod);
        }
        let (snapshot, pod) = if self.cluster.is_empty() {
            block_on(fetch(&self.access.into(), namespace, name, &policies))?
        } else {
            let snapshot = files::read_cluster(&self.cluster)?;
            let pod = find(&snapshot, namespace, name)?.clone();
            (snapshot, pod)
        };
        let at = self.at.unwrap_or_else(Timestamp::now);
        let territory = self.territory.node_selector.unwrap_or_default();
        let explanation = explain::explain(snapshot, pod, policies, territory, at)?;
        self.output.print(&explanation)
    }
}

async fn fetch(
    access: &Access,
    namespace: Option<&str>,
    name: &str,
    policies: &BTreeMap<Text, Policy>,
) -> Result<(Snapshot, wire::Pod)> {
    let api = Api::connect(access).await?;
    let namespace = namespace.unwrap_or(api.default_namespace());
    let pod = api.get_pod(namespace, name).await?.filter(|pod| pod.metadata.name == name);
    let pod =
        pod.with_context(|| format!("there is no pod {name:?} in namespace {namespace:?}"))?;
    let mut snapshot =
        still::snapshot(&api, Freshness::Cached, policies, explain::learner_of(&pod)).await?;
    if convert::pod(pod.clone()).value.timing.is_some() {
        api.add_history(&mut snapshot, explain::learner_of(&pod), namespace).await?;
    }
    Ok((snapshot, pod))
}

fn find<'a>(snapshot: &'a Snapshot, namespace: Option<&str>, name: &str) -> Result<&'a wire::Pod> {
    let named: Vec<_> = snapshot.pods.iter().filter(|pod| pod.metadata.name == name).collect();
    let mut homes: Vec<&str> = named.iter().map(|pod| pod.metadata.namespace.as_str()).collect();
    homes.sort_unstable();
    homes.dedup();
    let namespace = namespace.unwrap_or(if let [only] = homes[..] { only } else { "default" });
    if let Some(pod) = named.into_iter().rfind(|pod| pod.metadata.namespace == namespace) {
        return Ok(pod);
    }
    if homes.is_empty() {
        let (nodes, pods) = (snapshot.nodes.len(), snapshot.pods.len());
        bail!(
            "there is no pod {name:?} among the {nodes} node(s) and {pods} pod(s) read; pass its manifest as another --cluster"
        );
    }
    bail!("there is no pod {name:?} in namespace {namespace:?}; try -n {}", homes.join(" or -n "))
}
