//! Pending pods: which to try next, and when to try again.
//!
//! A pod that no node accepts is parked until a change could help it. One whose bind failed serves
//! its backoff. Either way, its place among pods of its priority is the end of that backoff. A job
//! that is held waits for its next look, or for room that is paid for anyway. A pod that yields has
//! no earlier place than the end of that.

mod filling;
mod gangs;
mod groups;
mod holding;
mod parking;
mod riders;
mod scouts;
mod shelf;
mod sizes;
mod wake;

use std::cmp::Reverse;
use std::collections::BTreeMap;
use std::sync::Arc;

use fearless_simd::Level;
use foldhash::HashMap;
use jiff::{SignedDuration, Timestamp};

pub use gangs::Hope;
pub use groups::Grouping;
pub use wake::{Cause, Causes, Wakes};

use super::cluster::{Cluster, Tally};
use crate::model::{Pod, Text, Uid};
use gangs::Gangs;
use groups::Groups;
use parking::{Parking, Prospect};
use riders::{Riders, Seat};
use shelf::Tag;

const FIRST_BACKOFF: SignedDuration = SignedDuration::from_secs(1);
const LONGEST_BACKOFF: SignedDuration = SignedDuration::from_secs(10);
/// A parked pod is tried again after this long, which refreshes its message.
pub const LONGEST_PARKING: SignedDuration = SignedDuration::from_mins(5);

/// A pod that yields to another scheduler looks again this often.
pub const DEFERRAL: SignedDuration = SignedDuration::from_millis(500);

/// A time, and a serial number that makes it unique.
type Turn = (Timestamp, u64);
type Rank = (Reverse<i32>, Turn);

#[derive(Clone, Copy, PartialEq)]
enum State {
    Gated,
    Ready(Turn),
    BackingOff(Turn),
    /// With its alarm, and its place among the parked.
    Parked(Turn, Turn),
    Held(Turn, Option<Seat>),
    /// It is tried only with its gang.
    InGang,
    /// Being decided, or decided and holding its room until the watch shows it bound.
    Taken,
}

struct Entry {
    pod: Arc<Pod>,
    arrived: Timestamp,
    /// Its arrival, or later under a queue order.
    yields_until: Timestamp,
    state: State,
    failures: u32,
    backoff_ends: Timestamp,
    /// It was woken ahead of the pods like it, and the next of them follows if it finds a node.
    scouting: bool,
    owns_nomination: bool,
    /// Once it may be taken out of turn, to fill a node.
    tag: Option<Box<Tag>>,
}

impl Entry {
    fn new(pod: Arc<Pod>, state: State, now: Timestamp) -> Box<Self> {
        let (failures, scouting, owns_nomination, tag) = Default::default();
        let (arrived, backoff_ends) = (now, now);
        Box::new(Self {
            pod,
            arrived,
            yields_until: now,
            state,
            failures,
            backoff_ends,
            scouting,
            owns_nomination,
            tag,
        })
    }

    /// The time by which it is ordered if it joins a line now.
    fn place(&self, now: Timestamp) -> Timestamp {
        now.max(self.backoff_ends).max(self.yields_until)
    }
}

/// How many pods wait in each way.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub struct Backlog {
    pub ready: usize,
    pub backing_off: usize,
    pub parked: usize,
    pub gated: usize,
    pub held: usize,
    pub in_gangs: usize,
}

#[derive(Default)]
pub struct Queue {
    /// Boxed, since the table keeps the size of the longest backlog.
    entries: HashMap<Uid, Box<Entry>>,
    ready: BTreeMap<Rank, Uid>,
    /// When each pod that is backing off, parked or held becomes ready.
    alarms: BTreeMap<Turn, Uid>,
    parking: Parking,
    riders: Riders,
    pub groups: Groups,
    pub gangs: Gangs,
    /// The node whose room called the pod that was last taken. It calls again if that pod is placed.
    calling: Option<Text>,
    /// The cohorts of the ready jobs.
    cohorts: Tally<u32>,
    backlog: Backlog,
    serial: u64,
    /// Sets of alike pods that a change could help, in the turn of their first. They stay parked
    /// until then, since another pod will often have taken the room.
    prospects: BTreeMap<Rank, Prospect>,
    /// The changes since there was last no sweep, prospect or scout.
    changes: Wakes,
    scouts: usize,
    /// Nobody reads why a pod is parked, so it need not be tried only to find out.
    is_unread: bool,
}

