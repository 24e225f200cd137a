//! `lsmos run`.

use std::net::SocketAddr;

use anyhow::Result;
use clap::Args;

use super::block_on;
use super::live::{Live, address, name};
use crate::scheduler::{self, Options};

#[derive(Args)]
pub struct Run {
    #[command(flatten)]
    live: Live,
    /// Where to serve /healthz, /readyz and /metrics [default: 127.0.0.1:10270]
    #[arg(long, value_name = "ADDR", value_parser = address)]
    listen: Option<SocketAddr>,
    /// Print each decision, and write nothing to the cluster
    #[arg(long)]
    dry_run: bool,
    /// Where the Lease is; all copies must agree [default: the context's or service account's]
    #[arg(long, value_name = "NS", value_parser = name)]
    lease_namespace: Option<String>,
    /// Take no Lease; only if no second copy can ever run
    #[arg(long, conflicts_with = "lease_namespace")]
    no_election: bool,
}

impl Run {
    pub fn execute(self) -> Result<()> {
        let Self { live, listen, dry_run, lease_namespace, no_election } = self;
        let (live, elect) = (live.options()?, !no_election);
        // Or the pages of a list would linger, and add an eighth to the heap's peak. This is for
        // `run` alone: the extender would spend half of its time faulting its buffers back in.
        mimalloc::option_set(mimalloc::sys::mi_option_purge_delay, 0);
        block_on(scheduler::run(Options { live, listen, dry_run, elect, lease_namespace }))
    }
}
