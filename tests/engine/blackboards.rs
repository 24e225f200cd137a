//! Searches of clusters that are large enough for groups within groups, as they grow and shrink.

use fastrand::Rng;
use lsmos::model::{
    Billing, DEFAULT_POLICY, Goal, LabelSelector, Objective, Owner, OwnerKind, PastRun, Policy,
    Preset, PriceRule, Ranking, Tariff,
};
use proptest::prelude::*;
use proptest::test_runner::RngSeed;

use super::generator::with_energy;
use super::scan::{self, Crews};
use super::*;

const DECISIONS: usize = 120;
const GPU: &str = "nvidia.com/gpu";
const KINDS: [&str; 3] = ["short", "long", "unheard-of"];

struct Dice {
    rng: Rng,
    /// Numbers come in this many steps. With few, many nodes tie.
    steps: i64,
    has_gpus: bool,
    now: i64,
}

impl Dice {
    fn up_to(&mut self, most: i64) -> i64 {
        self.rng.i64(1..=self.steps) * most / self.steps
    }

    fn node(&mut self, nth: usize) -> Node {
        // Names are in no order of arrival.
        let mut node = node(&format!("n{}", nth * 7919 % 10_007), [8, 16, 32][self.rng.usize(..3)]);
        node.labels = [("tariff", self.rng.u8(..4).to_string())].into_iter().collect();
        node.created = Some(at(self.now - self.up_to(100 * 3600)));
        node.price.hourly = Some(self.up_to(2000) as f64 / 1000.0);
        node.price.billing = [Some(Billing::Use), Some(Billing::Prepaid)]
            .get(self.rng.usize(..12))
            .copied()
            .flatten();
        if self.has_gpus && self.rng.u8(..4) > 0 {
            node.allocatable.add(&Resource::named(GPU), 4 << self.rng.u8(..2));
        }
        node
    }

    fn pod(&mut self, name: &str) -> Pod {
        let mut pod = pod(name, 0);
        let shape = footprint(&mut pod);
        (shape.ranked_cpu, shape.ranked_memory) = (self.up_to(4000), self.up_to(16 << 30));
        // A pod that leaves out a request is ranked by a stand-in.
        shape.requests.cpu = shape.ranked_cpu * i64::from(self.rng.u8(..8) > 0);
        shape.requests.memory = shape.ranked_memory;
        shape
            .requests
            .add(&Resource::named(GPU), self.rng.i64(..).rem_euclid(3) * i64::from(self.has_gpus));
        shape.owner =
            Some(Owner { kind: OwnerKind::ReplicaSet, uid: self.rng.u8(..20).to_string().into() });
        if self.rng.u8(..4) == 0 {
            return pod;
        }
        let declared = self.rng.bool().then(|| self.up_to(20 * 3600) as u32);
        let kind = self.rng.choice(KINDS).map(Into::into);
        Pod {
            timing: Some(Timing { declared, kind, ..Timing::default() }.into()),
            ..job(pod, None)
        }
    }

    fn policy(&mut self) -> Policy {
        use Objective::*;
        let mut all = [
            Cost,
            LongRunCost,
            Carbon,
            CpuLeft,
            MemoryLeft,
            CpuLoad,
            MemoryLoad,
            Stranding,
            Headroom,
        ];
        self.rng.shuffle(&mut all);
        let goals = all[..self.rng.usize(1..=all.len())].iter().map(|&objective| Goal {
            within: self.rng.bool().then_some(0.05),
            ..Goal::of(objective)
        });
        let listed = Ranking::Listed(goals.collect());
        let nights = PriceRule {
            labels: [("tariff", "0")].into_iter().collect(),
            tariff: Some(Tariff::cheap_nights().clone()),
            ..with_energy(&mut self.rng)
        };
        let metered = PriceRule {
            labels: [("tariff", "1")].into_iter().collect(),
            ..with_energy(&mut self.rng)
        };
        let ranking = if self.rng.bool() { listed } else { Ranking::Preset(Preset::Cost) };
        Policy { ranking, prices: [nights, metered].into(), ..Policy::default() }
    }
}

fn run(mut dice: Dice, nodes: usize) {
    let (mut crews, mut pods, mut ranked) =
        (Crews::within(&LabelSelector::default()), Vec::new(), 0);
    for (kind, longest) in KINDS.into_iter().zip([600, 40_000]) {
        for nth in 0..20 {
            let run = PastRun { ended: nth, ran: dice.rng.u32(1..longest), declared: None };
            let mut history = lsmos::model::History::default();
            history.learn(kind, run);
            crews.apply(at(0), Change::History(history));
        }
    }
    for step in 0..DECISIONS {
        dice.now += [0, 1, 30, 900][dice.rng.usize(..4)];
        let now = at(dice.now);
        if step % 10 == 0 {
            crews.apply(now, Change::Policy(DEFAULT_POLICY.into(), Some(dice.policy())));
        }
        // The cluster comes at once, nearly all goes, and it comes back.
        let (changes, leaving_odds) = match step {
            0 | 80 => (2 * nodes, 0.0),
            60..70 => (nodes / 3, 1.0),
            _ => (20, 0.2),
        };
        for change in 0..changes {
            let nth = dice.rng.usize(..nodes);
            let node = dice.node(nth);
            if dice.rng.f64() < leaving_odds {
                crews.apply(now, Change::NodeGone(node.name));
                continue;
            }
            let started = Some(at(dice.now - dice.rng.i64(0..200)));
            let pod = Pod {
                node: Some(node.name.clone()),
                started,
                ..dice.pod(&format!("{step}-{change}"))
            };
            if crews.engine().cluster().find(&node.name).is_none() || dice.rng.u8(..8) == 0 {
                crews.apply(now, Change::Node(node));
            }
            pods.push(pod.uid.clone());
            crews.apply(now, Change::Pod(pod));
            if dice.rng.u8(..3) == 0 {
                crews.apply(now, Change::PodGone(pods.swap_remove(dice.rng.usize(..pods.len()))));
            }
        }
        let pod = dice.pod("next");
        let (decision, engine) = (crews.decide(&pod, now), crews.engine());
        let policy = engine.policies().default_policy();
        scan::check(engine.cluster(), (&pod, policy), now.into(), &decision);
        ranked += usize::from(decision.choice.is_some());
    }
    assert!(ranked > DECISIONS / 2, "{ranked}");
}

proptest! {
    #![proptest_config(ProptestConfig { cases: 16, rng_seed: RngSeed::Fixed(1), ..ProptestConfig::default() })]

    #[test]
    fn a_search_by_any_number_of_agents_finds_what_a_scan_does(
        seed: u64,
        nodes in 100usize..4000,
        steps in prop_oneof![Just(2), Just(8), Just(1000)],
        has_gpus: bool,
    ) {
        run(Dice { rng: Rng::with_seed(seed), steps, has_gpus, now: 0 }, nodes);
    }
}
