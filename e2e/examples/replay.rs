//! `cargo replay SPEED TRACE [CLUSTER]` plays a trace onto a real control plane, under `lsmos run`.

use std::time::Instant;

use anyhow::{Context, Result};
use lsmos_e2e::replay::{Pace, Rehearsal};

const USAGE: &str =
    "usage: cargo replay SPEED TRACE [CLUSTER], where SPEED is a number or one-at-a-time";

fn main() -> Result<()> {
    let mut arguments = std::env::args().skip(1);
    let pace = match arguments.next().context(USAGE)?.as_str() {
        "one-at-a-time" => Pace::OneAtATime,
        speed => Pace::Speed(speed.parse().ok().filter(|&speed| speed > 0.0).context(USAGE)?),
    };
    let (trace, start) = (arguments.next().context(USAGE)?.into(), Instant::now());
    let Rehearsal { simulated, live, queued } =
        Rehearsal::of(trace, arguments.next().map(Into::into), pace)?;
    let alike = simulated
        .iter()
        .zip(&live)
        .filter(|(ours, theirs)| ours.is_some() && ours == theirs)
        .count();
    let [bound, placed] = [&live, &simulated].map(|nodes| nodes.iter().flatten().count());
    println!("Of {} pods, {bound} were bound live in {:.0?}.", live.len(), start.elapsed());
    println!("The simulation placed {placed}, and {alike} of them on the same node.");
    println!("In the simulation, {queued} waited for room. Live, their nodes depend on timing.");
    Ok(())
}
