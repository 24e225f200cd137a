//! One decision from end to end: filter, guards, front, pick.

use std::sync::Arc;

use fearless_simd::Level;
use jiff::Timestamp;

use super::baseline::Rival;
use super::cluster::{Cluster, NodeId, NodeSet};
use super::feasibility::Feasibility;
use super::filters::{Rules, Shortages, VolumePlan};
use super::objectives::{Run, Scorer};
use super::preemption::{Preempter, Preemption};
use super::ranking::{Choices, Ranker};
use super::{Agents, courtesy, guards};
use crate::model::{Goal, Guard, Lifetime, Objective, Pod, Policy, Preset, Ranking};
use crate::pareto::Points;

/// When a pod is decided.
#[derive(Clone, Copy)]
pub struct Occasion {
    pub now: Timestamp,
    /// How many jobs of its cohort are in the queue behind it.
    pub waiting: u32,
    /// The node that it was taken from the backlog to fill.
    pub group: Option<NodeId>,
}

impl From<Timestamp> for Occasion {
    fn from(now: Timestamp) -> Self {
        Self { now, waiting: 0, group: None }
    }
}

impl Occasion {
    pub(super) fn scorer<'a>(
        self,
        cluster: &Cluster,
        pod: &'a Pod,
        policy: &'a Policy,
    ) -> Scorer<'a> {
        let run = Run::from_now(cluster, pod, policy, self.now);
        Scorer::new(cluster, pod, (goals(cluster, pod, policy), policy.long_run), run, self.waiting)
    }
}

#[derive(Default)]
pub struct Decision {
    pub feasibility: Feasibility,
    /// The feasible nodes whose room is left, for now, to another scheduler.
    pub yielded: NodeSet,
    /// Those of the rest that each guard removed.
    pub guarded: Vec<(Guard, NodeSet)>,
    pub choice: Option<Choice>,
    /// What must be done for the pod's claims before it is bound to the chosen node.
    pub volume_plan: Option<VolumePlan>,
    /// If no node is feasible: whether evicting pods would change that.
    pub preemption: Option<Preemption>,
    /// Why the pod gets no node, whatever the filters say.
    pub obstacle: Option<Arc<str>>,
    /// What else there is to say of its choice.
    pub remark: Option<Arc<str>>,
}

impl Decision {
    fn undecided(feasibility: Feasibility) -> Self {
        Self { feasibility, ..Self::default() }
    }

    pub(super) fn obstructed(why: Arc<str>) -> Self {
        Self { obstacle: Some(why), ..Self::default() }
    }

    /// The nodes that the guards left, if they were ranked.
    pub fn ranked(&self) -> NodeSet {
        let mut nodes = self.feasibility.feasible.clone();
        self.guarded
            .iter()
            .map(|(_, worse)| worse)
            .chain([&self.yielded])
            .for_each(|it| nodes.difference_with(it));
        if self.choice.as_ref().is_none_or(|choice| choice.values.is_empty()) {
            nodes.clear();
        }
        nodes
    }

    /// The pod fits, but has to yield on every such node.
    pub fn is_deferred(&self) -> bool {
        self.choice.is_none() && self.obstacle.is_none() && !self.feasibility.feasible.is_clear()
    }
}

pub struct Choice {
    pub node: NodeId,
    /// Empty if the pod went to its nominated node, or a baseline chose.
    pub values: Vec<(Objective, f32)>,
    /// Nodes with equal values count once.
    pub front_size: usize,
    /// Why it won over the front's own pick.
    pub favour: Option<Favour>,
}

/// A reason to take a node that fits less tightly than the pick, and is otherwise as good.
#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Favour {
    Group,
    /// It ends soon, so only short pods can use it.
    LastWeek,
}

impl Choice {
    fn unranked(node: NodeId) -> Self {
        Self { node, values: Vec::new(), front_size: 0, favour: None }
    }
}

/// Makes decisions, and keeps what it can use again in the next. It serves one cluster.
pub struct Decider {
    level: Level,
    pub(super) ranker: Ranker,
    shortages: Shortages,
    rival: Rival,
    preempter: Preempter,
}

impl Decider {
    pub fn new(level: Level, agents: Agents) -> Self {
        Self {
            level,
            ranker: Ranker::new(level, agents.clone()),
            shortages: Shortages::default(),
            rival: Rival::default(),
            preempter: Preempter::new(agents),
        }
    }

    pub fn level(&self) -> Level {
        self.level
    }

    pub fn decide(
        &mut self,
        cluster: &Cluster,
        pod: &Pod,
        policy: &Policy,
        occasion: Occasion,
    ) -> Decision {
        self.decide_within(cluster, pod, policy, occasion, None)
    }

    /// Like [`Self::decide`], as if there were no other nodes to go to than `bounds`.
    pub(super) fn decide_within(
        &mut self,
        cluster: &Cluster,
        pod: &Pod,
        policy: &Policy,
        occasion: Occasion,
        bounds: Option<&NodeSet>,
    ) -> Decision {
        let rules = match Rules::of(cluster, pod) {
            Ok(rules) => rules.within(bounds),
            Err(refusal) => return Decision::undecided(Feasibility::refused(cluster, refusal)),
        };

        let mut decision =
            Decision::undecided(rules.filter_knowing(self.level, &mut self.shortages));
        let mut nodes = decision.feasibility.feasible.clone();
        if nodes.is_clear() {
            let plan = || self.preempter.plan(self.level, &rules, &decision.feasibility);
            decision.preemption = (cluster.node_count() > 0).then(plan);
            return decision;
        }

        decision.yielded = courtesy::yield_room(&rules, occasion.now, &mut nodes);
        self.choose(cluster, (pod, policy), occasion, (nodes, true), &mut decision);
        decision.volume_plan =
            decision.choice.as_ref().and_then(|choice| rules.volume_plan(choice.node));
        decision
    }

