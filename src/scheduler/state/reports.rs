//! Conditions and events: what the owners of pods and nodes are told, and how often.

use std::io::Write;

use jiff::Timestamp;
use tracing::debug;

use super::Scheduler;
use crate::k8s::api::{Event, Failure, PodVersion, Severity, Subject, Unscheduled};
use crate::model::{Text, Uid};

impl Scheduler {
    pub(super) fn report_unscheduled(&mut self, uid: &Uid, reason: &'static str, message: &str) {
        let Some(ticket) = self.tickets.get_mut(uid) else { return };
        ticket.pod.nominated_node = self.view.engine.nomination(uid).cloned();
        if ticket.set_unscheduled(Unscheduled { reason, message: message.into() })
            || self.dry_run && ticket.attempts == 1
        {
            let pod = &ticket.pod;
            if self.dry_run {
                print_result(format_args!(
                    "{}/{} would stay pending: {message}",
                    pod.namespace, pod.name
                ));
            }
            debug!("{}: {message}", Subject::pod(pod));
        }
        self.queue_condition(uid);
    }

    pub(super) fn queue_condition(&mut self, uid: &Uid) {
        if !self.dry_run && self.tickets.get_mut(uid).is_some_and(|it| it.begin_write()) {
            self.outbox.queue_condition(uid.clone());
        }
    }

    pub(super) fn send_reports(&mut self) {
        while let Some(uid) = self.outbox.next_condition() {
            let Some(ticket) = self.tickets.get_mut(&uid) else { continue };
            let event = ticket.take_due_event().map(|Unscheduled { reason, message }| {
                let (severity, reason) = match reason {
                    Unscheduled::HELD => (Severity::Normal, reason),
                    _ => (Severity::Warning, "FailedScheduling"),
                };
                Event::new(Subject::pod(&ticket.pod), severity, reason, &message)
            });
            match ticket.unwritten() {
                Some(why) => self.outbox.write_condition(ticket.pod.clone(), why.clone()),
                None => ticket.end_write(),
            }
            event.into_iter().for_each(|event| self.publish(event));
        }
        self.outbox.send_events(Timestamp::now());
    }

    pub(super) fn on_condition(
        &mut self,
        pod: &PodVersion,
        why: &Unscheduled,
        result: Result<Text, Failure>,
    ) {
        let Some(ticket) = self.tickets.get_mut(&pod.uid) else { return };
        ticket.end_write();
        let has_changed = ticket.pod.resource_version != pod.resource_version;
        match result {
            Ok(version) if !has_changed => ticket.wrote(pod, why, version),
            // Trying again is no use until the watch shows a change.
            Err(failure) if !has_changed && failure.is_refusal() => return,
            _ => {}
        }
        self.queue_condition(&pod.uid);
    }

    pub(super) fn warn_once(&mut self, uid: &Uid, reason: &'static str, warning: &str) {
        if let Some(ticket) = self.tickets.get_mut(uid)
            && ticket.is_first_warning(warning)
        {
            let subject = Subject::pod(&ticket.pod);
            self.publish(Event::warn(subject, reason, warning));
        }
    }

    pub(super) fn publish(&mut self, event: Event) {
        if !self.dry_run && !self.outbox.queue_event(event) {
            self.view.metrics.dropped_event();
        }
    }
}

/// A closed pipe is no reason to stop.
pub(super) fn print_result(line: std::fmt::Arguments) {
    let _ = writeln!(std::io::stdout(), "{line}");
}
