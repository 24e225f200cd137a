//! Pods' sizes, drawn from the Alibaba and Google traces.

use std::path::Path;

use anyhow::Result;
use fastrand::Rng;
use lsmos::sim::trace::Trace;

/// Millicores and bytes.
pub type Size = [i64; 2];

/// A name, pods' sizes, and the nodes to try them on.
pub type Source = (&'static str, Vec<Size>, [Size; 3]);

pub fn sources(folder: &Path) -> Result<Vec<Source>> {
    let sizes = |file: &str| {
        let trace = Trace::read(&[folder.join("traces").join(file)], 1)?;
        let requests = trace.tasks.iter().map(|task| &trace.pod_of(task).footprint.requests);
        let sizes = requests.map(|it| [it.cpu, it.memory]).filter(|size| !size.contains(&0));
        anyhow::Ok(Vec::from_iter(sizes))
    };
    let alibaba = sizes("alibaba-gpu-2023/openb_pod_list_default.csv")?;
    let google = sizes("google-2011/task_events/part-00000-of-00500.csv.gz")?;
    let both = [alibaba.clone(), draw(&google, [i64::MAX; 2], alibaba.len())].concat();
    let nodes = |sizes: [Size; 3]| sizes.map(|[cpus, gib]| [cpus * 1000, gib << 30]);
    Ok(vec![
        ("Alibaba", alibaba, nodes([[32, 128], [64, 256], [96, 384]])),
        ("Google", google, nodes([[16, 64], [32, 64], [64, 256]])),
        ("Both", both, nodes([[32, 128], [64, 512], [96, 384]])),
    ])
}

/// With replacement, of those that fit on the node.
pub fn draw(sizes: &[Size], node: Size, count: usize) -> Vec<Size> {
    let mut rng = Rng::with_seed(1);
    let drawn = std::iter::repeat_with(|| sizes[rng.usize(..sizes.len())]);
    drawn.filter(|size| size[0] <= node[0] && size[1] <= node[1]).take(count).collect()
}

/// No packing needs fewer nodes of 110 pods.
pub fn lower_bound(pods: &[Size], node: Size) -> usize {
    let nodes_for =
        |nth: usize| pods.iter().map(|it| it[nth] as f64).sum::<f64>() / node[nth] as f64;
    nodes_for(0).max(nodes_for(1)).max(pods.len() as f64 / 110.0).ceil() as usize
}

pub fn describe([millicores, bytes]: Size) -> String {
    format!("{} CPUs, {} GiB", millicores / 1000, bytes >> 30)
}
