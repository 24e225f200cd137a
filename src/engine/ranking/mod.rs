//! Finds the front of the nodes that the guards leave, and picks one.

mod found;
mod pick;
mod search;

use fearless_simd::{Level, dispatch, prelude::*};
use fearless_simd_macros::simd;

use super::blackboards::{Blackboards, Selection};
use super::cluster::{Cluster, NodeId, NodeSet};
use super::objectives::{Scorer, Values};
use super::{Agents, Choice, Favour};
use crate::model::{FrontMethod, Goal};
use crate::pareto::{FrontFinder, Method, Points, each_lane};
use found::Found;
use pick::Limits;
use search::Quest;

/// With only one node in this many in question, most groups hold none, and they are read one by one.
const SPARSE: usize = 64;

/// Keeps the blackboards of one cluster, and its buffers from one decision to the next.
pub struct Ranker {
    level: Level,
    agents: Agents,
    boards: Blackboards,
    /// By agent. The first ends up with the whole front.
    finds: Vec<Found>,
    distances: Vec<f32>,
}

/// The nodes to choose among.
#[derive(Clone, Copy)]
pub struct Choices<'a> {
    pub cluster: &'a Cluster,
    pub nodes: &'a NodeSet,
    /// Whether each is known to have room for the pod.
    pub all_fit: bool,
}

impl Ranker {
    pub fn new(level: Level, agents: Agents) -> Self {
        let (boards, finds, distances) = Default::default();
        Self { level, agents, boards, finds, distances }
    }

    pub fn choose(
        &mut self,
        scorer: &Scorer,
        choices: Choices,
        method: FrontMethod,
        favoured: Option<(Favour, NodeSet)>,
    ) -> Option<Choice> {
        let method = match method {
            FrontMethod::Lsh => Method::Lsh,
            FrontMethod::KMeans => Method::KMeans,
            FrontMethod::Kung => Method::Kung,
        };
        self.find_front(scorer, choices, method);
        let (best, limits) = self.pick(scorer.goals)?;
        let Some((favour, nodes)) = favoured.filter(|(_, nodes)| !nodes[best.node]) else {
            return Some(best);
        };
        self.find_front(scorer, Choices { nodes: &nodes, ..choices }, method);
        let (other, _) = self.pick(scorer.goals)?;
        Some(match pick::gives_up_only_fit(scorer.goals, &limits, &best.values, &other.values) {
            true => Choice { favour: Some(favour), front_size: best.front_size, ..other },
            false => best,
        })
    }

    /// For reports: the values of every one of `nodes`, and the front of those `among` them.
    pub fn survey(
        &mut self,
        scorer: &Scorer,
        cluster: &Cluster,
        nodes: &NodeSet,
        among: &NodeSet,
    ) -> (Points, NodeSet) {
        self.boards.follow(self.level, cluster);
        let [values, mut front] = [nodes, among].map(|nodes| {
            let selection = Selection::of(&self.boards, nodes.ones());
            dispatch!(self.level, simd => score_all(simd, scorer, &selection))
        });
        FrontFinder::new(self.level).retain_front(&mut front, Method::default());
        (values, front.ids().map(|id| id as NodeId).collect())
    }

    /// The front of a union is the front of the parts' fronts.
    fn find_front(&mut self, scorer: &Scorer, choices: Choices, method: Method) {
        let (Self { level, agents, boards, finds, .. }, nodes) = (self, choices.nodes);
        boards.follow(*level, choices.cluster);
        let (selection, roots) = if has_at_most(nodes, nodes.len() / SPARSE) {
            (Selection::of(boards, nodes.ones()), Vec::new())
        } else {
            let exceptions = scorer.exceptions(boards).filter(|&node| nodes[node]);
            (Selection::of(boards, exceptions), boards.roots(*level, nodes))
        };
        finds.resize_with(agents.count(|| false), || Found::new(*level));
        let all_fit = choices.all_fit;
        let quest = Quest { boards, scorer, nodes, all_fit, selection, roots, agents: finds.len() };
        agents.work(finds, |nth, found| {
            found.reset(scorer.goals.len(), method);
            quest.search(*level, nth, found);
        });
        let (first, others) = finds.split_first_mut().expect("there is an agent");
        others.iter().for_each(|other| first.take_in(other));
        first.thin();
    }

    fn pick(&mut self, goals: &[Goal]) -> Option<(Choice, Limits)> {
        let front = &self.finds[0].front;
        let (best, limits) = pick::best(self.level, front, goals, &mut self.distances);
        let index = best.min_by_key(|&index| self.boards.name(front.id(index)))?;
        let values = goals.iter().map(|goal| goal.objective).zip(front.values(index)).collect();
        let node = front.id(index) as NodeId;
        Some((Choice { node, values, front_size: front.distinct_count(), favour: None }, limits))
    }
}

fn has_at_most(nodes: &NodeSet, most: usize) -> bool {
    let mut counts =
        nodes.as_slice().iter().filter(|word| **word != 0).map(|word| word.count_ones() as usize);
    counts.try_fold(most, usize::checked_sub).is_some()
}

#[simd]
fn score_all<S: Simd>(simd: S, scorer: &Scorer, selection: &Selection) -> Points {
    let (mut points, mut values) = (Points::new(scorer.goals.len()), Values::default());
    for group in selection.leaves() {
        scorer.score(simd, group, &mut values);
        for lane in each_lane(group.page.lanes) {
            let values = values[..scorer.goals.len()].iter().map(|values| values[lane]);
            points.push(group.page.entries[lane], values);
        }
    }
    points
}
