//! What a search must agree with: a scan of every node, and a search by any other number of agents.

use std::sync::LazyLock;

use fearless_simd::Level;
use lsmos::engine::{Agents, Attempt, Cluster, Decider, Decision, Occasion, goals};
use lsmos::model::{Goal, LabelSelector, Policy};

use super::*;

/// Engines with 1, 2 and 7 agents, which hear the same and must do the same.
pub struct Crews([Engine; 3]);

impl Crews {
    pub fn within(territory: &LabelSelector) -> Self {
        static AGENTS: LazyLock<[Agents; 3]> =
            LazyLock::new(|| [1, 2, 7].map(|count| Agents::exactly(count).unwrap()));
        Self(
            AGENTS
                .clone()
                .map(|agents| Engine::new("lsmos").with_agents(agents).within(territory.clone())),
        )
    }

    pub fn engine(&self) -> &Engine {
        &self.0[0]
    }

    pub fn apply(&mut self, now: Timestamp, change: Change) {
        self.0.iter_mut().for_each(|engine| engine.apply(now, change.clone()));
    }

    pub fn attempt(&mut self, now: Timestamp) -> Option<Attempt> {
        let [first, others @ ..] = self.0.each_mut().map(|engine| engine.attempt(now));
        others.iter().for_each(|other| assert_eq!(gist(other), gist(&first)));
        first
    }

    pub fn decide(&mut self, pod: &Pod, now: Timestamp) -> Decision {
        let [first, others @ ..] = self.0.each_mut().map(|engine| engine.decide(pod, now));
        let gist = |it: &Decision| (it.to_string(), it.choice.as_ref().map(|choice| choice.node));
        others.iter().for_each(|other| assert_eq!(gist(other), gist(&first)));
        first
    }
}

fn gist(attempt: &Option<Attempt>) -> Option<impl PartialEq + std::fmt::Debug> {
    attempt.as_ref().map(|it| (&it.pod, &it.node, it.decision.to_string(), &it.evictions, &it.held))
}

/// Scores every node that the guards left, on boards that are written afresh, and compares them all.
pub fn check(
    cluster: &Cluster,
    (pod, policy): (&Pod, &Policy),
    occasion: Occasion,
    decision: &Decision,
) {
    let Some(choice) = decision.choice.as_ref().filter(|it| !it.values.is_empty()) else { return };
    let (points, _) =
        Decider::new(Level::new(), Agents::One).survey(cluster, pod, policy, occasion, decision);
    let (ranked, name) = (decision.ranked(), |id: u32| &cluster.host(id as usize).node.name);
    let nodes = points.ids().enumerate().filter(|&(_, id)| ranked[id as usize]);
    let mut nodes =
        Vec::from_iter(nodes.map(|(nth, id)| (Vec::from_iter(points.values(nth)), name(id))));

    // In this order, no node is dominated by a later one, and the first of equals is first by name.
    nodes.sort_by(|a, b| a.partial_cmp(b).unwrap());
    let mut front = Vec::<(Vec<f32>, _)>::new();
    for (ours, name) in nodes {
        if !front.iter().any(|(theirs, _)| theirs.iter().zip(&ours).all(|(a, b)| a <= b)) {
            front.push((ours, name));
        }
    }
    assert_eq!(choice.front_size, front.len(), "{decision}");
    if choice.favour.is_none() {
        let values = Vec::from_iter(choice.values.iter().map(|&(_, value)| value));
        assert_eq!((values, name(choice.node as u32)), pick(front, goals(cluster, pod, policy)));
    }
}

/// As docs/placement.md puts it.
fn pick<Name: Ord>(mut front: Vec<(Vec<f32>, Name)>, goals: &[Goal]) -> (Vec<f32>, Name) {
    let extent = |front: &[(Vec<f32>, Name)], nth: usize| {
        let values = front.iter().map(|(values, _)| values[nth]);
        values.fold((f32::MAX, f32::MIN), |(least, most), it| (least.min(it), most.max(it)))
    };
    let extents = Vec::from_iter((0..goals.len()).map(|nth| extent(&front, nth)));
    for (nth, within) in goals.iter().enumerate().filter_map(|(nth, it)| Some((nth, it.within?))) {
        let (best, _) = extent(&front, nth);
        front.retain(|(values, _)| values[nth] <= best + best.abs() * within);
    }
    let distance = |values: &[f32]| -> f32 {
        let each =
            values.iter().zip(goals).zip(&extents).filter(|(_, (ideal, worst))| worst > ideal);
        each.map(|((value, goal), (ideal, worst))| {
            goal.weight
                * ((value - ideal) * (worst - ideal).max(ideal.abs() * 1e-4).recip()).powi(2)
        })
        .sum()
    };
    let order = |a: &(Vec<f32>, Name), b: &(Vec<f32>, Name)| {
        distance(&a.0).total_cmp(&distance(&b.0)).then(a.1.cmp(&b.1))
    };
    front.into_iter().min_by(order).unwrap()
}