impl Queue {
    pub fn unread() -> Self {
        Self { is_unread: true, ..Self::default() }
    }

    pub fn backlog(&self) -> Backlog {
        self.backlog
    }

    pub fn get(&self, uid: &str) -> Option<&Arc<Pod>> {
        self.entries.get(uid).map(|entry| &entry.pod)
    }

    pub fn uids(&self) -> impl Iterator<Item = &Uid> {
        self.entries.keys()
    }

    pub fn is_taken(&self, uid: &str) -> bool {
        self.entries.get(uid).is_some_and(|entry| entry.state == State::Taken)
    }

    pub fn next_alarm(&self) -> Option<Timestamp> {
        let first = self.alarms.first_key_value().map(|(&(time, _), _)| time);
        first
            .filter(|&time| time != Timestamp::MAX)
            .into_iter()
            .chain(self.gangs.next_alarm())
            .min()
    }

    pub fn is_unread(&self) -> bool {
        self.is_unread
    }

    pub fn arrival_of(&self, uid: &str) -> Option<Timestamp> {
        self.entries.get(uid).map(|entry| entry.arrived)
    }

    /// Adds a pod, or takes in a change to one. A change is a reason to try it again.
    pub fn put(&mut self, pod: Arc<Pod>, yields: SignedDuration, now: Timestamp) {
        let uid = pod.uid.clone();
        self.shelve_later(&uid);
        if !self.entries.contains_key(&uid) {
            let state = self.first_state(&pod, now + yields);
            let mut entry = Entry::new(pod, state, now);
            entry.yields_until += yields;
            return self.file(entry);
        }
        self.pass_on_scouting(&uid, now);
        let Some(mut entry) = self.unfile(&uid) else { return };
        if !matches!(entry.state, State::Ready(_) | State::BackingOff(_) | State::Taken) {
            entry.state = self.first_state(&pod, now.max(entry.yields_until));
        }
        let old = std::mem::replace(&mut entry.pod, pod);
        entry.tag = None;
        self.file(entry);
        old.gang().into_iter().for_each(|key| self.gangs.forget_if_empty(key));
    }

    /// For how long each pod yields under a new queue order.
    pub fn reorder(&mut self, mut yields: Vec<(Uid, SignedDuration)>, now: Timestamp) {
        yields.sort_by_cached_key(|(uid, _)| (self.entries[uid].arrived, uid.clone()));
        for (uid, yields) in yields {
            let Some(entry) =
                self.entries.get_mut(&uid).filter(|it| it.yields_until != it.arrived + yields)
            else {
                continue;
            };
            entry.yields_until = entry.arrived + yields;
            match (entry.state, entry.pod.gang()) {
                (State::InGang, Some(key)) => self.gangs.yield_for(key, yields),
                (State::Ready(_) | State::Parked(..), _) => self.make_ready(&uid, now),
                _ => {}
            }
        }
    }

    /// Adds a pod that was decided without a turn in the queue. It must not be here already.
    pub fn put_taken(&mut self, pod: Arc<Pod>, now: Timestamp) {
        self.file(Entry::new(pod, State::Taken, now));
    }

    pub fn remove(&mut self, uid: &str, now: Timestamp) {
        self.pass_on_scouting(uid, now);
        if let Some(key) = self.unfile(uid).as_ref().and_then(|entry| entry.pod.gang()) {
            self.gangs.forget_if_empty(key);
        }
    }

