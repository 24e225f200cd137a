//! What worked for each mix, and which settings are in force. It lives in a ConfigMap.
//!
//! Users keep these. A change to what it means needs a new [`VERSION`], and old ones must still open.

use std::collections::BTreeMap;
use std::fmt;

use anyhow::{Context, Result};
use jiff::{SignedDuration, Timestamp};
use serde::{Deserialize, Serialize};

use super::{Comparison, Mix, Subject};
use crate::k8s::{stored, wire};
use crate::model::{Policy, Settings, Text};

const VERSION: u32 = 1;
const MOST_LESSONS: usize = 64;
/// A mix is searched again on so many times the jobs, unless there were enough.
const OUTGROWN: usize = 4;
const ENOUGH_JOBS: usize = 10_000;
/// Prices and nodes change, too.
const SHELF_LIFE: SignedDuration = SignedDuration::from_hours(90 * 24);

#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
pub struct History {
    /// The last of each policy.
    pub switches: BTreeMap<Text, Switch>,
    /// The one that was last of use comes first.
    lessons: Vec<Lesson>,
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Switch {
    pub time: Timestamp,
    /// It holds only while the policy's spec and goal are these.
    pub subject: Subject,
    pub from: Settings,
    pub to: Settings,
}

/// What a search found for one mix.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Lesson {
    pub time: Timestamp,
    pub subject: Subject,
    pub mix: Mix,
    /// How many of the mix's jobs it rests on.
    pub jobs: usize,
    /// The policy's own, if nothing clearly beat them.
    pub settings: Settings,
    /// The replays that decided it.
    pub evidence: Option<Comparison>,
}

impl History {
    pub const KEY: &str = "tuning.json";

    pub fn config_map_name(scheduler: &str) -> Text {
        compact_str::format_compact!("{scheduler}-tuning")
    }

    pub fn read(map: &wire::ConfigMap) -> Result<Self> {
        stored::read(map, Self::KEY, VERSION).map(Option::unwrap_or_default)
    }

    /// If they do not all fit, the lessons that were of use longest ago are left out.
    pub fn write(&self) -> Result<String> {
        let mut stored = serde_json::to_value(self)?;
        stored["version"] = VERSION.into();
        loop {
            let text = stored.to_string();
            if text.len() <= stored::MOST_BYTES {
                return Ok(text);
            }
            stored["lessons"]
                .as_array_mut()
                .and_then(Vec::pop)
                .context("the tuned policies are too large to store")?;
        }
    }

    /// That of the nearest mix, if any is like this one.
    pub fn recall(&self, subject: &Subject, mix: &Mix) -> Option<&Lesson> {
        let alike = self.lessons.iter().filter(|it| it.subject == *subject && it.mix.is_like(mix));
        alike.min_by(|a, b| a.mix.distance(mix).total_cmp(&b.mix.distance(mix)))
    }

    /// In place of the one that its mix would have recalled.
    pub fn learn(&mut self, lesson: Lesson) {
        let old = self.recall(&lesson.subject, &lesson.mix).cloned();
        self.lessons.retain(|it| Some(it) != old.as_ref());
        self.lessons.insert(0, lesson);
        self.lessons.truncate(MOST_LESSONS);
    }

    /// The policy's last switch, if that still holds.
    pub fn switch_of(&self, name: &str, policy: &Policy) -> Option<&Switch> {
        let subject =
            policy.adaptive.filter(|it| it.applies).and_then(|_| Subject::of(name, policy))?;
        self.switches.get(name).filter(|switch| switch.subject == subject)
    }

    /// The policy, with any tuned settings in place of its own.
    pub fn in_force(&self, name: &str, policy: &Policy) -> Policy {
        match self.switch_of(name, policy).filter(|switch| switch.to != switch.subject.own) {
            Some(Switch { to, time, .. }) => Policy { tuned: Some(*time), ..policy.with(to) },
            None => policy.clone(),
        }
    }
}

impl Lesson {
    /// Whether it still answers for a spell of so many jobs.
    pub fn stands(&self, jobs: usize, now: Timestamp) -> bool {
        (self.jobs >= ENOUGH_JOBS || jobs < self.jobs.saturating_mul(OUTGROWN))
            && now < self.time + SHELF_LIFE
    }

    pub fn is_gain(&self) -> bool {
        self.settings != self.subject.own
    }
}

impl fmt::Display for Lesson {
    fn fmt(&self, f: &mut fmt::Formatter) -> fmt::Result {
        let Self { mix, subject: Subject { aim, .. }, .. } = self;
        match self.evidence.filter(|_| self.is_gain()) {
            Some(it) => write!(
                f,
                "for a mix of {mix}, other settings leave the policy with {}",
                aim.describe(it.gain(*aim))
            ),
            None => {
                write!(f, "for a mix of {mix}, nothing clearly beats the policy's own settings")
            }
        }
    }
}
