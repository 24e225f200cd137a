//! The time from a signal to the leader, in mid-burst on 5,000 nodes, to the standby's first bind.

use std::time::{Duration, Instant};

use anyhow::Result;
use lsmos_e2e::workloads::{nth_node, nth_pod};
use lsmos_e2e::{ControlPlane, Lsmos, wait_until};
use rustix::process::Signal;

const RUNS: usize = 7;
const A_BURST: usize = 1500;

fn main() -> Result<()> {
    let plane = ControlPlane::start()?;
    plane.api.create_all(&(0..5000).map(nth_node).collect::<Vec<_>>())?;
    let (mut leader, mut pods) = (Lsmos::start(&plane, &[])?, (0..).map(nth_pod));
    wait_until("a leader", || leader.is_leader())?;
    println!("| Signal | Median, s | Longest of {RUNS}, s |\n| --- | --- | --- |");
    for (name, signal) in [("SIGTERM", Signal::TERM), ("SIGKILL", Signal::KILL)] {
        let mut times = Vec::new();
        for _ in 0..RUNS {
            let standby = Lsmos::start(&plane, &[])?;
            let (burst, before): (Vec<_>, _) =
                (pods.by_ref().take(A_BURST).collect(), leader.binds()?);
            std::thread::scope(|scope| {
                let creating = scope.spawn(|| plane.api.create_all(&burst));
                wait_until("the burst", || Ok(leader.binds()? > before + 200.0))?;
                leader.process.signal(signal)?;
                let start = Instant::now();
                while standby.binds()? == 0.0 {
                    std::thread::sleep(Duration::from_millis(10));
                }
                times.push(start.elapsed().as_secs_f64());
                creating.join().expect("no panic")
            })?;
            leader = standby;
        }
        times.sort_by(f64::total_cmp);
        println!("| {name} | {:.2} | {:.2} |", times[RUNS / 2], times[RUNS - 1]);
    }
    Ok(())
}
