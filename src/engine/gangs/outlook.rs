//! What the engine's drivers ask about a gang.

use std::sync::Arc;

use jiff::Timestamp;

use super::roster::Roster;
use super::verdict::Outcome;
use crate::engine::{Decision, Engine, Progress};
use crate::model::{Pod, Text};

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

    /// Whether the volumes of some member are not ready, or one that failed has yet to be placed again.
    pub fn is_held_up(&self, gang: &str) -> bool {
        let mut running = self.cluster.members(gang).into_iter().flat_map(|it| it.pods.keys());
        (self.queue.gangs.get(gang).is_some() && self.cluster.is_unfinished(gang))
            || running.any(|uid| self.volume_progress(uid).is_some_and(|it| it != Progress::Ready))
    }
}
