//! One policy's loop: look at the work, recall or search, and switch if that is clearly better.

use jiff::{SignedDuration, Timestamp};

use super::errand::{Answer, Question};
use super::history::{History, Lesson, Switch};
use super::spell::{LEAST_JOBS, Spell};
use super::{Comparison, Subject};
use crate::engine::Engine;
use crate::model::time::{HOUR, Millis};
use crate::model::{Adaptive, Policy, Settings};
use crate::sim::Window;

/// Between two switches.
const LEAST_TENURE: SignedDuration = SignedDuration::from_hours(1);
/// Tuned settings are audited on each stretch of work of at least this length and so many jobs.
const AUDIT: (Millis, usize) = (HOUR, 2 * LEAST_JOBS);

pub struct Controller {
    pub subject: Subject,
    pub terms: Adaptive,
    next_look: Millis,
    /// When the next batch of jobs began, and how many pods had come by then.
    batch: Option<(Millis, usize)>,
    spell: Option<Spell>,
    /// What is known of the spell's mix, and whether it was known before.
    pub lesson: Option<(Lesson, bool)>,
    due: Option<Step>,
    /// When the work began that no audit has seen, and its jobs.
    unaudited: (Millis, usize),
}

#[derive(Clone, Copy, PartialEq)]
enum Step {
    Recall,
    /// Under way, or failed. Then the next batch brings another try.
    Search,
    Weigh,
}

/// What the policy's owner is told.
pub struct Announcement {
    pub reason: &'static str,
    pub message: String,
}

impl Announcement {
    pub const FAILED: &str = "TuningFailed";
}

impl Controller {
    pub fn new(subject: Subject, terms: Adaptive) -> Self {
        let (batch, spell, lesson, due, unaudited) = Default::default();
        Self { subject, terms, next_look: Millis::MIN, batch, spell, lesson, due, unaudited }
    }

    /// Takes in the jobs that have come, if it is time to.
    pub fn look(&mut self, history: &History, window: &Window, engine: &Engine, now: Timestamp) {
        let (time, interval) = (now.as_millisecond(), self.terms.interval);
        let (begin, arrived) = *self.batch.get_or_insert((window.begin().max(time - interval), 0));
        if time < self.next_look.max(begin + interval) || window.arrived < arrived + LEAST_JOBS {
            return;
        }
        self.next_look = time + interval;
        let jobs_since = |time| window.jobs_since(time, &self.subject.name, engine, now);
        let Some(jobs) = Some(jobs_since(begin)).filter(|jobs| jobs.len() >= LEAST_JOBS) else {
            return;
        };
        self.batch = Some((time + 1, window.arrived));
        self.unaudited.1 += jobs.len();
        let batch = Spell::new(begin, jobs);
        let is_known = history.recall(&self.subject, &batch.mix).is_some();
        let is_new = match &mut self.spell {
            Some(spell) => spell.take_in(batch, is_known, jobs_since),
            None => self.spell.replace(batch).is_none(),
        };
        if is_new || self.due == Some(Step::Search) {
            self.due = Some(Step::Recall);
        }
    }

