//! `cargo faults [RUNS [FIRST_SEED]]`: the fault suite.

use std::sync::atomic::{AtomicU64, Ordering};

use anyhow::{Result, ensure};
use lsmos_e2e::faults;

/// A run mostly waits, for a Lease or a deadline.
const AT_ONCE: usize = 4;

fn main() -> Result<()> {
    let argument = |nth, default| std::env::args().nth(nth).map_or(Ok(default), |it| it.parse());
    let (runs, first): (u64, u64) = (argument(1, 200)?, argument(2, 0)?);
    let (next, violations) = (AtomicU64::new(first), AtomicU64::new(0));
    let run_some = || {
        while let seed = next.fetch_add(1, Ordering::Relaxed)
            && seed < first + runs
        {
            let mishaps = faults::mishaps_of(seed);
            match faults::run(seed, &mishaps) {
                Ok(None) => println!("{seed} {mishaps:?}: sound"),
                Ok(Some(time)) => {
                    println!("{seed} {mishaps:?}: sound, and binding again in {time:.1?}")
                }
                Err(error) => {
                    violations.fetch_add(1, Ordering::Relaxed);
                    println!("{seed} {mishaps:?}: FAILED\n{error:#}");
                }
            }
        }
    };
    std::thread::scope(|scope| {
        (0..AT_ONCE).for_each(|_| _ = scope.spawn(run_some));
    });
    let violations = violations.into_inner();
    ensure!(violations == 0, "{violations} of {runs} runs failed");
    Ok(())
}
