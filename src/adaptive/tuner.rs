//! The loops of all the policies that tune themselves. `lsmos run` and `lsmos simulate` both drive this.
//!
//! Invariant: no I/O, clock or thread. The history alone says which settings are in force.

use std::collections::BTreeMap;

use jiff::Timestamp;
use serde_json::{Value, json};

use super::controller::{Announcement, Controller};
use super::errand::{Errand, Finding};
use super::{History, Subject};
use crate::engine::{Change, Engine};
use crate::model::{Policy, Text};
use crate::sim::{Contender, Pilot, Window};

#[derive(Default)]
pub struct Tuner {
    /// As their owners wrote them.
    policies: BTreeMap<Text, Policy>,
    controllers: BTreeMap<Text, Controller>,
    history: History,
    /// It has changed the history.
    pub has_news: bool,
}

impl Tuner {
    pub fn history(&self) -> &History {
        &self.history
    }

    pub fn names(&self) -> impl Iterator<Item = &Text> {
        self.controllers.keys()
    }

    /// Returns the change for the engine.
    pub fn set_policy(&mut self, name: Text, policy: Option<Policy>) -> Change {
        let wanted =
            policy.as_ref().and_then(|policy| Subject::of(&name, policy).zip(policy.adaptive));
        let known = self.controllers.remove(&name);
        if let Some((subject, terms)) = wanted {
            let known = known.filter(|it| it.subject == subject);
            let mut controller = known.unwrap_or_else(|| Controller::new(subject, terms));
            controller.terms = terms;
            self.controllers.insert(name.clone(), controller);
        }
        let in_force = policy.as_ref().map(|policy| self.history.in_force(&name, policy));
        match policy {
            Some(policy) => self.policies.insert(name.clone(), policy),
            None => self.policies.remove(&name),
        };
        Change::Policy(name, in_force)
    }

    pub fn set_history(&mut self, history: History, engine: &mut Engine, now: Timestamp) {
        let old = std::mem::replace(&mut self.history, history);
        for name in
            self.names().filter(|&name| old.switches.get(name) != self.history.switches.get(name))
        {
            engine.apply(now, Change::Policy(name.clone(), Some(self.in_force(name))));
        }
    }

    fn in_force(&self, name: &str) -> Policy {
        self.history.in_force(name, &self.policies[name])
    }

    /// A switch that no longer holds must not come back unchecked when the spec does. Its time still counts.
    pub fn end_stale_switches(&mut self) {
        let holds = |name: &Text| {
            self.policies.get(name).is_some_and(|it| self.history.switch_of(name, it).is_some())
        };
        let mut switches = self.history.switches.clone();
        switches.retain(|name, _| self.policies.contains_key(name));
        for (_, switch) in switches.iter_mut().filter(|(name, _)| !holds(name)) {
            (switch.from, switch.to) = (switch.subject.own.clone(), switch.subject.own.clone());
        }
        self.has_news |= switches != self.history.switches;
        self.history.switches = switches;
    }

    /// It must be concluded before the next is asked for.
    pub fn next_errand(
        &mut self,
        engine: &Engine,
        window: &Window,
        now: Timestamp,
    ) -> Option<Errand> {
        let (subject, (question, since)) =
            self.controllers.iter_mut().find_map(|(name, controller)| {
                controller.look(&self.history, window, engine, now);
                let asked = controller.ask(&mut self.history, &self.policies[name], now)?;
                Some((controller.subject.clone(), asked))
            })?;
        let policies =
            self.policies.keys().map(|name| (name.clone(), self.in_force(name))).collect();
        Some(Errand { subject, question, policies, work: window.since(since, engine, now) })
    }

    /// A finding about a spec that has changed since is dropped.
    pub fn conclude(
        &mut self,
        finding: Finding,
        engine: &mut Engine,
        now: Timestamp,
    ) -> Option<(Text, Announcement)> {
        let (name, mut history) = (finding.subject.name.clone(), self.history.clone());
        let controller =
            self.controllers.get_mut(&name).filter(|it| it.subject == finding.subject)?;
        let announcement = match finding.answer {
            Ok(answer) => controller.conclude(answer, &mut history, now),
            Err(error) => {
                Some(Announcement { reason: Announcement::FAILED, message: format!("{error:#}") })
            }
        };
        self.has_news |= history != self.history;
        self.set_history(history, engine, now);
        Some((name, announcement?))
    }

    /// For `status.adaptive` of one of [`Self::names`].
    pub fn status(&self, name: &str) -> Value {
        let mut status = json!({"message": "waiting for enough work to tell its mix"});
        if let Some((lesson, was_known)) = &self.controllers[name].lesson {
            let (aim, source) = (lesson.subject.aim, if *was_known { "history" } else { "search" });
            let mut evidence = json!(lesson.evidence);
            evidence["gain"] =
                json!(lesson.evidence.map_or(0.0, |it| (it.gain(aim) * 1e4).round() / 1e4));
            (evidence["goal"], evidence["jobs"], evidence["time"]) =
                (json!(aim), json!(lesson.jobs), json!(lesson.time));
            status = json!({"message": lesson.to_string(), "source": source, "mix": lesson.mix, "evidence": evidence});
            if lesson.is_gain() {
                status["recommendation"] = json!(lesson.settings);
            }
        }
        let policy = self.in_force(name);
        if let Some(since) = policy.tuned {
            status["inForce"] = json!({"since": since, "settings": policy.settings()});
        }
        status
    }
}

/// Has a contender's policies tune themselves during its replay, if any of them asks to.
pub fn add_pilot(contender: &mut Contender) {
    if contender.policies.values().any(|policy| policy.adaptive.is_some()) {
        contender.pilot = Some(|contender| {
            let mut tuner = Tuner::default();
            contender
                .policies
                .iter()
                .for_each(|(name, it)| drop(tuner.set_policy(name.clone(), Some(it.clone()))));
            Box::new(tuner)
        });
    }
}

impl Pilot for Tuner {
    fn steer(&mut self, engine: &mut Engine, window: &Window, now: Timestamp) -> Vec<String> {
        let mut said = Vec::new();
        while let Some(errand) = self.next_errand(engine, window, now) {
            let announcement = self.conclude(errand.run(None, || ()), engine, now);
            said.extend(
                announcement
                    .map(|(name, it)| format!("at {now:.0}, policy {name}: {}", it.message)),
            );
        }
        said
    }
}
