//! A comparison as one HTML page, with no script and nothing to fetch.

mod bars;
mod front;
mod heat;
mod lines;

use askama::Template;

use super::Comparison;
use super::assumptions::assumptions;
use super::table::Row;
use crate::report::page::{MOST_NOTES, sentence};

/// The colours in the style sheet.
const COLOURS: usize = 6;

#[derive(Template)]
#[template(path = "comparison/page/page.html", config = "src/report/page/askama.toml")]
struct Page<'a> {
    headline: &'a str,
    subject: String,
    check: Option<String>,
    policies: Vec<Key<'a>>,
    rows: Vec<Row>,
    bills: bars::Group<'a>,
    charts: [lines::Chart; 2],
    waits: Vec<bars::Group<'a>>,
    heat: heat::Maps<'a>,
    front: Option<front::Plot>,
    notes: Vec<String>,
    assumptions: Vec<String>,
}

/// A policy and its colour.
#[derive(Clone, Copy)]
struct Key<'a> {
    name: &'a str,
    colour: usize,
}

impl Comparison<'_> {
    pub fn page(&self) -> askama::Result<String> {
        let keys = self
            .runs
            .iter()
            .enumerate()
            .map(|(nth, run)| Key { name: &run.policy, colour: nth % COLOURS });
        let runs: Vec<_> = keys.zip(self.runs.iter().map(|run| &run.measures)).collect();
        let page = Page {
            headline: &self.verdict.headline,
            subject: self.subject(),
            check: self.check(),
            policies: runs.iter().map(|&(key, _)| key).collect(),
            rows: self.rows(),
            bills: bars::bills(&runs),
            charts: [lines::bill(&runs), lines::nodes(&runs)],
            waits: bars::waits(&runs),
            heat: heat::maps(&runs),
            front: self.runs[0]
                .log
                .sample
                .as_ref()
                .map(|sample| front::plot(&self.scenario.trace, sample)),
            notes: self.notes.iter().take(MOST_NOTES).map(|note| sentence(note)).collect(),
            assumptions: assumptions(self.scenario).iter().map(|it| sentence(it)).collect(),
        };
        page.render()
    }
}
