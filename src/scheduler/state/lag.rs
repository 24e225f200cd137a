//! Makes sure that we have seen every bind, as a new leader or after a list from the server's cache.
//!
//! Our view may lag, and we would then give the same room away again. A current list would settle that,
//! but takes many seconds in a large cluster. So we write a marker on one pending pod. A watch keeps
//! the order of writes, so once it shows the marker it has shown all that came before.

use std::time::{Duration, Instant};

use jiff::Timestamp;

use super::Scheduler;
use crate::k8s::api::{Freshness, Standing, Update};
use crate::k8s::wire;

/// After this long, a current list it is.
const PATIENCE: Duration = Duration::from_secs(3);

pub struct Lag {
    marker: String,
    first_try: Option<Instant>,
    /// The marker is on its way to a pod, or back.
    is_sent: bool,
}

impl Lag {
    fn because(news: &str) -> Self {
        Self { marker: format!("none yet; {news}"), first_try: None, is_sent: false }
    }

    fn is_ended_by(&self, update: &Update<wire::Pod>) -> bool {
        match update {
            Update::Put(pod) => {
                pod.metadata.annotations.decision.as_ref().is_some_and(|text| text.0 == self.marker)
            }
            // Nothing is decided until the list has ended.
            Update::Listing => true,
            _ => false,
        }
    }
}

impl Scheduler {
    pub fn on_standing(&mut self, standing: Standing) {
        if let Standing::Succeeded { holder } = standing {
            self.lag = Some(Lag::because(&format!("{holder} has taken over")));
        }
    }

    pub(super) fn follow_lag(&mut self, update: &Update<wire::Pod>) {
        match update {
            Update::Listing => {
                self.is_relisting_by_choice = self.cannot_catch_up() && self.is_fit()
            }
            Update::Listed(_) | Update::Failed(_) => self.is_relisting_by_choice = false,
            Update::Put(_) | Update::Gone(_) => {}
        }
        self.lag.take_if(|lag| lag.is_ended_by(update));
        if matches!(update, Update::Listed(Freshness::Cached)) && !self.dry_run {
            self.lag =
                Some(Lag::because(&format!("lsmos listed the pods at {}", Timestamp::now())));
        }
    }

    pub(super) fn catch_up(&mut self) {
        if let Some(lag) = self.lag.as_mut().filter(|lag| !lag.is_sent)
            && self.outbox.is_leader()
            && self.view.is_synced()
            && let Some(ticket) = self.tickets.values().find(|ticket| !ticket.is_gated)
        {
            lag.first_try.get_or_insert_with(Instant::now);
            lag.is_sent = true;
            self.outbox.write_marker(ticket.pod.clone(), lag.marker.clone());
        }
    }

    pub(super) fn on_marker(&mut self, written: bool) {
        if let Some(lag) = &mut self.lag {
            // The reply may be to an earlier marker, so it never counts this one as sent.
            lag.is_sent &= written;
        }
    }

    pub fn cannot_catch_up(&self) -> bool {
        let first_try = self.lag.as_ref().and_then(|lag| lag.first_try);
        first_try.is_some_and(|time| time.elapsed() > PATIENCE)
    }
}
