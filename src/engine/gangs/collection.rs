//! Lets one waiting gang at a time keep the room that comes free, so that small pods cannot starve it.
//!
//! Its members hold their nodes as nominees do, but the API server is not told: an autoscaler would
//! then add no node for them.

use std::sync::Arc;

use jiff::{SignedDuration, Timestamp};

use super::domains::arrange;
use super::roster::Roster;
use super::seating::{Recourse, Seating};
use crate::engine::sandbox::Sandbox;
use crate::engine::{Decision, Engine};
use crate::model::{Pod, Resources, Text};

const FIRST_TURN: SignedDuration = SignedDuration::from_mins(10);
/// A gang that waits only for jobs to end gets twice as long each time, so that it outlasts them.
const MOST_DOUBLINGS: u32 = 7;
/// Gangs that hold each other's room wait this long for an autoscaler.
pub const DEADLOCK: SignedDuration = SignedDuration::from_mins(5);

impl Engine {
    /// Starts, goes on with or ends the gang's turn. Returns whether it could fit if pods left.
    pub(super) fn collect(&mut self, roster: &Roster, now: Timestamp) -> bool {
        let (gangs, key) = (&self.queue.gangs, &roster.key);
        let Some(gang) = gangs.get(key) else { return false };
        let may_begin = (gang.is_unfinished() && gang.turns == 0) || gang.collects_from <= now;
        let turn_ends = match &gangs.collector {
            Some((collector, until)) if collector == key && now < *until => Some(*until),
            Some((collector, _)) if collector == key => {
                self.rest_collector(now);
                return true;
            }
            Some((other, _)) if !gangs.outranks(key, other) => return true,
            _ if !may_begin => return true,
            _ => None,
        };
        let turns = gang.turns;
        let Some(seating) = self.seats_in_time(roster, now) else {
            self.stop_collecting(&roster.key, now);
            return false;
        };
        let until = turn_ends.unwrap_or_else(|| {
            self.drop_collector(now);
            now + length_of_turn(roster, if seating.awaits_services { 0 } else { turns })
        });
        self.queue.gangs.collector = Some((key.clone(), until));
        self.promises.doubt();
        self.hold_seats(key, &seating, now);
        true
    }

    /// For a pod that has waited longer than the collector, or one gang after another would starve it.
    pub(in crate::engine) fn decide_in_collected_room(
        &mut self,
        pod: &Pod,
        now: Timestamp,
    ) -> Option<Decision> {
        let holders = self.queue.junior_holders(&pod.uid)?;
        let mut sandbox = Sandbox::new(self, now);
        holders.iter().for_each(|holder| sandbox.lift(&holder.uid));
        Some(sandbox.engine.decide(pod, now)).filter(|decision| decision.choice.is_some())
    }

    /// Where the members would go once other pods had left.
    fn seats_in_time(&mut self, roster: &Roster, now: Timestamp) -> Option<Seating> {
        let least = roster.pod_group.as_ref().map(|group| &group.min_resources);
        let is_too_much = |least: &Resources| {
            let lacking = self.shortfall(&roster.members[0], least, Some(&Pod::keeps_node_alive));
            roster.running == 0 && lacking.is_some_and(|(_, promised_to)| promised_to.is_none())
        };
        if least.is_some_and(is_too_much) {
            return None;
        }
        let mut staying = self.unfinished_gangs();
        staying.push(roster.key.clone());
        let mut sandbox = self.sandbox_for(roster, now);
        let seating = arrange(&mut sandbox, roster, Recourse::Await(&staying));
        (seating.seats.len() >= roster.quorum()).then_some(seating)
    }

    /// Those that run with too few members, and wait for room for the others. The youngest is first.
    fn unfinished_gangs(&self) -> Vec<Text> {
        let mut gangs =
            Vec::from_iter(self.queue.gangs.iter().filter(|(_, it)| it.is_unfinished()));
        gangs.sort_by_key(|&(key, gang)| (gang.seniority, key));
        gangs.into_iter().rev().map(|(key, _)| key.clone()).collect()
    }

    /// If nothing but younger unfinished gangs stands between this one and its room, their pods.
    pub(super) fn break_deadlock(
        &mut self,
        roster: &Roster,
        now: Timestamp,
    ) -> Option<(Seating, Vec<Arc<Pod>>)> {
        let since = self.queue.gangs.get(&roster.key)?.since;
        let may_evict = !roster.members.iter().any(|pod| pod.constraints.never_preempts);
        (may_evict && now >= since + DEADLOCK).then_some(())?;
        let mut younger = self.unfinished_gangs();
        younger.truncate(younger.iter().position(|key| *key == roster.key)?);
        let mut without = |gangs: &[Text]| {
            let running = gangs.iter().filter_map(|key| self.cluster.members(key));
            let victims = Vec::from_iter(running.flat_map(|it| it.pods.values().cloned()));
            let mut sandbox = self.sandbox_for(roster, now);
            victims.iter().for_each(|pod| sandbox.lift(&pod.uid));
            let seating = arrange(&mut sandbox, roster, Recourse::None);
            (seating.seats.len() >= roster.quorum()).then_some((seating, victims))
        };
        // Each that need not go is spared, the oldest first.
        let mut least = without(&younger)?;
        for nth in (0..younger.len()).rev() {
            let spared = younger.remove(nth);
            match without(&younger) {
                Some(fewer) => least = fewer,
                None => younger.insert(nth, spared),
            }
        }
        Some(least)
    }

    /// Its turn was in vain. Other pods get their chance.
    fn rest_collector(&mut self, now: Timestamp) {
        let collector = self.queue.gangs.collector.clone();
        self.drop_collector(now);
        if let Some(gang) = collector.and_then(|(key, _)| self.queue.gangs.get_mut(&key)) {
            (gang.turns, gang.collects_from) = (gang.turns + 1, now + FIRST_TURN);
        }
    }

    fn drop_collector(&mut self, now: Timestamp) {
        if let Some((key, _)) = self.queue.gangs.collector.clone() {
            self.hold_seats(&key, &Seating::default(), now);
            self.queue.gangs.end_collection();
            self.promises.doubt();
        }
    }

    pub(super) fn stop_collecting(&mut self, key: &Text, now: Timestamp) {
        if self.queue.gangs.is_collector(key) {
            self.drop_collector(now);
        }
    }

    /// Members with no seat hold nothing.
    pub(super) fn hold_seats(&mut self, key: &Text, seating: &Seating, now: Timestamp) {
        for (pod, node) in self.nodes_of(key, seating) {
            self.hold(&pod, node, now);
        }
    }

    /// Holds a node for a pending member that has no nomination, in place of any other.
    pub(in crate::engine) fn hold(&mut self, pod: &Pod, node: Option<Text>, now: Timestamp) {
        let held = self.cluster.nominee(&pod.uid).and_then(|it| it.nominated_node.as_deref());
        if held != node.as_ref() && self.nomination(&pod.uid).is_none() {
            self.release(&pod.uid, now);
            self.cluster
                .add_nominee(Arc::new(Pod { nominated_node: node.map(Box::new), ..pod.clone() }));
        }
    }
}

fn length_of_turn(roster: &Roster, turns: u32) -> SignedDuration {
    let timeout = roster.pod_group.as_ref().and_then(|group| group.timeout);
    let usual = FIRST_TURN * (1 << turns.min(MOST_DOUBLINGS));
    timeout.map_or(usual, |seconds| SignedDuration::from_secs(seconds.into()))
}
