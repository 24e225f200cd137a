//! How parked pods come to be tried again.
//!
//! A change makes a prospect of each set of alike pods that it could help. At the prospect's turn,
//! if the change still could, its first pod is tried as a scout. The next follows only if that one
//! finds a place.

use jiff::Timestamp;

use super::parking::Prospect;
use super::{Cause, Queue, Wakes, rank};
use crate::engine::cluster::Cluster;
use crate::model::Uid;

impl Queue {
    /// Makes a prospect of each set of alike pods that the changes could help.
    pub fn wake(&mut self, wakes: Wakes, cluster: &Cluster, now: Timestamp) {
        let (prospects, has_room) =
            (self.parking.prospects(&wakes, cluster), wakes.kinds().has(Cause::Room));
        match self.scouts + self.prospects.len() {
            0 => self.changes = wakes,
            _ => self.changes.extend(wakes),
        }
        prospects.into_iter().for_each(|prospect| self.add_prospect(prospect, now));
        if has_room {
            self.parking.start_sweep(&self.changes, cluster);
            self.sweep_on(cluster, now);
        }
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
            let ready = self.ready.keys().next();
            let first = self
                .prospects
                .first_entry()
                .filter(|it| ready.is_none_or(|ready| it.key() < ready))?;
            let Prospect { pod, is_sure, .. } = first.remove();
            self.sweep_on(cluster, now);
            let holds =
                |&(_, causes): &(_, _)| is_sure || self.changes.could_help(cluster)(&pod, causes);
            if let Some((uid, _)) = self.parking.call(&pod).filter(holds) {
                return Some(uid.clone());
            }
        }
    }

    /// Called whenever a prospect goes, so that a sweep always has one that is ahead of its rest.
    fn sweep_on(&mut self, cluster: &Cluster, now: Timestamp) {
        self.parking
            .sweep(&self.changes, cluster)
            .into_iter()
            .for_each(|next| self.add_prospect(next, now));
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
