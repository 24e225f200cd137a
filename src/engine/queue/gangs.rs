//! The gangs that have pending members: which to try next, and when to try again.
//!
//! A gang that runs with too few members comes before everything else. Any other takes its turn by priority
//! and age, like a pod.

use std::cmp::Reverse;
use std::collections::BTreeSet;
use std::sync::Arc;

use foldhash::{HashMap, HashSet};
use jiff::{SignedDuration, Timestamp};

use super::{Cause, Causes, Entry, Queue, Wakes};
use crate::engine::cluster::{Cluster, Room};
use crate::model::{Pod, Text, Uid};

/// A gang waits this long before it may collect room.
const FIRST_WAIT: SignedDuration = SignedDuration::from_mins(1);

/// Less comes first: whether it is other than unfinished, its priority, and when it came or stops yielding.
pub type Seniority = (bool, Reverse<i32>, Timestamp);

pub struct Waiting {
    pub members: BTreeSet<Uid>,
    pub seniority: Seniority,
    pub since: Timestamp,
    /// When its members last changed, and when they were last told why they wait.
    pub changed: Timestamp,
    pub told: Option<Timestamp>,
    /// It is not tried before then.
    pub rests_until: Timestamp,
    pub hope: Hope,
    /// When it may next collect room, and how many turns at that have been in vain.
    pub collects_from: Timestamp,
    pub turns: u32,
    alarm: Option<Timestamp>,
    /// Its place among the due.
    due: Option<(Seniority, Summons)>,
}

/// What has changed for a gang. The greater is the harder to rule out.
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
enum Summons {
    Room,
    Nodes,
    Own,
}

/// What could help a gang that did not fit.
#[derive(Default)]
pub struct Hope {
    pub causes: Causes,
    /// One member of each shape.
    pub shapes: Vec<Arc<Pod>>,
    /// The room that the cluster must have free in all.
    pub least_room: Room,
    /// Room anywhere, even if it suits no member yet.
    pub takes_any_room: bool,
    /// It could fit if other pods left.
    pub could_collect: bool,
}

#[derive(Default)]
pub struct Gangs {
    waiting: HashMap<Text, Waiting>,
    /// Those that are to be tried whatever the room.
    called: HashSet<Text>,
    due: BTreeSet<(Seniority, Text)>,
    alarms: BTreeSet<(Timestamp, Text)>,
    /// The one gang that collects room, and until when.
    pub collector: Option<(Text, Timestamp)>,
    /// Whether another might now.
    lacks_collector: bool,
    /// The most room that an autoscaler could add, which only a replay knows.
    pub growth: Option<Room>,
}

impl Waiting {
    pub fn is_unfinished(&self) -> bool {
        !self.seniority.0
    }
}

impl Gangs {
    pub fn get(&self, key: &str) -> Option<&Waiting> {
        self.waiting.get(key)
    }

    pub fn get_mut(&mut self, key: &str) -> Option<&mut Waiting> {
        self.waiting.get_mut(key)
    }

    pub fn iter(&self) -> impl Iterator<Item = (&Text, &Waiting)> {
        self.waiting.iter().filter(|(_, gang)| !gang.members.is_empty())
    }

    pub fn next_alarm(&self) -> Option<Timestamp> {
        self.alarms.first().map(|&(time, _)| time)
    }

    pub fn has_due(&self) -> bool {
        !self.due.is_empty()
    }

    pub fn is_collector(&self, key: &str) -> bool {
        self.collector.as_ref().is_some_and(|(collector, _)| collector == key)
    }

    pub fn outranks(&self, key: &str, other: &str) -> bool {
        self.get(key).zip(self.get(other)).is_some_and(|(it, other)| it.seniority < other.seniority)
    }

    pub fn end_collection(&mut self) {
        (self.collector, self.lacks_collector) = (None, true);
    }

    pub fn call(&mut self, key: &Text) {
        if self.waiting.contains_key(key) {
            self.called.insert(key.clone());
        }
    }

