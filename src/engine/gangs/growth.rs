//! What a replay's autoscaler asks about a gang.

use super::roster::{Roster, are_alike};
use super::verdict::Outcome;
use crate::engine::Engine;
use crate::model::{Pod, Text, Toleration};
use jiff::Timestamp;
use std::sync::Arc;

/// The members of one shape that found no node.
pub struct Misfit {
    pub pod: Arc<Pod>,
    pub count: usize,
    /// How many of the whole gang did.
    pub fitting: usize,
}

impl Engine {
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
