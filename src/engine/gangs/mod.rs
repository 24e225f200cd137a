//! Gangs: pods that start only once enough of them fit together.
//!
//! Invariant: a gang is decided whole, between two other decisions, and one gang at most collects
//! room. So no two can each hold a part of what the other needs.

mod collection;
mod domains;
mod growth;
mod outlook;
mod promises;
mod roster;
mod seating;
mod verdict;
mod vigil;

use std::sync::Arc;

use foldhash::HashMap;
use jiff::{SignedDuration, Timestamp};

pub use growth::Misfit;
pub use outlook::GangOutlook;
pub use promises::Promises;
pub use roster::Achievers;

use super::queue::{Cause, Causes, DEFERRAL, Hope, LONGEST_PARKING};
use super::{Attempt, Decision, Engine, VolumePlan, filters};
use crate::model::{Pod, Text};
use collection::DEADLOCK;
use roster::Roster;
use seating::{Seat, Seating};
use verdict::{Outcome, Verdict};

/// A gang that lacks members is left alone for this long after each, as more are likely to come.
const GATHERING: SignedDuration = SignedDuration::from_secs(1);
/// For each member: how long a gang rests after a try, and how long its members' message stands.
const REST: SignedDuration = SignedDuration::from_millis(1);
const SILENCE: SignedDuration = SignedDuration::from_millis(100);

impl Engine {
    /// The next member whose gang has been decided. One that has changed since is decided again.
    pub(super) fn next_member(&mut self, now: Timestamp) -> Option<Attempt> {
        loop {
            let attempt = self.decided.pop_front()?;
            let (uid, cluster) = (&attempt.pod.uid, &self.cluster);
            let Some(node) = &attempt.node else { return Some(attempt) };
            if self.queue.get(uid).is_some_and(|pod| Arc::ptr_eq(pod, &attempt.pod))
                && filters::still_admits(cluster, &attempt.pod, node)
            {
                return Some(attempt);
            }
            if self.queue.is_taken(uid) {
                self.release(uid, now);
                self.queue.retry(uid, now);
            }
        }
    }

    pub(super) fn try_gang(&mut self, key: &Text, now: Timestamp) {
        let Some(gang) = self.queue.gangs.get(key) else { return };
        let (gathered, waiting) = (gang.changed + GATHERING, gang.members.len());
        let is_gathering = now < gathered && !self.queue.is_unread();
        let first = gang.members.first().and_then(|uid| self.queue.get(uid));
        // Looking at them all as each one comes would take quadratic time.
        let known = waiting + self.cluster.members(key).map_or(0, |running| running.pods.len());
        let is_short =
            first.and_then(|pod| self.cluster.gang_size(pod)).is_none_or(|size| known < size);
        if is_gathering && is_short {
            return self.queue.gangs.set_alarm(key, Some(gathered));
        }
        match Roster::of(self, key, self.queue.members(key)) {
            _ if waiting == 0 => {}
            Ok(roster) => {
                let verdict = self.judge(&roster, now);
                self.carry_out(&roster, verdict, now);
            }
            Err(why) => {
                self.stop_collecting(key, now);
                self.nominate_all(key, &Seating::default(), now);
                self.hold_seats(key, &Seating::default(), now);
                self.leave_waiting(key, Hope::default(), &why, now);
            }
        }
        self.queue.gangs.forget_if_empty(key);
    }

    fn carry_out(&mut self, roster: &Roster, verdict: Verdict, now: Timestamp) {
        let (key, mut hope) = (&roster.key, self.hope_of(roster, &verdict));
        let Verdict { outcome, seating, why, .. } = verdict;
        if outcome != Outcome::Wait && outcome != Outcome::Defer {
            self.stop_collecting(key, now);
        }
        match outcome {
            Outcome::Defer => return self.queue.gangs.set_alarm(key, Some(now + DEFERRAL)),
            // Any that are left over get a turn of their own.
            Outcome::Start => return self.start_gang(roster, seating, now),
            Outcome::Preempt => self.preempt_for(roster, &seating, Vec::new(), &why, now),
            Outcome::Gather | Outcome::Wait => {
                self.nominate_all(key, &Seating::default(), now);
                hope.could_collect = outcome == Outcome::Wait && self.collect(roster, now);
                if !self.queue.gangs.is_collector(key) {
                    self.hold_seats(key, &Seating::default(), now);
                }
                if !hope.could_collect
                    && let Some((seating, victims)) = self.break_deadlock(roster, now)
                {
                    self.preempt_for(roster, &seating, victims, &why, now);
                }
            }
        }
        if self.queue.gangs.is_collector(key) {
            (hope.takes_any_room, hope.least_room) = (true, [0; 2]);
        }
        self.leave_waiting(key, hope, &why, now);
    }

