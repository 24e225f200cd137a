//! What the prices of the territory's nodes come to as a whole.

use std::collections::BTreeMap;

use jiff::Timestamp;

use super::{Cluster, Host, Room};
use crate::model::{Billing, Source};

/// Prepaid room is scarce once no more than this share of it is free.
const SCARCE: f64 = 0.125;
/// Loads add up in whole parts, so that they can be taken out again exactly.
const PARTS: f64 = 1024.0;

#[derive(Default)]
pub struct Market {
    /// The nodes that are paid for while they run, by the bits of their price, and then by size.
    rented: BTreeMap<(u64, Room), u32>,
    prepaid_nodes: i64,
    prepaid_load: i64,
    guessed: i64,
}

impl Market {
    pub(super) fn count_node(&mut self, host: &Host, present: bool) {
        if host.is_foreign {
            return;
        }
        let change = if present { 1 } else { -1 };
        self.guessed += change * i64::from(host.rate.source == Source::Guess);
        self.prepaid_nodes += change * i64::from(host.rate.billing == Billing::Prepaid);
        if host.rate.hold_hourly() > 0.0 {
            let size = &host.node.allocatable;
            let key = (host.rate.hourly.to_bits(), [size.cpu, size.memory]);
            let count = self.rented.entry(key).or_default();
            *count = count.wrapping_add_signed(change as i32);
            if *count == 0 {
                self.rented.remove(&key);
            }
        }
    }

    pub(super) fn count_load(&mut self, host: &Host, present: bool) {
        if host.rate.billing == Billing::Prepaid && !host.is_foreign {
            let load = (host.load().min(1.0) * PARTS) as i64;
            self.prepaid_load += if present { load } else { -load };
        }
    }

    /// The hourly price and the size of the cheapest node that is paid for while it runs.
    pub fn cheapest(&self) -> Option<(f64, Room)> {
        self.rented.keys().next().map(|&(price, size)| (f64::from_bits(price), size))
    }

    pub fn is_prepaid_scarce(&self) -> bool {
        self.prepaid_nodes > 0
            && self.prepaid_load as f64 >= (1.0 - SCARCE) * PARTS * self.prepaid_nodes as f64
    }

    /// How many nodes have a price that is a guess.
    pub fn guessed(&self) -> usize {
        self.guessed as usize
    }
}

impl Cluster {
    /// What the territory's nodes cost for an hour at the present tariffs, without electricity.
    pub fn hourly_spend(&self, now: Timestamp) -> f64 {
        let factors =
            Vec::from_iter(self.clocks().map(|clock| clock.factor_at(now).unwrap_or(1.0)));
        self.paid.ones().fold(0.0, |sum, node| {
            let host = self.host(node);
            let share = if host.rate.billing == Billing::Use { host.load().min(1.0) } else { 1.0 };
            sum + host.rate.hourly * share * f64::from(factors[self.clock_of(node)])
        })
    }
}
