//! Finds the cluster as kubectl does, and builds the client.

use std::path::PathBuf;
use std::time::Duration;

use anyhow::{Context, Result};
use http::header::{HeaderValue, USER_AGENT};
use hyper_rustls::{FixedServerNameResolver, HttpsConnectorBuilder};
use hyper_util::client::legacy::{self, connect::HttpConnector};
use hyper_util::rt::TokioTimer;
use kube::client::ConfigExt;
use kube::config::{KubeConfigOptions, Kubeconfig};
use kube::{Client, Config};
use tower::{BoxError, ServiceBuilder};

use super::Api;
use super::lease::Tenure;

/// As in client-go.
const PING_AFTER: Duration = Duration::from_secs(30);
const PING_DEADLINE: Duration = Duration::from_secs(15);

/// Which cluster to use. With neither field: `KUBECONFIG`, `~/.kube/config`, the service account.
#[derive(Clone, Debug, Default)]
pub struct Access {
    pub kubeconfig: Option<PathBuf>,
    pub context: Option<String>,
}

impl Api {
    pub async fn connect(access: &Access) -> Result<Self> {
        let mut config = configure(access).await?;
        // A repeated bind could hide whether the first one landed, so we do our own retries.
        config.default_retry = false;
        config.connect_timeout = Some(Duration::from_secs(10));
        let agent = concat!("lsmos/", env!("CARGO_PKG_VERSION"));
        config.headers.push((USER_AGENT, HeaderValue::from_static(agent)));
        let server = config.cluster_url.to_string().trim_end_matches('/').into();
        let tenure = Tenure::default();
        let client = build(config, tenure.clone()).context("cannot set up the connection")?;
        Ok(Self { client, server, tenure })
    }
}

/// kube's own client speaks only HTTP/1.1, where each bind in flight needs a connection and its own
/// system calls. With HTTP/2 they share one, and pings find out when it has died.
fn build(config: Config, executor: Tenure) -> Result<Client> {
    if config.proxy_url.is_some() {
        return Ok(Client::try_from(config)?);
    }
    let mut tcp = HttpConnector::new();
    tcp.enforce_http(false);
    tcp.set_nodelay(true);
    tcp.set_connect_timeout(config.connect_timeout);
    let mut tls = HttpsConnectorBuilder::new()
        .with_tls_config(config.rustls_client_config()?)
        .https_or_http();
    if let Some(name) = config.tls_server_name.clone() {
        tls = tls.with_server_name_resolver(FixedServerNameResolver::new(name.try_into()?));
    }
    let http = legacy::Client::builder(executor)
        .timer(TokioTimer::new())
        .pool_timer(TokioTimer::new())
        .http2_keep_alive_interval(PING_AFTER)
        .http2_keep_alive_timeout(PING_DEADLINE)
        .build(tls.enable_all_versions().wrap_connector(tcp));
    let service = ServiceBuilder::new()
        .layer(config.base_uri_layer())
        .option_layer(config.auth_layer()?)
        .layer(config.extra_headers_layer()?)
        .map_err(BoxError::from)
        .service(http);
    Ok(Client::new(service, config.default_namespace))
}

async fn configure(Access { kubeconfig, context }: &Access) -> Result<Config> {
    let options = KubeConfigOptions { context: context.clone(), ..KubeConfigOptions::default() };
    let config = match (kubeconfig, context) {
        (Some(path), _) => match Kubeconfig::read_from(path) {
            Ok(file) => Config::from_custom_kubeconfig(file, &options).await,
            Err(error) => Err(error),
        },
        (None, None) if std::env::var_os("KUBECONFIG").is_none_or(|paths| paths.is_empty()) => {
            let advice = "no cluster is configured; set KUBECONFIG or pass --kubeconfig";
            return Config::infer().await.map_err(|error| anyhow::anyhow!("{advice} ({error})"));
        }
        (None, _) => Config::from_kubeconfig(&options).await,
    };
    // These errors quote their own causes.
    config.map_err(|error| anyhow::anyhow!("cannot use the kubeconfig: {error}"))
}
