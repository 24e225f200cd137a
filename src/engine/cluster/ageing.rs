//! Keeps the estimates of jobs' ends in step with the clock and the history.

use std::sync::Arc;

use jiff::Timestamp;

use super::jobs::Job;
use super::{BLOCK, Cluster};
use crate::engine::forecast::Forecast;
use crate::model::time::unix_time;
use crate::model::{History, PastRun, Pod, Timing};

impl Cluster {
    pub fn history(&self) -> &History {
        &self.history
    }

    /// Jobs that come from now on are estimated as of this time.
    pub(in crate::engine) fn set_time(&mut self, now: Timestamp) {
        self.now = unix_time(now);
    }

    /// Also estimates again the jobs that have aged.
    pub(in crate::engine) fn advance(&mut self, now: Timestamp) {
        self.set_time(now);
        if self.stale_at <= self.now {
            self.estimate_again(self.now);
        }
    }

    /// Returns whether it was news.
    pub(in crate::engine) fn learn(&mut self, kind: &str, run: PastRun) -> bool {
        self.foreseen.take_if(|(timing, _)| timing.kind.as_deref() == Some(kind));
        self.history.learn(kind, run)
    }

    /// Likewise. It is so much at once that every job is estimated again.
    pub(in crate::engine) fn learn_all(&mut self, history: &History) -> bool {
        let is_news = self.history.merge(history);
        if is_news {
            self.foreseen = None;
            self.estimate_again(u32::MAX - 1);
        }
        is_news
    }

    /// Works out the forecast of a pod that is about to be decided, once for it and its siblings.
    pub(in crate::engine) fn foresee(&mut self, pod: &Pod) {
        if let Some(timing) = pod.timing.as_ref().filter(|it| self.known_forecast(it).is_none()) {
            self.foreseen = Some((timing.clone(), Forecast::of(pod, &self.history)));
        }
    }

    /// For a pod that has yet to start.
    pub fn forecast(&self, pod: &Pod) -> Forecast {
        let known = pod.timing.as_ref().and_then(|timing| self.known_forecast(timing));
        known.unwrap_or_else(|| Forecast::of(pod, &self.history))
    }

    /// For a pod that has been placed, if it is a job.
    pub(super) fn job_of(&self, pod: &Arc<Pod>) -> Option<Job> {
        Job::of(pod, self.now, |timing, age| {
            let known = self.known_forecast(timing).filter(|_| age == 0);
            known.unwrap_or_else(|| Forecast::at_age(timing, &self.history, age))
        })
    }

    fn known_forecast(&self, timing: &Arc<Timing>) -> Option<Forecast> {
        let (known, forecast) = self.foreseen.as_ref()?;
        Arc::ptr_eq(known, timing).then_some(*forecast)
    }

    fn estimate_again(&mut self, stale_by: u32) {
        self.stale_at = u32::MAX;
        for nth in 0..self.blocks.len() {
            let soonest =
                |this: &Self| this.blocks[nth].stale_at.into_iter().fold(u32::MAX, u32::min);
            if soonest(self) <= stale_by {
                for id in nth * BLOCK..(nth + 1) * BLOCK {
                    if self.blocks[nth].stale_at[id % BLOCK] <= stale_by {
                        let mut host = self.take(id);
                        host.jobs.refresh(&self.history, self.now, stale_by);
                        self.store(id, host);
                    }
                }
            }
            self.stale_at = self.stale_at.min(soonest(self));
        }
    }
}