    /// What must be replayed next, and on the work since when.
    pub fn ask(
        &mut self,
        history: &mut History,
        policy: &Policy,
        now: Timestamp,
    ) -> Option<(Question, Millis)> {
        let spell = self.spell.as_ref()?;
        if self.due == Some(Step::Recall) {
            let lesson =
                history.recall(&self.subject, &spell.mix).filter(|it| it.stands(spell.jobs, now));
            let Some(lesson) = lesson.cloned() else {
                self.due = Some(Step::Search);
                return Some((Question::Search(spell.mix.clone(), spell.jobs), spell.begin));
            };
            history.learn(lesson.clone());
            self.lesson.take_if(|(known, _)| *known != lesson);
            self.lesson.get_or_insert((lesson, true));
            self.due = Some(Step::Weigh);
        }
        let may_switch = || {
            history.switches.get(&self.subject.name).is_none_or(|it| now >= it.time + LEAST_TENURE)
        };
        (self.terms.applies && may_switch()).then_some(())?;

        let (is_due, (audited, jobs)) =
            (self.due.take_if(|it| *it == Step::Weigh).is_some(), self.unaudited);
        let since = audited.max(spell.begin);
        let may_audit =
            jobs >= AUDIT.1 && now.as_millisecond() >= since + AUDIT.0 && spell.is_steady();
        (is_due || may_audit).then_some(())?;
        let (last, own) = (history.switch_of(&self.subject.name, policy), &self.subject.own);
        let (in_force, wanted) =
            (last.map_or(own, |switch| &switch.to), &self.lesson.as_ref()?.0.settings);
        if is_due && wanted != in_force {
            return Some((Question::Weigh(in_force.clone(), vec![wanted.clone()]), spell.begin));
        }
        may_audit.then(|| self.unaudited = (now.as_millisecond(), 0))?;
        let Switch { time, from, .. } = last.filter(|_| in_force != own)?;
        let mut earlier = vec![from.clone(), own.clone()];
        earlier.dedup();
        Some((Question::Weigh(in_force.clone(), earlier), since.max(time.as_millisecond())))
    }

    pub fn conclude(
        &mut self,
        answer: Answer,
        history: &mut History,
        now: Timestamp,
    ) -> Option<Announcement> {
        match answer {
            Answer::Search { mix, jobs, settings, evidence } => {
                let (subject, evidence) = (self.subject.clone(), evidence.map(|it| *it));
                let lesson = Lesson { time: now, subject, mix, jobs, settings, evidence };
                let news = lesson.is_gain().then(|| Announcement {
                    reason: "TuningRecommended",
                    message: lesson.to_string(),
                });
                self.learn(lesson, history);
                self.due = Some(Step::Weigh);
                news
            }
            Answer::Weigh(from, others) => {
                let better = others.into_iter().filter(|_| self.terms.applies);
                let better = better.filter_map(|(to, replays)| {
                    Some((self.reason_for(&to, &replays)?, to, replays))
                });
                let aim = self.subject.aim;
                let (why, to, replays) =
                    better.max_by(|a, b| a.2.gain(aim).total_cmp(&b.2.gain(aim)))?;
                self.switch(
                    Switch { time: now, subject: self.subject.clone(), from, to },
                    replays,
                    &why,
                    history,
                )
            }
        }
    }

    fn learn(&mut self, lesson: Lesson, history: &mut History) {
        history.learn(lesson.clone());
        self.lesson = Some((lesson, false));
    }

    fn reason_for(&self, settings: &Settings, replays: &Comparison) -> Option<String> {
        let (yardstick, aim) = (self.subject.yardstick(), self.subject.aim);
        if yardstick.is_clear(replays) {
            return Some(format!("the policy then has {}", aim.describe(replays.gain(aim))));
        }
        // Tuned settings may not stay if they give up what the policy's own do not.
        let is_harmless = *settings == self.subject.own && yardstick.harm(replays).is_none();
        yardstick
            .harm(&replays.reversed())
            .filter(|_| is_harmless)
            .map(|harm| format!("the others led to {harm}"))
    }

    fn switch(
        &mut self,
        switch: Switch,
        replays: Comparison,
        why: &str,
        history: &mut History,
    ) -> Option<Announcement> {
        let (lesson, _) = self.lesson.clone()?;
        let (reason, what) = match &switch.to {
            to if *to != lesson.settings => ("TuningReverted", "went back to earlier settings"),
            to if *to == self.subject.own => ("TuningApplied", "switched to its own settings"),
            _ => ("TuningApplied", "switched to tuned settings"),
        };
        let message =
            format!("{what} for a mix of {}; in a replay of recent work, {why}", lesson.mix);
        if lesson.settings == switch.from {
            let (jobs, settings) = (self.spell.as_ref().map_or(0, |it| it.jobs), switch.to.clone());
            self.learn(
                Lesson { time: switch.time, jobs, settings, evidence: Some(replays), ..lesson },
                history,
            );
        }
        self.unaudited = (switch.time.as_millisecond(), 0);
        history.switches.insert(self.subject.name.clone(), switch);
        Some(Announcement { reason, message })
    }
}
