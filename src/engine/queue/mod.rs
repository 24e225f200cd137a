//! Pending pods: which to try next, and when to try again.
//!
//! A pod that no node accepts is parked until a change could help it. One whose bind failed serves
//! its backoff. Either way, its place among pods of its priority is the end of that backoff.

mod parking;
mod scouts;
mod sizes;
mod wake;

use std::cmp::Reverse;
use std::collections::BTreeMap;
use std::sync::Arc;

use foldhash::HashMap;
use jiff::{SignedDuration, Timestamp};

pub use wake::{Cause, Causes, Wakes};

use super::cluster::Cluster;
use crate::model::{Pod, Text, Uid};
use parking::{Parking, Prospect};

const FIRST_BACKOFF: SignedDuration = SignedDuration::from_secs(1);
const LONGEST_BACKOFF: SignedDuration = SignedDuration::from_secs(10);
/// A parked pod is tried again after this long, which refreshes its message.
const LONGEST_PARKING: SignedDuration = SignedDuration::from_mins(5);

/// A pod that yields to another scheduler looks again this often.
const DEFERRAL: SignedDuration = SignedDuration::from_millis(500);

/// A time, and a serial number that makes it unique.
type Turn = (Timestamp, u64);
type Rank = (Reverse<i32>, Turn);

#[derive(Clone, Copy, PartialEq)]
enum State {
    Gated,
    Ready(Turn),
    BackingOff(Turn),
    Parked(Turn),
    /// Being decided, or decided and holding its room until the watch shows it bound.
    Taken,
}

struct Entry {
    pod: Arc<Pod>,
    state: State,
    failures: u32,
    backoff_ends: Timestamp,
    /// It was woken ahead of the pods like it, and the next of them follows if it finds a node.
    scouting: bool,
    owns_nomination: bool,
}

impl Entry {
    fn new(pod: Arc<Pod>, state: State, now: Timestamp) -> Self {
        Self { pod, state, failures: 0, backoff_ends: now, scouting: false, owns_nomination: false }
    }
}

/// How many pods wait in each way.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub struct Backlog {
    pub ready: usize,
    pub backing_off: usize,
    pub parked: usize,
    pub gated: usize,
}

