//! Properties that hold under any sequence of changes.

use fastrand::Rng;
use fearless_simd::Level;
use lsmos::engine::{Agents, Attempt, Change, Decider, Decision, Engine, Occasion};
use lsmos::model::{DEFAULT_POLICY, FrontMethod, LabelSelector, Policy, Requirement, Test};
use lsmos::pareto::vector_levels;
use proptest::prelude::*;
use proptest::test_runner::RngSeed;

use super::generator::Generator;
use super::reference::World;
use super::scan::{self, Crews};
use super::*;

const STEPS: i64 = 250;

/// An engine that has seen only the present state of `world`, and that in another order.
fn rebuilt(world: &World, policy: &Policy, now: Timestamp) -> Engine {
    let mut engine = Engine::new("lsmos");
    world.pods.values().rev().for_each(|pod| engine.apply(now, Change::Pod(pod.clone())));
    engine.apply(now, Change::Policy(DEFAULT_POLICY.into(), Some(policy.clone())));
    world.nodes.values().rev().for_each(|node| engine.apply(now, Change::Node(node.clone())));
    engine
}

fn check_attempt(
    engine: &Engine,
    world: &World,
    attempt: &Attempt,
    level: Level,
    front: FrontMethod,
    now: Timestamp,
) {
    let name_of = |engine: &Engine, id| engine.cluster().host(id).node.name.clone();
    let feasible = attempt.decision.feasibility.feasible.ones();
    let mut feasible: Vec<_> = feasible.map(|id| name_of(engine, id)).collect();
    feasible.sort();
    assert_eq!(feasible, world.feasible(&attempt.pod));
    assert_eq!(attempt.node.is_some(), !feasible.is_empty());
    assert!(attempt.node.as_ref().is_none_or(|node| feasible.contains(node)));

    let policy = Policy { front, ..engine.policies().default_policy().clone() };
    let fresh = rebuilt(world, &policy, now);
    let is_grouped = attempt.decision.choice.as_ref().is_some_and(|it| it.favour.is_some());
    let group =
        attempt.node.as_ref().filter(|_| is_grouped).and_then(|it| fresh.cluster().find(it));
    let occasion = Occasion { group, ..engine.occasion(&attempt.pod, now) };
    let decision =
        Decider::new(level, Agents::One).decide(fresh.cluster(), &attempt.pod, &policy, occasion);
    scan::check(fresh.cluster(), (&attempt.pod, &policy), occasion, &decision);
    // Victims that were chosen earlier are history, and do change what preemption says.
    let ranking = |decision: &Decision| decision.choice.is_some().then(|| decision.to_string());
    assert_eq!(ranking(&decision), ranking(&attempt.decision), "{front:?} at {level:?}");
    assert_eq!(decision.choice.map(|choice| name_of(&fresh, choice.node)), attempt.node);
}

fn run(seed: u64, node_names: usize) {
    let mut generator = Generator { rng: Rng::with_seed(seed), node_names };
    let (mut crews, mut world, mut binding) =
        (Crews::within(&LabelSelector::default()), World::default(), Vec::new());
    for node in (0..node_names * 2).map(|_| generator.node()) {
        world.nodes.insert(node.name.clone(), node.clone());
        crews.apply(at(0), Change::Node(node));
    }
    // The run is shorter than a parked pod's longest wait, so only wake-ups can place one.
    for step in 0..STEPS {
        crews.apply(at(step), generator.change(&mut world, &mut binding, step));
        if generator.one_in(3) {
            continue;
        }
        while let Some(attempt) = crews.attempt(at(step)) {
            let engine = crews.engine();
            let level = generator.pick(&vector_levels());
            let front = generator.pick(&[FrontMethod::Lsh, FrontMethod::KMeans, FrontMethod::Kung]);
            check_attempt(engine, &world, &attempt, level, front, at(step));
            for pod in world.pods.values_mut().filter(|pod| pod.node.is_none()) {
                pod.nominated_node = engine.nomination(&pod.uid).cloned().map(Box::new);
            }
            if attempt.node.is_some() {
                let pod = Pod::clone(&attempt.pod);
                let placed = Pod { node: attempt.node, started: Some(at(step)), ..pod.clone() };
                world.pods.insert(pod.name.clone(), placed);
                binding.push(pod);
            }
        }
        for pod in world.pods.values().filter(|pod| pod.node.is_none()) {
            assert_eq!(world.feasible(pod), [""; 0], "{pod} was not woken at step {step}");
        }
    }
}

/// With gangs, deadlines, volumes, nodes that end and a territory, over hours.
fn run_with_every_rule(seed: u64, node_names: usize) {
    let mut generator = Generator { rng: Rng::with_seed(seed), node_names };
    let test = Test::NotIn(["x".into()].into());
    let territory = LabelSelector([Requirement { key: "a".into(), test }].into());
    let (mut crews, mut world) = (Crews::within(&territory), World::default());
    let nodes = Vec::from_iter((0..node_names * 2).map(|_| Change::Node(generator.node())));
    nodes.into_iter().chain(generator.storage()).for_each(|change| crews.apply(at(0), change));
    for step in 0..STEPS {
        let now = 60 * step;
        match generator.change(&mut world, &mut Vec::new(), step) {
            Change::Node(mut node) => {
                generator.give_end(&mut node, now);
                crews.apply(at(now), Change::Node(node));
            }
            Change::Pod(mut pod) => {
                generator.give_claim_or_deadline(&mut pod, now);
                for pod in generator.copies(pod) {
                    world.pods.insert(pod.name.clone(), pod.clone());
                    crews.apply(at(now), Change::Pod(pod));
                }
            }
            change => crews.apply(at(now), change),
        }
        while let Some(attempt) = crews.attempt(at(now)) {
            let cluster = crews.engine().cluster();
            let host = attempt.node.map(|name| cluster.host(cluster.find(&name).unwrap()));
            assert!(host.is_none_or(|host| territory.matches(&host.node.labels)));
            let victims = attempt.evictions.iter();
            victims.for_each(|pod| crews.apply(at(now), Change::PodGone(pod.uid.clone())));
        }
        let mut probe = generator.pod("probe");
        generator.give_claim_or_deadline(&mut probe, now);
        let (decision, engine) = (crews.decide(&probe, at(now)), crews.engine());
        let (policy, occasion) =
            (engine.policies().default_policy(), engine.occasion(&probe, at(now)));
        scan::check(engine.cluster(), (&probe, policy), occasion, &decision);
    }
}

proptest! {
    #![proptest_config(ProptestConfig { cases: 48, rng_seed: RngSeed::Fixed(1), ..ProptestConfig::default() })]

    /// The feasible nodes are the reference's, and the choice is a full scan's; no pod that fits is
    /// left waiting; and history, agents, the front method and the vector level change no decision.
    #[test]
    fn decisions_are_right_and_depend_only_on_the_present(
        seed: u64,
        node_names in prop_oneof![3 => 1usize..12, 1 => 100usize..400],
    ) {
        run(seed, node_names);
    }

    #[test]
    fn agents_and_a_scan_agree_under_every_rule(
        seed: u64,
        node_names in prop_oneof![1usize..12, 100usize..400],
    ) {
        run_with_every_rule(seed, node_names);
    }
}
