//! Tries a gang's members on some nodes, one after another, each by the usual decision.

use std::sync::Arc;

use foldhash::HashSet;

use super::roster::{Roster, are_alike};
use super::vigil::Vigil;
use crate::engine::sandbox::Sandbox;
use crate::engine::{Decision, NodeId, NodeSet, Occasion, Preemption, Rejection};
use crate::model::{Pod, Text};

/// What a member does that finds no room.
#[derive(Clone, Copy)]
pub enum Recourse<'a> {
    None,
    Preempt,
    /// It takes a node whose pods will have to leave. Those of these gangs will not.
    Await(&'a [Text]),
}

pub struct Seat {
    pub pod: Arc<Pod>,
    pub node: NodeId,
    /// `None` if it has to await its room.
    pub decision: Option<Decision>,
}

#[derive(Default)]
pub struct Seating {
    pub seats: Vec<Seat>,
    /// The first member of each shape that found no node.
    pub misfits: Vec<(Arc<Pod>, Decision)>,
    /// Some of the room that it awaits is held by services.
    pub awaits_services: bool,
}

impl Seat {
    pub fn victims(&self) -> &[Arc<Pod>] {
        match self.decision.as_ref().and_then(|decision| decision.preemption.as_ref()) {
            Some(Preemption::Evict { victims, .. }) => victims,
            _ => &[],
        }
    }
}

/// How often the members that found no node get to choose first.
const MOST_RETRIES: usize = 2;

/// Seats as many as fit. With a `goal`, it gives up once it cannot seat so many.
pub fn seat(
    sandbox: &mut Sandbox,
    roster: &Roster,
    nodes: &NodeSet,
    recourse: Recourse,
    goal: usize,
) -> Seating {
    let mut order = roster.members.clone();
    let mut best = seat_in_order(sandbox, (roster, &order), nodes, recourse, goal);
    let shapes = |it: &Seating| HashSet::from_iter(it.misfits.iter().map(|(pod, _)| pod.shape()));
    let mut misfits = shapes(&best);
    for _ in 0..MOST_RETRIES {
        let can_wait = |pod: &Arc<Pod>| !misfits.contains(&pod.shape());
        if best.seats.len() >= goal.max(roster.quorum()) || order.is_sorted_by_key(can_wait) {
            break;
        }
        order.sort_by_cached_key(can_wait);
        let seating = seat_in_order(sandbox, (roster, &order), nodes, recourse, goal);
        misfits = shapes(&seating);
        if seating.seats.len() > best.seats.len() {
            best = seating;
        }
    }
    best
}

fn seat_in_order(
    outer: &mut Sandbox,
    (roster, order): (&Roster, &[Arc<Pod>]),
    nodes: &NodeSet,
    recourse: Recourse,
    goal: usize,
) -> Seating {
    let (mut sandbox, mut seating) = (outer.within(), Seating::default());
    // A member may need another to be placed first.
    let has_attractions = roster.members.iter().any(|pod| !pod.constraints.affinity.is_empty());
    let (mut rest, mut vigil) = (order.to_vec(), None);
    loop {
        let (seated, count) = (seating.seats.len(), rest.len());
        seating.misfits.clear();
        for (nth, pod) in std::mem::take(&mut rest).into_iter().enumerate() {
            let recourse =
                if seating.seats.len() < roster.quorum() { recourse } else { Recourse::None };
            let behind = (count - nth - 1) as u32;
            if !seating.try_member(&mut sandbox, &pod, (nodes, behind), recourse, &mut vigil) {
                rest.push(pod);
                if !has_attractions && roster.members.len() - rest.len() < goal {
                    return seating;
                }
            }
        }
        if !has_attractions || rest.is_empty() || seating.seats.len() == seated {
            return seating;
        }
    }
}

impl Seating {
    fn try_member(
        &mut self,
        sandbox: &mut Sandbox,
        pod: &Arc<Pod>,
        (nodes, behind): (&NodeSet, u32),
        recourse: Recourse,
        vigil: &mut Option<Vigil>,
    ) -> bool {
        let like_it = self.misfits.last().filter(|(other, _)| are_alike(other, pod));
        let is_first_of_shape = like_it.is_none();
        // Labels matter only to the rules about other pods.
        let is_foregone = like_it.is_some_and(|(other, decision)| {
            let mut reasons = decision.feasibility.rejections.iter().map(|(reason, _)| reason);
            other.labels == pod.labels || !reasons.any(Rejection::depends_on_labels)
        });
        if !is_foregone {
            let occasion = Occasion { waiting: behind, ..sandbox.now.into() };
            let decision = sandbox.engine.decide_within(pod, occasion, Some(nodes));
            let node = match (&decision.choice, &decision.preemption, recourse) {
                (Some(choice), ..) => Some(choice.node),
                (_, Some(Preemption::Evict { node, victims }), Recourse::Preempt) => {
                    victims.iter().for_each(|victim| sandbox.lift(&victim.uid));
                    Some(*node)
                }
                _ => None,
            };
            if let Some(node) = node {
                sandbox.place(pod, node);
                if let Some(plan) = &decision.volume_plan {
                    sandbox.engine.cluster.facts.promise(&pod.uid, plan.clone());
                }
                self.seats.push(Seat { pod: pod.clone(), node, decision: Some(decision) });
                return true;
            }
            self.misfits.extend(is_first_of_shape.then(|| (pod.clone(), decision)));
        }
        let Recourse::Await(staying) = recourse else { return false };
        let cluster = &sandbox.engine.cluster;
        vigil.take_if(|vigil| !are_alike(&vigil.pod, pod));
        let vigil = vigil.get_or_insert_with(|| Vigil::new(cluster, pod, nodes));
        let Some((node, awaits_services)) = vigil.next(cluster, pod, staying) else { return false };
        self.awaits_services |= awaits_services;
        sandbox.place(pod, node);
        self.seats.push(Seat { pod: pod.clone(), node, decision: None });
        true
    }
}
