//! The shortcuts that a large cluster brings into play, against doing the work in full.

use std::cmp::Reverse;

use fastrand::Rng;
use fearless_simd::Level;
use lsmos::engine::{Agents, Change, Decider, Decision, Engine, Preemption};
use lsmos::model::{Baseline, Policy, Preset, Ranking, Text};

use super::*;

fn shape(rng: &mut Rng, priority: i32) -> Pod {
    let mut pod = pod("", rng.i64(1..5));
    let footprint = footprint(&mut pod);
    footprint.ranked_memory = rng.i64(1..24) << 30;
    footprint.requests.memory = footprint.ranked_memory;
    footprint.priority = priority;
    job(pod, rng.bool().then(|| 60 * rng.u32(1..90)))
}

/// Nodes of three sizes, each with as many of up to `most` random pods as fit.
fn world(rng: &mut Rng, nodes: usize, most: usize) -> Vec<(Node, Vec<Pod>)> {
    let host = |nth| {
        let mut node = node(&format!("n{}", nth * 7919 % nodes), [4, 8, 16][rng.usize(..3)]);
        node.price.hourly = Some(node.allocatable.cpu as f64 / 8000.0);
        let (mut pods, mut room) = (Vec::new(), node.allocatable.clone());
        for count in 0..rng.usize(most / 2..=most) {
            let priority = rng.i32(-1..3);
            let (pod, started) = (shape(rng, priority), Some(at(-rng.i64(0..5))));
            if !pod.footprint.requests.exceeds(&room) {
                room.subtract_all(&pod.footprint.requests);
                pods.push(Pod {
                    uid: format!("{nth}-{count}").into(),
                    node: Some(node.name.clone()),
                    started,
                    ..pod
                });
            }
        }
        (node, pods)
    };
    (0..nodes).map(host).collect()
}

fn engine_of(hosts: &[(Node, Vec<Pod>)]) -> Engine {
    let mut engine = Engine::new("lsmos");
    for (node, pods) in hosts {
        engine.apply(at(0), Change::Node(node.clone()));
        pods.iter().for_each(|pod| engine.apply(at(0), Change::Pod(pod.clone())));
    }
    engine
}

fn evictions(engine: &Engine, decision: &Decision) -> Option<(Text, Vec<Arc<Pod>>)> {
    let Some(Preemption::Evict { node, victims }) = &decision.preemption else { return None };
    Some((engine.cluster().host(*node).node.name.clone(), victims.clone()))
}

#[test]
fn a_replica_is_decided_as_if_nothing_were_remembered() {
    let rankings = [
        Ranking::default(),
        Ranking::Preset(Preset::Balanced),
        Ranking::Baseline(Baseline::LeastAllocated),
    ];
    let cases = rankings.into_iter().map(|ranking| (ranking, 1500, 1)).chain([(
        Ranking::default(),
        200,
        30,
    )]);
    for (seed, (ranking, nodes, most)) in cases.enumerate() {
        let (mut rng, policy) =
            (Rng::with_seed(seed as u64), Policy { ranking, ..Policy::default() });
        let (mut engine, mut decider) = (
            engine_of(&world(&mut rng, nodes, most)),
            Decider::new(Level::new(), Agents::exactly(3).unwrap()),
        );
        let shapes = [3, 2, 1].map(|priority| shape(&mut rng, priority));
        let mut preemptions = 0;
        for nth in 0..400 {
            let (pod, now) = (
                Pod { uid: format!("p{nth}").into(), ..shapes[nth / 7 % 3].clone() },
                at(nth as i64 / 5 * 60),
            );
            let answer = |decision: Decision| {
                let chosen = decision
                    .choice
                    .as_ref()
                    .map(|it| engine.cluster().host(it.node).node.name.clone());
                (decision.to_string(), chosen, evictions(&engine, &decision))
            };
            let afresh = answer(Decider::new(Level::new(), Agents::One).decide(
                engine.cluster(),
                &pod,
                &policy,
                now.into(),
            ));
            assert_eq!(
                answer(decider.decide(engine.cluster(), &pod, &policy, now.into())),
                afresh,
                "case {seed}, pod {nth}"
            );

            let (node, victims) =
                afresh.2.map_or((afresh.1, Vec::new()), |(node, victims)| (Some(node), victims));
            preemptions += usize::from(!victims.is_empty());
            victims
                .iter()
                .for_each(|victim| engine.apply(now, Change::PodGone(victim.uid.clone())));
            if node.is_some() {
                engine.apply(now, Change::Pod(Pod { node, started: Some(now), ..pod }));
            }
            engine.apply(now, Change::PodGone(format!("{}-0", rng.usize(..nodes)).into()));
        }
        assert_eq!(preemptions > 100, most > 1, "{preemptions}");
    }
}

#[test]
fn preemption_finds_the_node_that_trying_each_alone_would() {
    let mut compared = 0;
    for seed in 0..40 {
        let mut rng = Rng::with_seed(seed);
        let hosts = world(&mut rng, 150, 80);
        let mut pod = shape(&mut rng, seed as i32 % 4);
        footprint(&mut pod).requests.cpu = rng.i64(4..12) * 1000;
        let plan = |hosts| {
            let engine = engine_of(hosts);
            evictions(
                &engine,
                &Decider::new(Level::new(), Agents::One).decide(
                    engine.cluster(),
                    &pod,
                    &Policy::default(),
                    at(0).into(),
                ),
            )
        };
        let Some(found) = plan(&hosts) else { continue };
        let alone =
            hosts.chunks(1).filter_map(|host| Some((plan(host)?, host[0].0.allocatable.cpu)));
        let least = alone.min_by_key(|((name, victims), price)| {
            let sum: i64 =
                victims.iter().map(|victim| i64::from(victim.footprint.priority) + (1 << 31)).sum();
            (
                victims[0].footprint.priority,
                sum,
                victims.len(),
                Reverse(victims[0].started),
                *price,
                name.clone(),
            )
        });
        assert_eq!(found, least.unwrap().0, "seed {seed}");
        compared += 1;
    }
    assert!(compared >= 15, "{compared}");
}
