//! A bar for each policy: its bill, and its waits.

use super::Key;
use crate::model::time::seconds;
use crate::report::page::axis::Percent;
use crate::report::text::{duration, number};
use crate::sim::measures::Measures;

pub struct Group<'a> {
    pub title: &'static str,
    pub bars: Vec<Bar<'a>>,
}

pub struct Bar<'a> {
    pub key: Key<'a>,
    pub length: Percent,
    /// How much of it is drawn solid.
    pub solid: Percent,
    pub label: String,
}

type Runs<'a> = [(Key<'a>, &'a Measures)];

fn group<'a>(
    title: &'static str,
    runs: &Runs<'a>,
    value: fn(&Measures) -> f64,
    label: fn(f64) -> String,
) -> Group<'a> {
    let longest = runs.iter().map(|(_, measures)| value(measures)).fold(0.0, f64::max);
    let bar = |&(key, measures): &(Key<'a>, _)| {
        let length = Percent::of(value(measures), longest);
        Bar { key, length, solid: Percent::of(1.0, 1.0), label: label(value(measures)) }
    };
    Group { title, bars: runs.iter().map(bar).collect() }
}

pub fn bills<'a>(runs: &Runs<'a>) -> Group<'a> {
    let mut group = group("", runs, |it| it.bill, number);
    for (bar, (_, measures)) in group.bars.iter_mut().zip(runs) {
        bar.solid = Percent::of(measures.lower_bound, measures.bill);
    }
    group
}

/// None if no pod waited.
pub fn waits<'a>(runs: &Runs<'a>) -> Vec<Group<'a>> {
    let longest = |it: &Measures| it.waits.last().copied().map_or(0.0, seconds);
    if runs.iter().all(|(_, measures)| longest(measures) == 0.0) {
        return Vec::new();
    }
    vec![
        group("Mean", runs, |it| it.mean_wait_seconds, duration),
        group("99th percentile", runs, |it| it.p99_wait_seconds, duration),
        group("Longest", runs, longest, duration),
    ]
}
