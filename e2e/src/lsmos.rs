//! The lsmos binary, built from this checkout.

use std::path::{Path, PathBuf};
use std::process::Command;
use std::sync::LazyLock;
use std::time::Duration;

use anyhow::{Context, Result, anyhow};
use serde_json::Value;
use ureq::tls::TlsConfig;

use crate::api::agent;
use crate::process::{Process, free_port, output_of};
use crate::{ControlPlane, wait_until};

/// A command for the binary, which is built first: optimised if the caller is.
pub fn lsmos_command() -> Result<Command> {
    static BINARY: LazyLock<Result<PathBuf>> = LazyLock::new(build);
    Ok(Command::new(BINARY.as_ref().map_err(|error| anyhow!("cannot build lsmos: {error:#}"))?))
}

fn build() -> Result<PathBuf> {
    // A benchmark measures what users install. A test reuses the libraries that it was built with.
    cargo(
        match cfg!(debug_assertions) {
            true => "build --workspace",
            false => "build --package=lsmos --release",
        },
        "",
    )
}

/// The binary as the Dockerfile builds it.
pub fn build_static() -> Result<PathBuf> {
    cargo("rustc --package=lsmos --release", "-- -C target-feature=+crt-static -C strip=symbols")
}

/// One to use in place of this checkout's.
pub fn given_binary() -> Option<PathBuf> {
    std::env::var_os("LSMOS_E2E_BINARY").map(PathBuf::from)
}

fn cargo(command: &str, for_rustc: &str) -> Result<PathBuf> {
    if let Some(given) = given_binary() {
        return Ok(given);
    }
    let mut cargo = Command::new(env!("CARGO"));
    cargo.current_dir(env!("CARGO_MANIFEST_DIR"));
    // Build scripts watch these, so inheriting this package's would rebuild them on every run.
    for (name, _) in std::env::vars().filter(|(name, _)| is_about_this_package(name)) {
        cargo.env_remove(name);
    }
    cargo.args(command.split_whitespace());
    cargo.args(["--bin=lsmos", "--message-format=json-render-diagnostics"]);
    cargo.args(for_rustc.split_whitespace());
    let messages = output_of(&mut cargo)?;
    let artifacts = messages.lines().filter_map(|line| serde_json::from_str::<Value>(line).ok());
    let mut binary =
        artifacts.filter_map(|artifact| artifact["executable"].as_str().map(PathBuf::from));
    binary.next_back().context("cargo built no binary")
}

fn is_about_this_package(variable: &str) -> bool {
    variable.starts_with("CARGO_PKG_") || variable.starts_with("CARGO_MANIFEST_")
}

/// `lsmos run` or `lsmos extender`.
pub struct Lsmos {
    pub process: Process,
    /// Where it listens.
    pub address: String,
}

impl Lsmos {
    /// Starts the scheduler as the chart's service account, and waits until it is ready.
    pub fn start(plane: &ControlPlane, arguments: &[&str]) -> Result<Self> {
        Self::spawn(plane, &plane.account("scheduler")?, arguments)?.ready()
    }

    pub fn spawn(plane: &ControlPlane, kubeconfig: &Path, arguments: &[&str]) -> Result<Self> {
        Self::launch(plane, kubeconfig, "run", "--listen", arguments)
    }

    /// Like [`Self::start`].
    pub fn start_extender(plane: &ControlPlane, arguments: &[&str]) -> Result<Self> {
        Self::launch(plane, &plane.account("extender")?, "extender", "--listen", arguments)?.ready()
    }

    /// `listen` is the option that gets [`Self::address`].
    pub fn launch(
        plane: &ControlPlane,
        kubeconfig: &Path,
        subcommand: &str,
        listen: &str,
        arguments: &[&str],
    ) -> Result<Self> {
        let address = format!("127.0.0.1:{}", free_port()?);
        let mut command = lsmos_command()?;
        command.env("KUBECONFIG", kubeconfig).args([subcommand, listen, &address]);
        Ok(Self { process: Process::start(command.args(arguments), plane.folder())?, address })
    }

    pub fn binds(&self) -> Result<f64> {
        self.metric(r#"scheduler_schedule_attempts_total{profile="lsmos",result="scheduled"}"#)
    }

    pub fn is_leader(&self) -> Result<bool> {
        Ok(self.metric(r#"leader_election_master_status{name="lsmos"}"#)? == 1.0)
    }

    pub fn ready(mut self) -> Result<Self> {
        wait_until("lsmos to be ready", || {
            self.process.ensure_running()?;
            Ok(self.get("/readyz").is_ok_and(|(status, _)| status == 200))
        })?;
        Ok(self)
    }

    /// As the chart's probe finds it.
    pub fn is_live(&self) -> bool {
        let request =
            agent(TlsConfig::builder(), false).get(format!("http://{}/healthz", self.address));
        let request = request.config().timeout_global(Some(Duration::from_secs(5))).build();
        request.call().is_ok_and(|response| response.status() == 200)
    }

    pub fn get(&self, path: &str) -> Result<(u16, String)> {
        let url = format!("http://{}{path}", self.address);
        let mut response = agent(TlsConfig::builder(), false).get(url).call()?;
        Ok((response.status().as_u16(), response.body_mut().read_to_string()?))
    }

    pub fn post(&self, path: &str, body: &str) -> Result<(u16, String)> {
        let url = format!("http://{}{path}", self.address);
        let mut response = agent(TlsConfig::builder(), false).post(url).send(body)?;
        Ok((response.status().as_u16(), response.body_mut().read_to_string()?))
    }

    /// The value of one series, given with its labels as `/metrics` prints it.
    pub fn metric(&self, series: &str) -> Result<f64> {
        let (_, text) = self.get("/metrics")?;
        let value = text.lines().find_map(|line| line.strip_prefix(series)?.strip_prefix(' '));
        Ok(value.with_context(|| format!("no {series} in:\n{text}"))?.parse()?)
    }

    /// Waits for a line of output that contains `text`, and returns it.
    pub fn line(&self, text: &str) -> Result<String> {
        let find = || self.process.log().lines().find(|line| line.contains(text)).map(String::from);
        crate::wait_for(&format!("lsmos to say {text:?}"), || Ok(find()))
    }
}

impl Drop for Lsmos {
    fn drop(&mut self) {
        // The test harness shows this only for a test that failed.
        if std::thread::current().name().is_some_and(|name| name != "main") {
            eprintln!("lsmos said:\n{}", self.process.log());
        }
    }
}