    /// The next pod to try. The caller must then say that it was placed, or defer or park it.
    pub fn take(&mut self, level: Level, cluster: &Cluster, now: Timestamp) -> Option<Arc<Pod>> {
        self.ring(now);
        self.calling = None;
        if let Some(uid) = self.next_for_group(level, cluster, now) {
            return self.take_out_of_turn(&uid);
        }
        loop {
            let mut scout = self.next_scout(cluster, now);
            let next = scout.as_ref().or_else(|| Some(self.ready.first_key_value()?.1)).cloned();
            let uid = match self.next_rider(next.as_ref(), scout.is_some(), cluster, now) {
                Some(rider) => {
                    scout.take().iter().for_each(|scout| self.postpone(scout, now));
                    rider
                }
                None => next?,
            };
            let mut entry = self.unfile(&uid)?;
            entry.scouting |= scout.is_some();
            let (pod, scouting) = (entry.pod.clone(), entry.scouting);
            self.file_as(State::Taken, entry);
            let is_foregone = self.is_unread && !scouting && !pod.has_deadline();
            match is_foregone.then(|| self.parking.causes_of(&pod)).flatten() {
                Some(causes) => self.park(&uid, causes, now),
                None => return Some(pod),
            }
        }
    }

    fn ring(&mut self, now: Timestamp) {
        while let Some((&(time, _), uid)) = self.alarms.first_key_value()
            && time <= now
        {
            self.make_ready(&uid.clone(), now);
        }
    }

    pub fn take_out_of_turn(&mut self, uid: &str) -> Option<Arc<Pod>> {
        let entry = self.unfile(uid)?;
        let pod = entry.pod.clone();
        self.file_as(State::Taken, entry);
        Some(pod)
    }

    /// Of the pods that are ready, or that a change may have helped.
    fn top_priority(&self) -> Option<i32> {
        let firsts = self.ready.keys().next().into_iter().chain(self.prospects.keys().next());
        firsts.map(|(Reverse(priority), _)| *priority).chain(self.parking.sweep_priority()).max()
    }

    /// A parked pod, and those like it, wait for these too.
    pub fn also_await(&mut self, uid: &str, causes: Causes) {
        self.entries
            .get(uid)
            .into_iter()
            .for_each(|entry| self.parking.also_await(&entry.pod, causes));
    }

    /// The pod has found a node.
    pub fn placed(&mut self, uid: &str, now: Timestamp) {
        self.calling.take().iter().for_each(|node| self.riders.offer(node));
        self.pass_on_scouting(uid, now);
    }

    /// No node would take the pod. It waits for one of `causes`.
    pub fn park(&mut self, uid: &str, causes: Causes, now: Timestamp) {
        let Some(entry) = self.fail(uid, now) else { return };
        let turn = self.turn(if self.is_unread { Timestamp::MAX } else { now + LONGEST_PARKING });
        let place = self.turn(entry.yields_until);
        self.parking.insert(&entry.pod, place, entry.place(now), causes);
        self.file_as(State::Parked(turn, place), entry);
    }

    /// How many ready jobs are of this one's cohort.
    pub fn waiting_like(&self, pod: &Pod) -> u32 {
        let timing = pod.timing.as_ref().filter(|_| !self.cohorts.is_empty());
        timing.map_or(0, |timing| self.cohorts.get(&timing.cohort()))
    }

    /// Its bind failed, which no change in the cluster need mend.
    pub fn back_off(&mut self, uid: &str, now: Timestamp) {
        let Some(entry) = self.fail(uid, now) else { return };
        let turn = self.turn(entry.backoff_ends);
        self.file_as(State::BackingOff(turn), entry);
    }

    /// The pod fits, but not just now. That is no failure.
    pub fn defer(&mut self, uid: &str, now: Timestamp) {
        let Some(entry) = self.unfile(uid) else { return };
        let turn = self.turn(now + DEFERRAL);
        self.file_as(State::BackingOff(turn), entry);
    }

    /// Records our own change to the nomination of a pod, which is then tried again unless it is being decided.
    pub fn nominate(&mut self, uid: &str, node: Option<Text>, now: Timestamp) {
        let Some(mut entry) = self.unfile(uid) else { return };
        Arc::make_mut(&mut entry.pod).nominated_node = node.map(Box::new);
        if entry.state != State::Taken {
            entry.state = self.first_state(&entry.pod, now);
        }
        (entry.owns_nomination, entry.tag) = (true, None);
        self.file(entry);
    }

    /// Once we have set a pod's nomination, the watch can only show an older one.
    pub fn own_nomination(&self, uid: &str) -> Option<Option<Box<Text>>> {
        self.entries
            .get(uid)
            .filter(|entry| entry.owns_nomination)
            .map(|entry| entry.pod.nominated_node.clone())
    }

