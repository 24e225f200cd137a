//! One decision's nodes, on the two objectives that tell them apart best.

use std::cmp::Reverse;
use std::collections::{BTreeMap, BTreeSet};

use crate::engine::Candidate;
use crate::model::Objective;
use crate::report::page::axis::{Axis, Percent};
use crate::report::text::{amount, counted, unit_of};
use crate::sim::log::Sample;
use crate::sim::trace::Trace;

pub struct Plot {
    pub caption: String,
    pub x_name: String,
    pub y_name: String,
    pub x: Axis,
    pub y: Axis,
    pub dots: Vec<Dot>,
}

pub struct Dot {
    pub x: Percent,
    pub y: Percent,
    /// Its class in the style sheet.
    pub standing: &'static str,
    pub title: String,
}

pub fn plot(trace: &Trace, Sample { task, chosen, review }: &Sample) -> Plot {
    let (objectives, candidates) = (&review.objectives, &review.candidates);
    let variety = |nth: usize, among: fn(&&Candidate) -> bool| {
        BTreeSet::from_iter(candidates.iter().filter(among).map(|it| it.values[nth].to_bits()))
            .len()
    };
    let mut shown = Vec::from_iter(0..objectives.len());
    shown.sort_by_cached_key(|&nth| {
        Reverse((variety(nth, |it| it.is_on_front), variety(nth, |_| true)))
    });
    let [across, up] = [shown[0], shown[shown.len().min(2) - 1]];
    let [x, y] =
        [across, up].map(|nth| Axis::over(candidates.iter().map(|it| f64::from(it.values[nth]))));

    // Of dots that overlap, one is drawn. Those that matter more come later, and so lie on top.
    let dots = candidates.iter().map(|Candidate { node, values, is_on_front }| {
        let (rank, standing) = match is_on_front {
            _ if node == chosen => (2, "chosen"),
            true => (1, "front"),
            false => (0, "beaten"),
        };
        let (x, y) = (x.place(values[across].into()), y.place(values[up].into()).flipped());
        let values = objectives
            .iter()
            .zip(values)
            .map(|(&name, &it)| format!("{name} {}", amount(name, it)));
        let title = format!("{node}: {}", Vec::from_iter(values).join(", "));
        ((rank, x.roughly(), y.roughly()), Dot { x, y, standing, title })
    });
    let dots = BTreeMap::from_iter(dots).into_values().collect();

    let task = &trace.tasks[*task as usize];
    let hidden = match objectives.len() {
        1 => " It was ranked on one objective.".into(),
        2 => String::new(),
        count => format!(
            " Two of the {count} objectives are drawn, so a node on the front may look beaten."
        ),
    };
    let caption = format!(
        "Pod {}/{} could go to {}, with {} on the Pareto front, and went to {chosen}. Lower is better.{hidden}",
        trace.pod_of(task).namespace,
        task.name,
        counted(candidates.len(), "node"),
        candidates.iter().filter(|it| it.is_on_front).count(),
    );
    Plot { caption, x_name: name(objectives[across]), y_name: name(objectives[up]), x, y, dots }
}

fn name(objective: Objective) -> String {
    match unit_of(objective).strip_prefix(' ') {
        Some(unit) => format!("{objective} ({unit})"),
        None => objective.to_string(),
    }
}
