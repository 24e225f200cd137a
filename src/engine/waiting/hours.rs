//! The best hour to start, where prices vary with the time.

use super::{LEAST_SURE_SAVING, Planner, Quote, Site, lot_of};
use crate::engine::cluster::{Cluster, NodeSet};
use crate::model::time::from_unix_time;
use crate::model::{Clock, Objective};

/// A job looks this many seconds ahead, and plans again from there.
const HORIZON: u32 = 7 * 86_400;
/// Of more starts than this, an even sample is tried.
const MOST_STARTS: usize = 1024;

impl Planner<'_> {
    /// The best later start on one of `nodes`, if it saves enough on `at_once`. And the last start
    /// that is about as good as any, since the hope of room must not cost the job its best hour.
    pub(super) fn best_hour(
        &self,
        site: &mut Site,
        nodes: &NodeSet,
        at_once: Quote,
    ) -> (Option<Quote>, u32) {
        let starts = self.turning_points(site.cluster, nodes);
        let stride = starts.len().div_ceil(MOST_STARTS).max(1);
        let quotes =
            starts.into_iter().step_by(stride).filter_map(|it| self.quote(site, (nodes, true), it));
        let quotes = Vec::from_iter([at_once].into_iter().chain(quotes));
        let is_under = |a: Quote, b: Quote, share: f32| a.value < b.value - b.value.abs() * share;
        // Of starts that differ only by rounding, the first is the safest.
        let best = quotes
            .iter()
            .fold(at_once, |best, &next| if is_under(next, best, 1e-5) { next } else { best });

        let last = quotes.iter().rfind(|&&quote| !is_under(best, quote, LEAST_SURE_SAVING));
        let last_chance = last.filter(|_| quotes.len() > 1).map_or(self.latest, |last| last.start);
        (
            is_under(best, at_once, LEAST_SURE_SAVING).then(|| self.scattered(site, nodes, best)),
            last_chance,
        )
    }

    /// The cost is linear between the starts at which the run begins or ends on a change of price.
    fn turning_points(&self, site: &Cluster, nodes: &NodeSet) -> Vec<u32> {
        let last = self.latest.min(self.now.saturating_add(HORIZON));
        let mut leads = Vec::from_iter([0].into_iter().chain(self.forecast.seconds).map(i64::from));
        leads.dedup();
        let mut starts = Vec::new();
        for (nth, clock) in site.clocks().enumerate() {
            let mut blocks = site.blocks().iter().zip(nodes.as_slice());
            if blocks.any(|(block, &lanes)| block.clock == nth && lanes != 0) {
                for lead in &leads {
                    let changes =
                        self.changes(clock, i64::from(self.now) + lead, i64::from(last) + lead);
                    starts.extend(changes.into_iter().map(|time| (time - lead) as u32));
                }
            }
        }
        if !starts.is_empty() {
            starts.push(last);
        }
        starts.retain(|&start| start > self.now);
        starts.sort_unstable();
        starts.dedup();
        starts
    }

    /// When the clock's price may change. It is not empty if that price varies at all.
    fn changes(&self, clock: &Clock, from: i64, to: i64) -> Vec<i64> {
        let (tariff, feed) = match self.goal[0].objective {
            Objective::Carbon => (None, &clock.carbon),
            _ => (clock.tariff.as_ref(), &clock.electricity),
        };
        let mut changes = Vec::new();
        if let Some(tariff) = tariff {
            let stretches = tariff.stretches(clock.zone_or_utc(), from_unix_time(from as u32), to);
            changes.extend(stretches.map(|(seconds, _)| seconds.end));
        }
        if let Some(series) = feed.as_ref().and_then(|feed| feed.series.as_ref()) {
            changes.extend(series.edges(from..to).chain([to]));
        }
        changes
    }

    /// Moves the start by this job's own lot, as far as costs next to nothing.
    fn scattered(&self, site: &mut Site, nodes: &NodeSet, best: Quote) -> Quote {
        let (lot, limit) = (lot_of(self.pod), best.value + best.value.abs() * LEAST_SURE_SAVING);
        let widths =
            std::iter::successors(Some(i64::from(self.widest_scatter())), |it| Some(it / 2));
        let open = i64::from(self.now) + 1..=i64::from(self.latest);
        for shift in widths.take_while(|&width| width > 0).flat_map(|width| [width, -width]) {
            let mut quote = |shift: i64| {
                let start = Some(i64::from(best.start) + shift).filter(|it| open.contains(it))?;
                self.quote(site, (nodes, true), start as u32).filter(|quote| quote.value <= limit)
            };
            if let Some(own) = quote(shift).and_then(|_| quote((shift as f32 * lot) as i64)) {
                return own;
            }
        }
        best
    }
}
