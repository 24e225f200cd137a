//! Makes sure that a new leader has seen every bind of the old one.
//!
//! Its watch may lag, and it would then give the same room away again. A new list would settle that,
//! but takes many seconds in a large cluster. So it writes a marker on one pending pod. A watch keeps
//! the order of writes, so once it shows the marker it has shown all that came before.

use std::time::{Duration, Instant};

use super::Scheduler;
use crate::k8s::api::{Standing, Update};
use crate::k8s::wire;

/// After this long, a new list it is.
const PATIENCE: Duration = Duration::from_secs(3);

pub struct Handover {
    marker: String,
    first_try: Option<Instant>,
    /// The marker is on its way to a pod, or back.
    is_sent: bool,
}

impl Handover {
    pub fn is_ended_by(&self, update: &Update<wire::Pod>) -> bool {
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
            let marker = format!("none yet; {holder} has taken over");
            self.handover = Some(Handover { marker, first_try: None, is_sent: false });
        }
    }

    pub(super) fn catch_up(&mut self) {
        if let Some(handover) = self.handover.as_mut().filter(|handover| !handover.is_sent)
            && let Some(ticket) = self.tickets.values().find(|ticket| !ticket.is_gated)
        {
            handover.first_try.get_or_insert_with(Instant::now);
            handover.is_sent = true;
            self.outbox.write_marker(ticket.pod.clone(), handover.marker.clone());
        }
    }

    pub(super) fn on_marker(&mut self, written: bool) {
        if let Some(handover) = &mut self.handover {
            handover.is_sent = written;
        }
    }

    pub fn cannot_catch_up(&self) -> bool {
        let first_try = self.handover.as_ref().and_then(|handover| handover.first_try);
        first_try.is_some_and(|time| time.elapsed() > PATIENCE)
    }
}
