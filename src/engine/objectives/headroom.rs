//! `headroom`: the rise in a node's E-PVM cost, the sum over CPU and memory of 1024 to the power
//! of its load. The cost is convex, so the same pod adds more to a fuller node.

use fearless_simd::prelude::*;

use super::{Demand, Interval, Lanes, room};
use crate::engine::blackboards::{CPU, Gauge, MEMORY, PRESSURE_DOUBLINGS};

#[inline(always)]
pub fn rise<S: Simd>(lanes: Lanes<S>, demand: &Demand) -> Interval<S> {
    rise_of(lanes, CPU, demand.cpu) + rise_of(lanes, MEMORY, demand.memory)
}

#[inline(always)]
fn rise_of<S: Simd>(lanes: Lanes<S>, gauge: Gauge, amount: f32) -> Interval<S> {
    let exponent =
        room::share(lanes, gauge, amount) * (PRESSURE_DOUBLINGS * std::f32::consts::LN_2);
    lanes.get(gauge.pressure) * exp_minus_one(exponent)
}

/// A short series on a sixteenth of `x`, squared four times. Good to 0.1% for `x` up to 7.
#[inline(always)]
fn exp_minus_one<S: Simd>(x: Interval<S>) -> Interval<S> {
    let x = x * (1.0 / 16.0);
    let mut result = x * (x * (x * (x * (x * (1.0 / 120.0) + 1.0 / 24.0) + 1.0 / 6.0) + 0.5) + 1.0);
    for _ in 0..4 {
        result = result * (result + 2.0);
    }
    result
}
