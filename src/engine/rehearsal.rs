//! What only a replay asks of the engine, for its autoscaler and its report.

use std::sync::Arc;

use jiff::Timestamp;

use super::queue::{Cause, Causes, Queue};
use super::{Attempt, Engine, Feasibility, NodeId, Rules, baseline};
use crate::model::{Baseline, Node, Objective, Pod, Rate, Text};

/// The nodes that one decision ranked.
pub struct Review {
    pub objectives: Vec<Objective>,
    pub candidates: Vec<Candidate>,
}

pub struct Candidate {
    pub node: Text,
    /// In the order of the objectives.
    pub values: Vec<f32>,
    pub is_on_front: bool,
}

impl Engine {
    /// An engine that does not retry parked pods by the clock, since nobody reads their messages.
    pub fn for_replay(scheduler: &str) -> Self {
        Self { queue: Queue::unread(), ..Self::new(scheduler) }
    }

    /// Places the pod out of turn, if it fits. It evicts nobody, and a pod that does not fit stays
    /// as it was.
    pub fn place(&mut self, now: Timestamp, mut pod: Pod) -> Option<Text> {
        if !pod.constraints.never_preempts {
            Arc::make_mut(&mut pod.constraints).never_preempts = true;
        }
        self.share(&mut pod);
        self.cluster.prepare_for(&pod);
        let decision = self.decide(&pod, now);
        let node = self.name_of(decision.choice?.node);
        self.queue.made_room(&pod.uid, now);
        self.queue.take_out_of_turn(&pod.uid);
        self.group_with(&pod, &node);
        self.queue.remove(&pod.uid, now);
        self.occupy(Pod { node: Some(node.clone()), started: Some(now), ..pod }, now);
        Some(node)
    }

    /// The pod is bound where it holds its room.
    pub fn confirm(&mut self, now: Timestamp, uid: &str) {
        self.queue.remove(uid, now);
    }

    /// Why the pod could not go to a new node that held only `resident`, if it could not. If other
    /// pods are in the way, it is woken when they change.
    pub fn objection(&mut self, pod: &Pod, node: Node, resident: Option<Pod>) -> Option<String> {
        let (name, resident) = (node.name.clone(), resident.map(Arc::new));
        let id = self.cluster.add_node(node);
        resident.iter().for_each(|resident| self.cluster.add_pod(resident.clone()));
        let feasibility = self.filter(pod);
        let rejection =
            feasibility.rejections.iter().find(|(_, nodes)| nodes[id]).map(|(reason, _)| reason);
        rejection
            .into_iter()
            .for_each(|reason| self.queue.also_await(&pod.uid, Causes::among_peers(reason)));
        resident.iter().for_each(|resident| drop(self.cluster.remove_pod(&resident.uid)));
        self.cluster.remove_node(&name);
        rejection
            .map(ToString::to_string)
            .or(feasibility.refusal.map(|refusal| refusal.to_string()))
    }

    /// Tells of a sort of node that an autoscaler can add, as a long-running lsmos would have seen.
    pub fn expect_sort(&mut self, node: &Node, rate: &Rate) {
        self.spares.note(node, rate);
    }

    /// Has parked pods try again, as if a node had joined.
    pub fn expect_node(&mut self) {
        self.wakes.add(Cause::NodeAdded);
    }

    /// Why a pending pod has no node, in kube-scheduler's words.
    pub fn why_pending(&self, uid: &str) -> Option<String> {
        Some(self.filter(self.queue.get(uid)?).message())
    }

    /// The nodes among which kube-scheduler would draw lots for this pod.
    pub fn favourites(&self, pod: &Pod, baseline: Baseline) -> Vec<Text> {
        let mut nodes = self.filter(pod).feasible;
        baseline::Rival::default().keep_best(
            self.decider.level(),
            &self.cluster,
            pod,
            baseline,
            &mut nodes,
        );
        nodes.ones().map(|node| self.name_of(node)).collect()
    }

    /// Scores once more the nodes that the guards left to the latest attempt.
    pub fn review(
        &mut self,
        now: Timestamp,
        Attempt { pod, decision, .. }: &Attempt,
    ) -> Option<Review> {
        let choice = decision.choice.as_ref().filter(|choice| choice.favour.is_none());
        let values = &choice.filter(|choice| !choice.values.is_empty())?.values;
        let placed = self.cluster.remove_pod(&pod.uid)?;
        let (points, front) = self.survey(pod, decision, now);
        self.cluster.add_pod(placed);

        let ranked = decision.ranked();
        let ranked = points.ids().enumerate().filter(|&(_, id)| ranked[id as NodeId]);
        let candidates = ranked.map(|(index, id)| Candidate {
            node: self.name_of(id as NodeId),
            values: points.values(index).collect(),
            is_on_front: front.contains(id as NodeId),
        });
        let objectives = values.iter().map(|&(objective, _)| objective).collect();
        Some(Review { objectives, candidates: candidates.collect() })
    }

    fn filter(&self, pod: &Pod) -> Feasibility {
        match Rules::of(&self.cluster, pod) {
            Ok(rules) => rules.filter(self.decider.level()),
            Err(refusal) => Feasibility::refused(&self.cluster, refusal),
        }
    }
}
