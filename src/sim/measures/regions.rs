//! Where and when the work ran: CPU hours by region, and by the hour on that region's clocks.

use std::collections::BTreeMap;

use jiff::tz::TimeZone;
use serde::Serialize;

use super::{Edge, tidy};
use crate::model::Text;
use crate::model::time::{Calendar, DAY, HOUR, Millis, SECOND, hours};
use crate::sim::log::Log;
use crate::sim::trace::Trace;

#[derive(Serialize)]
#[serde(rename_all = "camelCase")]
pub struct RegionUsage {
    /// `None` for nodes with no region label.
    pub region: Option<Text>,
    pub time_zone: Text,
    /// From midnight on.
    pub cpu_hours_by_local_hour: [f64; 24],
}

struct Meter<'a> {
    zone: &'a TimeZone,
    millicores: i128,
    read_at: Millis,
    /// The local hour that it was last read in, and when that ends.
    hour: (usize, Millis),
    cpu_hours: [f64; 24],
}

impl Meter<'_> {
    fn read(&mut self, calendar: Calendar, now: Millis) {
        while self.read_at < now && self.millicores != 0 {
            if self.read_at >= self.hour.1 {
                let offset =
                    i64::from(self.zone.to_offset(calendar.date(self.read_at)).seconds()) * SECOND;
                let time_of_day = (calendar.unix(self.read_at) + offset).rem_euclid(DAY);
                self.hour =
                    ((time_of_day / HOUR) as usize, self.read_at + HOUR - time_of_day % HOUR);
            }
            let until = now.min(self.hour.1);
            self.cpu_hours[self.hour.0] +=
                self.millicores as f64 / 1000.0 * hours(until - self.read_at);
            self.read_at = until;
        }
        self.read_at = now;
    }
}

pub fn usage(trace: &Trace, log: &Log, edges: &[Edge]) -> Vec<RegionUsage> {
    let (mut places, mut meters) = (BTreeMap::new(), Vec::new());
    let meter_of = log.nodes.iter().map(|node| {
        let zone = node.kit.rate.clock.zone_or_utc();
        *places.entry((&node.kit.region, zone.iana_name().unwrap_or("UTC"))).or_insert_with(|| {
            meters.push(Meter {
                zone,
                millicores: 0,
                read_at: trace.begin,
                hour: (0, Millis::MIN),
                cpu_hours: [0.0; 24],
            });
            meters.len() - 1
        })
    });
    let meter_of: Vec<_> = meter_of.collect();
    for edge in edges {
        let stint = &log.stints[edge.stint as usize];
        let (meter, task) =
            (&mut meters[meter_of[stint.node as usize]], &trace.tasks[stint.task as usize]);
        let millicores = i128::from(trace.pod_of(task).footprint.requests.cpu);
        meter.read(trace.calendar, edge.time);
        meter.millicores += if edge.starts { millicores } else { -millicores };
    }
    let usage = |((region, zone), meter): ((&Option<Text>, &str), usize)| RegionUsage {
        region: region.clone(),
        time_zone: zone.into(),
        cpu_hours_by_local_hour: meters[meter].cpu_hours.map(tidy),
    };
    places.into_iter().map(usage).collect()
}