#[derive(Default)]
pub struct Queue {
    entries: HashMap<Uid, Entry>,
    ready: BTreeMap<Rank, Uid>,
    /// When each pod that is backing off or parked becomes ready.
    alarms: BTreeMap<Turn, Uid>,
    parking: Parking,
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
        first.filter(|&time| time != Timestamp::MAX)
    }

    /// Adds a pod, or takes in a change to one. A change is a reason to try it again.
    pub fn put(&mut self, pod: Arc<Pod>, now: Timestamp) {
        let uid = pod.uid.clone();
        if !self.entries.contains_key(&uid) {
            let state = self.first_state(&pod, now);
            return self.file(Entry::new(pod, state, now));
        }
        self.pass_on_scouting(&uid, now);
        let Some(mut entry) = self.unfile(&uid) else { return };
        if matches!(entry.state, State::Gated | State::Parked(_)) {
            entry.state = self.first_state(&pod, now);
        }
        self.file(Entry { pod, ..entry });
    }

    /// Adds a pod that was decided without a turn in the queue. It must not be here already.
    pub fn put_taken(&mut self, pod: Arc<Pod>, now: Timestamp) {
        self.file(Entry::new(pod, State::Taken, now));
    }

    pub fn remove(&mut self, uid: &str, now: Timestamp) {
        self.pass_on_scouting(uid, now);
        self.unfile(uid);
    }

    /// The next pod to try. The caller must then say that it was placed, or defer or park it.
    pub fn take(&mut self, cluster: &Cluster, now: Timestamp) -> Option<Arc<Pod>> {
        while let Some((&(time, _), uid)) = self.alarms.first_key_value()
            && time <= now
        {
            self.make_ready(&uid.clone(), now);
        }
        loop {
            let scout = self.next_scout(cluster, now);
            let uid = scout.as_ref().or_else(|| Some(self.ready.first_key_value()?.1))?.clone();
            let entry = self.unfile(&uid)?;
            let (pod, scouting) = (entry.pod.clone(), scout.is_some() || entry.scouting);
            self.file(Entry { state: State::Taken, scouting, ..entry });
            match (self.is_unread && !scouting).then(|| self.parking.causes_of(&pod)).flatten() {
                Some(causes) => self.park(&uid, causes, now),
                None => return Some(pod),
            }
        }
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
        self.pass_on_scouting(uid, now);
    }

    /// No node would take the pod. It waits for one of `causes`.
    pub fn park(&mut self, uid: &str, causes: Causes, now: Timestamp) {
        let Some(entry) = self.fail(uid, now) else { return };
        let turn = self.turn(if self.is_unread { Timestamp::MAX } else { now + LONGEST_PARKING });
        self.parking.insert(&entry.pod, turn, entry.backoff_ends, causes);
        self.file(Entry { state: State::Parked(turn), ..entry });
    }

    /// Its bind failed, which no change in the cluster need mend.
    pub fn back_off(&mut self, uid: &str, now: Timestamp) {
        let Some(entry) = self.fail(uid, now) else { return };
        let turn = self.turn(entry.backoff_ends);
        self.file(Entry { state: State::BackingOff(turn), ..entry });
    }

    /// The pod fits, but not just now. That is no failure.
    pub fn defer(&mut self, uid: &str, now: Timestamp) {
        let Some(entry) = self.unfile(uid) else { return };
        let turn = self.turn(now + DEFERRAL);
        self.file(Entry { state: State::BackingOff(turn), ..entry });
    }

    /// Records our own change to the nomination of a pod, which is then tried again unless it is being decided.
    pub fn nominate(&mut self, uid: &str, node: Option<Text>, now: Timestamp) {
        let Some(mut entry) = self.unfile(uid) else { return };
        Arc::make_mut(&mut entry.pod).nominated_node = node;
        if entry.state != State::Taken {
            entry.state = self.first_state(&entry.pod, now);
        }
        self.file(Entry { owns_nomination: true, ..entry });
    }

    /// Once we have set a pod's nomination, the watch can only show an older one.
    pub fn own_nomination(&self, uid: &str) -> Option<Option<Text>> {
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
        self.backlog.parked > 0
    }

    fn make_ready(&mut self, uid: &str, now: Timestamp) {
        let Some(entry) = self.unfile(uid) else { return };
        let turn = self.turn(entry.backoff_ends.max(now));
        self.file(Entry { state: State::Ready(turn), ..entry });
    }

    fn fail(&mut self, uid: &str, now: Timestamp) -> Option<Entry> {
        let entry = self.unfile(uid)?;
        let backoff = (FIRST_BACKOFF * (1 << entry.failures.min(8))).min(LONGEST_BACKOFF);
        let failures = entry.failures.saturating_add(1);
        Some(Entry { failures, backoff_ends: now + backoff, scouting: false, ..entry })
    }

    fn first_state(&mut self, pod: &Pod, now: Timestamp) -> State {
        if pod.constraints.gated { State::Gated } else { State::Ready(self.turn(now)) }
    }

    fn turn(&mut self, time: Timestamp) -> Turn {
        self.serial += 1;
        (time, self.serial)
    }

    fn file(&mut self, entry: Entry) {
        let uid = entry.pod.uid.clone();
        match entry.state {
            State::Ready(turn) => self.ready.insert(rank(&entry.pod, turn), uid.clone()),
            State::BackingOff(turn) | State::Parked(turn) => self.alarms.insert(turn, uid.clone()),
            State::Gated | State::Taken => None,
        };
        if let Some(count) = self.count_of(entry.state) {
            *count += 1;
        }
        self.scouts += usize::from(entry.scouting);
        self.entries.insert(uid, entry);
    }

    fn unfile(&mut self, uid: &str) -> Option<Entry> {
        let entry = self.entries.remove(uid)?;
        match entry.state {
            State::Ready(turn) => self.ready.remove(&rank(&entry.pod, turn)),
            State::BackingOff(turn) => self.alarms.remove(&turn),
            State::Parked(turn) => {
                self.parking.remove(&entry.pod, turn);
                self.alarms.remove(&turn)
            }
            State::Gated | State::Taken => None,
        };
        if let Some(count) = self.count_of(entry.state) {
            *count -= 1;
        }
        self.scouts -= usize::from(entry.scouting);
        Some(entry)
    }

    fn count_of(&mut self, state: State) -> Option<&mut usize> {
        match state {
            State::Gated => Some(&mut self.backlog.gated),
            State::Ready(_) => Some(&mut self.backlog.ready),
            State::BackingOff(_) => Some(&mut self.backlog.backing_off),
            State::Parked(_) => Some(&mut self.backlog.parked),
            State::Taken => None,
        }
    }
}

fn rank(pod: &Pod, turn: Turn) -> Rank {
    (Reverse(pod.footprint.priority), turn)
}
