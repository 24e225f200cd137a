//! When the jobs on one node are expected to end.

use std::sync::Arc;

use crate::engine::forecast::{Forecast, QUANTILES};
use crate::model::time::unix_time;
use crate::model::{History, Pod, Timing};

/// A job's end is estimated again each time that its age has doubled, but no more often than this.
const LEAST_PAUSE: u32 = 1800;
/// The quantile at which a job is expected to give its room back.
const LIKELY: usize = 2;

/// Times are Unix seconds.
pub struct Job {
    pod: Arc<Pod>,
    cohort: u32,
    started: u32,
    ends: [u32; QUANTILES],
    /// When it can be expected to give its room back.
    frees: u32,
    /// Nothing is known of it, not even a limit.
    is_open: bool,
    stale_at: u32,
}

impl Job {
    /// `None` for a pod that is no job, or keeps no node alive. `forecast` takes its age.
    pub fn of(
        pod: &Arc<Pod>,
        now: u32,
        forecast: impl Fn(&Arc<Timing>, u32) -> Forecast,
    ) -> Option<Self> {
        let mut job = Self {
            cohort: pod.timing.as_ref().filter(|_| pod.keeps_node_alive())?.cohort(),
            pod: pod.clone(),
            started: pod.started.map_or(now, unix_time),
            ends: [0; QUANTILES],
            frees: 0,
            is_open: true,
            stale_at: 0,
        };
        job.estimate(now, forecast);
        Some(job)
    }

    fn estimate(&mut self, now: u32, forecast: impl Fn(&Arc<Timing>, u32) -> Forecast) {
        let timing = self.pod.timing.as_ref().expect("only timed pods are listed");
        let age = now.saturating_sub(self.started);
        let forecast = forecast(timing, age);
        self.ends = forecast.seconds.map(|seconds| self.started.saturating_add(seconds));
        self.is_open = !forecast.is_known && timing.limit.is_none();
        let at_most = self.started.saturating_add(timing.limit.unwrap_or(u32::MAX));
        self.frees = if forecast.is_known { self.ends[LIKELY] } else { at_most };
        let (last, doubled) = (self.ends[QUANTILES - 1], now.saturating_add(age.max(LEAST_PAUSE)));
        // Only history could move a declared end before it comes.
        self.stale_at = match last > now {
            true if timing.kind.is_none() => last,
            true => last.min(doubled),
            false => doubled,
        };
    }
}

/// What the jobs add up to.
#[derive(Clone, Copy)]
pub struct Outlook {
    /// Equally likely times at which the last one ends.
    pub last_ends: [u32; QUANTILES],
    pub first_end: u32,
    /// Of the latest to come: its start, its last end and its cohort, packed to compare in that order.
    newest: u128,
    pub has_open_job: bool,
    pub stale_at: u32,
}

impl Default for Outlook {
    fn default() -> Self {
        let (last_ends, newest, has_open_job) = Default::default();
        Self { last_ends, first_end: u32::MAX, newest, has_open_job, stale_at: u32::MAX }
    }
}

impl Outlook {
    /// The start and the cohort of the latest job to come.
    pub fn newest(&self) -> (u32, u32) {
        ((self.newest >> 64) as u32, self.newest as u32)
    }

    #[inline]
    fn add(&mut self, job: &Job) {
        self.last_ends.iter_mut().zip(job.ends).for_each(|(last, end)| *last = end.max(*last));
        self.first_end = self.first_end.min(job.frees);
        let [start, end, cohort] =
            [job.started, job.ends[QUANTILES - 1], job.cohort].map(u128::from);
        self.newest = self.newest.max(start << 64 | end << 32 | cohort);
        self.has_open_job |= job.is_open;
        self.stale_at = self.stale_at.min(job.stale_at);
    }
}

#[derive(Default)]
pub struct Jobs {
    list: Vec<Job>,
    pub outlook: Outlook,
}

impl Jobs {
    pub fn add(&mut self, job: Job) {
        self.outlook.add(&job);
        self.list.push(job);
    }

    pub fn remove(&mut self, pod: &Arc<Pod>) {
        if let Some(at) = self.list.iter().position(|job| Arc::ptr_eq(&job.pod, pod)) {
            self.list.swap_remove(at);
            self.add_up();
        }
    }

    /// Estimates again those that are stale by `stale_by`.
    pub fn refresh(&mut self, history: &History, now: u32, stale_by: u32) {
        let stale = self.list.iter_mut().filter(|job| job.stale_at <= stale_by);
        stale.for_each(|job| {
            job.estimate(now, |timing, age| Forecast::at_age(timing, history, age))
        });
        self.add_up();
    }

    /// Those that are likely to have ended by `time`, in that order, each with its end.
    pub fn ending_by(&self, time: u32) -> Vec<(u32, &Pod)> {
        let known = self.list.iter().filter(|job| job.frees <= time);
        let mut ending = Vec::from_iter(known.map(|job| (job.frees, &*job.pod)));
        ending.sort_by_key(|&(end, _)| end);
        ending
    }

    fn add_up(&mut self) {
        let mut outlook = Outlook::default();
        self.list.iter().for_each(|job| outlook.add(job));
        self.outlook = outlook;
    }
}
