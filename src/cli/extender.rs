//! `lsmos extender`.

use std::net::SocketAddr;
use std::path::PathBuf;

use anyhow::Result;
use clap::Args;

use super::block_on;
use super::live::{Live, address};
use crate::extender::{self, Options};
use crate::live::server::TlsFiles;

#[derive(Args)]
pub struct Extender {
    #[command(flatten)]
    live: Live,
    /// Where to serve the verbs, probes and metrics; anything but loopback needs TLS
    #[arg(long, value_name = "ADDR", default_value = "127.0.0.1:10271", value_parser = address)]
    listen: SocketAddr,
    /// Where to serve /healthz, /readyz and /metrics too, without the verbs or TLS
    #[arg(long, value_name = "ADDR", value_parser = address)]
    metrics_listen: Option<SocketAddr>,
    /// Our certificate chain, in PEM
    #[arg(long, value_name = "FILE", requires_all = ["tls_key", "client_ca"])]
    tls_cert: Option<PathBuf>,
    /// Its private key, in PEM
    #[arg(long, value_name = "FILE", requires = "tls_cert")]
    tls_key: Option<PathBuf>,
    /// Admit only clients with a certificate from this authority; each can bind any pod
    #[arg(long, value_name = "FILE", requires = "tls_cert")]
    client_ca: Option<PathBuf>,
}

impl Extender {
    pub fn execute(self) -> Result<()> {
        let Self { live, listen, metrics_listen, tls_cert, tls_key, client_ca } = self;
        let tls =
            tls_cert.zip(tls_key).zip(client_ca).map(|((certificate, key), client_authority)| {
                TlsFiles { certificate, key, client_authority }
            });
        let live = live.options()?;
        block_on(extender::run(Options { live, listen, metrics_listen, tls }))
    }
}