    fn hope_of(&self, roster: &Roster, verdict: &Verdict) -> Hope {
        let lifting = verdict.seating.misfits.iter().map(|(_, it)| Causes::that_could_lift(it));
        let always =
            [Cause::Room, Cause::NodeAdded, Cause::NodeLabels, Cause::NodeTaints, Cause::Promise];
        let least = roster.least_requests();
        Hope {
            causes: lifting.chain(always.map(Causes::of)).fold(Causes::default(), Causes::union),
            shapes: roster.shapes().map(|alike| alike[0].clone()).collect(),
            least_room: if self.could_preempt(roster) { [0; 2] } else { [least.cpu, least.memory] },
            takes_any_room: verdict.lacks_total || verdict.outcome == Outcome::Preempt,
            could_collect: false,
        }
    }

    fn start_gang(&mut self, roster: &Roster, seating: Seating, now: Timestamp) {
        self.hold_seats(&roster.key, &Seating::default(), now);
        let total = roster.running + seating.seats.len();
        let note: Arc<str> = format!("one of {total} in gang {}", roster.key).into();
        let has_volumes =
            |seat: &Seat| seat.decision.as_ref().is_some_and(|it| it.volume_plan.is_some());
        let awaits_volumes = seating.seats.iter().any(has_volumes);
        for seat in seating.seats {
            let Some((pod, mut decision)) =
                self.queue.take_out_of_turn(&seat.pod.uid).zip(seat.decision)
            else {
                continue;
            };
            if awaits_volumes {
                // So that it is not bound ahead of the others.
                let node = self.name_of(seat.node);
                decision.volume_plan.get_or_insert(VolumePlan { node, steps: Default::default() });
            }
            let node = self.settle(&pod, &decision, now);
            let decision = Decision { remark: Some(note.clone()), ..decision };
            self.decided.push_back(Attempt { pod, node, decision, held: None, evictions: vec![] });
        }
    }

    fn preempt_for(
        &mut self,
        roster: &Roster,
        seating: &Seating,
        mut victims: Vec<Arc<Pod>>,
        why: &str,
        now: Timestamp,
    ) {
        self.nominate_all(&roster.key, seating, now);
        for seat in &seating.seats {
            victims.extend_from_slice(seat.victims());
            let evictions = self.preempt(&seat.pod, seat.node, &std::mem::take(&mut victims), now);
            if !evictions.is_empty() {
                self.decided.push_back(Attempt { evictions, ..waiting(&seat.pod, why.into()) });
            }
        }
    }

    fn nominate_all(&mut self, key: &Text, seating: &Seating, now: Timestamp) {
        for (pod, node) in self.nodes_of(key, seating) {
            if self.nomination(&pod.uid) != node.as_ref() {
                self.nominate(&pod.uid, node, now);
                self.queue.gangs.get_mut(key).into_iter().for_each(|gang| gang.told = None);
            }
        }
    }

    /// Each member, with its node if it has a seat.
    fn nodes_of(&self, key: &Text, seating: &Seating) -> Vec<(Arc<Pod>, Option<Text>)> {
        let seats: HashMap<_, _> = seating.seats.iter().map(|it| (&it.pod.uid, it.node)).collect();
        let node_of = |pod: &Pod| seats.get(&pod.uid).map(|&node| self.name_of(node));
        self.queue.members(key).iter().map(|pod| (pod.clone(), node_of(pod))).collect()
    }

    /// Tells the members why, and sets the time of the next try if no change calls for one sooner.
    fn leave_waiting(&mut self, key: &Text, hope: Hope, why: &str, now: Timestamp) {
        let (members, is_read) = (self.queue.members(key), !self.queue.is_unread());
        let turn_ends = self.queue.gangs.collector.clone().filter(|(it, _)| it == key);
        let Some(gang) = self.queue.gangs.get_mut(key) else { return };
        let count = if is_read { members.len() as i32 } else { 0 };
        let silent_until = gang.told.map(|told| told + SILENCE * count).filter(|&it| now < it);
        if silent_until.is_none() {
            gang.told = Some(now);
            let (why, told) = (Arc::<str>::from(why), members.iter().take(count.max(1) as usize));
            self.decided.extend(told.map(|pod| waiting(pod, why.clone())));
        }
        let alarms = [
            silent_until,
            turn_ends.map(|(_, until)| until),
            Some(gang.collects_from).filter(|&from| hope.could_collect && now < from),
            Some(gang.since + DEADLOCK).filter(|&time| gang.is_unfinished() && now < time),
            is_read.then(|| now + LONGEST_PARKING),
        ];
        (gang.hope, gang.rests_until) = (hope, now + REST * count);
        self.queue.gangs.settle(key, alarms.into_iter().flatten().min());
    }
}

fn waiting(pod: &Arc<Pod>, why: Arc<str>) -> Attempt {
    let decision = Decision::obstructed(why);
    Attempt { pod: pod.clone(), node: None, decision, held: None, evictions: Vec::new() }
}
