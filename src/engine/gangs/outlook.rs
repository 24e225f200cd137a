//! What the engine's drivers ask about a gang.

use std::sync::Arc;

use jiff::Timestamp;

use super::roster::{Roster, are_alike};
use super::verdict::Outcome;
use crate::engine::{Decision, Engine, Progress};
use crate::model::{Pod, Text, Toleration};

/// What would become of a pod's gang now.
pub struct GangOutlook {
    pub size: Option<usize>,
    pub running: usize,
    pub pending: usize,
    pub fitting: usize,
    /// Why the pod would get no node, if it would not.
    pub obstacle: Option<String>,
    /// The pod's own part, if the gang would start or preempt.
    pub decision: Option<Decision>,
    pub node: Option<Text>,
    pub victims: Vec<Arc<Pod>>,
}

/// The members of one shape that found no node.
pub struct Misfit {
    pub pod: Arc<Pod>,
    pub count: usize,
    /// How many of the whole gang did.
    pub fitting: usize,
}

impl Engine {
    /// For a pod that is not in the queue. `None` if it is in no gang.
    pub fn gang_outlook(&mut self, pod: &Pod, now: Timestamp) -> Option<GangOutlook> {
        let mut pod = pod.clone();
        self.share(&mut pod);
        self.disband_if_unserved(&mut pod, now);
        self.review_promises(now);
        let (key, uid) = (pod.gang()?.clone(), pod.uid.clone());
        let members = [self.queue.members(&key), vec![pod.into()]].concat();
        let mut outlook = GangOutlook {
            size: None,
            running: self.cluster.members(&key).map_or(0, |running| running.pods.len()),
            pending: members.len(),
            fitting: 0,
            obstacle: None,
            decision: None,
            node: None,
            victims: Vec::new(),
        };
        let roster = match Roster::of(self, &key, members) {
            Ok(roster) => roster,
            Err(why) => return Some(GangOutlook { obstacle: Some(why), ..outlook }),
        };
        let verdict = self.judge(&roster, now);
        (outlook.size, outlook.fitting) = (Some(roster.size), verdict.fitting);
        if matches!(verdict.outcome, Outcome::Start | Outcome::Preempt) {
            for seat in verdict.seating.seats {
                outlook.victims.extend_from_slice(seat.victims());
                if seat.pod.uid == uid {
                    (outlook.node, outlook.decision) =
                        (Some(self.name_of(seat.node)), seat.decision);
                }
            }
        }
        let starts = verdict.outcome == Outcome::Start && outlook.node.is_some();
        Some(GangOutlook { obstacle: (!starts).then_some(verdict.why), ..outlook })
    }

    /// Starts the gang out of turn, on nodes with this taint too. It evicts nobody. An error names
    /// members for which a new node might help.
    pub fn place_gang(
        &mut self,
        key: &Text,
        toleration: &Toleration,
        now: Timestamp,
    ) -> Result<Vec<(Arc<Pod>, Text)>, Option<Misfit>> {
        let mut members = self.queue.members(key);
        for pod in members.iter_mut().map(Arc::make_mut) {
            let rules = Arc::make_mut(&mut pod.constraints);
            rules.tolerations = rules.tolerations.iter().chain([toleration]).cloned().collect();
            rules.never_preempts = true;
            self.constraints.share(&mut pod.constraints);
        }
        let roster = Roster::of(self, key, members).ok().filter(|it| !it.members.is_empty());
        let roster = roster.ok_or(None)?;
        let verdict = self.judge(&roster, now);
        let (fitting, seating) = (verdict.fitting, verdict.seating);
        if verdict.outcome != Outcome::Start {
            let (pod, _) = seating.misfits.into_iter().next().ok_or(None)?;
            let count = |pods: &mut dyn Iterator<Item = &Arc<Pod>>| {
                pods.filter(|it| are_alike(it, &pod)).count()
            };
            let count = count(&mut roster.members.iter())
                - count(&mut seating.seats.iter().map(|it| &it.pod));
            let count = count.min(roster.quorum().saturating_sub(fitting));
            return Err((verdict.outcome == Outcome::Wait).then_some(Misfit {
                pod,
                count,
                fitting,
            }));
        }
        self.stop_collecting(key, now);
        let earlier = self.decided.len();
        self.start_gang(&roster, seating, now);
        self.queue.gangs.forget_if_empty(key);
        Ok(self.decided.drain(earlier..).filter_map(|it| Some((it.pod, it.node?))).collect())
    }

    /// Whether the volumes of some member are not ready, or one that failed has yet to be placed again.
    pub fn is_held_up(&self, gang: &str) -> bool {
        let mut running = self.cluster.members(gang).into_iter().flat_map(|it| it.pods.keys());
        (self.queue.gangs.get(gang).is_some() && self.cluster.is_unfinished(gang))
            || running.any(|uid| self.volume_progress(uid).is_some_and(|it| it != Progress::Ready))
    }

    /// The most CPU and memory that an autoscaler could still add. A gang that lacks more is not tried.
    pub fn expect_growth(&mut self, room: [i64; 2]) {
        self.queue.gangs.growth = Some(room);
    }

    /// Whether a pending pod holds room there.
    pub fn is_held(&self, node: &str) -> bool {
        !self.cluster.nominees_on(node).is_empty()
    }

    /// Whether a gang keeps room from other pods, for a time.
    pub fn is_collecting(&self) -> bool {
        self.queue.gangs.collector.is_some()
    }
}
