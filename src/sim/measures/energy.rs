//! What the pods' energy costs and emits. Each draws its share of its node's watts while it runs.

use std::ops::Range;

use super::bill::share;
use crate::model::Resources;
use crate::model::time::{Calendar, Millis, seconds};
use crate::sim::Scenario;
use crate::sim::log::{Kit, Log};
use crate::sim::trace::Trace;

fn unix_seconds(calendar: Calendar, times: Range<Millis>) -> Range<f64> {
    seconds(calendar.unix(times.start))..seconds(calendar.unix(times.end))
}

fn kilowatts(requests: &Resources, kit: &Kit) -> f64 {
    kit.rate.kilowatts * share(requests, &kit.size)
}

pub fn money(requests: &Resources, kit: &Kit, calendar: Calendar, times: Range<Millis>) -> f64 {
    kilowatts(requests, kit) * kit.rate.clock.money_per_kw(unix_seconds(calendar, times))
}

pub fn grams(trace: &Trace, log: &Log) -> f64 {
    let each = log.stints.iter().map(|stint| {
        let (kit, times) = (&log.nodes[stint.node as usize].kit, stint.started..stint.ended);
        let per_kw = kit.rate.clock.grams_per_kw(unix_seconds(trace.calendar, times));
        kilowatts(trace.requests_of(stint.task), kit) * per_kw
    });
    each.sum()
}

/// As if each pod had its energy from whichever of these nodes would charge it least.
pub fn least_money<'a>(scenario: &Scenario, log: &Log, kits: impl Iterator<Item = &'a Kit>) -> f64 {
    if scenario.prices().iter().all(|rule| rule.electricity.is_none()) {
        return 0.0;
    }
    let (trace, mut sorts) = (&scenario.trace, Vec::new());
    for kit in kits {
        let sort = |it: &'a Kit| (it.rate.kilowatts, &it.size, &it.rate.clock.electricity);
        if !sorts.iter().any(|&known| sort(known) == sort(kit)) {
            sorts.push(kit);
        }
    }
    let least = log.stints.iter().filter_map(|stint| {
        let requests = trace.requests_of(stint.task);
        let large_enough = sorts.iter().filter(|kit| !requests.exceeds(&kit.size));
        let each = large_enough
            .map(|kit| money(requests, kit, trace.calendar, stint.started..stint.ended));
        each.min_by(f64::total_cmp)
    });
    least.sum()
}
