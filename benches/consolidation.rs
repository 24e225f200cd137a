//! Consolidates a cluster of services that has shrunk by half, beside draining the emptiest nodes first.
//!
//! `cargo bench --bench consolidation -- FOLDER`

#[allow(dead_code, reason = "it runs no replay")]
mod common;
#[path = "common/shapes.rs"]
mod shapes;

use std::io::{BufWriter, Write};
use std::process::Command;
use std::time::Instant;

use anyhow::{Context, Result, ensure};
use fastrand::Rng;
use serde_json::{Value, json};
use shapes::Size;

const MOST_REPLICAS: usize = 20;
const PODS_EACH: usize = 110;

/// Its service, and its size.
type Replica = (usize, Size);

#[derive(Clone, Default)]
struct Machine {
    pods: Vec<Replica>,
    used: Size,
}

impl Machine {
    fn of(pods: impl IntoIterator<Item = Replica>) -> Self {
        let mut machine = Self::default();
        pods.into_iter().for_each(|pod| machine.add(pod));
        machine
    }

    fn add(&mut self, pod: Replica) {
        self.used = [0, 1].map(|nth| self.used[nth] + pod.1[nth]);
        self.pods.push(pod);
    }

    fn load(&self, node: Size) -> f64 {
        (0..2).map(|nth| self.used[nth] as f64 / node[nth] as f64).sum()
    }
}

/// The fullest that has room.
fn tightest(machines: &[Machine], size: Size, node: Size) -> Option<usize> {
    let fits = |it: &Machine| {
        it.pods.len() < PODS_EACH && (0..2).all(|nth| it.used[nth] + size[nth] <= node[nth])
    };
    let fitting = machines.iter().enumerate().filter(|(_, it)| fits(it));
    fitting.max_by(|(_, a), (_, b)| a.load(node).total_cmp(&b.load(node))).map(|(nth, _)| nth)
}

/// Packs replicas in a random order until there are so many nodes, and then removes half of them.
fn shrunk(sizes: &[Size], node: Size, nodes: usize) -> Vec<Machine> {
    let mut rng = Rng::with_seed(1);
    let services = shapes::draw(sizes, node, nodes * PODS_EACH).into_iter().enumerate();
    let replicas = services.flat_map(|pod| vec![pod; rng.usize(1..=MOST_REPLICAS)]);
    let mut room = node.map(|size| size * nodes as i64);
    let replicas = replicas.take(nodes * PODS_EACH).take_while(|(_, size)| {
        room = [0, 1].map(|nth| room[nth] - size[nth]);
        room.iter().all(|&left| left > 0)
    });
    let (mut replicas, mut machines) = (Vec::from_iter(replicas), vec![Machine::default(); nodes]);
    rng.shuffle(&mut replicas);
    for pod in replicas {
        tightest(&machines, pod.1, node).into_iter().for_each(|nth| machines[nth].add(pod));
    }
    machines.into_iter().map(|it| Machine::of(it.pods.into_iter().filter(|_| rng.bool()))).collect()
}

/// The nodes left, and the evictions. Each pod goes where it fits most tightly, the largest first.
fn emptiest_first(mut machines: Vec<Machine>, node: Size) -> [usize; 2] {
    let (mut evictions, mut untried) = (0, machines.len());
    while untried > 0 {
        machines[..untried].sort_by(|a, b| b.load(node).total_cmp(&a.load(node)));
        untried -= 1;
        let (mut pods, mut after) = (machines[untried].pods.clone(), machines.clone());
        after.remove(untried);
        pods.sort_by_key(|&(_, size)| std::cmp::Reverse(size));
        if pods
            .iter()
            .all(|&pod| tightest(&after, pod.1, node).map(|nth| after[nth].add(pod)).is_some())
        {
            (machines, evictions) = (after, evictions + pods.len());
        }
    }
    [machines.len(), evictions]
}

fn write_dump(file: impl Write, machines: &[Machine], node: Size) -> Result<()> {
    let mut file = BufWriter::new(file);
    let amounts =
        |[cpu, memory]: Size| json!({"cpu": format!("{cpu}m"), "memory": memory.to_string()});
    for (nth, machine) in machines.iter().enumerate() {
        let (name, mut size) = (format!("node-{nth}"), amounts(node));
        size["pods"] = PODS_EACH.to_string().into();
        let labels = json!({"kubernetes.io/hostname": name, "topology.kubernetes.io/zone": format!("z{}", nth % 3)});
        let metadata = json!({"name": name, "uid": name, "labels": labels, "annotations": {"lsmos.io/hourly-price": "1"}});
        writeln!(
            file,
            "{}",
            json!({"kind": "Node", "metadata": metadata, "status": {"allocatable": size}})
        )?;
        for (place, &(service, size)) in machine.pods.iter().enumerate() {
            let (app, pod) = (format!("app-{service}"), format!("app-{service}-{nth}-{place}"));
            let owners =
                [json!({"kind": "ReplicaSet", "name": app, "uid": app, "controller": true})];
            let metadata =
                json!({"name": pod, "uid": pod, "labels": {"app": app}, "ownerReferences": owners});
            let containers = [json!({"name": "app", "resources": {"requests": amounts(size)}})];
            let spec =
                json!({"nodeName": name, "schedulerName": "lsmos", "containers": containers});
            writeln!(file, "{}", json!({"kind": "Pod", "metadata": metadata, "spec": spec}))?;
        }
    }
    Ok(file.flush()?)
}

/// The same two, and the seconds that the whole command took.
fn consolidate(machines: &[Machine], node: Size) -> Result<([usize; 2], f64)> {
    let dump = tempfile::NamedTempFile::new()?;
    write_dump(&dump, machines, node)?;
    let (mut command, start) = (Command::new(env!("CARGO_BIN_EXE_lsmos")), Instant::now());
    let output = command.args(["consolidate", "-o=json", "--cluster"]).arg(dump.path()).output()?;
    let seconds = start.elapsed().as_secs_f64();
    ensure!(output.status.success(), "{}", String::from_utf8_lossy(&output.stderr));
    let plan: Value = serde_json::from_slice(&output.stdout)?;
    let count = |list: &str| plan[list].as_array().map(Vec::len).context("the plan lacks a list");
    Ok(([machines.len() - count("nodes")?, count("moves")?], seconds))
}

fn main() -> Result<()> {
    let sources = shapes::sources(&common::data_folder()?)?;
    println!(
        "| Sizes | Node | Lower bound | lsmos | Its evictions | Emptiest first | Its evictions |"
    );
    println!("|{}", " --- |".repeat(7));
    for (name, sizes, nodes) in &sources {
        for &node in nodes {
            let machines = shrunk(sizes, node, 500);
            let pods = machines.iter().flat_map(|it| &it.pods).map(|&(_, size)| size);
            let bound = shapes::lower_bound(&Vec::from_iter(pods), node);
            print!("| {name} | {} | {bound} |", shapes::describe(node));
            for [left, evictions] in
                [consolidate(&machines, node)?.0, emptiest_first(machines, node)]
            {
                print!(" +{:.1}% | {evictions} |", (left as f64 / bound as f64 - 1.0) * 100.0);
            }
            println!();
        }
    }
    let node = [148_000, 592 << 30];
    for nodes in [500, 5000] {
        let machines = shrunk(&sources[1].1, node, nodes);
        let pods: usize = machines.iter().map(|machine| machine.pods.len()).sum();
        let ([left, evictions], seconds) = consolidate(&machines, node)?;
        println!(
            "\n{nodes} nodes and {pods} pods: {seconds:.2} s, for {left} nodes left and {evictions} evictions"
        );
    }
    Ok(())
}
