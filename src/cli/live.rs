//! The options that `run` and `extender` share.

use std::net::{SocketAddr, ToSocketAddrs};

use anyhow::{Context, Result, ensure};
use clap::Args;

use super::{AgentCount, ClusterAccess, PolicyFile, Territory};
use crate::live::Options;
use crate::model::is_subdomain;

#[derive(Args)]
pub struct Live {
    /// The spec.schedulerName of our pods
    #[arg(long, value_name = "NAME", default_value = "lsmos", value_parser = name)]
    scheduler_name: String,
    #[command(flatten)]
    policy: PolicyFile,
    #[command(flatten)]
    territory: Territory,
    #[command(flatten)]
    agents: AgentCount,
    #[command(flatten)]
    access: ClusterAccess,
}

impl Live {
    pub fn options(self) -> Result<Options> {
        let Self { scheduler_name, policy, territory, agents, access } = self;
        let territory = territory.node_selector.unwrap_or_default();
        let (access, agents) = (access.into(), agents.start()?);
        Ok(Options { access, scheduler_name, policy_file: policy.path, agents, territory })
    }
}

/// A scheduler's name is also that of its Lease and of its events' controller, and must suit both.
pub fn name(name: &str) -> Result<String> {
    ensure!(
        name.len() <= 63 && is_subdomain(name),
        "use up to 63 small letters, digits, '-' and '.', with a letter or digit at each end"
    );
    Ok(name.into())
}

/// Takes `:8080` for every interface, as Kubernetes's own components do.
pub fn address(text: &str) -> Result<SocketAddr> {
    let text = if text.starts_with(':') { &format!("[::]{text}") } else { text };
    let found = text.to_socket_addrs().ok().and_then(|mut addresses| addresses.next());
    found.context("write it like 127.0.0.1:10270 or :10270")
}
