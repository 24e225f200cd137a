//! Keeps a ticket for each of our pending pods, as the watches report them.

use anyhow::Result;

use super::Scheduler;
use crate::k8s::api::Update;
use crate::k8s::wire;
use crate::live::{Notice, Sighting};
use crate::scheduler::ticket::Ticket;

impl Scheduler {
    pub fn on_sighting(&mut self, sighting: Sighting) -> Result<()> {
        self.volumes_may_have_moved |= matches!(sighting, Sighting::Fact(..));
        let notice = match sighting {
            Sighting::Pod(update) => return self.on_pod(update),
            other => self.view.take_in(other)?,
        };
        match notice.filter(|_| !self.dry_run) {
            Some(Notice::Event(event)) => self.publish(event),
            Some(Notice::Verdict(policy, verdict)) => self.outbox.write_verdict(policy, verdict),
            None => {}
        }
        Ok(())
    }

    fn on_pod(&mut self, update: Update<wire::Pod>) -> Result<()> {
        self.follow_lag(&update);
        match update {
            Update::Put(pod)
                if !pod.is_bound() && pod.spec.scheduler_name == self.view.scheduler =>
            {
                self.put_pending_pod(pod)
            }
            Update::Listed(_) => {
                self.view.take_in(Sighting::Pod(update))?;
                self.tickets.retain(|uid, _| self.view.engine.is_pending(uid));
            }
            update => {
                if let Update::Put(pod) | Update::Gone(pod) = &update {
                    self.tickets.remove(&*pod.metadata.uid);
                }
                self.view.take_in(Sighting::Pod(update))?;
            }
        }
        Ok(())
    }

    fn put_pending_pod(&mut self, pod: wire::Pod) {
        let entry = self.tickets.entry(pod.metadata.uid.as_str().into());
        let ticket = entry.or_insert_with_key(|uid| Ticket::new(uid.clone(), &pod).into());
        ticket.observe(&pod);
        let uid = ticket.pod.uid.clone();
        let deleting = pod.metadata.deletion_timestamp.map(|_| pod.metadata.key());

        let warnings = self.view.put_pod(pod, Some(uid.clone()));
        ticket.pod.nominated_node = self.view.engine.nomination(&uid).cloned();
        if let Some(key) = deleting {
            ticket.set_binding();
            self.warn_once(&uid, "FailedScheduling", &format!("skip schedule deleting pod: {key}"));
        } else if !warnings.is_empty() {
            self.warn_once(&uid, "InvalidAnnotation", &warnings.join("; "));
        }
        self.queue_condition(&uid);
    }
}
