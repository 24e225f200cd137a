//! `stranding`: the accelerators that a placement leaves unusable.
//!
//! An accelerator needs its share of the node's CPU and memory. Where less than that is free, the
//! difference is stranded. The value is the change, so a pod that uses up stranded accelerators
//! scores under 0.

use fearless_simd::prelude::*;

use super::{Demand, Interval, Lanes, room};
use crate::engine::blackboards::{CPU, Field, MEMORY};

/// Values are rounded to this many parts of a device, lest the pick magnify rounding errors.
const STEPS: f32 = 1024.0;

#[inline(always)]
pub fn rise<S: Simd>(lanes: Lanes<S>, demand: &Demand) -> Interval<S> {
    if lanes.tree.kin.accelerators.is_empty() {
        return lanes.splat(0.0);
    }
    let free = lanes.get(Field::ACCELERATORS_FREE);
    let before = stranded(free, lanes.get(CPU.load), lanes.get(MEMORY.load));
    let after = stranded(
        free - lanes.accelerator_share(demand),
        room::load(lanes, CPU, demand.cpu),
        room::load(lanes, MEMORY, demand.memory),
    );
    // Adding 0 turns a negative zero into the plain one.
    ((after - before) * lanes.get(Field::ACCELERATORS) * STEPS).rounded() * STEPS.recip() + 0.0
}

#[inline(always)]
fn stranded<S: Simd>(
    free: Interval<S>,
    cpu_load: Interval<S>,
    memory_load: Interval<S>,
) -> Interval<S> {
    (free + cpu_load.max(memory_load).at_most(1.0) - 1.0).at_least(0.0)
}
