//! Decisions among the nodes that another scheduler offers, having checked the hard rules itself.

use std::sync::Arc;

use jiff::Timestamp;

use super::{Attempt, Engine, NodeSet, preemption};
use crate::model::{Pod, Text};

/// Evictions that would make room for a pod on one node.
pub struct Proposal<'a> {
    pub node: &'a str,
    pub victims: Vec<&'a str>,
    pub broken_budgets: usize,
}

impl Engine {
    /// Places the pod on the best of `offered`, in place of any earlier pick. It holds its room there
    /// until it is seen bound, or is said to be gone.
    pub fn pick_among(&mut self, now: Timestamp, mut pod: Pod, offered: &NodeSet) -> Attempt {
        self.cluster.advance(now);
        self.share(&mut pod);
        let pod = Arc::new(pod);
        // The request may be older than what the watch has shown.
        let is_bound = self.cluster.placed(&pod.uid).is_some() && !self.is_picked(&pod.uid);
        if !is_bound {
            self.remove_pod(&pod.uid, now);
            self.cluster.prepare_for(&pod);
        }
        let (policy, occasion) = (self.policies.of(&pod).1, self.occasion(&pod, now));
        let decision = self.decider.decide_among(&self.cluster, &pod, policy, occasion, offered);
        let node = decision.choice.as_ref().map(|choice| self.name_of(choice.node));
        if let Some(node) = node.as_ref().filter(|_| !is_bound) {
            self.queue.put_taken(pod.clone(), now);
            self.move_pick(now, &pod.uid, node);
        }
        Attempt { pod, node, decision, held: None, evictions: Vec::new() }
    }

    pub fn is_picked(&self, uid: &str) -> bool {
        self.queue.is_taken(uid)
    }

    /// The other scheduler has the last word on the node.
    pub fn move_pick(&mut self, now: Timestamp, uid: &str, node: &Text) {
        if let Some(pod) = self.queue.get(uid).filter(|_| self.is_picked(uid)) {
            let pod = Pod { node: Some(node.clone()), started: Some(now), ..Pod::clone(pod) };
            self.occupy(pod, now);
        }
    }

    /// The node on which we would preempt. `None` if we have not seen every node and victim.
    pub fn choose_proposal(&self, proposals: &[Proposal]) -> Option<Text> {
        preemption::least_harmful(&self.cluster, proposals).map(|node| self.name_of(node))
    }
}
