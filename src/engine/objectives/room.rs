//! `cpuLeft` and `memoryLeft`, which pack, and `cpuLoad` and `memoryLoad`, which spread.

use fearless_simd::prelude::*;

use super::{Interval, Lanes};
use crate::engine::blackboards::Gauge;

/// Cores or GiB left afterwards. Stand-in requests cannot take it under 0.
#[inline(always)]
pub fn left<S: Simd>(lanes: Lanes<S>, gauge: Gauge, amount: f32) -> Interval<S> {
    (lanes.get(gauge.left) - amount).at_least(0.0)
}

/// The share of the node in use afterwards.
#[inline(always)]
pub fn load<S: Simd>(lanes: Lanes<S>, gauge: Gauge, amount: f32) -> Interval<S> {
    lanes.get(gauge.load) + share(lanes, gauge, amount)
}

/// The share of the node that the pod takes.
#[inline(always)]
pub fn share<S: Simd>(lanes: Lanes<S>, gauge: Gauge, amount: f32) -> Interval<S> {
    (lanes.get(gauge.per_unit) * amount).at_most(1.0)
}
