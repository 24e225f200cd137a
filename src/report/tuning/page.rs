//! A tuning as one HTML page: the classes, and what each trial did to the bill and the wait.

use std::collections::BTreeMap;

use anyhow::Result;
use askama::Template;

use super::{Findings, class_rows, workload};
use crate::adaptive::Class;
use crate::report::page::axis::{Axis, Percent};
use crate::report::page::{MOST_NOTES, sentence};
use crate::report::text::{duration, number};
use crate::sim::measures::Outcome;

const DURATIONS: [(f64, &str); 5] =
    [(1.0, "1 s"), (60.0, "1 min"), (3600.0, "1 h"), (86_400.0, "1 day"), (2_592_000.0, "30 d")];
const CPUS: [(f64, &str); 5] =
    [(0.1, "0.1"), (1.0, "1"), (10.0, "10"), (100.0, "100"), (1000.0, "1,000")];

#[derive(Template)]
#[template(path = "tuning/page.html", config = "src/report/page/askama.toml")]
struct Page {
    headline: String,
    workload: String,
    account: String,
    classes: Plot,
    class_rows: Vec<[String; 4]>,
    trade_off: Plot,
    rows: Vec<[String; 3]>,
    policy: String,
    notes: Vec<String>,
}

struct Plot {
    title: String,
    x: Axis,
    y: Axis,
    dots: Vec<Dot>,
}

struct Dot {
    x: Percent,
    y: Percent,
    radius: f64,
    /// Its class in the style sheet.
    style: &'static str,
    title: String,
}

impl Findings<'_> {
    pub fn page(&self) -> Result<String> {
        let page = Page {
            headline: self.headline(),
            workload: workload(self.scenario),
            account: self.account(),
            classes: class_plot(&self.mix.0),
            class_rows: class_rows(self.mix).collect(),
            trade_off: self.trade_off(),
            rows: self.rows(),
            policy: self.policy_yaml()?,
            notes: self.notes().iter().take(MOST_NOTES).map(|note| sentence(note)).collect(),
        };
        Ok(page.render()?)
    }

    fn trade_off(&self) -> Plot {
        let outcomes = Vec::from_iter(self.tuning.trials.iter().map(|trial| trial.outcome));
        let longest = outcomes.iter().map(|it| it.mean_wait_seconds).fold(0.0, f64::max);
        let (size, unit) = if longest > 7200.0 { (3600.0, "hours") } else { (1.0, "seconds") };
        let at = |it: &Outcome| [it.mean_wait_seconds / size, it.bill];
        let [x, y] = [0, 1].map(|nth| Axis::over(outcomes.iter().map(|it| at(it)[nth])));

        let mut by_wait = Vec::from_iter(outcomes.iter().enumerate());
        by_wait.sort_by(|a, b| at(a.1).partial_cmp(&at(b.1)).unwrap_or(a.0.cmp(&b.0)));
        let (best, mut cheapest) = (self.tuning.best.as_ref().map(|it| it.trial), f64::INFINITY);
        // Of dots that overlap, one is drawn. Those that matter more come later, and so lie on top.
        let dots = by_wait.into_iter().map(|(nth, outcome)| {
            let (rank, style, radius) = match nth {
                0 => (2, "start", 8.0),
                _ if Some(nth) == best => (3, "chosen", 6.5),
                _ if outcome.bill < cheapest => (1, "front", 4.5),
                _ => (0, "beaten", 3.5),
            };
            cheapest = cheapest.min(outcome.bill);
            let (x, y) = (x.place(at(outcome)[0]), y.place(outcome.bill).flipped());
            let title = format!(
                "bill {}, mean wait {}",
                number(outcome.bill),
                duration(outcome.mean_wait_seconds)
            );
            ((rank, x.roughly(), y.roughly()), Dot { x, y, radius, style, title })
        });
        let dots = BTreeMap::from_iter(dots).into_values().collect();
        Plot { title: format!("Bill up, mean wait ({unit}) across"), x, y, dots }
    }
}

fn class_plot(classes: &[Class]) -> Plot {
    let at = |it: &Class| {
        [f64::from(it.typical.seconds), it.typical.millicores as f64 / 1000.0].map(f64::ln)
    };
    let x = Axis::of_logarithms(classes.iter().map(|it| at(it)[0]), &DURATIONS);
    let y = Axis::of_logarithms(classes.iter().map(|it| at(it)[1]), &CPUS);
    let dot = |class: &Class| Dot {
        x: x.place(at(class)[0]),
        y: y.place(at(class)[1]).flipped(),
        radius: (class.share.sqrt() * 28.0).round().max(3.0),
        style: "front",
        title: class.name.to_string(),
    };
    Plot { title: "CPUs up, duration across".into(), dots: classes.iter().map(dot).collect(), x, y }
}
