//! One policy's loop: look at the work, recall or search, and switch if that is clearly better.

use jiff::{SignedDuration, Timestamp};

use super::errand::{Finding, Question};
use super::history::{History, Lesson, Switch};
use super::spell::{LEAST_JOBS, Spell};
use super::{Comparison, Subject};
use crate::engine::Engine;
use crate::model::time::Millis;
use crate::model::{Adaptive, Policy, Settings};
use crate::sim::Window;

/// Between two switches.
const LEAST_TENURE: SignedDuration = SignedDuration::from_hours(1);
/// A search that found nothing is made again on so many times the jobs, unless it had this many.
const SECOND_CHANCE: (usize, usize) = (4, 10_000);

pub struct Controller {
    pub subject: Subject,
    pub terms: Adaptive,
    next_look: Millis,
    /// When the next batch of jobs began, and how many pods had come by then.
    batch: Option<(Millis, usize)>,
    pub spell: Option<Spell>,
    /// What is known of the spell's mix, and whether it was known before.
    pub lesson: Option<(Lesson, bool)>,
    /// What has yet to be done for the spell at its present length.
    needs_lesson: bool,
    needs_weighing: bool,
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
        let (batch, spell, lesson, needs_lesson, needs_weighing) = Default::default();
        Self {
            subject,
            terms,
            next_look: Millis::MIN,
            batch,
            spell,
            lesson,
            needs_lesson,
            needs_weighing,
        }
    }

    /// Takes in the jobs that have come, if it is time to.
    pub fn look(&mut self, history: &History, window: &Window, engine: &Engine, now: Timestamp) {
        let (begin, arrived) = *self.batch.get_or_insert((window.begin(), 0));
        if now.as_millisecond() < self.next_look.max(begin + self.terms.interval)
            || window.arrived < arrived + LEAST_JOBS
        {
            return;
        }
        self.next_look = now.as_millisecond() + self.terms.interval;
        let jobs_since = |time| window.jobs_since(time, &self.subject.name, engine, now);
        let Some(jobs) = Some(jobs_since(begin)).filter(|jobs| jobs.len() >= LEAST_JOBS) else {
            return;
        };
        self.batch = Some((now.as_millisecond() + 1, window.arrived));
        let batch = Spell::new(begin, jobs);
        let is_known = history.recall(&self.subject, &batch.mix).is_some();
        self.needs_lesson |= match &mut self.spell {
            Some(spell) => spell.take_in(batch, is_known, jobs_since),
            None => self.spell.replace(batch).is_none(),
        };
    }

    /// What must be replayed next, and on the work since when.
    pub fn ask(
        &mut self,
        history: &mut History,
        policy: &Policy,
        now: Timestamp,
    ) -> Option<(Question, Millis)> {
        let spell = self.spell.as_ref()?;
        if std::mem::take(&mut self.needs_lesson) {
            let (times, enough) = SECOND_CHANCE;
            let stands = |it: &&Lesson| {
                it.settings != self.subject.own || it.jobs >= enough || spell.jobs < times * it.jobs
            };
            let Some(lesson) = history.recall(&self.subject, &spell.mix).filter(stands).cloned()
            else {
                self.needs_weighing = false;
                return Some((Question::Search(spell.mix.clone(), spell.jobs), spell.begin));
            };
            history.learn(lesson.clone());
            self.lesson.take_if(|(known, _)| *known != lesson);
            self.lesson.get_or_insert((lesson, true));
            self.needs_weighing = true;
        }
        let may_switch = || {
            history.switches.get(&self.subject.name).is_none_or(|it| now >= it.time + LEAST_TENURE)
        };
        (self.needs_weighing && self.terms.applies && may_switch()).then_some(())?;
        self.needs_weighing = false;

        let (last, wanted) =
            (history.switch_of(&self.subject.name, policy), &self.lesson.as_ref()?.0.settings);
        let in_force = last.map_or(&self.subject.own, |switch| &switch.to);
        if wanted != in_force {
            return Some((Question::Weigh([in_force.clone(), wanted.clone()].into()), spell.begin));
        }
        // Was the last switch right? Only what came after it can say.
        let Switch { time, from, .. } = last?;
        let has_followed = self.batch.is_some_and(|(begin, _)| begin > time.as_millisecond() + 1);
        has_followed.then(|| {
            (
                Question::Weigh([in_force.clone(), from.clone()].into()),
                spell.begin.max(time.as_millisecond()),
            )
        })
    }

    pub fn conclude(
        &mut self,
        finding: Finding,
        history: &mut History,
        now: Timestamp,
    ) -> Option<Announcement> {
        let (settings, evidence) = match finding.answer {
            Ok(answer) => answer,
            Err(error) => {
                return Some(Announcement {
                    reason: Announcement::FAILED,
                    message: format!("{error:#}"),
                });
            }
        };
        match finding.question {
            Question::Search(mix, jobs) => {
                let lesson =
                    Lesson { time: now, subject: finding.subject, mix, jobs, settings, evidence };
                let news = lesson.is_gain().then(|| Announcement {
                    reason: "TuningRecommended",
                    message: lesson.to_string(),
                });
                self.learn(lesson, history);
                self.needs_weighing = true;
                news
            }
            Question::Weigh(both) => self.switch(*both, evidence?, history, now),
        }
    }

    fn learn(&mut self, lesson: Lesson, history: &mut History) {
        history.learn(lesson.clone());
        self.lesson = Some((lesson, false));
    }

    fn switch(
        &mut self,
        [from, to]: [Settings; 2],
        replays: Comparison,
        history: &mut History,
        now: Timestamp,
    ) -> Option<Announcement> {
        let (yardstick, aim, own) = (self.subject.yardstick(), self.subject.aim, &self.subject.own);
        // Tuned settings may not stay if they give up what the policy's own do not.
        let harm = yardstick
            .objection(&replays.reversed())
            .filter(|_| to == *own && yardstick.objection(&replays).is_none());
        let why = match harm {
            _ if !self.terms.applies => return None,
            _ if yardstick.is_clear(&replays) => format!("has {}", aim.describe(replays.gain(aim))),
            Some(harm) => format!("avoids {harm}"),
            None => return None,
        };
        let (lesson, _) = self.lesson.clone()?;
        let is_return = lesson.settings != to;
        let (reason, what) = match (is_return, to == *own) {
            (true, _) => ("TuningReverted", "went back to the earlier settings"),
            (false, true) => ("TuningApplied", "switched to its own settings"),
            (false, false) => ("TuningApplied", "switched to tuned settings"),
        };
        let message = format!(
            "{what} for a mix of {}; in a replay of recent work, the policy then {why}",
            lesson.mix
        );
        if is_return {
            let jobs = self.spell.as_ref().map_or(0, |spell| spell.jobs);
            self.learn(
                Lesson { time: now, jobs, settings: to.clone(), evidence: Some(replays), ..lesson },
                history,
            );
        }
        let subject = self.subject.clone();
        history.switches.insert(subject.name.clone(), Switch { time: now, subject, from, to });
        Some(Announcement { reason, message })
    }
}
