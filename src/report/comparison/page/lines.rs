//! A line over time for each policy: its bill so far, and its nodes.

use super::Key;
use crate::model::time::{DAY, HOUR, MINUTE, Millis, SECOND, hours};
use crate::report::page::axis::Axis;
use crate::sim::measures::{Measures, Series};

pub struct Chart {
    pub title: &'static str,
    pub x: Axis,
    pub y: Axis,
    /// Each with its colour. lsmos's is last, so that it is drawn on top.
    pub lines: Vec<(usize, String)>,
}

/// Each point's time counts from the start.
type Points = Vec<(Millis, f64)>;

pub fn bill(runs: &[(Key, &Measures)]) -> Chart {
    chart("The bill so far", runs, |Measures { spending, .. }| {
        let totals = spending.steps().scan(0.0, |total, (times, amount)| {
            *total += amount;
            Some((times.end - spending.span.start, *total))
        });
        [(0, 0.0)].into_iter().chain(totals).collect()
    })
}

pub fn nodes(runs: &[(Key, &Measures)]) -> Chart {
    chart("Nodes", runs, |Measures { nodes, .. }| {
        let Series { span, .. } = nodes;
        let steps = nodes.steps().filter(|(times, _)| !times.is_empty());
        steps
            .map(|(times, it)| {
                (times.start.midpoint(times.end) - span.start, it / hours(times.end - times.start))
            })
            .collect()
    })
}

fn chart(title: &'static str, runs: &[(Key, &Measures)], points: fn(&Measures) -> Points) -> Chart {
    let lines: Vec<_> =
        runs.iter().rev().map(|(key, measures)| (key.colour, points(measures))).collect();
    let length =
        runs.iter().map(|(_, it)| it.nodes.span.end - it.nodes.span.start).fold(1, Millis::max);
    let units = [(DAY, " d"), (HOUR, " h"), (MINUTE, " min")];
    let (unit, name) =
        units.into_iter().find(|(unit, _)| length >= 3 * unit).unwrap_or((SECOND, " s"));
    let values = lines.iter().flat_map(|(_, points)| points).map(|&(_, value)| value);
    let y = Axis::around(values.clone().fold(0.0, f64::min), values.fold(0.0, f64::max));
    let x = Axis::up_to(length as f64 / unit as f64, name);
    let draw = |&(time, value): &(Millis, f64)| {
        format!("{},{} ", x.place(time as f64 / unit as f64), y.place(value).flipped())
    };
    let lines =
        lines.iter().map(|(colour, points)| (*colour, points.iter().map(draw).collect())).collect();
    Chart { title, x, y, lines }
}