    /// Like [`Self::decide`], but always chooses one of `offered`. Where our view or our rules leave
    /// none of them, the scheduler that offers them knows better.
    pub fn decide_among(
        &mut self,
        cluster: &Cluster,
        pod: &Pod,
        policy: &Policy,
        occasion: Occasion,
        offered: &NodeSet,
    ) -> Decision {
        let rules = Rules::of(cluster, pod).ok();
        let (mut feasible, mut all_fit) = (offered.clone(), false);
        if let Some(rules) = &rules {
            let ours = rules.filter_knowing(self.level, &mut self.shortages).feasible;
            all_fit = !ours.is_disjoint(offered);
            if all_fit {
                feasible.intersect_with(&ours);
            }
        }
        let mut nodes = feasible.clone();
        let yielded = rules.map(|rules| courtesy::yield_room(&rules, occasion.now, &mut nodes));
        let node_count = offered.count_ones(..);
        let feasibility = Feasibility { node_count, feasible, rejections: vec![], refusal: None };
        let mut decision = Decision::undecided(feasibility);
        match nodes.is_clear() {
            true => nodes.clone_from(&decision.feasibility.feasible),
            false => decision.yielded = yielded.unwrap_or_default(),
        }
        self.choose(cluster, (pod, policy), occasion, (nodes, all_fit), &mut decision);
        decision
    }

    fn choose(
        &mut self,
        cluster: &Cluster,
        (pod, policy): (&Pod, &Policy),
        occasion: Occasion,
        (mut nodes, all_fit): (NodeSet, bool),
        decision: &mut Decision,
    ) {
        let nominated = pod.nominated_node.as_deref().and_then(|name| cluster.find(name));
        let is_baseline = matches!(policy.ranking, Ranking::Baseline(_));
        let given = nominated.or(occasion.group.filter(|_| is_baseline));
        if let Some(node) = given.filter(|&node| nodes[node]) {
            decision.choice = Some(Choice::unranked(node));
        } else if let Ranking::Baseline(baseline) = policy.ranking {
            self.rival.keep_best(self.level, cluster, pod, baseline, &mut nodes);
            decision.choice = cluster.first_by_name(&nodes).map(Choice::unranked);
        } else if !nodes.is_clear() {
            decision.guarded = guards::apply(cluster, pod, policy, occasion.now, &mut nodes);
            let favoured = favoured(cluster, pod, occasion, &nodes);
            let (scorer, choices) = (
                occasion.scorer(cluster, pod, policy),
                Choices { cluster, nodes: &nodes, all_fit },
            );
            decision.choice = self.ranker.choose(&scorer, choices, policy.front, favoured);
        }
    }

    /// For reports: the values of the decision's feasible nodes in the order of [`goals`], and its front.
    pub fn survey(
        &mut self,
        cluster: &Cluster,
        pod: &Pod,
        policy: &Policy,
        occasion: Occasion,
        decision: &Decision,
    ) -> (Points, NodeSet) {
        let scorer = occasion.scorer(cluster, pod, policy);
        self.ranker.survey(&scorer, cluster, &decision.feasibility.feasible, &decision.ranked())
    }
}

/// Those of `nodes` that the pod should take if they are as good as the pick.
fn favoured(
    cluster: &Cluster,
    pod: &Pod,
    occasion: Occasion,
    nodes: &NodeSet,
) -> Option<(Favour, NodeSet)> {
    let (favour, mut favoured) = match occasion.group {
        Some(node) => (Favour::Group, cluster.only(node)),
        None => (Favour::LastWeek, guards::last_chances(cluster, pod, occasion.now)?),
    };
    favoured.intersect_with(nodes);
    (!favoured.is_clear()).then_some((favour, favoured))
}

/// The objectives that this pod is ranked on.
pub fn goals<'a>(cluster: &Cluster, pod: &Pod, policy: &'a Policy) -> &'a [Goal] {
    // Packing pods with no requests overloads a node, and packing services onto nodes that are
    // already paid for saves nothing.
    let packing_is_futile = || {
        pod.footprint.has_no_requests()
            || (pod.footprint.lifetime == Lifetime::Service && cluster.paid.is_clear())
    };
    match &policy.ranking {
        Ranking::Preset(Preset::Cost) if packing_is_futile() => Preset::Headroom.goals(),
        Ranking::Listed(_) if policy.headroom_fallback && packing_is_futile() => {
            Preset::Headroom.goals()
        }
        Ranking::Preset(Preset::Cost)
            if pod.footprint.lifetime == Lifetime::Job
                && (cluster.market.cheapest().is_some() || cluster.has_electricity()) =>
        {
            &Preset::COST_OF_A_JOB
        }
        ranking => ranking.goals(),
    }
}
