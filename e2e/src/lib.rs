//! A real etcd and kube-apiserver on loopback, and the means to run schedulers against them.

mod account;
mod api;
pub mod chart;
mod control_plane;
pub mod differential;
pub mod faults;
pub mod generated;
mod lsmos;
pub mod objects;
mod process;
mod proxy;
pub mod replay;
mod tools;
pub mod workloads;

use std::path::{Path, PathBuf};
use std::time::{Duration, Instant};

use anyhow::{Context, Result, bail};

pub use api::{Api, agent, path_of, with_each};
pub use control_plane::ControlPlane;
pub use lsmos::{Lsmos, build_static, given_binary, lsmos_command};
pub use process::{Process, Usage, free_port, output_of};
pub use proxy::{Fault, Proxy, start_kubectl_proxy};
pub use tools::{KUBERNETES_VERSION, tool};

/// Long enough for a busy machine. Only a failing test waits it out.
const PATIENCE: Duration = Duration::from_secs(90);

/// A path in this checkout.
pub fn in_repository(path: &str) -> PathBuf {
    Path::new(env!("CARGO_MANIFEST_DIR")).with_file_name(path)
}

/// Polls until `check` gives a value.
pub fn wait_for<T>(what: &str, mut check: impl FnMut() -> Result<Option<T>>) -> Result<T> {
    let start = Instant::now();
    while start.elapsed() < PATIENCE {
        if let Some(value) = check()? {
            return Ok(value);
        }
        std::thread::sleep(Duration::from_millis(50));
    }
    bail!("gave up waiting for {what}")
}

pub fn wait_until(what: &str, mut check: impl FnMut() -> Result<bool>) -> Result<()> {
    wait_for(what, || Ok(check()?.then_some(())))
}

/// A benchmark's size, from the environment.
pub fn setting(name: &str, default: usize) -> Result<usize> {
    std::env::var(name).map_or(Ok(default), |value| value.parse().context(name.to_owned()))
}

pub fn median(values: impl IntoIterator<Item = f64>) -> f64 {
    let mut values = Vec::from_iter(values);
    values.sort_by(f64::total_cmp);
    values[values.len() / 2]
}