    /// Tries it again at once.
    pub fn retry(&mut self, uid: &str, now: Timestamp) {
        self.make_ready(uid, now);
    }

    pub fn has_parked(&self) -> bool {
        self.backlog.parked + self.backlog.in_gangs > 0
    }

    fn make_ready(&mut self, uid: &str, now: Timestamp) {
        let Some(entry) = self.unfile(uid) else { return };
        let turn = self.turn(entry.place(now));
        self.file_as(State::Ready(turn), entry);
    }

    fn fail(&mut self, uid: &str, now: Timestamp) -> Option<Box<Entry>> {
        let mut entry = self.unfile(uid)?;
        let backoff = (FIRST_BACKOFF * (1 << entry.failures.min(8))).min(LONGEST_BACKOFF);
        entry.failures = entry.failures.saturating_add(1);
        entry.backoff_ends = now + backoff;
        entry.scouting = false;
        Some(entry)
    }

    fn first_state(&mut self, pod: &Pod, now: Timestamp) -> State {
        if pod.constraints.gated { State::Gated } else { State::Ready(self.turn(now)) }
    }

    fn turn(&mut self, time: Timestamp) -> Turn {
        self.serial += 1;
        (time, self.serial)
    }

    fn file_as(&mut self, state: State, mut entry: Box<Entry>) {
        entry.state = state;
        self.file(entry);
    }

    fn file(&mut self, mut entry: Box<Entry>) {
        let uid = entry.pod.uid.clone();
        let is_waiting = !matches!(entry.state, State::Gated | State::Taken);
        if let Some(key) = entry.pod.gang().filter(|_| is_waiting) {
            entry.state = State::InGang;
            self.gangs.join(key, &entry);
        }
        match entry.state {
            State::Ready(turn) => {
                entry.pod.timing.iter().for_each(|it| self.cohorts.count(&it.cohort(), true));
                self.ready.insert(rank(&entry.pod, turn), uid.clone())
            }
            State::Held(turn, seat) => {
                seat.into_iter().for_each(|seat| self.riders.insert(&entry.pod, seat));
                self.alarms.insert(turn, uid.clone())
            }
            State::BackingOff(turn) | State::Parked(turn, _) => {
                self.alarms.insert(turn, uid.clone())
            }
            State::Gated | State::Taken | State::InGang => None,
        };
        if let Some(count) = self.count_of(entry.state) {
            *count += 1;
        }
        self.groups.file(&entry);
        self.scouts += usize::from(entry.scouting);
        self.entries.insert(uid, entry);
    }

    fn unfile(&mut self, uid: &str) -> Option<Box<Entry>> {
        let entry = self.entries.remove(uid)?;
        match entry.state {
            State::Ready(turn) => {
                entry.pod.timing.iter().for_each(|it| self.cohorts.count(&it.cohort(), false));
                self.ready.remove(&rank(&entry.pod, turn))
            }
            State::Held(turn, seat) => {
                seat.into_iter().for_each(|seat| self.riders.remove(&entry.pod, seat));
                self.alarms.remove(&turn)
            }
            State::BackingOff(turn) => self.alarms.remove(&turn),
            State::Parked(turn, place) => {
                self.parking.remove(&entry.pod, place);
                self.alarms.remove(&turn)
            }
            State::InGang => {
                entry.pod.gang().into_iter().for_each(|key| self.gangs.leave(key, uid));
                None
            }
            State::Gated | State::Taken => None,
        };
        if let Some(count) = self.count_of(entry.state) {
            *count -= 1;
        }
        self.groups.unfile(&entry);
        self.scouts -= usize::from(entry.scouting);
        Some(entry)
    }

    fn count_of(&mut self, state: State) -> Option<&mut usize> {
        match state {
            State::Gated => Some(&mut self.backlog.gated),
            State::Ready(_) => Some(&mut self.backlog.ready),
            State::BackingOff(_) => Some(&mut self.backlog.backing_off),
            State::Parked(..) => Some(&mut self.backlog.parked),
            State::Held(..) => Some(&mut self.backlog.held),
            State::InGang => Some(&mut self.backlog.in_gangs),
            State::Taken => None,
        }
    }
}

fn rank(pod: &Pod, turn: Turn) -> Rank {
    (Reverse(pod.footprint.priority), turn)
}
