//! A cluster's recent work, kept so that it can be replayed.
//!
//! The pods that run are in the engine already. This adds when ours came, and those that have gone.

mod excerpt;

use std::collections::VecDeque;
use std::sync::Arc;

use foldhash::{HashMap, HashSet};
use jiff::Timestamp;

pub use excerpt::Excerpt;

use super::trace::NodeLog;
use crate::engine::{Engine, Forecast, Host, SERVICE};
use crate::model::time::{DAY, Millis, SECOND, seconds};
use crate::model::{Node, OwnerKind, Pod, Profile, Resources, Text, Uid};

/// Past either limit on what has gone, or this age, the window's start moves on.
const MOST_PODS: usize = 20_000;
const MOST_NODES: usize = 10_000;
const LONGEST: Millis = 28 * DAY;

/// Times are Unix times.
pub struct Window {
    /// It is whole from then on.
    begin: Millis,
    nodes: NodeLog,
    /// Those of our pods that we have seen pending, and that are still there.
    arrivals: HashMap<Uid, Stay>,
    /// In the order in which they went.
    departures: VecDeque<Stay>,
    /// How many of our pods have come, in all.
    pub arrived: usize,
}

#[derive(Clone)]
struct Stay {
    pod: Arc<Pod>,
    /// Only if we saw it pending, and it is ours to place.
    arrived: Option<Millis>,
    gang_size: Option<u32>,
    start: Option<(Text, Millis)>,
    gone: Option<Millis>,
    /// For a job: how long it ran, or is expected to.
    run_time: Option<Millis>,
}

impl Stay {
    fn of(pod: &Arc<Pod>) -> Self {
        Self {
            pod: pod.clone(),
            arrived: None,
            gang_size: None,
            start: None,
            gone: None,
            run_time: None,
        }
    }

    /// With what the engine knows of a pod that is still there.
    fn updated(mut self, engine: &Engine, now: Millis) -> Self {
        let placed = engine.cluster().placed(&self.pod.uid);
        let started = |pod: &Pod| {
            pod.started
                .map_or(now, Timestamp::as_millisecond)
                .max(self.arrived.unwrap_or(0))
                .min(now)
        };
        self.start = placed.and_then(|pod| Some((pod.node.clone()?, started(pod))));
        self.gang_size =
            engine.cluster().gang_size(&self.pod).map(|size| size as u32).or(self.gang_size);
        self
    }

    fn with_forecast(self, engine: &Engine, now: Millis) -> Self {
        let age = self.start.as_ref().map_or(0, |(_, started)| (now - started) / SECOND) as u32;
        let forecast = self
            .pod
            .timing
            .as_ref()
            .map(|it| Forecast::at_age(it, engine.cluster().history(), age));
        Self {
            run_time: forecast.map(|it| Millis::from(it.typical_seconds().max(age + 1)) * SECOND),
            ..self
        }
    }
}

impl Window {
    pub fn new(engine: &Engine, now: Timestamp) -> Self {
        let (nodes, arrivals, departures) = Default::default();
        let mut window =
            Self { begin: now.as_millisecond(), nodes, arrivals, departures, arrived: 0 };
        engine.cluster().own_hosts().for_each(|host| window.put_node(&host.node, now));
        engine.pod_uids().for_each(|uid| window.put_pod(engine, uid, now));
        window
    }

    pub fn begin(&self) -> Millis {
        self.begin
    }

    pub fn put_node(&mut self, node: &Node, now: Timestamp) {
        self.nodes.put(node.clone(), now.as_millisecond());
    }

    /// Before the engine hears of it.
    pub fn remove_node(&mut self, engine: &Engine, name: &str, now: Timestamp) {
        self.note_overhead(engine, name);
        self.nodes.remove(name, now.as_millisecond());
        if self.nodes.gone_count() > MOST_NODES {
            self.begin = self.begin.midpoint(now.as_millisecond());
            self.nodes.forget_before(self.begin);
        }
    }

