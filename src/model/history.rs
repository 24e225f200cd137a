//! How long the latest jobs of each kind ran.
//!
//! Invariant: learning a run a second time changes nothing. So copies of lsmos can merge what each
//! has seen, and a watch can repeat itself.

use std::cmp::Reverse;

use foldhash::HashMap;

use super::Text;

/// Past this, the kinds that ran longest ago are forgotten.
const MOST_KINDS: usize = 4096;
/// A kind's longest run is kept this many seconds, since a month's end may be its slowest day.
const LONGEST_IS_KEPT: u32 = 35 * 86_400;

/// In seconds. They sort by their end.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub struct PastRun {
    /// A Unix time.
    pub ended: u32,
    pub ran: u32,
    pub declared: Option<u32>,
}

#[derive(Clone, Debug, Default, PartialEq)]
pub struct History {
    /// The latest first. None is empty.
    kinds: HashMap<Text, Vec<PastRun>>,
}

impl History {
    pub const MOST_RUNS: usize = 24;

    /// The latest first.
    pub fn runs(&self, kind: &str) -> &[PastRun] {
        self.kinds.get(kind).map_or(&[], Vec::as_slice)
    }

    pub fn kind_count(&self) -> usize {
        self.kinds.len()
    }

    /// Those that ran last come first.
    pub fn kinds(&self) -> Vec<(&Text, &[PastRun])> {
        let mut kinds = Vec::from_iter(self.kinds.iter().map(|(kind, runs)| (kind, &runs[..])));
        kinds.sort_unstable_by_key(|&(kind, runs)| (Reverse(runs[0].ended), kind));
        kinds
    }

    /// Returns whether it was news.
    pub fn learn(&mut self, kind: &str, run: PastRun) -> bool {
        let Some(runs) = self.kinds.get_mut(kind) else {
            self.kinds.insert(kind.into(), vec![run]);
            self.forget_stalest();
            return self.kinds.contains_key(kind);
        };
        let Err(place) = runs.binary_search_by(|known| run.cmp(known)) else { return false };
        runs.insert(place, run);
        if runs.len() <= Self::MOST_RUNS {
            return true;
        }
        let (oldest, later) = runs.split_last().expect("it is full");
        let keeps_oldest = later.iter().all(|run| run.ran < oldest.ran)
            && later[0].ended - oldest.ended <= LONGEST_IS_KEPT;
        runs.remove(Self::MOST_RUNS - usize::from(keeps_oldest)) != run
    }

    /// Returns whether any of it was news.
    pub fn merge(&mut self, other: &Self) -> bool {
        let kinds = other.kinds().into_iter();
        let runs = kinds.flat_map(|(kind, runs)| runs.iter().map(move |&run| (kind, run)));
        runs.filter(|&(kind, run)| self.learn(kind, run)).count() > 0
    }

    /// An eighth at a time, so that this is seldom.
    fn forget_stalest(&mut self) {
        if self.kinds.len() > MOST_KINDS {
            let stalest = self.kinds().into_iter().skip(MOST_KINDS * 7 / 8);
            for kind in Vec::from_iter(stalest.map(|(kind, _)| kind.clone())) {
                self.kinds.remove(&kind);
            }
            // The marks that removals leave would in time double the table.
            self.kinds.shrink_to_fit();
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    fn run(ended: u32, ran: u32) -> PastRun {
        PastRun { ended, ran, declared: None }
    }

    #[test]
    fn it_keeps_the_latest_runs_and_for_a_while_the_longest() {
        let mut history = History::default();
        history.learn("a", run(0, 9000));
        for day in 1..=40 {
            assert!(history.learn("a", run(day * 86_400, 60)));
            assert_eq!(history.runs("a").iter().any(|it| it.ran == 9000), day <= 35, "day {day}");
        }
        assert_eq!(history.runs("a").len(), History::MOST_RUNS);
    }

    #[test]
    fn hearing_it_all_again_is_no_news() {
        let mut rng = fastrand::Rng::with_seed(1);
        let mut runs = Vec::from_iter((0..200).map(|nth| run(nth * 600, rng.u32(1..5000))));
        let mut history = History::default();
        runs.iter().for_each(|&run| _ = history.learn("a", run));
        rng.shuffle(&mut runs);
        assert!(!runs.iter().any(|&run| history.learn("a", run)));
        assert!(!history.clone().merge(&history));
    }

    #[test]
    fn the_stalest_kinds_make_way() {
        let mut history = History::default();
        (0..50_000).for_each(|nth| _ = history.learn(&nth.to_string(), run(nth, 1)));
        assert!(history.kind_count() <= MOST_KINDS);
        assert!(history.runs("100").is_empty() && !history.runs("47000").is_empty());
    }
}
