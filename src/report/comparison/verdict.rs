//! The answer in one line.

use crate::model::{Baseline, Billing};
use crate::report::text::{counted, duration, number, percentage};
use crate::sim::measures::Measures;
use crate::sim::{Run, Scenario};

/// Bills that differ by less than this share count as the same.
const SAME_BILL: f64 = 0.005;
const SAME_CARBON: f64 = 0.01;
/// And so do mean waits, by the greater of this share and this many seconds.
const SAME_WAITS: (f64, f64) = (0.05, 1.0);

pub struct Verdict<'a> {
    pub rival: Option<&'a Run>,
    /// As a share of the rival's bill.
    pub saving: Option<f64>,
    pub headline: String,
}

impl<'a> Verdict<'a> {
    pub fn of(scenario: &Scenario, runs: &'a [Run], incumbent: Option<&str>) -> Self {
        let fair = Baseline::MostAllocated.to_string();
        let named = runs.iter().find(|run| run.policy == incumbent.unwrap_or(&fair));
        let (ours, rival) = (&runs[0].measures, named.or(runs.get(1)));
        let Some(Run { policy, measures: theirs, .. }) = rival else {
            return Self { rival, saving: None, headline: "No other policy was compared".into() };
        };
        if ours.unplaced == ours.pods && ours.pods > 0 {
            return Self {
                rival,
                saving: None,
                headline: "Nothing to compare: no pod fits on these nodes".into(),
            };
        }
        let mut rates = runs.iter().flat_map(|run| &run.log.nodes).map(|it| &it.kit.rate);
        let is_metered =
            rates.any(|it| it.billing == Billing::Use || it.clock.electricity.is_some());
        let futile = match (scenario.site.can_scale(), is_metered) {
            (false, false) => {
                Some("Nothing to save: a fixed set of nodes costs the same whatever runs on it")
            }
            _ if ours.bill == 0.0 && theirs.bill == 0.0 => {
                Some("Nothing to save: no node that ran has a price")
            }
            _ => None,
        };
        let saving = (futile.is_none() && theirs.bill > 0.0).then(|| 1.0 - ours.bill / theirs.bill);
        let service =
            service(ours, theirs, scenario.prices().iter().any(|rule| rule.carbon.is_some()));
        let headline = match (futile, saving) {
            (Some(futile), _) => format!("{futile}. Against {policy}: {service}"),
            (None, Some(saving)) if saving.abs() < SAME_BILL => {
                format!("The same bill as {policy}, {service}")
            }
            (None, Some(saving)) => {
                let (percent, way) =
                    (saving.abs() * 100.0, if saving > 0.0 { "cheaper" } else { "dearer" });
                format!("{percent:.*}% {way} than {policy}, {service}", usize::from(percent < 9.95))
            }
            // Electricity can have a negative price.
            (None, None) if theirs.bill < 0.0 || ours.bill < 0.0 => {
                let [our_bill, their_bill] = [ours, theirs].map(|it| number(it.bill));
                format!("A bill of {our_bill} against {their_bill} under {policy}, {service}")
            }
            (None, None) => {
                format!("Dearer than {policy}, which costs nothing; {service}")
            }
        };
        Self { rival, saving, headline }
    }
}

/// What the pods got for the money.
fn service(ours: &Measures, theirs: &Measures, has_carbon: bool) -> String {
    let (our_wait, their_wait) = (ours.mean_wait_seconds, theirs.mean_wait_seconds);
    let waits = match (our_wait - their_wait).abs() <= (their_wait * SAME_WAITS.0).max(SAME_WAITS.1)
    {
        true => "same waits".into(),
        false => {
            let way = if our_wait < their_wait { "shorter" } else { "longer" };
            format!("{way} waits ({} against {})", duration(our_wait), duration(their_wait))
        }
    };
    let carbon = ours.carbon_grams / theirs.carbon_grams - 1.0;
    let waits = match carbon.abs() >= SAME_CARBON && has_carbon {
        true => format!(
            "{} {} carbon, {waits}",
            percentage(carbon.abs()),
            if carbon < 0.0 { "less" } else { "more" }
        ),
        false => waits,
    };
    match ours.unplaced.abs_diff(theirs.unplaced) {
        0 => waits,
        gap if ours.unplaced > theirs.unplaced => {
            format!("{waits}, {} unplaced", counted(gap, "more pod"))
        }
        gap => format!("{waits}, {} unplaced", counted(gap, "fewer pod")),
    }
}
