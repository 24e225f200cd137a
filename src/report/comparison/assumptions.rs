//! What a replay takes for granted, and what it left out.

use crate::model::time::seconds;
use crate::model::{Feed, Measure, PriceRule, Source, Text};
use crate::report::text::{counted, duration, percentage};
use crate::sim::trace::End;
use crate::sim::{Run, Scenario};

/// What is particular to these inputs.
pub fn notes(
    scenario: &Scenario,
    runs: &[Run],
    confinement: Option<(&[Text], String)>,
) -> Vec<String> {
    let (trace, Run { log, measures, .. }) = (&scenario.trace, &runs[0]);
    let mut notes = Vec::new();
    if let Some((namespaces, incumbent)) = confinement {
        notes.push(format!(
            "lsmos places only the pods of {}, and {incumbent} the others",
            namespaces.join(", ")
        ));
    }
    if measures.unplaced > 0 {
        let example = log.stranded.as_ref().map(|(task, why)| {
            let task = &trace.tasks[*task as usize];
            format!("; for {}/{}, {}", trace.pod_of(task).namespace, task.name, why)
        });
        notes.push(format!(
            "{} never started under lsmos{}",
            counted(measures.unplaced, "pod"),
            example.unwrap_or_default()
        ));
    }
    if log.held > 0 {
        notes.push(format!(
            "{} still held at the end, and so not in its bill",
            counted(log.held, "job")
        ));
    }
    let second = |time| trace.calendar.date(time).as_second();
    let feeds = scenario.prices().iter().flat_map(PriceRule::feeds);
    notes.extend(Feed::forecasts(feeds, second(trace.begin)..second(log.horizon)));
    notes.extend(
        trace
            .skipped
            .iter()
            .map(|(why, &rows)| format!("left out {}: {why}", counted(rows, "row"))),
    );
    let has_price_from = |source| {
        runs.iter().flat_map(|run| &run.log.nodes).any(|node| node.kit.rate.source == source)
    };
    if has_price_from(Source::Guess) {
        notes.push(
            "some prices are guessed from a node's size; give the real ones with --policy".into(),
        );
    }
    if has_price_from(Source::Unpriced) {
        notes.push("nodes with no price count as prepaid; give prices with --policy".into());
    }
    notes.extend(scenario.notes.iter().cloned());
    notes.extend(
        runs.iter().flat_map(|run| run.log.tuning.iter().map(|it| format!("{}: {it}", run.policy))),
    );
    notes
}

/// How the model works.
pub fn assumptions(scenario: &Scenario) -> Vec<String> {
    let Scenario { trace, site, .. } = scenario;
    let mut assumptions = vec![
        "every policy has the same queue, filters and preemption; only the choice among feasible nodes differs, and whether a job may be held".into(),
        "a pod uses what it requests, and runs as long on one node as on another; a job that is evicted starts over".into(),
        "the baselines score every node, where kube-scheduler scores a sample, and give a tie to the first by name".into(),
        "the bill leaves out prepaid nodes, storage and traffic; its lower bound packs the same pods perfectly, \
         on nodes that come and go at once".into(),
        scenario.terms.durations.to_string(),
        format!(
            "a pod draws its share of its node's watts, an idle node draws nothing, and a kWh with no series emits {} g",
            Measure::Carbon.stand_in()
        ),
        format!("the replay begins at {:.0}", trace.calendar.date(trace.begin)),
    ];
    if scenario.terms.slack > 0 {
        let slack = duration(seconds(scenario.terms.slack));
        assumptions.push(format!(
            "lsmos may start a job up to {slack} late, and the baselines start each at once"
        ));
    }
    if let End::Cut(_) = trace.end {
        assumptions.push("the replay and its bill stop where the trace does".into());
    }
    if site.can_scale() {
        let boots = site.pools.iter().filter(|pool| pool.min < pool.max).map(|pool| pool.boot_time);
        let mut boots = Vec::from_iter(
            [boots.clone().min(), boots.max()]
                .into_iter()
                .flatten()
                .map(|it| duration(seconds(it))),
        );
        boots.dedup();
        assumptions.push(format!(
            "a pod that fits nowhere waits for the cheapest node that would take it, which boots in {} and is \
             paid for meanwhile",
            boots.join(" to ")
        ));
        let drains = site.scale_down_below.map(|share| {
            format!(
                ", or as long under {} in use with only services that fit elsewhere",
                percentage(share)
            )
        });
        let idle = duration(seconds(site.idle_timeout));
        assumptions.push(format!(
            "a node goes once it has been empty for {idle}{}",
            drains.unwrap_or_default()
        ));
    }
    assumptions
}
