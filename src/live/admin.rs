//! Answers `/healthz`, `/readyz` and `/metrics`.
//!
//! It shares the one thread, so a loop that never yields fails its liveness probe.

use std::net::SocketAddr;
use std::rc::Rc;

use anyhow::Result;
use http::{Response, StatusCode};
use prometheus_client::encoding::text::encode;
use prometheus_client::registry::Registry;
use tracing::info;

use super::metrics::ViewMetrics;
use super::server::{Server, plain, response};

const OPEN_METRICS: &str = "application/openmetrics-text; version=1.0.0; charset=utf-8";

#[derive(Clone)]
pub struct Admin {
    registry: Rc<Registry>,
    view: ViewMetrics,
}

impl Admin {
    pub fn new(registry: Registry, view: &ViewMetrics) -> Self {
        Self { registry: registry.into(), view: view.clone() }
    }

    /// Serves these paths, and no others, on a port of their own.
    pub async fn serve(self, address: SocketAddr) -> Result<()> {
        let server = Server::bind(address).await?;
        info!("serving /healthz, /readyz and /metrics on {}", server.url()?);
        server.start(async move |head, _| {
            let hint = || plain(StatusCode::NOT_FOUND, "try /healthz, /readyz or /metrics");
            self.answer(head.uri.path()).unwrap_or_else(hint)
        });
        Ok(())
    }

    /// `None` for any other path.
    pub fn answer(&self, path: &str) -> Option<Response<String>> {
        Some(match path {
            "/readyz" if !self.view.is_ready() => {
                plain(StatusCode::SERVICE_UNAVAILABLE, "waiting for the API server")
            }
            "/healthz" | "/readyz" => plain(StatusCode::OK, "ok"),
            "/metrics" => {
                let mut text = String::new();
                encode(&mut text, &self.registry).expect("a String takes any text");
                response(StatusCode::OK, OPEN_METRICS, text)
            }
            _ => return None,
        })
    }
}
