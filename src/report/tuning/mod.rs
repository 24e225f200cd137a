//! What `lsmos tune` says beside the policy that it prints.

mod page;

use std::fmt::{self, Display, Formatter};
use std::time::Duration;

use anyhow::Result;

use super::text::{Plain, columns, count, counted, duration, number, short_number, write_notes};
use crate::adaptive::{Best, Comparison, Mix, Progress, Subject, Tuning};
use crate::k8s::policy::to_yaml;
use crate::model::{Aim, Policy};
use crate::sim::Scenario;
use crate::sim::measures::Outcome;

pub struct Findings<'a> {
    pub scenario: &'a Scenario,
    /// The starting one.
    pub policy: &'a Policy,
    pub subject: &'a Subject,
    pub mix: &'a Mix,
    pub tuning: &'a Tuning,
    pub ran_out_of_time: bool,
}

const FEW_TRIALS: usize = 20;
const WORTH_A_MENTION: f64 = 0.03;

type Show = fn(&Outcome) -> String;

const MEASURES: [(&str, Show); 7] = [
    ("Bill", |it| number(it.bill)),
    ("Mean wait", |it| duration(it.mean_wait_seconds)),
    ("p99 wait", |it| duration(it.p99_wait_seconds)),
    ("Makespan", |it| duration(it.makespan_seconds)),
    ("Effectiveness", |it| format!("{:.1}%", it.effectiveness * 100.0)),
    ("Carbon (kg)", |it| number(it.carbon_grams / 1000.0)),
    ("Unplaced", |it| count(it.unplaced)),
];

fn class_rows(mix: &Mix) -> impl Iterator<Item = [String; 4]> {
    mix.0.iter().map(|class| {
        let cpus = short_number(class.typical.millicores as f64 / 1000.0);
        let share = format!("{:.1}%", class.share * 100.0);
        [class.name.to_string(), share, cpus, duration(class.typical.seconds.into())]
    })
}

fn workload(Scenario { trace, site, .. }: &Scenario) -> String {
    format!("{} from {}, on {}", counted(trace.tasks.len(), "pod"), trace.source, site.source)
}

pub fn class_table(scenario: &Scenario, mix: &Mix) -> String {
    let table = columns(["CLASS", "JOBS", "CPUS", "RUNS FOR"], class_rows(mix), 1..4);
    format!("{}.\n\n{table}\n", Plain(&workload(scenario)))
}

pub fn progress_line(elapsed: Duration, aim: Aim, Progress { trials, gain }: Progress) -> String {
    let best = if gain > 0.0 {
        format!("the best has {}", aim.describe(gain))
    } else {
        "no gain yet".into()
    };
    format!("{:>3} s: {}; {best}", elapsed.as_secs(), format_args!("{} tried", count(trials - 1)))
}

impl Findings<'_> {
    /// With any other policies after it, as they were.
    pub fn policy_yaml(&self) -> Result<String> {
        let others =
            self.scenario.policies.values().filter(|it| it.manifest != self.policy.manifest);
        let all = std::iter::once(to_yaml(self.policy, self.tuning.winner()))
            .chain(others.map(|it| to_yaml(it, None)));
        Ok(all.collect::<Result<Vec<_>>>()?.join("---\n"))
    }

    fn headline(&self) -> String {
        match self.tuning.best.as_ref().filter(|best| best.is_clear) {
            Some(best) => format!(
                "The tuned policy has {} on pods that the search did not see.",
                self.gain(&best.later)
            ),
            None if self.tuning.trials.len() == 1 => {
                "No other policy was tried, so the starting one is printed unchanged.".into()
            }
            None => "Nothing clearly beats the starting policy, so it is printed unchanged.".into(),
        }
    }

    fn gain(&self, comparison: &Comparison) -> String {
        self.subject.aim.describe(comparison.gain(self.subject.aim))
    }

    fn account(&self) -> String {
        let (Tuning { trials, pods: [searched, checked], best }, aim) =
            (self.tuning, self.subject.aim);
        let searched = counted(*searched, "pod");
        if trials[0].outcome.measure(aim) == 0.0 {
            return format!("On the first {searched} there is no {aim} to improve on.");
        }
        let tried =
            format!("The search made {} on {searched}.", counted(trials.len() - 1, "trial"));
        let found = best.as_ref().map(|Best { earlier, later, .. }| {
            let yardstick = self.subject.yardstick();
            let verdict = match yardstick.objection(later) {
                Some(objection) => format!("with {objection}"),
                None => {
                    format!("where {:.1}% is a clear gain", yardstick.clear_gain(later) * 100.0)
                }
            };
            let [earlier, later] = [earlier, later].map(|it| self.gain(it));
            format!(
                "The best has {earlier} there, and {later} on the next {}, {verdict}.",
                count(*checked)
            )
        });
        let hurried = (self.ran_out_of_time && trials.len() < FEW_TRIALS)
            .then(|| "That is few; give it a longer --budget.".into());
        Vec::from_iter([Some(tried), hurried, found, self.refused()].into_iter().flatten())
            .join(" ")
    }

    /// The owner may well accept what the search may not.
    fn refused(&self) -> Option<String> {
        let (yardstick, aim, trials) =
            (self.subject.yardstick(), self.subject.aim, &self.tuning.trials);
        let comparisons =
            trials.iter().map(|it| yardstick.compare(&[trials[0].outcome], &[it.outcome]));
        let best = comparisons.max_by(|a, b| a.gain(aim).total_cmp(&b.gain(aim)))?;
        let lead = self.tuning.best.as_ref().map_or(0.0, |it| it.earlier.gain(aim));
        let objection =
            yardstick.objection(&best).filter(|_| best.gain(aim) > lead + WORTH_A_MENTION)?;
        let [before, after] = [best.before, best.after].map(|it| duration(it.mean_wait_seconds));
        Some(format!(
            "One with {} was refused for {objection}; its mean wait is {after}, against {before}.",
            self.gain(&best)
        ))
    }

    /// Of the check, if there was one.
    fn rows(&self) -> Vec<[String; 3]> {
        let rows = |Best { later, .. }: &Best| {
            MEASURES.map(|(name, show)| [name.into(), show(&later.before), show(&later.after)])
        };
        self.tuning.best.iter().flat_map(rows).collect()
    }

    fn notes(&self) -> Vec<String> {
        let skipped = self
            .scenario
            .trace
            .skipped
            .iter()
            .map(|(why, &rows)| format!("{} left out: {why}", counted(rows, "row")));
        self.scenario.notes.iter().cloned().chain(skipped).collect()
    }
}

impl Display for Findings<'_> {
    fn fmt(&self, f: &mut Formatter) -> fmt::Result {
        writeln!(f, "{}\n{}\n", self.headline(), self.account())?;
        if self.tuning.best.is_some() {
            writeln!(
                f,
                "{}\n",
                columns(
                    ["On the later pods", "starting", "best found"],
                    self.rows().into_iter(),
                    1..3
                )
            )?;
        }
        write_notes(f, &self.notes())
    }
}
