//! Whether a gang starts, preempts or waits. Nothing is changed.

use std::sync::Arc;

use jiff::Timestamp;

use super::domains::arrange;
use super::roster::Roster;
use super::seating::{Recourse, Seating};
use crate::engine::Engine;
use crate::engine::sandbox::Sandbox;
use crate::model::{Pod, Resources};

#[derive(Clone, Copy, PartialEq)]
pub enum Outcome {
    Start,
    /// Its seats have victims, or had some that are still leaving.
    Preempt,
    /// It has to yield to another scheduler for a moment.
    Defer,
    /// Too few of its members exist.
    Gather,
    Wait,
}

pub struct Verdict {
    pub outcome: Outcome,
    pub seating: Seating,
    /// How many members fit as things are.
    pub fitting: usize,
    /// For the members that get no node now.
    pub why: String,
    /// The nodes have too little in all, whether or not the members fit.
    pub lacks_total: bool,
}

impl Engine {
    /// A cluster in which no room is held for the gang's members, nor for a collector that comes after it.
    pub(super) fn sandbox_for(&mut self, roster: &Roster, now: Timestamp) -> Sandbox<'_> {
        let gangs = &self.queue.gangs;
        let junior = gangs.collector.iter().filter(|(other, _)| gangs.outranks(&roster.key, other));
        let holders = Vec::from_iter(junior.flat_map(|(key, _)| self.queue.members(key)));
        let mut sandbox = Sandbox::new(self, now);
        roster.members.iter().chain(&holders).for_each(|pod| sandbox.lift(&pod.uid));
        sandbox
    }

    pub(super) fn judge(&mut self, roster: &Roster, now: Timestamp) -> Verdict {
        let Roster { key, members, .. } = roster;
        let (quorum, shortfall) = (roster.quorum(), self.total_lacked_by(roster));
        let mut sandbox = self.sandbox_for(roster, now);
        let seating = arrange(&mut sandbox, roster, Recourse::None);
        let (fitting, lacks_total) = (seating.seats.len(), shortfall.is_some());
        let lack = lack_of(roster, &seating);
        let verdict =
            |outcome, seating, why| Verdict { outcome, seating, fitting, why, lacks_total };
        if members.len() < quorum {
            let why = format!("gang {key} needs {quorum} pods, and has {} so far", members.len());
            return verdict(Outcome::Gather, seating, why);
        }
        if let Some(why) = shortfall.filter(|_| fitting >= quorum) {
            return verdict(Outcome::Wait, seating, format!("gang {key} cannot start: {why}"));
        }
        if fitting >= quorum {
            return verdict(Outcome::Start, seating, format!("gang {key} has started, but {lack}"));
        }
        let more = if roster.running > 0 { " more" } else { "" };
        let why =
            format!("gang {key} needs {quorum}{more} at once, and {fitting} would fit; {lack}");
        if seating.misfits.iter().any(|(_, decision)| decision.is_deferred()) {
            return verdict(Outcome::Defer, seating, why);
        }
        match (!lacks_total).then(|| preemption(&mut sandbox, roster)).flatten() {
            Some(seating) => verdict(Outcome::Preempt, seating, why),
            None => verdict(Outcome::Wait, seating, why),
        }
    }

    /// Why the nodes have too little in all for a gang that has yet to begin.
    fn total_lacked_by(&self, roster: &Roster) -> Option<String> {
        let pod = roster.members.first().filter(|_| roster.running == 0)?;
        let least = roster.pod_group.as_ref().map(|group| &group.min_resources);
        let Some(least) = least.filter(|&least| *least != Resources::default()) else {
            return self.promised_away(pod, &roster.least_requests());
        };
        let is_victim = |other: &Pod| crate::engine::preemption::is_lower(other, pod);
        let goes = self.may_preempt(pod).then_some(&is_victim as _);
        let (resource, _) = self.shortfall(pod, least, goes)?;
        Some(format!("too little {resource} is free for its minResources"))
    }

    fn may_preempt(&self, pod: &Pod) -> bool {
        !pod.constraints.never_preempts && self.cluster.has_pod_below(pod.footprint.priority)
    }

    pub(super) fn could_preempt(&self, roster: &Roster) -> bool {
        roster.members.iter().any(|pod| self.may_preempt(pod) || pod.nominated_node.is_some())
    }
}

/// A seating of the whole quorum, with victims.
fn preemption(sandbox: &mut Sandbox, roster: &Roster) -> Option<Seating> {
    sandbox.engine.could_preempt(roster).then_some(())?;
    let cluster = &sandbox.engine.cluster;
    let nodes =
        roster.members.iter().filter_map(|pod| cluster.find(pod.nominated_node.as_deref()?));
    let pods = nodes.flat_map(|node| &cluster.host(node).pods);
    let leaving: Vec<Arc<Pod>> =
        pods.filter(|pod| cluster.is_being_preempted(pod)).cloned().collect();
    leaving.iter().for_each(|pod| sandbox.lift(&pod.uid));
    Some(arrange(sandbox, roster, Recourse::Preempt)).filter(|it| it.seats.len() >= roster.quorum())
}

fn lack_of(roster: &Roster, seating: &Seating) -> String {
    const MOST_SHAPES: usize = 3;
    let within = roster.topology.iter().map(|key| format!(" within one {key}"));
    let within = String::from_iter(within);
    let lacks = seating.misfits.iter().take(MOST_SHAPES).map(|(pod, decision)| {
        let whom = if seating.misfits.len() > 1 { &pod.name } else { "the rest" };
        format!("for {whom}{within}, {}", decision.feasibility.message())
    });
    Vec::from_iter(lacks).join(" And ")
}