    /// After the engine has heard of it.
    pub fn put_pod(&mut self, engine: &Engine, uid: &str, now: Timestamp) {
        if let Some(pod) = engine.pending(uid).filter(|pod| !pod.constraints.gated) {
            self.arrivals.entry(pod.uid.clone()).or_insert_with(|| {
                self.arrived += 1;
                Stay { arrived: Some(now.as_millisecond()), ..Stay::of(pod) }
            });
        }
    }

    /// Before the engine hears of it.
    pub fn remove_pod(&mut self, engine: &Engine, uid: &str, now: Timestamp) {
        let (now, placed) = (now.as_millisecond(), engine.cluster().placed(uid));
        let is_foreign = |pod: &Pod| {
            let node = pod.node.as_ref().and_then(|name| engine.cluster().find(name));
            node.is_some_and(|node| engine.cluster().host(node).is_foreign)
        };
        let other = || placed.filter(|pod| !is_foreign(pod)).map(Stay::of);
        let Some(stay) = self.arrivals.remove(uid).or_else(other) else { return };
        if stay.pod.footprint.is_owned_by(OwnerKind::Node) {
            return placed
                .iter()
                .flat_map(|pod| &pod.node)
                .for_each(|node| self.note_overhead(engine, node));
        }
        let stay = stay.updated(engine, now);
        let start = stay.start.as_ref().filter(|_| stay.pod.timing.is_some());
        self.departures.push_back(Stay {
            gone: Some(now),
            run_time: start.map(|(_, it)| (now - it).max(1)),
            ..stay
        });
        let excess = self.departures.len().saturating_sub(MOST_PODS);
        let stale = self.departures.partition_point(|it| it.gone < Some(now - LONGEST));
        self.begin = self
            .departures
            .drain(..excess.max(stale))
            .filter_map(|it| it.gone)
            .fold(self.begin, Millis::max);
    }

    /// A node's DaemonSet pods may go before it does.
    fn note_overhead(&mut self, engine: &Engine, name: &str) {
        let host = engine.cluster().find(name).map(|id| engine.cluster().host(id));
        if let Some((life, host)) = self.nodes.present_mut(name).zip(host) {
            overhead_of(host)
                .iter()
                .for_each(|(resource, amount)| life.overhead.raise(resource, amount));
        }
    }

    fn gone_since(&self, time: Millis) -> impl Iterator<Item = &Stay> {
        self.departures.range(self.departures.partition_point(|it| it.gone <= Some(time))..)
    }

    /// The jobs of this policy that have come since then. A gang counts as one.
    pub fn jobs_since(
        &self,
        time: Millis,
        policy: &str,
        engine: &Engine,
        now: Timestamp,
    ) -> Vec<Profile> {
        let (now, mut gangs) = (now.as_millisecond(), HashSet::default());
        let counts = |stay: &&Stay| {
            stay.arrived >= Some(time) && engine.policies().of(&stay.pod).0 == policy
        };
        let present = self.arrivals.values().filter(counts);
        let present =
            present.map(|stay| stay.clone().updated(engine, now).with_forecast(engine, now));
        let mut stays =
            Vec::from_iter(self.gone_since(time).filter(counts).cloned().chain(present));
        stays.sort_by(Stay::by_arrival);
        stays.retain(|stay| stay.pod.gang().is_none_or(|gang| gangs.insert(gang.clone())));
        let profile = |stay: Stay| Profile {
            millicores: stay
                .pod
                .footprint
                .requests
                .cpu
                .saturating_mul(stay.gang_size.unwrap_or(1).into()),
            seconds: stay.run_time.map_or(SERVICE, |it| seconds(it).ceil() as u32),
        };
        stays.into_iter().map(profile).collect()
    }
}

impl Stay {
    /// The order of a map must not reach a result.
    fn by_arrival(a: &Self, b: &Self) -> std::cmp::Ordering {
        (a.arrived, a.pod.uid.len(), &a.pod.uid).cmp(&(b.arrived, b.pod.uid.len(), &b.pod.uid))
    }
}

fn overhead_of(host: &Host) -> Resources {
    let mut overhead = Resources::default();
    let daemons = host.pods.iter().filter(|pod| pod.footprint.is_owned_by(OwnerKind::Node));
    daemons.for_each(|pod| overhead.add_all(&pod.footprint.requests));
    overhead
}
