//! For each policy, the work done in each region at each local hour.

use super::Key;
use crate::report::page::axis::Percent;
use crate::report::text::number;
use crate::sim::measures::{Measures, RegionUsage};

pub struct Maps<'a> {
    pub maps: Vec<(Key<'a>, Vec<Region>)>,
    /// The value of the darkest cell in any of them.
    pub busiest: String,
}

pub struct Region {
    pub name: String,
    pub time_zone: String,
    /// Each hour's shade, and its value.
    pub hours: [(Percent, String); 24],
}

pub fn maps<'a>(runs: &[(Key<'a>, &Measures)]) -> Maps<'a> {
    let cells = runs
        .iter()
        .flat_map(|(_, measures)| &measures.usage)
        .flat_map(|it| it.cpu_hours_by_local_hour);
    let busiest = cells.fold(0.0, f64::max);
    let region = |usage: &RegionUsage| Region {
        name: usage.region.as_deref().unwrap_or("no region").into(),
        time_zone: usage.time_zone.to_string(),
        hours: usage.cpu_hours_by_local_hour.map(|it| (Percent::of(it, busiest), number(it))),
    };
    let maps =
        runs.iter().map(|&(key, measures)| (key, measures.usage.iter().map(region).collect()));
    Maps { maps: maps.collect(), busiest: number(busiest) }
}
