//! The time and memory of each command that reads a cluster, and the time of each endpoint.

use std::process::Command;
use std::time::Instant;

use anyhow::{Context, Result, ensure};
use lsmos_e2e::workloads::nth_pod;
use lsmos_e2e::{ControlPlane, Lsmos, lsmos_command, median};
use serde_json::{Value, json};

const CALLS: usize = 21;

pub fn time_commands(plane: &ControlPlane) -> Result<()> {
    std::fs::write(plane.folder().join("rates.json"), r#"{"CPU": "0.03", "RAM": "0.004"}"#)?;
    println!("\n| Command | Seconds | Peak MiB |\n| --- | --- | --- |");
    for arguments in [
        "explain app-0-0",
        "consolidate",
        "prices --catalog rates.json",
        "record --for 1s --out day.jsonl.gz",
        "simulate --trace day.jsonl.gz --report report.html",
        "crd",
        "completions bash",
    ] {
        let mut command = Command::new("/usr/bin/time");
        command
            .args(["-f", "%e %M"])
            .arg(lsmos_command()?.get_program())
            .args(arguments.split(' '));
        command.current_dir(plane.folder()).env("KUBECONFIG", plane.kubeconfig());
        let output = command.output().context("GNU time measures the memory")?;
        let said = String::from_utf8(output.stderr)?;
        ensure!(output.status.success(), "{said}");
        let (seconds, kib) =
            said.lines().last().and_then(|it| it.split_once(' ')).context("no times")?;
        println!("| `{arguments}` | {seconds} | {} |", kib.parse::<u64>()? >> 10);
    }
    Ok(())
}

pub fn time_endpoints(plane: &ControlPlane, nodes: usize) -> Result<()> {
    let lsmos = Lsmos::launch(plane, &plane.kubeconfig(), "extender", "--listen", &[])?.ready()?;
    let names = Vec::from_iter((0..nodes).map(|nth| format!("node-{nth:05}")));
    let victims = |(nth, name): (usize, &String)| {
        (name.clone(), json!({"Pods": [{"UID": format!("{nth}")}]}))
    };
    let victims = Value::from_iter(names.iter().enumerate().take(100).map(victims));
    let offer = json!({"Pod": nth_pod(0), "NodeNames": names}).to_string();
    let preemption = json!({"Pod": nth_pod(0), "NodeNameToMetaVictims": victims}).to_string();
    println!("\n| Endpoint | Median of {CALLS}, ms |\n| --- | --- |");
    let reads = ["/healthz", "/readyz", "/metrics"].map(|path| (path, None));
    let verbs =
        [("/filter", Some(&offer)), ("/prioritize", Some(&offer)), ("/preempt", Some(&preemption))];
    for (path, body) in reads.into_iter().chain(verbs) {
        let call = |_| {
            let began = Instant::now();
            let (status, text) =
                body.map_or_else(|| lsmos.get(path), |body| lsmos.post(path, body))?;
            ensure!(status == 200, "{path}: {text}");
            Ok(began.elapsed().as_secs_f64() * 1e3)
        };
        println!("| `{path}` | {:.1} |", median((0..CALLS).map(call).collect::<Result<Vec<_>>>()?));
    }
    Ok(())
}