    /// The gang has been tried, and what that did to its members is no reason to try it again.
    pub fn settle(&mut self, key: &Text, alarm: Option<Timestamp>) {
        self.called.remove(key);
        self.set_alarm(key, alarm);
    }

    /// In place of any other.
    pub fn set_alarm(&mut self, key: &Text, time: Option<Timestamp>) {
        let Some(gang) = self.waiting.get_mut(key) else { return };
        if let Some(old) = std::mem::replace(&mut gang.alarm, time) {
            self.alarms.remove(&(old, key.clone()));
        }
        self.alarms.extend(time.map(|time| (time, key.clone())));
    }

    pub(super) fn join(&mut self, key: &Text, entry: &Entry) {
        let (priority, arrived) = (entry.pod.footprint.priority, entry.arrived);
        let gang = self.waiting.entry(key.clone()).or_insert_with(|| Waiting {
            members: BTreeSet::new(),
            seniority: (true, Reverse(priority), entry.yields_until),
            since: arrived,
            changed: arrived,
            told: None,
            rests_until: arrived,
            hope: Hope::default(),
            collects_from: entry.yields_until + FIRST_WAIT,
            turns: 0,
            alarm: None,
            due: None,
        });
        gang.members.insert(entry.pod.uid.clone());
        gang.seniority.1 = gang.seniority.1.min(Reverse(priority));
        gang.rests_until = gang.rests_until.max(entry.backoff_ends);
        if arrived >= gang.changed {
            (gang.changed, gang.told) = (arrived, None);
        }
        self.call(key);
    }

    pub(super) fn yield_for(&mut self, key: &Text, time: SignedDuration) {
        if let Some(gang) = self.waiting.get_mut(key) {
            (gang.seniority.2, gang.collects_from) =
                (gang.since + time, gang.since + time + FIRST_WAIT);
        }
        self.call(key);
    }

    pub(super) fn leave(&mut self, key: &Text, uid: &str) {
        self.waiting.get_mut(key).into_iter().for_each(|gang| _ = gang.members.remove(uid));
        self.call(key);
    }

    /// A member that is only being filed again must not cost its gang its age, so this is apart.
    pub fn forget_if_empty(&mut self, key: &Text) {
        if self.waiting.get(key).is_some_and(|gang| gang.members.is_empty()) {
            self.set_alarm(key, None);
            self.called.remove(key);
            if let Some((seniority, _)) = self.waiting.remove(key).and_then(|gang| gang.due) {
                self.due.remove(&(seniority, key.clone()));
            }
            if self.is_collector(key) {
                self.end_collection();
            }
        }
    }

    /// A test of whether the nodes have as much free in all as a gang needs, and may take.
    fn has_room(&self, cluster: &Cluster) -> impl Fn(&Waiting, Summons) -> bool + use<> {
        let collector = self.collector.as_ref().map(|(key, _)| key);
        let holder = collector.and_then(|key| self.get(key)).map(|gang| gang.seniority);
        let [free, unheld] =
            cluster.free_room(|pod| collector.is_some() && pod.gang() == collector);
        let growth = self.growth;
        move |gang, summons| {
            let is_kept_out =
                holder.is_some_and(|it| it < gang.seniority && it.1 <= gang.seniority.1);
            let free = if is_kept_out { unheld } else { free };
            let more = growth.unwrap_or([if summons == Summons::Nodes { i64::MAX } else { 0 }; 2]);
            let least = gang.hope.least_room;
            summons == Summons::Own
                || (0..2).all(|nth| free[nth] >= (least[nth] - more[nth]).into())
        }
    }

