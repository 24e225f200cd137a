//! Whether memory stays flat while pods and nodes with ever-new names come and go.
//!
//! `engine` as an argument sends `PODS` pods through the engine alone. `live` sends as many as
//! `MINUTES` allow through a real API server.

mod churn;
mod engine;
mod live;

use std::time::Instant;

use anyhow::{Result, bail};
use lsmos_e2e::{Usage, median, setting};
use serde_json::Value;

use churn::{REPLICAS, Workload, nth_node, nth_workload};

const NODES: usize = 200;
/// This many workloads exist at once, and a node is replaced for every few that come.
const WORKLOADS: usize = 200;
const WORKLOADS_A_NODE: usize = 4;
const WORKLOADS_A_SAMPLE: usize = 20;
const PODS_A_SAMPLE: usize = WORKLOADS_A_SAMPLE * REPLICAS;

/// What the churn goes through.
trait Cluster {
    fn add_node(&mut self, node: &Value) -> Result<()>;
    fn remove_node(&mut self, name: &str) -> Result<()>;
    fn start(&mut self, workload: &Workload) -> Result<()>;
    fn end(&mut self, workload: &Workload) -> Result<()>;
    fn usage(&self) -> Result<Usage>;
    fn binds(&self) -> Result<usize>;
}

fn main() -> Result<()> {
    let (pods, minutes) = (setting("PODS", 1_000_000)?, setting("MINUTES", 20)?);
    let began = Instant::now();
    match std::env::args().nth(1).as_deref() {
        Some("engine") => soak(engine::Alone::new(), |created| created >= pods),
        Some("live") => {
            soak(live::Live::start()?, |_| began.elapsed().as_secs() >= 60 * minutes as u64)
        }
        _ => bail!("name the soak: engine or live"),
    }
}

fn soak(mut cluster: impl Cluster, is_over: impl Fn(usize) -> bool) -> Result<()> {
    (0..NODES).try_for_each(|nth| cluster.add_node(&nth_node(nth)))?;
    let mut samples = Vec::new();
    for nth in (0..).take_while(|nth| !is_over(nth * REPLICAS)) {
        cluster.start(&nth_workload(nth))?;
        if nth >= WORKLOADS {
            cluster.end(&nth_workload(nth - WORKLOADS))?;
        }
        if nth.is_multiple_of(WORKLOADS_A_NODE) {
            cluster.add_node(&nth_node(NODES + nth / WORKLOADS_A_NODE))?;
            cluster.remove_node(&format!("node-{}", nth / WORKLOADS_A_NODE))?;
        }
        if nth.is_multiple_of(WORKLOADS_A_SAMPLE) {
            let usage = cluster.usage()?;
            samples.push((usage.heap_bytes as f64 / f64::from(1 << 20), usage.cpu.as_secs_f64()));
        }
    }
    let (pods, tenth) = (samples.len() * PODS_A_SAMPLE, samples.len() / 10);
    println!("{pods} pods, of which {} were bound. By tenths of them:", cluster.binds()?);
    let tenths = || samples.chunks_exact(tenth);
    let heaps = Vec::from_iter(tenths().map(|part| median(part.iter().map(|it| it.0))));
    let cpus = tenths()
        .map(|part| 1e6 * (part[tenth - 1].1 - part[0].1) / ((tenth - 1) * PODS_A_SAMPLE) as f64);
    println!("Heap, MiB: {heaps:.1?}\nCPU per pod, µs: {:.0?}", Vec::from_iter(cpus));
    println!("Growth over the second half: {:+.1}%", 100.0 * (heaps[9] / heaps[4] - 1.0));
    Ok(())
}
