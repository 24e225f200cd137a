//! Changes to the cluster that are only tried out.
//!
//! Invariant: the cluster ends as it began, and no waiting pod hears of them.

use std::sync::Arc;

use jiff::Timestamp;

use super::{Engine, NodeId};
use crate::model::{Pod, Uid};

pub struct Sandbox<'a> {
    pub engine: &'a mut Engine,
    pub now: Timestamp,
    steps: Vec<Step>,
}

enum Step {
    /// With the latest start in its gang until then.
    Placed(Uid, Option<Timestamp>),
    Lifted(Arc<Pod>),
    LiftedNominee(Arc<Pod>),
}

impl<'a> Sandbox<'a> {
    pub fn new(engine: &'a mut Engine, now: Timestamp) -> Self {
        Self { engine, now, steps: Vec::new() }
    }

    /// One whose changes are undone before these are.
    pub fn within(&mut self) -> Sandbox<'_> {
        Sandbox::new(self.engine, self.now)
    }

    pub fn place(&mut self, pod: &Pod, node: NodeId) {
        let node = Some(self.engine.name_of(node));
        let last_start = pod.gang().and_then(|gang| self.engine.cluster.members(gang)?.last_start);
        self.engine.cluster.add_pod(Arc::new(Pod { node, started: Some(self.now), ..pod.clone() }));
        self.steps.push(Step::Placed(pod.uid.clone(), last_start));
    }

    /// Frees the room that the pod holds, whether it is placed or a nominee.
    pub fn lift(&mut self, uid: &str) {
        let cluster = &mut self.engine.cluster;
        let placed = cluster.remove_pod(uid).map(Step::Lifted);
        self.steps.extend(placed.or_else(|| cluster.remove_nominee(uid).map(Step::LiftedNominee)));
    }

    /// Keeps the changes that `work` makes only if it succeeds.
    pub fn all_or_none<T, E>(
        &mut self,
        work: impl FnOnce(&mut Self) -> Result<T, E>,
    ) -> Result<T, E> {
        let before = self.steps.len();
        work(self).inspect_err(|_| self.undo_from(before))
    }

    fn undo_from(&mut self, step: usize) {
        let cluster = &mut self.engine.cluster;
        for step in self.steps.drain(step..).rev() {
            match step {
                Step::Placed(uid, last_start) => {
                    if let Some(gang) = cluster.remove_pod(&uid).as_deref().and_then(Pod::gang) {
                        cluster.restore_last_start(gang, last_start);
                    }
                    cluster.facts.withdraw(&uid);
                }
                Step::Lifted(pod) => cluster.add_pod(pod),
                Step::LiftedNominee(pod) => cluster.add_nominee(pod),
            }
        }
    }
}

impl Drop for Sandbox<'_> {
    fn drop(&mut self) {
        self.undo_from(0);
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::engine::Change;
    use crate::model::{Footprint, Gang, Node};

    /// A PodGroup's promise runs from then.
    #[test]
    fn a_trial_is_not_a_gang_s_latest_start() {
        let (mut engine, began) = (Engine::new("lsmos"), Timestamp::UNIX_EPOCH);
        let gang = Some(Gang { key: "g".into(), ..Gang::default() }.into());
        let member =
            Pod { footprint: Footprint { gang, ..Footprint::default() }.into(), ..Pod::default() };
        let driver = Pod {
            uid: "driver".into(),
            node: Some("a".into()),
            started: Some(began),
            ..member.clone()
        };
        engine.apply(began, Change::Node(Node { name: "a".into(), ..Node::default() }));
        engine.apply(began, Change::Pod(driver));
        let node = engine.cluster.find("a").unwrap();
        Sandbox::new(&mut engine, Timestamp::constant(500, 0)).place(&member, node);
        assert_eq!(engine.cluster.members("g").unwrap().last_start, Some(began));
    }
}