    pub(super) fn wake(&mut self, wakes: &Wakes, cluster: &Cluster) {
        if self.waiting.is_empty() {
            return;
        }
        let (could_help, kinds) = (wakes.could_help(cluster), wakes.kinds());
        let has_room = self.has_room(cluster);
        for (key, gang) in &mut self.waiting {
            let hope = &gang.hope;
            let is_helped = |causes| {
                kinds.overlaps(causes) && hope.shapes.iter().any(|pod| could_help(pod, causes))
            };
            let summons = match kinds.overlaps(hope.causes.without(Cause::Room)) {
                true => Summons::Nodes,
                false => Summons::Room,
            };
            if gang.due.is_none_or(|(_, earlier)| earlier < summons)
                && has_room(gang, summons)
                && ((hope.takes_any_room && kinds.has(Cause::Room)) || is_helped(hope.causes))
            {
                let seniority = gang.due.map_or(gang.seniority, |(seniority, _)| seniority);
                gang.due = Some((seniority, summons));
                self.due.insert((seniority, key.clone()));
            }
        }
    }

    /// The first that is worth a try, if it `goes_next`.
    fn take(
        &mut self,
        cluster: &Cluster,
        now: Timestamp,
        goes_next: impl Fn(&Seniority) -> bool,
    ) -> Option<Text> {
        let has_room = self.has_room(cluster);
        loop {
            self.due.first().filter(|(seniority, _)| goes_next(seniority))?;
            let (_, key) = self.due.pop_first()?;
            let gang = self.waiting.get_mut(&key)?;
            let (_, summons) = gang.due.take()?;
            if now < gang.rests_until {
                let rests_until = gang.rests_until;
                self.set_alarm(&key, Some(rests_until));
            } else if has_room(gang, summons) {
                // If it does not collect after all, the next oldest may.
                self.lacks_collector |= std::mem::take(&mut gang.hope.could_collect);
                return Some(key);
            }
        }
    }

    fn list_due(&mut self, cluster: &Cluster, now: Timestamp) {
        while let Some((_, key)) = self.alarms.first().filter(|&&(time, _)| time <= now).cloned() {
            self.set_alarm(&key, None);
            self.call(&key);
        }
        if std::mem::take(&mut self.lacks_collector) && self.collector.is_none() {
            let able =
                self.iter().filter(|(_, it)| it.hope.could_collect && it.collects_from <= now);
            let oldest = able.min_by_key(|&(key, gang)| (gang.seniority, key));
            self.called.extend(oldest.map(|(key, _)| key.clone()));
        }
        for key in self.called.drain() {
            let Some(gang) = self.waiting.get_mut(&key) else { continue };
            gang.seniority.0 = !cluster.is_unfinished(&key);
            if let Some((old, _)) = gang.due.replace((gang.seniority, Summons::Own)) {
                self.due.remove(&(old, key.clone()));
            }
            self.due.insert((gang.seniority, key));
        }
    }
}

impl Queue {
    /// The gang to try next, unless a pod comes before it.
    pub fn take_gang(&mut self, cluster: &Cluster, now: Timestamp) -> Option<Text> {
        if self.gangs.waiting.is_empty() {
            return None;
        }
        self.ring(now);
        self.gangs.list_due(cluster, now);
        self.gangs.due.first()?;
        let pod = self.next_seniority(cluster, now);
        self.gangs.take(cluster, now, |&(can_wait, rank, since)| {
            !can_wait || pod.is_none_or(|pod| (rank, since) <= pod)
        })
    }

    /// The members of the collecting gang, if the pod comes before it.
    pub fn junior_holders(&self, uid: &str) -> Option<Vec<Arc<Pod>>> {
        let (key, entry) = (&self.gangs.collector.as_ref()?.0, self.entries.get(uid)?);
        let seniority = (true, Reverse(entry.pod.footprint.priority), entry.yields_until);
        (seniority < self.gangs.get(key)?.seniority).then(|| self.members(key))
    }

    /// The gang's pending members.
    pub fn members(&self, key: &str) -> Vec<Arc<Pod>> {
        let uids = self.gangs.get(key).into_iter().flat_map(|gang| &gang.members);
        uids.map(|uid| self.entries[uid].pod.clone()).collect()
    }
}
