//! Random nodes, pods, policies and changes, with every kind of rule.

use std::cmp::Ordering::{Equal, Greater, Less};

use fastrand::Rng;
use lsmos::model::{
    Billing, Claim, DEFAULT_POLICY, Due, Effect, Feed, Gang, HostPort, LabelSelector, Measure,
    Mount, News, NodeTerm, Origin, Owner, OwnerKind, PodTerm, Policy, Preset, PriceRule, Protocol,
    Ranking, Requirement, Spread, Taint, Tariff, Test, Text, Timeline, Toleration, Volume,
};

use super::reference::World;
use super::*;

/// Random objects from a vocabulary small enough that rules often bite.
pub struct Generator {
    pub rng: Rng,
    pub node_names: usize,
}

impl Generator {
    pub fn pick<T: Clone>(&mut self, options: &[T]) -> T {
        options[self.rng.usize(..options.len())].clone()
    }

    pub fn one_in(&mut self, odds: u32) -> bool {
        self.rng.u32(..odds) == 0
    }

    fn some<T>(&mut self, most: usize, mut make: impl FnMut(&mut Self) -> T) -> Box<[T]> {
        (0..self.rng.usize(..=most)).map(|_| make(self)).collect()
    }

    fn node_name(&mut self) -> Text {
        format!("n{}", self.rng.usize(..self.node_names)).into()
    }

    fn value(&mut self) -> Text {
        self.pick(&["1", "2", "3", "x"]).into()
    }

    fn effect(&mut self) -> Effect {
        self.pick(&[Effect::NoSchedule, Effect::NoExecute, Effect::PreferNoSchedule])
    }

    pub fn node(&mut self) -> Node {
        let mut node = node(&self.node_name(), self.pick(&[1, 2, 4, 8]));
        let labels = [
            ("a", self.value()),
            ("b", self.value()),
            ("topology.kubernetes.io/region", self.pick(&["eu-west-1", "japaneast"]).into()),
            ("karpenter.sh/capacity-type", self.pick(&["spot", "on-demand"]).into()),
        ];
        node.labels = labels.into_iter().filter(|_| !self.one_in(4)).collect();
        if self.one_in(3) {
            node.taints =
                [Taint { key: "t".into(), value: self.value(), effect: self.effect() }].into();
        }
        node.cordoned = self.one_in(10);
        node.allocatable.pods = self.pick(&[2, 110]);
        node.allocatable.add(&Resource::named("nvidia.com/gpu"), self.pick(&[0, 0, 0, 2]));
        node.price.hourly = self.pick(&[None, Some(0.3), Some(1.0)]);
        node.price.billing = self.pick(&[None, None, Some(Billing::Use)]);
        node
    }

    fn term(&mut self) -> NodeTerm {
        let requirement = |g: &mut Self| {
            let values: Box<[Text]> = [g.value(), g.value()].into();
            let tests = [
                Test::In(values.clone()),
                Test::NotIn(values),
                Test::Exists,
                Test::DoesNotExist,
                Test::GreaterThan(1),
                Test::LessThan(3),
            ];
            Requirement { key: g.pick(&["a", "b", "unused"]).into(), test: g.pick(&tests) }
        };
        let names = usize::from(self.one_in(4)) * 2;
        NodeTerm {
            labels: LabelSelector(self.some(2, requirement)),
            named: self.some(names, Self::node_name),
            not_named: self.some(1, Self::node_name),
        }
    }

    fn rarely<T>(&mut self, make: impl FnOnce(&mut Self) -> T) -> Box<[T]> {
        self.one_in(5).then(|| make(self)).into_iter().collect()
    }

    fn pod_term(&mut self) -> PodTerm {
        PodTerm {
            selector: Some(LabelSelector([Requirement::equals("app", self.value())].into())),
            namespaces: ["default".into()].into(),
            namespace_selector: None,
            topology_key: self.pick(&["a", "b"]).into(),
        }
    }

    pub fn pod(&mut self, name: &str) -> Pod {
        let mut pod = pod(name, self.pick(&[0, 1, 1, 2, 5]));
        if self.one_in(3) {
            return pod;
        }
        if !self.one_in(3) {
            pod = job(pod, self.pick(&[None, Some(9 * 3600)]));
        }
        let shape = footprint(&mut pod);
        shape.requests.add(&Resource::named("nvidia.com/gpu"), self.pick(&[0, 0, 0, 1]));
        shape.priority = self.pick(&[0, 0, 1]);
        shape.owner =
            self.one_in(2).then(|| Owner { kind: OwnerKind::ReplicaSet, uid: self.value() });
        let address = self.one_in(2).then(|| self.value());
        shape.host_ports = self.some(1, |_| HostPort {
            port: 80,
            protocol: Protocol::Tcp,
            address: address.clone(),
        });

        shape.anti_affinity = self.rarely(Self::pod_term);
        pod.labels = [("app", self.value())].into_iter().collect();

        let wants = constraints(&mut pod);
        wants.affinity = self.rarely(Self::pod_term);
        wants.spreads = self.rarely(|g| Spread {
            term: g.pod_term(),
            max_skew: 1,
            min_domains: g.pick(&[0, 3]),
            is_hard: !g.one_in(4),
            honours_affinity: g.one_in(2),
            honours_taints: g.one_in(2),
        });
        wants.tolerations = self.some(1, |g| Toleration {
            key: g.one_in(2).then(|| "t".into()),
            value: g.one_in(2).then(|| (g.pick(&[Equal, Equal, Less, Greater]), g.value())),
            effect: g.one_in(2).then(|| g.effect()),
        });
        wants.required_terms = self.one_in(2).then(|| self.some(2, Self::term));
        wants.preferred_terms = self.some(2, |g| (g.pick(&[1, 50]), g.term()));
        pod.nominated_node = self.one_in(6).then(|| self.node_name().into());
        pod
    }

