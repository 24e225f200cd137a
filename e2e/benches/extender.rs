//! How long the extender takes to answer, as a client on loopback sees it.

use std::time::Instant;

use anyhow::{Result, ensure};
use lsmos_e2e::objects::With;
use lsmos_e2e::workloads::{nth_node, nth_pod};
use lsmos_e2e::{ControlPlane, Lsmos, agent};
use serde_json::{Value, json};
use ureq::tls::TlsConfig;

fn main() -> Result<()> {
    let plane = ControlPlane::start()?;
    // As long as the names on EKS.
    let name = |nth| format!("ip-10-{}-{}-17.eu-west-1.compute.internal", nth / 256, nth % 256);
    let node = |nth| nth_node(nth).with(json!({"metadata": {"name": name(nth)}}));
    plane.api.create_all(&(0..5000).map(node).collect::<Vec<_>>())?;
    let mut nodes = plane.api.list("/api/v1/nodes")?;
    fastrand::Rng::with_seed(0).shuffle(&mut nodes);
    let names = |count| {
        let names: Value =
            nodes[..count].iter().map(|node| node["metadata"]["name"].clone()).collect();
        format!(r#""NodeNames":{names}"#)
    };
    let whole = format!(r#""Nodes":{}"#, json!({"items": nodes}));
    let (lsmos, client) = (Lsmos::start_extender(&plane, &[])?, agent(TlsConfig::builder(), false));

    println!("| Offer | Verb | Median, µs | 99th percentile, µs |\n| --- | --- | --- | --- |");
    let mut pods =
        (0..).map(|nth| nth_pod(nth).with(json!({"metadata": {"uid": nth.to_string()}})));
    for (title, offer, calls) in [
        ("10 names", names(10), 100),
        ("500 names", names(500), 1000),
        ("5,000 names", names(5000), 5000),
        ("5,000 whole nodes", whole, 200),
    ] {
        for verb in ["filter", "prioritize"] {
            let (url, mut times) = (format!("http://{}/{verb}", lsmos.address), Vec::new());
            for pod in pods.by_ref().take(calls) {
                let body = format!(r#"{{"Pod":{pod},{offer}}}"#);
                let start = Instant::now();
                let answer = client.post(&url).send(&body)?.body_mut().read_to_string()?;
                times.push(start.elapsed().as_micros());
                ensure!(answer.contains("compute.internal"), "{answer}");
            }
            times.sort_unstable();
            println!(
                "| {title} | `/{verb}` | {} | {} |",
                times[calls / 2],
                times[calls * 99 / 100]
            );
        }
    }
    Ok(())
}
