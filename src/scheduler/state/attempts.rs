//! From a decision to its writes, and from their outcomes back to the engine.

use std::sync::Arc;
use std::time::Instant;

use tracing::debug;

use super::Scheduler;
use super::reports::print_result;
use super::volumes::Placement;
use crate::engine::{Attempt, Change};
use crate::k8s::api::{BindOutcome, Binding, Event, Failure, Severity, Subject, Unscheduled};
use crate::model::{Pod, Uid};
use crate::scheduler::metrics::History;

impl Scheduler {
    pub(super) fn on_attempt(&mut self, attempt: Attempt, started: Instant) {
        let Attempt { pod, node, decision, held, evictions } = attempt;
        if let Some(warning) = self.view.engine.policies().warning(&pod) {
            self.warn_once(&pod.uid, "UnknownPolicy", &warning);
        }
        let Some(ticket) = self.tickets.get_mut(&pod.uid).filter(|_| !decision.is_deferred())
        else {
            return;
        };
        if let Some(plan) = held {
            if ticket.set_held(&plan) {
                self.report_unscheduled(&pod.uid, Unscheduled::HELD, &plan.to_string());
            }
            return;
        }
        ticket.attempts += 1;
        let Some(node) = node else {
            self.metrics.unschedulable(started);
            self.report_unscheduled(&pod.uid, Unscheduled::NO_FIT, &decision.to_string());
            return self.evict(evictions, &pod);
        };
        ticket.set_binding();
        let why = self.view.engine.policies().account_for(&pod, &decision);
        if self.dry_run {
            return print_result(format_args!("{pod} would go to {node}: {why}"));
        }
        let history = History { attempts: ticket.attempts, queued: ticket.queued, started };
        let placement = Placement { uid: pod.uid.clone(), node, decision: why, history };
        match decision.volume_plan {
            Some(plan) => self.outbox.write_volumes(placement, plan),
            None => self.bind(placement),
        }
    }

    pub(super) fn bind(&mut self, Placement { uid, node, decision, history }: Placement) {
        if let Some(ticket) = self.tickets.get(&uid) {
            self.outbox.bind(Binding { pod: ticket.pod.clone(), node, decision }, history);
        }
    }

    pub(super) fn on_bind(&mut self, binding: Binding, outcome: BindOutcome, history: &History) {
        let Binding { pod, node, decision } = binding;
        match outcome {
            BindOutcome::Bound => {
                self.metrics.scheduled(history);
                let (namespace, name) = (&pod.namespace, &pod.name);
                let note =
                    format!("Successfully assigned {namespace}/{name} to {node} ({decision})");
                debug!("{note}");
                let event = Event::new(Subject::pod(&pod), Severity::Normal, "Scheduled", &note);
                self.publish(Event { action: "Binding", ..event });
            }
            BindOutcome::Overtaken => {}
            BindOutcome::Outdated => {
                let seen = self.tickets.get(&pod.uid).map(|ticket| &ticket.pod.resource_version);
                // If the watch is behind, trying again at once would fail in the same way.
                let caught_up = seen.is_some_and(|version| *version != pod.resource_version);
                let change = if caught_up { Change::BindOutdated } else { Change::BindFailed };
                self.view.apply(change(pod.uid));
            }
            BindOutcome::Failed(failure) => {
                failure.log();
                self.fail_attempt(&pod.uid, history, &failure.to_string());
            }
        }
    }

    /// The pod is certainly not bound.
    pub(super) fn fail_attempt(&mut self, uid: &Uid, history: &History, why: &str) {
        self.metrics.failed(history.started);
        self.report_unscheduled(uid, Unscheduled::FAULT, why);
        self.view.apply(Change::BindFailed(uid.clone()));
    }

    fn evict(&mut self, victims: Vec<Arc<Pod>>, preemptor: &Arc<Pod>) {
        if !victims.is_empty() {
            self.metrics.preempted(victims.len());
        }
        for victim in victims {
            match self.dry_run {
                true => print_result(format_args!("{preemptor} would preempt {victim}")),
                false => self.outbox.evict(victim, preemptor.clone()),
            }
        }
    }

    pub(super) fn on_eviction(
        &mut self,
        victim: &Pod,
        preemptor: &Pod,
        result: Result<bool, Failure>,
    ) {
        match result {
            Ok(true) => {
                let node = victim.node.as_deref().unwrap_or_default();
                let note = format!("Preempted by pod {} on node {node}", preemptor.uid);
                debug!("{victim}: {note}");
                let event = Event::new(victim.into(), Severity::Normal, "Preempted", &note);
                self.publish(Event {
                    action: "Preempting",
                    related: Some(Box::new(preemptor.into())),
                    ..event
                });
            }
            // If the victim has gone, the engine has forgotten it or is about to.
            Ok(false) | Err(_) => self.view.apply(Change::EvictionFailed(victim.uid.clone())),
        }
    }
}
