//! What the API server knows of one of our pending pods, and what it should be told.

use std::time::{Duration, Instant};

use jiff::Timestamp;

use crate::engine::Plan;
use crate::k8s::api::{PodVersion, Unscheduled};
use crate::k8s::wire;
use crate::model::{Text, Uid};

/// Events expire after an hour, and a pod that is still pending should still have one.
const REPEAT_EVENT: Duration = Duration::from_secs(30 * 60);

/// A held pod's condition is written again once its planned start has moved this far.
const NEW_PLAN: Duration = Duration::from_secs(10);

pub struct Ticket {
    pub pod: PodVersion,
    /// When it entered the queue, which a gated pod has yet to do.
    pub queued: Instant,
    pub is_gated: bool,
    pub attempts: u32,
    /// Few pods ever need one.
    trouble: Option<Box<Trouble>>,
}

#[derive(Default)]
struct Trouble {
    /// The reason and message of the pod's condition, if it is about this generation of the pod.
    shown: Option<(Text, Text)>,
    shown_nomination: Option<Text>,
    wanted: Option<Unscheduled>,
    /// A write of `wanted` is queued or under way.
    writing: bool,
    last_event: Option<Instant>,
    /// `wanted` has yet to be told in an event, which goes when its condition does.
    is_event_due: bool,
    /// The plan that its owner was told of.
    plan: Option<Plan>,
    warnings: Vec<String>,
}

impl Ticket {
    pub fn new(uid: Uid, pod: &wire::Pod) -> Self {
        let pod = PodVersion {
            namespace: pod.metadata.namespace.clone(),
            name: pod.metadata.name.clone(),
            uid,
            ..PodVersion::default()
        };
        Self { pod, queued: Instant::now(), is_gated: false, attempts: 0, trouble: None }
    }

    pub fn observe(&mut self, pod: &wire::Pod) {
        if std::mem::replace(&mut self.is_gated, !pod.spec.scheduling_gates.is_empty()) {
            self.queued = Instant::now();
        }
        let meta = &pod.metadata;
        let condition = pod.condition("PodScheduled").filter(|c| c.status == "False");
        self.pod.resource_version = meta.resource_version.clone();
        self.pod.generation = meta.generation;
        self.pod.unscheduled_since = condition.and_then(|c| c.last_transition_time);

        let nomination = Some(&pod.status.nominated_node_name).filter(|node| !node.is_empty());
        if condition.is_some() || nomination.is_some() || self.trouble.is_some() {
            // Servers before 1.34 drop the generation.
            let current =
                condition.filter(|c| c.observed_generation.or(meta.generation) == meta.generation);
            let trouble = self.trouble.get_or_insert_default();
            trouble.shown = current.map(|c| (c.reason.clone(), c.message.clone()));
            trouble.shown_nomination = nomination.cloned();
        }
    }

    /// Records why the pod is not scheduled, and returns whether that is worth an event.
    pub fn set_unscheduled(&mut self, why: Unscheduled) -> bool {
        let trouble = self.trouble.get_or_insert_default();
        // After a restart, the condition shows what an earlier event has already said.
        let said = trouble
            .wanted
            .as_ref()
            .map(|it| &*it.message)
            .or(trouble.shown.as_ref().map(|(_, text)| &**text));
        let last_event = *trouble.last_event.get_or_insert_with(Instant::now);
        let is_news = said != Some(&why.message) || last_event.elapsed() > REPEAT_EVENT;
        trouble.wanted = Some(why);
        if is_news {
            (trouble.last_event, trouble.is_event_due) = (Some(Instant::now()), true);
        }
        is_news
    }

    /// Returns whether the plan has changed enough to say so.
    pub fn set_held(&mut self, plan: &Plan) -> bool {
        let told = &mut self.trouble.get_or_insert_default().plan;
        let is_news = told.as_ref().is_none_or(|told| {
            told.start.duration_until(plan.start).unsigned_abs() >= NEW_PLAN
                || (&told.node, told.latest_start) != (&plan.node, plan.latest_start)
        });
        if is_news {
            *told = Some(plan.clone());
        }
        is_news
    }

    /// The pod is about to be bound, which a write to its condition would only hinder.
    pub fn set_binding(&mut self) {
        if let Some(trouble) = &mut self.trouble {
            trouble.wanted = None;
        }
    }

    /// The condition to write, if the pod does not show it yet.
    pub fn unwritten(&self) -> Option<&Unscheduled> {
        let Trouble { shown, shown_nomination, wanted, .. } = self.trouble.as_deref()?;
        wanted.as_ref().filter(|why| {
            *shown_nomination != self.pod.nominated_node
                || shown
                    .as_ref()
                    .is_none_or(|(reason, text)| reason != why.reason || **text != *why.message)
        })
    }

    pub fn take_due_event(&mut self) -> Option<Unscheduled> {
        let trouble = self.trouble.as_mut()?;
        let why = trouble.wanted.as_ref().filter(|_| std::mem::take(&mut trouble.is_event_due))?;
        Some(why.clone())
    }

    /// Whether to queue a write now. If so, [`Self::end_write`] must follow.
    pub fn begin_write(&mut self) -> bool {
        let is_unwritten = self.unwritten().is_some();
        self.trouble.as_mut().is_some_and(|trouble| {
            let is_due = is_unwritten || (trouble.is_event_due && trouble.wanted.is_some());
            is_due && !std::mem::replace(&mut trouble.writing, true)
        })
    }

    pub fn end_write(&mut self) {
        self.trouble.get_or_insert_default().writing = false;
    }

    /// Takes in our own write ahead of the watch, so that a bind need not wait for it.
    pub fn wrote(&mut self, sent: &PodVersion, why: &Unscheduled, resource_version: Text) {
        self.pod.resource_version = resource_version;
        self.pod.unscheduled_since.get_or_insert_with(Timestamp::now);
        let trouble = self.trouble.get_or_insert_default();
        trouble.shown = Some((why.reason.into(), Text::from(&*why.message)));
        trouble.shown_nomination = sent.nominated_node.clone();
    }

    /// Whether the pod's owner has yet to be given this warning.
    pub fn is_first_warning(&mut self, warning: &str) -> bool {
        const REMEMBERED: usize = 4;
        let given = &mut self.trouble.get_or_insert_default().warnings;
        let is_first = !given.iter().any(|earlier| earlier == warning);
        if is_first {
            given.insert(0, warning.into());
            given.truncate(REMEMBERED);
        }
        is_first
    }
}
