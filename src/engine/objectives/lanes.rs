//! What the objectives read of sixteen nodes, or of sixteen groups.

use fearless_simd::{f32x16, prelude::*, u32x16};

use super::interval::Interval;
use super::{Demand, room};
use crate::engine::blackboards::{CPU, Column, Field, MEMORY, Tree};

#[derive(Clone, Copy)]
pub struct Lanes<'a, S> {
    pub simd: S,
    pub tree: &'a Tree,
    pub low: &'a [Column],
    pub high: &'a [Column],
    pub are_nodes: bool,
}

impl<S: Simd> Lanes<'_, S> {
    /// The least and the greatest.
    #[inline(always)]
    pub fn whole_numbers(self, field: Field) -> [u32x16<S>; 2] {
        [
            u32x16::load_array_ref(self.simd, &self.low[field].0),
            u32x16::load_array_ref(self.simd, &self.high[field].0),
        ]
    }

    #[inline(always)]
    pub fn get(self, field: Field) -> Interval<S> {
        let [low, high] = self.whole_numbers(field);
        Interval { low: f32x16::from_bits(low), high: f32x16::from_bits(high) }
    }

    #[inline(always)]
    pub fn splat(self, value: f32) -> Interval<S> {
        let value = f32x16::splat(self.simd, value);
        Interval { low: value, high: value }
    }

    /// From `time` to the field's time, or 0 if that is earlier.
    #[inline(always)]
    pub fn hours_until(self, field: Field, time: u32) -> Interval<S> {
        let [low, high] = self.whole_numbers(field);
        let (low, high) = ((low.max(time) - time).to_float(), (high.max(time) - time).to_float());
        Interval { low, high } / 3600.0
    }

    /// From the field's time to `time`, likewise.
    #[inline(always)]
    pub fn hours_since(self, field: Field, time: u32) -> Interval<S> {
        let [low, high] = self.whole_numbers(field);
        let (low, high) = ((high.max(time) - high).to_float(), (low.max(time) - low).to_float());
        Interval { low, high } / 3600.0
    }

    /// The greatest of the pod's shares of each node's CPU, memory and accelerators.
    #[inline(always)]
    pub fn share(self, demand: &Demand) -> Interval<S> {
        room::share(self, CPU, demand.cpu)
            .max(room::share(self, MEMORY, demand.memory))
            .max(self.accelerator_share(demand))
    }

    /// The share of each node's accelerators that the pod takes.
    #[inline(always)]
    pub fn accelerator_share(self, demand: &Demand) -> Interval<S> {
        let mut share = self.splat(0.0);
        for (nth, kind) in self.tree.kin.accelerators.iter().enumerate() {
            let amount = demand.requests.get(kind) as f32;
            share = share.max(self.get(Field::per_unit_of_kind(nth)) * amount);
        }
        share
    }
}
