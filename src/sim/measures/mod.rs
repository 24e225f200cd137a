//! What a log adds up to. Every measure is taken from the log alone, so a recorded cluster and a
//! replay are judged alike.

mod bill;
mod bound;
mod energy;
mod outcome;
mod regions;
mod series;

use std::collections::BTreeMap;
use std::ops::Range;

use serde::Serialize;

pub use outcome::Outcome;
pub use regions::RegionUsage;
pub use series::Series;

use super::Scenario;
use super::log::{Log, Stint};
use crate::model::time::{Millis, hours};
use crate::model::{Resource, Text};

#[derive(Serialize)]
#[serde(rename_all = "camelCase")]
pub struct Measures {
    /// Prepaid nodes are left out.
    pub bill: f64,
    /// No placement of the same pods at the same times could have cost less.
    pub lower_bound: f64,
    /// Of CO2e, from the pods' energy.
    pub carbon_grams: f64,
    pub pods: usize,
    /// Those that never started.
    pub unplaced: usize,
    pub mean_wait_seconds: f64,
    pub p99_wait_seconds: f64,
    pub node_hours: f64,
    pub peak_nodes: usize,
    /// The share that pods requested of what the nodes had left after their overhead.
    pub utilisation: BTreeMap<Text, f64>,
    pub makespan_seconds: f64,
    /// Pods that started, over the makespan.
    pub throughput_per_hour: f64,
    pub preemptions: usize,
    pub moves: usize,
    pub lost: usize,
    pub usage: Vec<RegionUsage>,
    /// Of each pod that started, shortest first.
    #[serde(skip)]
    pub waits: Vec<Millis>,
    /// What was spent in each step.
    #[serde(skip)]
    pub spending: Series,
    /// The node hours in each step.
    #[serde(skip)]
    pub nodes: Series,
}

/// A pod starts or ends.
#[derive(Clone, Copy)]
struct Edge {
    time: Millis,
    stint: u32,
    starts: bool,
}

impl Measures {
    pub fn of(scenario: &Scenario, log: &Log) -> Self {
        let trace = &scenario.trace;
        let spending = bill::spending(trace, log);
        let mut nodes = Series::over(spending.span.clone());
        for node in &log.nodes {
            nodes.add(node.life.clone(), |part| hours(part.end - part.start));
        }

        let (edges, waits) = (edges(log), waits(trace.tasks.len(), &log.stints));
        let outcome = Outcome::with(scenario, log, &waits, &spending.values);
        let (bill, bound) = (outcome.bill, tidy(bound::lower_bound(scenario, log, &edges)));
        Self {
            bill,
            // Where the two are equal, their sums may round apart.
            lower_bound: if (bound - bill).abs() <= bill.abs() * 1e-9 { bill } else { bound },
            carbon_grams: outcome.carbon_grams,
            pods: trace.tasks.len(),
            unplaced: outcome.unplaced,
            mean_wait_seconds: outcome.mean_wait_seconds,
            p99_wait_seconds: outcome.p99_wait_seconds,
            node_hours: tidy(
                log.nodes.iter().map(|node| hours(node.life.end - node.life.start)).sum(),
            ),
            peak_nodes: extremes(
                log.nodes.iter().map(|node| node.life.clone()),
                spending.span.clone(),
            )
            .1,
            utilisation: utilisation(scenario, log),
            makespan_seconds: outcome.makespan_seconds,
            throughput_per_hour: tidy(ratio(waits.len() as f64, hours(log.horizon - trace.begin))),
            preemptions: log.preemptions,
            moves: log.moves,
            lost: log.lost,
            usage: regions::usage(trace, log, &edges),
            waits,
            spending,
            nodes,
        }
    }
}

/// By nearest rank.
pub fn percentile(sorted: &[Millis], share: f64) -> Millis {
    let rank = (sorted.len() as f64 * share).ceil() as usize;
    sorted.get(rank.saturating_sub(1)).copied().unwrap_or(0)
}

/// The fewest and the most of these lives that overlap at any time within `span`.
pub fn extremes(lives: impl Iterator<Item = Range<Millis>>, span: Range<Millis>) -> (usize, usize) {
    let mut changes = BTreeMap::from([(span.start, 0isize)]);
    for life in lives {
        *changes.entry(life.start).or_default() += 1;
        *changes.entry(life.end).or_default() -= 1;
    }
    let counts = changes.range(..span.end.max(span.start + 1)).scan(0, |count, (_, change)| {
        *count += change;
        Some(*count as usize)
    });
    counts.fold((usize::MAX, 0), |(least, most), count| (least.min(count), most.max(count)))
}

fn edges(log: &Log) -> Vec<Edge> {
    let both = |(it, stint): (&Stint, u32)| {
        [
            Edge { time: it.started, stint, starts: true },
            Edge { time: it.ended, stint, starts: false },
        ]
    };
    let mut edges: Vec<_> = log.stints.iter().zip(0..).flat_map(both).collect();
    edges.sort_unstable_by_key(|edge| edge.time);
    edges
}

fn waits(tasks: usize, stints: &[Stint]) -> Vec<Millis> {
    let mut waits = vec![None; tasks];
    for stint in stints {
        *waits[stint.task as usize].get_or_insert(0) += stint.started - stint.submitted;
    }
    let mut waits: Vec<_> = waits.into_iter().flatten().collect();
    waits.sort_unstable();
    waits
}

fn utilisation(Scenario { trace, .. }: &Scenario, log: &Log) -> BTreeMap<Text, f64> {
    let mut by_shape = vec![0.0; trace.shapes.len()];
    for stint in &log.stints {
        by_shape[trace.tasks[stint.task as usize].shape as usize] +=
            hours(stint.ended - stint.started);
    }
    let mut used = BTreeMap::from([(&Resource::Cpu, 0.0), (&Resource::Memory, 0.0)]);
    for (shape, hours) in trace.shapes.iter().zip(by_shape) {
        for (resource, amount) in
            shape.pod.footprint.requests.iter().filter(|(it, _)| **it != Resource::Pods)
        {
            *used.entry(resource).or_default() += amount as f64 * hours;
        }
    }
    let offered = |resource| {
        log.nodes
            .iter()
            .map(|it| it.kit.room(resource) as f64 * hours(it.life.end - it.life.start))
            .sum()
    };
    used.into_iter()
        .map(|(resource, used)| (resource.name().into(), tidy(ratio(used, offered(resource)))))
        .collect()
}

fn ratio(part: f64, whole: f64) -> f64 {
    if whole > 0.0 { part / whole } else { 0.0 }
}

/// Without the noise of a long sum, or the sign of an empty one.
fn tidy(value: f64) -> f64 {
    format!("{value:.11e}").parse::<f64>().unwrap_or(value) + 0.0
}
