//! How parked pods come to be tried again.
//!
//! A change makes a prospect of each set of alike pods that it could help. At the prospect's turn,
//! if the change still could, its first pod is tried as a scout. The next follows only if that one
//! finds a place.

use std::cmp::Reverse;

use jiff::Timestamp;

use super::parking::Prospect;
use super::{Cause, Queue, Wakes, rank};
use crate::engine::cluster::Cluster;
use crate::model::Uid;

impl Queue {
    /// Makes a prospect of each set of alike pods that the changes could help.
    pub fn wake(&mut self, wakes: Wakes, cluster: &Cluster, now: Timestamp) {
        self.gangs.wake(&wakes, cluster);
        let is_idle =
            self.scouts + self.prospects.len() == 0 && self.parking.sweep_priority().is_none();
        self.parking
            .prospects(&wakes, cluster)
            .into_iter()
            .for_each(|it| self.add_prospect(it, now));
        if wakes.kinds().has(Cause::Room) {
            self.parking.start_sweep(&wakes, cluster);
        }
        if is_idle {
            self.changes = wakes
        } else {
            self.changes.extend(wakes)
        }
        self.changes.trim(cluster);
    }

    fn add_prospect(&mut self, prospect: Prospect, now: Timestamp) {
        let turn = self.turn(prospect.backoff_ends.max(now));
        self.prospects.insert(rank(&prospect.pod, turn), prospect);
    }

    pub(super) fn pass_on_scouting(&mut self, uid: &str, now: Timestamp) {
        if self.scouts > 0
            && let Some(entry) = self.entries.get_mut(uid).filter(|entry| entry.scouting)
        {
            entry.scouting = false;
            self.scouts -= 1;
            self.parking
                .prospect_like(&entry.pod)
                .into_iter()
                .for_each(|next| self.add_prospect(next, now));
        }
    }

    /// The first pod of the first prospect that still holds, unless a ready pod comes before it.
    pub(super) fn next_scout(&mut self, cluster: &Cluster, now: Timestamp) -> Option<Uid> {
        loop {
            self.sweep_for_first(cluster, now);
            let ready = self.ready.keys().next();
            let first = self
                .prospects
                .first_entry()
                .filter(|it| ready.is_none_or(|ready| it.key() < ready))?;
            let Prospect { pod, is_sure, .. } = first.remove();
            // The next oldest group comes before the rest of this one.
            self.sweep_on(pod.footprint.priority, cluster, now);
            let holds =
                |&(_, causes): &(_, _)| is_sure || self.changes.could_help(cluster)(&pod, causes);
            if let Some((uid, _)) = self.parking.call(&pod).filter(holds) {
                return Some(uid.clone());
            }
        }
    }

    /// A sweep waits while pods of higher priority do, since they may well take the room.
    fn sweep_for_first(&mut self, cluster: &Cluster, now: Timestamp) {
        let [ready, prospect] = [self.ready.keys().next(), self.prospects.keys().next()]
            .map(|it| it.map(|(Reverse(priority), _)| *priority));
        let least = ready.max(prospect.map(|priority| priority.saturating_add(1)));
        self.sweep_on(least.unwrap_or(i32::MIN), cluster, now);
    }

    /// The priority and age of the next pod that is worth a try.
    pub(super) fn next_seniority(
        &mut self,
        cluster: &Cluster,
        now: Timestamp,
    ) -> Option<(Reverse<i32>, Timestamp)> {
        self.sweep_for_first(cluster, now);
        let parked = self.prospects.first_key_value().map(|(&(rank, _), it)| (rank, it.since));
        parked
            .into_iter()
            .chain(self.ready.keys().next().map(|&(rank, (time, _))| (rank, time)))
            .min()
    }

    fn sweep_on(&mut self, least_priority: i32, cluster: &Cluster, now: Timestamp) {
        if let Some(next) = self.parking.sweep(least_priority, &self.changes, cluster) {
            self.add_prospect(next, now);
        }
    }

    /// The pod has made room for itself, with victims or a new node. No change shows that the next
    /// pod like it could too, so that one is tried regardless.
    pub fn made_room(&mut self, uid: &str, now: Timestamp) {
        if let Some(next) =
            self.entries.get(uid).and_then(|entry| self.parking.prospect_like(&entry.pod))
        {
            self.add_prospect(Prospect { is_sure: true, ..next }, now);
        }
        self.pass_on_scouting(uid, now);
    }
}
