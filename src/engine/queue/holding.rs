//! How a job comes to be held, and to be tried again before its next look.

use std::cmp::Reverse;

use jiff::Timestamp;

use super::riders::Seat;
use super::{Entry, Queue, State};
use crate::engine::cluster::Cluster;
use crate::engine::waiting::Plan;
use crate::model::{Pod, Text, Uid};

impl Queue {
    /// Once a pod has been called unschedulable, an autoscaler may be adding a node for it.
    pub fn may_hold(&self, uid: &str) -> bool {
        self.entries.get(uid).is_some_and(|entry| entry.failures == 0)
    }

    pub fn hold(&mut self, uid: &str, plan: &Plan) {
        let Some(entry) = self.unfile(uid) else { return };
        let turn = self.turn(plan.next_look);
        let seat = |seconds| Seat::new(&entry.pod, seconds, plan.latest_start, self.serial);
        self.file_as(State::Held(turn, plan.would_ride.map(seat)), entry);
    }

    /// The node has gained room, or will stay up longer, which a held job could use.
    pub fn offer(&mut self, node: &Text) {
        self.riders.offer(node);
    }

    /// Has the held jobs that `is_affected` picks plan again.
    pub fn reconsider(&mut self, now: Timestamp, is_affected: impl Fn(&Pod) -> bool) {
        if self.backlog.held > 0 {
            let waiting = self.alarms.values().map(|uid| &self.entries[uid]);
            let held =
                waiting.filter(|it| matches!(it.state, State::Held(..)) && is_affected(&it.pod));
            for uid in Vec::from_iter(held.map(|entry| entry.pod.uid.clone())) {
                self.make_ready(&uid, now);
            }
        }
    }

    /// A held job keeps its place among the pods that wait for room. But it does not break into a
    /// burst of new ones, which would then be spread over more nodes.
    pub(super) fn next_rider(
        &mut self,
        rival: Option<&Uid>,
        is_scout: bool,
        cluster: &Cluster,
        now: Timestamp,
    ) -> Option<Uid> {
        let rider = self.riders.next(cluster, now)?;
        if let Some(rival) = rival.map(|uid| &*self.entries[uid]) {
            let has_waited = is_scout || rival.scouting;
            let place =
                |it: &Entry| (Reverse(it.pod.footprint.priority), has_waited.then_some(it.arrived));
            if place(rival) <= place(&self.entries[&rider]) {
                return None;
            }
        }
        self.calling = self.riders.take_offer();
        Some(rider)
    }

    pub(super) fn postpone(&mut self, scout: &str, now: Timestamp) {
        let Some(mut entry) = self.unfile(scout) else { return };
        entry.scouting = true;
        let turn = self.turn(now);
        self.file_as(State::Ready(turn), entry);
    }
}
