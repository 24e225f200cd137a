//! Scores the nodes that the guards leave, finds their front, and picks one.

use fearless_simd::Level;
use smallvec::SmallVec;

use super::cluster::{BLOCK, Cluster, NodeId, NodeSet};
use super::memo::Memo;
use super::objectives::{Premises, Scorer};
use super::pick::Limits;
use super::{Choice, Favour, Occasion, goals, pick};
use crate::model::{FrontMethod, Goal, Pod, Policy};
use crate::pareto::{FrontFinder, Method, Points};

const STRETCH: usize = 4;
/// With fewer nodes to rank, it is as quick to rank them afresh.
const MANY_NODES: usize = 4 * STRETCH * BLOCK;

/// Keeps its buffers from one decision to the next.
pub struct Ranker {
    level: Level,
    finder: FrontFinder,
    points: Points,
    distances: Vec<f32>,
    /// For the replicas of one workload, in one second.
    memo: Memo<Premises, LocalFront, STRETCH>,
}

/// The front of a stretch, in which the first by name stands for all the nodes that equal it.
#[derive(Default)]
struct LocalFront {
    points: Points,
    /// Each point's node, and how many it stands for.
    equals: Vec<(NodeId, usize)>,
}

impl Ranker {
    pub fn new(level: Level) -> Self {
        let (points, distances, memo) = Default::default();
        Self { level, finder: FrontFinder::new(level), points, distances, memo }
    }

    pub fn choose(
        &mut self,
        cluster: &Cluster,
        pod: &Pod,
        policy: &Policy,
        occasion: Occasion,
        nodes: &NodeSet,
        favoured: Option<(Favour, NodeSet)>,
    ) -> Option<Choice> {
        let (goals, method) = (goals(cluster, pod, policy), method(policy.front));
        let scorer = occasion.scorer(cluster, pod, policy);
        let (best, limits) = self.rank(cluster, pod, (goals, method), &scorer, nodes)?;
        let Some((favour, nodes)) = favoured.filter(|(_, nodes)| !nodes[best.node]) else {
            return Some(best);
        };
        let blocks = nodes.minimum()? / BLOCK..nodes.maximum()? / BLOCK + 1;
        scorer.score(self.level, &nodes, blocks, &mut self.points);
        self.finder.retain_front(&mut self.points, method);
        let (other, _) = self.pick(cluster, goals, best.front_size)?;
        let is_as_good = pick::gives_up_only_fit(goals, &limits, &best.values, &other.values);
        Some(if is_as_good { Choice { favour: Some(favour), ..other } } else { best })
    }

    fn rank(
        &mut self,
        cluster: &Cluster,
        pod: &Pod,
        (goals, method): (&[Goal], Method),
        scorer: &Scorer,
        nodes: &NodeSet,
    ) -> Option<(Choice, Limits)> {
        let reuses = nodes.count_ones(..) >= MANY_NODES
            && self.memo.recall(&pod.footprint, scorer.premises());
        let Self { level, finder, points, memo, .. } = self;
        if reuses {
            memo.refresh(cluster, nodes, |blocks, local| {
                scorer.score(*level, nodes, blocks, points);
                finder.retain_front(points, method);
                local.take_distinct(cluster, points);
            });
            points.reset(goals.len());
            memo.results().for_each(|local| points.append(&local.points));
        } else {
            scorer.score(*level, nodes, 0..cluster.blocks().len(), points);
        }
        finder.retain_front(points, method);
        let front_size = match reuses {
            true => points
                .ids()
                .map(|id| memo.of_block(id as NodeId / BLOCK).equals_of(id as NodeId))
                .sum(),
            false => points.len(),
        };
        self.pick(cluster, goals, front_size)
    }

    /// The values of any nodes in the order of [`goals`], and the front of those `among` them.
    pub fn survey(
        &mut self,
        scorer: &Scorer,
        cluster: &Cluster,
        nodes: &NodeSet,
        among: &NodeSet,
    ) -> (Points, NodeSet) {
        let (mut values, all) = (Points::default(), 0..cluster.blocks().len());
        scorer.score(self.level, nodes, all.clone(), &mut values);
        scorer.score(self.level, among, all, &mut self.points);
        self.finder.retain_front(&mut self.points, Method::default());
        (values, self.points.ids().map(|id| id as NodeId).collect())
    }

    fn pick(
        &mut self,
        cluster: &Cluster,
        goals: &[Goal],
        front_size: usize,
    ) -> Option<(Choice, Limits)> {
        let front = &self.points;
        let mut tied = cluster.no_nodes();
        let (best, limits) = pick::best(self.level, front, goals, &mut self.distances);
        best.for_each(|index| tied.insert(front.id(index) as NodeId));
        let node = cluster.first_by_name(&tied)?;
        let index = front.ids().position(|id| id as NodeId == node)?;
        let values = goals.iter().map(|goal| goal.objective).zip(front.values(index)).collect();
        Some((Choice { node, values, front_size, favour: None }, limits))
    }
}

impl LocalFront {
    fn take_distinct(&mut self, cluster: &Cluster, front: &Points) {
        let name = |node: NodeId| cluster.host(node).node.name.as_str();
        let mut firsts = SmallVec::<[usize; 16]>::new();
        self.equals.clear();
        for (index, node) in front.ids().map(|id| id as NodeId).enumerate() {
            match firsts.iter().position(|&first| front.values(first).eq(front.values(index))) {
                Some(nth) => {
                    let (first, count) = self.equals[nth];
                    self.equals[nth] =
                        (std::cmp::min_by_key(first, node, |&it| name(it)), count + 1);
                }
                None => {
                    firsts.push(index);
                    self.equals.push((node, 1));
                }
            }
        }
        self.points.reset(front.objectives());
        for (first, &(node, _)) in firsts.into_iter().zip(&self.equals) {
            self.points.push(node as u32, front.values(first));
        }
    }

    fn equals_of(&self, node: NodeId) -> usize {
        self.equals.iter().find(|&&(first, _)| first == node).map_or(0, |&(_, count)| count)
    }
}

fn method(front: FrontMethod) -> Method {
    match front {
        FrontMethod::Lsh => Method::Lsh,
        FrontMethod::KMeans => Method::KMeans,
        FrontMethod::Kung => Method::Kung,
    }
}
