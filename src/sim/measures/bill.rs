//! The bill: a node's price for as long as it is up, or under `use` billing, each pod's share of it.
//! Electricity that has a price comes on top.

use std::ops::Range;

use super::{Series, energy};
use crate::model::time::{Calendar, Millis, SECOND, hours};
use crate::model::{Billing, Rate, Resource, Resources};
use crate::sim::log::Log;
use crate::sim::trace::Trace;

pub fn spending(trace: &Trace, log: &Log) -> Series {
    let end = log.nodes.iter().map(|node| node.life.end).fold(log.horizon, Millis::max);
    let mut spending = Series::over(trace.begin..end);
    for node in log.nodes.iter().filter(|node| node.kit.rate.billing == Billing::Node) {
        spending.add(node.life.clone(), |part| cost(&node.kit.rate, trace.calendar, part));
    }
    for stint in &log.stints {
        let (kit, requests) = (&log.nodes[stint.node as usize].kit, trace.requests_of(stint.task));
        if kit.rate.billing == Billing::Use {
            let share = share(requests, &kit.size);
            spending.add(stint.started..stint.ended, |part| {
                share * cost(&kit.rate, trace.calendar, part)
            });
        }
        if kit.rate.clock.electricity.is_some() {
            spending.add(stint.started..stint.ended, |part| {
                energy::money(requests, kit, trace.calendar, part)
            });
        }
    }
    spending
}

/// Whether a pod's share of this resource can set its price under `use` billing.
pub fn is_metered(resource: &Resource, size: &Resources) -> bool {
    matches!(resource, Resource::Cpu | Resource::Memory)
        || size.accelerators().any(|(it, _)| it == resource)
}

pub fn share(requests: &Resources, size: &Resources) -> f64 {
    requests.share_of(size).min(1.0)
}

/// Of the whole node.
pub fn cost(rate: &Rate, calendar: Calendar, times: Range<Millis>) -> f64 {
    let Some(tariff) = &rate.clock.tariff else {
        return rate.hourly * hours(times.end - times.start);
    };
    let (from, to) = (calendar.unix(times.start), calendar.unix(times.end));
    let zone = rate.clock.zone_or_utc();
    let stretches = tariff.stretches(zone, calendar.date(times.start), to.div_euclid(SECOND) + 1);
    let weighted = stretches.map(|(seconds, factor)| {
        hours(to.min(seconds.end * SECOND) - from.max(seconds.start * SECOND)) * f64::from(factor)
    });
    rate.hourly * weighted.sum::<f64>()
}
