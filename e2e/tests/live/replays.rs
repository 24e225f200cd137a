//! Traces played onto a real control plane, against their simulation.

use std::fmt::Write;

use fastrand::Rng;
use lsmos_e2e::replay::{Pace, Rehearsal};

use super::*;

fn rehearse(trace: &str, cluster: &Value, pace: Pace) -> Result<Rehearsal> {
    let folder = tempfile::tempdir()?;
    let [trace_file, cluster_file] = ["trace", "cluster"].map(|name| folder.path().join(name));
    std::fs::write(&trace_file, trace)?;
    std::fs::write(&cluster_file, cluster.to_string())?;
    Rehearsal::of(trace_file, Some(cluster_file), pace)
}

#[test]
fn pods_placed_one_at_a_time_go_to_the_same_nodes_live_and_simulated() -> Result<()> {
    let mut rng = Rng::with_seed(5);
    let nodes = (0..24).map(|nth| {
        let node = node(&format!("n{nth}"), ["4", "8", "16"][nth % 3], ["16Gi", "64Gi"][nth % 2]);
        let node = node.labelled("topology.kubernetes.io/zone", ["a", "b", "c", "a"][nth % 4]);
        if nth < 4 { node } else { priced(node, &format!("0.{}", 1 + nth % 7)) }
    });
    let cluster = json!({"kind": "List", "items": Vec::from_iter(nodes)});
    let mut trace =
        "name,submitted,duration,cpu,memory,count,node selector\nhuge,0,,99,1Gi,,\n".to_owned();
    for nth in 0..200 {
        let (duration, count) =
            if nth % 20 == 0 { (String::new(), 4) } else { (rng.u32(1..900).to_string(), 1) };
        let zone = if nth % 9 == 4 { "topology.kubernetes.io/zone=b" } else { "" };
        writeln!(
            trace,
            "w{nth},{},{duration},{}m,{}Mi,{count},{zone}",
            nth * 10,
            rng.u32(1..9) * 250,
            rng.u32(1..9) * 512
        )?;
    }
    let Rehearsal { simulated, live, queued } = rehearse(&trace, &cluster, Pace::OneAtATime)?;
    assert_eq!(queued, 0);
    assert_eq!((live.len(), live.iter().flatten().count()), (231, 230));
    assert_eq!(live, simulated);
    Ok(())
}

#[test]
fn an_hour_with_a_queue_and_a_preemption_plays_in_seconds() -> Result<()> {
    let pool = json!({"name": "p", "max": 2, "allocatable": {"cpu": 4, "nvidia.com/gpu": 1}});
    let trace = "name,submitted,duration,cpu,gpu,count,priority\nLow_1,0,20m,2,,8,-1\nhigh,600,10m,4,1,,7\n";
    let Rehearsal { live, .. } =
        rehearse(trace, &json!({"kind": "Fleet", "pools": [pool]}), Pace::Speed(1200.0))?;
    assert_eq!(live.iter().flatten().count(), 9);
    Ok(())
}
