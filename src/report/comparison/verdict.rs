//! The answer in one line.

use crate::model::{Baseline, Billing};
use crate::report::text::{counted, duration};
use crate::sim::measures::Measures;
use crate::sim::{Run, Scenario};

/// Bills that differ by less than this share count as the same.
const SAME_BILL: f64 = 0.005;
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
        let is_billed_by = |billing| {
            runs.iter().flat_map(|run| &run.log.nodes).any(|it| it.kit.rate.billing == billing)
        };
        let futile = match (scenario.site.can_scale(), is_billed_by(Billing::Use)) {
            (false, false) => {
                Some("Nothing to save: a fixed set of nodes costs the same whatever runs on it")
            }
            _ if ours.bill == 0.0 && theirs.bill == 0.0 => {
                Some("Nothing to save: no node that ran has a price")
            }
            _ => None,
        };
        let saving = (futile.is_none() && theirs.bill > 0.0).then(|| 1.0 - ours.bill / theirs.bill);
        let headline = match (futile, saving) {
            (Some(futile), _) => format!("{futile}. Against {policy}: {}", service(ours, theirs)),
            (None, Some(saving)) if saving.abs() < SAME_BILL => {
                format!("The same bill as {policy}, {}", service(ours, theirs))
            }
            (None, Some(saving)) => {
                let (percent, way) =
                    (saving.abs() * 100.0, if saving > 0.0 { "cheaper" } else { "dearer" });
                format!(
                    "{percent:.*}% {way} than {policy}, {}",
                    usize::from(percent < 9.95),
                    service(ours, theirs)
                )
            }
            (None, None) => {
                format!("Dearer than {policy}, which costs nothing; {}", service(ours, theirs))
            }
        };
        Self { rival, saving, headline }
    }
}

/// What the pods got for the money.
fn service(ours: &Measures, theirs: &Measures) -> String {
    let (our_wait, their_wait) = (ours.mean_wait_seconds, theirs.mean_wait_seconds);
    let waits = match (our_wait - their_wait).abs() <= (their_wait * SAME_WAITS.0).max(SAME_WAITS.1)
    {
        true => "same waits".into(),
        false => {
            let way = if our_wait < their_wait { "shorter" } else { "longer" };
            format!("{way} waits ({} against {})", duration(our_wait), duration(their_wait))
        }
    };
    match ours.unplaced.abs_diff(theirs.unplaced) {
        0 => waits,
        gap if ours.unplaced > theirs.unplaced => {
            format!("{waits}, {} unplaced", counted(gap, "more pod"))
        }
        gap => format!("{waits}, {} unplaced", counted(gap, "fewer pod")),
    }
}
