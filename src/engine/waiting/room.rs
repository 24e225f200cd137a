//! The best room that should come free in time, on a node that is full now.

use super::{Planner, Quote};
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
        &mut self,
        cluster: &Cluster,
        policy: &Policy,
        fit: &Feasibility,
        by: u32,
    ) -> Option<Quote> {
        let mut nodes = fit.feasible.clone();
        let short =
            fit.rejections.iter().filter(|(reason, _)| matches!(reason, Rejection::Short(_)));
        short.for_each(|(_, full)| nodes.union_with(full));
        guards::apply(self.level, cluster, self.pod, policy, from_unix_time(self.now), &mut nodes);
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
            self.quote(cluster, &nodes, start.max(self.now + 1))
        });
        quotes.take(MOST_QUOTES).min_by(|a, b| a.value.total_cmp(&b.value))
    }

    /// A quick guess at what the job would pay there, from when the node's first job ends.
    fn promise(&self, cluster: &Cluster, node: NodeId, by: u32) -> Option<(u32, u32, NodeId)> {
        let (block, lane) = (&cluster.blocks()[node / BLOCK], node % BLOCK);
        let start = Some(block.first_end[lane]).filter(|&end| end <= by)?;
        let seconds = self.forecast.seconds[1] as f32;
        let busy = block.busy_until[1][lane].saturating_sub(start) as f32;
        let beyond = (seconds - busy.max(block.busy_for[lane] * 3600.0)).max(0.0);
        let guess = block.hold_price[lane] * beyond + block.share_price[lane] * seconds;
        // Positive floats sort as their bits do.
        Some((guess.to_bits(), start, node))
    }
}