    fn policy(&mut self) -> Policy {
        let rule = PriceRule {
            labels: [("a", self.value())].into_iter().collect(),
            tariff: Some(Tariff::cheap_nights().clone()),
            ..with_energy(&mut self.rng)
        };
        let timeline = Timeline {
            home_region: Some("eu-west-1".into()),
            threshold: vec![(Resource::Cpu, 2000)],
        };
        Policy {
            ranking: Ranking::Preset(self.pick(&[
                Preset::Cost,
                Preset::Balanced,
                Preset::Headroom,
                Preset::Carbon,
            ])),
            prices: self.some(1, |_| rule.clone()).into(),
            timeline: self.one_in(2).then_some(timeline),
            ..Policy::default()
        }
    }

    /// A change, which has been made to `world` too. `binding` are the pods that only hold room.
    pub fn change(&mut self, world: &mut World, binding: &mut Vec<Pod>, step: i64) -> Change {
        let victim = self.rng.choice(world.pods.keys()).cloned();
        match (self.rng.u32(..20), victim) {
            (0, _) => Change::Policy(DEFAULT_POLICY.into(), Some(self.policy())),
            (1, _) => {
                let name = self.node_name();
                world.nodes.remove(&name);
                Change::NodeGone(name)
            }
            (2..=4, _) => {
                let node = self.node();
                world.nodes.insert(node.name.clone(), node.clone());
                Change::Node(node)
            }
            (5..=8, Some(name)) => {
                binding.retain(|pod| pod.name != name);
                world.pods.remove(&name);
                Change::PodGone(name.as_str().into())
            }
            (9..=10, _) if !binding.is_empty() => {
                let pod = binding.swap_remove(self.rng.usize(..binding.len()));
                if self.one_in(2) {
                    return Change::Pod(world.pods[&pod.name].clone());
                }
                world.pods.insert(pod.name.clone(), pod.clone());
                Change::BindOutdated(pod.uid)
            }
            (kind, _) => {
                let mut pod = self.pod(&format!("p{step}"));
                pod.node = (kind == 11).then(|| self.node_name());
                pod.started = pod.node.as_ref().map(|_| at(step));
                world.pods.insert(pod.name.clone(), pod.clone());
                Change::Pod(pod)
            }
        }
    }
}

/// The rules that the reference does not know.
impl Generator {
    /// Claims, each bound to a volume that only some nodes reach.
    pub fn storage(&mut self) -> Vec<Change> {
        let pair = |name: &str| {
            let claim = Claim { volume: Some(name.into()), is_bound: true, ..Claim::default() };
            let volume = Volume { node_terms: Some([self.term()].into()), ..Volume::default() };
            [News::of(&format!("default/{name}"), claim), News::of(name, volume)]
        };
        ["1", "2", "3", "x"].into_iter().flat_map(pair).map(Change::Fact).collect()
    }

    pub fn give_end(&mut self, node: &mut Node, now: i64) {
        node.available_until =
            self.one_in(3).then(|| at(now + self.rng.i64(..).rem_euclid(86_400)));
    }

    pub fn give_claim_or_deadline(&mut self, pod: &mut Pod, now: i64) {
        footprint(pod).mounts = self.rarely(|g| Mount::Claim {
            key: format!("default/{}", g.value()).into(),
            ephemeral: false,
        });
        if self.one_in(4) && pod.node.is_none() {
            let due = Some(Due::FinishBy(at(now + self.pick(&[600, 86_400]))));
            footprint(pod).lifetime = Lifetime::Job;
            pod.timing = Some(Timing { declared: Some(3600), due, ..Timing::default() }.into());
        }
    }

    /// Now and then makes a pending pod a gang of its like.
    pub fn copies(&mut self, mut pod: Pod) -> Vec<Pod> {
        if pod.node.is_some() || !self.one_in(5) {
            return vec![pod];
        }
        let (size, topology) = (self.rng.u32(2..6), self.one_in(2).then(|| "b".into()));
        let gang = Gang { key: pod.name.clone(), size: Some(size), topology, ..Gang::default() };
        footprint(&mut pod).gang = Some(gang.into());
        let names = (0..size).map(|nth| Text::from(format!("{}-{nth}", pod.name)));
        names.map(|name| Pod { uid: name.as_str().into(), name, ..pod.clone() }).collect()
    }
}

/// A rule that may count electricity, at a price that may be negative, and carbon.
pub fn with_energy(rng: &mut Rng) -> PriceRule {
    let mut feed = |measure, values: [f64; 2]| {
        let origin = Origin::Constant(*values.get(rng.usize(..3))?);
        Some(Feed { measure, origin, column: None, scale: 1.0, series: None }.into())
    };
    let (electricity, carbon) =
        (feed(Measure::Electricity, [-4000.0, 300.0]), feed(Measure::Carbon, [20.0, 800.0]));
    PriceRule { electricity, carbon, ..PriceRule::default() }
}
