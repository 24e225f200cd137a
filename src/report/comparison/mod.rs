//! The answer of `lsmos simulate`.

mod assumptions;
mod json;
mod page;
mod placements;
mod table;
mod verdict;

use super::text::{counted, duration, number, percentage};
use crate::model::Text;
use crate::model::time::seconds;
use crate::sim::{Run, Scenario};
use verdict::Verdict;

pub struct Comparison<'a> {
    scenario: &'a Scenario,
    /// lsmos's is the first.
    runs: &'a [Run],
    verdict: Verdict<'a>,
    /// What the reader should know about these inputs and results.
    notes: Vec<String>,
}

impl<'a> Comparison<'a> {
    /// `confinement` is the namespaces that move to lsmos, and the policy that keeps the others.
    pub fn new(
        scenario: &'a Scenario,
        runs: &'a [Run],
        confinement: Option<(&[Text], String)>,
    ) -> Self {
        let verdict = Verdict::of(
            scenario,
            runs,
            confinement.as_ref().map(|(_, incumbent)| incumbent.as_str()),
        );
        Self { scenario, runs, verdict, notes: assumptions::notes(scenario, runs, confinement) }
    }

    /// How near the model comes to what really happened.
    fn check(&self) -> Option<String> {
        let truth = self.runs.iter().find(|run| run.policy == Run::AS_RECORDED)?.measures.bill;
        let gap = |run: &&Run| (run.measures.bill - truth).abs();
        let others =
            self.runs[1..].iter().filter(|run| run.policy != Run::AS_RECORDED && truth > 0.0);
        let nearest = others.min_by(|a, b| gap(a).total_cmp(&gap(b)))?;
        let fit = match percentage(gap(&nearest) / truth).as_str() {
            "0%" => "matches that".into(),
            gap => format!("is {gap} from that, and a smaller saving proves little"),
        };
        Some(format!(
            "The recorded nodes cost {}. The nearest replay, {}, {fit}.",
            number(truth),
            nearest.policy
        ))
    }

    /// What was replayed, and on what.
    fn subject(&self) -> String {
        let Scenario { trace, site, .. } = self.scenario;
        let span = duration(seconds(self.runs[0].log.horizon - trace.begin));
        format!(
            "{} over {span} from {}, on {}",
            counted(trace.tasks.len(), "pod"),
            trace.source,
            site.source
        )
    }
}
