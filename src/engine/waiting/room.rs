//! The best room that should come free in time, on a node that is full now.

use super::{Planner, Quote, Site};
use crate::engine::cluster::{BLOCK, Cluster, NodeId};
use crate::engine::filters::{Rules, Trial};
use crate::engine::{Feasibility, Rejection, guards};
use crate::model::Policy;
use crate::model::time::from_unix_time;

/// Of the most promising nodes, this many are tried, until this many have had room.
const MOST_TRIALS: usize = 32;
const MOST_QUOTES: usize = 2;

impl Planner<'_> {
    pub(super) fn best_room(
        &self,
        site: &mut Site,
        policy: &Policy,
        fit: &Feasibility,
        by: u32,
    ) -> Option<Quote> {
        let (cluster, mut nodes) = (site.cluster, fit.feasible.clone());
        let short =
            fit.rejections.iter().filter(|(reason, _)| matches!(reason, Rejection::Short(_)));
        short.for_each(|(_, full)| nodes.union_with(full));
        guards::apply(cluster, self.pod, policy, from_unix_time(self.now), &mut nodes);
        nodes.difference_with(&fit.feasible);

        let mut promising =
            Vec::from_iter(nodes.ones().filter_map(|id| self.promise(cluster, id, by)));
        if promising.len() > MOST_TRIALS {
            promising.select_nth_unstable(MOST_TRIALS);
            promising.truncate(MOST_TRIALS);
        }
        promising.sort_unstable();
        let rules = Rules::of(cluster, self.pod).ok()?;
        let quotes = promising.into_iter().filter_map(|(.., node)| {
            let mut trial = Trial::new(&rules, node);
            let ending = cluster.host(node).jobs.ending_by(by);
            let (start, _) = ending.into_iter().find(|(_, job)| {
                trial.remove(job);
                trial.passes()
            })?;
            nodes.clear();
            nodes.insert(node);
            self.quote(site, (&nodes, false), start.max(self.now + 1))
        });
        quotes.take(MOST_QUOTES).min_by(|a, b| a.value.total_cmp(&b.value))
    }

    /// A quick guess at what the job would pay there, from when the node's first job ends.
    fn promise(&self, cluster: &Cluster, node: NodeId, by: u32) -> Option<(u32, u32, NodeId)> {
        let first_end = cluster.blocks()[node / BLOCK].first_end[node % BLOCK];
        let (start, host) = (Some(first_end).filter(|&end| end <= by)?, cluster.host(node));
        let seconds = self.forecast.seconds[1] as f32;
        let busy = host.jobs.outlook.last_ends[1].saturating_sub(start) as f32;
        let beyond = (seconds - busy.max(host.busy_for() * 3600.0)).max(0.0);
        let guess = host.rate.hold_hourly() as f32 * beyond + host.share_price() as f32 * seconds;
        // Positive floats sort as their bits do.
        Some((guess.to_bits(), start, node))
    }
}
