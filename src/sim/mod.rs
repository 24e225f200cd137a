//! Replays a workload through the engine on a virtual clock, and measures what each policy costs.
//!
//! Invariant: the same inputs give the same output.

mod contender;
mod example;
mod format;
pub mod log;
pub mod measures;
mod parts;
mod replay;
pub mod site;
mod terms;
pub mod trace;
mod window;

use std::collections::BTreeMap;
use std::path::PathBuf;

use anyhow::{Context, Result};

pub use contender::{Contender, Pilot};
pub use terms::{Durations, Terms};
pub use window::{Excerpt, Window};

use crate::model::{DEFAULT_POLICY, Policy, PriceRule, Text};
use log::Log;
use measures::{Measures, Outcome};
use site::Site;
use trace::Trace;

/// What every policy of a comparison is given.
pub struct Scenario {
    pub trace: Trace,
    pub site: Site,
    /// lsmos's own. The default one has the prices.
    pub policies: BTreeMap<Text, Policy>,
    pub terms: Terms,
    /// What the reader should know about the inputs.
    pub notes: Vec<String>,
}

pub struct Run {
    pub policy: String,
    pub log: Log,
    pub measures: Measures,
}

impl Run {
    pub const AS_RECORDED: &str = "as-recorded";
}

impl Scenario {
    /// With no trace, it is the example's. `policies` win over any among the files.
    pub fn read(
        traces: &[PathBuf],
        cluster: &[PathBuf],
        mut policies: BTreeMap<Text, Policy>,
        pod_cpus: u32,
    ) -> Result<Self> {
        let mut trace =
            if traces.is_empty() { example::trace()? } else { Trace::read(traces, pod_cpus)? };
        let (mut site, mut notes) = (None, Vec::new());
        if !cluster.is_empty() {
            let (read, mut rest) = Site::read(cluster)?;
            rest.add_policies_to(&mut policies);
            (site, notes) = (Some(read), rest.warnings);
            trace.surroundings.facts.extend(rest.facts);
            trace.surroundings.config_maps.extend(rest.config_maps);
        }
        trace.surroundings.add_policies_to(&mut policies);
        trace.surroundings.add_series_to(&mut policies)?;
        let site = match site {
            Some(site) => site,
            None if traces.is_empty() => example::site()?,
            None => Site::implied_by(&mut trace, prices_in(&policies)),
        };
        notes.append(&mut trace.surroundings.warnings);
        Ok(Self { trace, site, policies, terms: Terms::default(), notes })
    }

    pub fn prices(&self) -> &[PriceRule] {
        prices_in(&self.policies)
    }

    /// Replays the contenders side by side. A recording adds what really happened, last.
    pub fn compare(
        &self,
        contenders: &[Contender],
        progress: impl Fn(usize) + Sync,
    ) -> Result<Vec<Run>> {
        let run = |contender: &Contender| {
            let log = replay::replay(self, contender, &|pods| {
                progress(pods);
                Ok(())
            })
            .context(contender.name.clone())?;
            Ok(self.measured(&contender.name, log))
        };
        let mut runs = std::thread::scope(|scope| {
            let threads: Vec<_> =
                contenders.iter().map(|contender| scope.spawn(|| run(contender))).collect();
            let joined = threads
                .into_iter()
                .map(|thread| thread.join().unwrap_or_else(|it| std::panic::resume_unwind(it)));
            joined.collect::<Result<Vec<_>>>()
        })?;
        let recorded =
            self.trace.history.as_ref().map(|it| Log::as_recorded(&self.trace, it, self.prices()));
        if let Some(mut run) = recorded.map(|log| self.measured(Run::AS_RECORDED, log)) {
            // The bound is for the site's nodes, which may be dearer than the real ones.
            run.measures.lower_bound = run.measures.lower_bound.min(run.measures.bill);
            runs.push(run);
        }
        Ok(runs)
    }

    /// One replay, on this thread.
    pub fn outcome(&self, contender: &Contender, progress: replay::Progress) -> Result<Outcome> {
        Ok(Outcome::of(self, &replay::replay(self, contender, progress)?))
    }

    fn measured(&self, policy: &str, log: Log) -> Run {
        Run { policy: policy.into(), measures: Measures::of(self, &log), log }
    }
}

fn prices_in(policies: &BTreeMap<Text, Policy>) -> &[PriceRule] {
    policies.get(DEFAULT_POLICY).map_or(&[], |policy| &policy.prices)
}
