//! A copy of the end of a window, which another thread can turn into a scenario.

use std::collections::BTreeMap;
use std::sync::Arc;

use anyhow::Result;
use foldhash::HashMap;
use jiff::Timestamp;

use super::{Stay, Window, overhead_of};
use crate::engine::Engine;
use crate::model::time::{Calendar, Millis};
use crate::model::{OwnerKind, Pod, Policy, Text};
use crate::sim::site::Site;
use crate::sim::trace::{Builder, End, Life, NodeLife, Origin, Task};
use crate::sim::{Scenario, Terms, prices_in};

pub struct Excerpt {
    begin: Millis,
    now: Millis,
    /// On a clock that starts at `begin`. Those before it show how far the pools can shrink.
    nodes: Vec<NodeLife>,
    stays: Vec<Stay>,
}

impl Window {
    pub fn since(&self, time: Millis, engine: &Engine, now: Timestamp) -> Excerpt {
        let (begin, now, cluster) = (time.max(self.begin), now.as_millisecond(), engine.cluster());
        let mut nodes = self.nodes.since(self.begin, begin);
        for life in nodes.iter_mut().filter(|it| it.life.end == Millis::MAX) {
            life.overhead = cluster
                .find(&life.node.name)
                .map(|id| overhead_of(cluster.host(id)))
                .unwrap_or_default();
        }
        let others = cluster.own_hosts().flat_map(|host| &host.pods);
        let others = others.filter(|pod| {
            !self.arrivals.contains_key(&pod.uid) && !pod.footprint.is_owned_by(OwnerKind::Node)
        });
        let present = self.arrivals.values().cloned().chain(others.map(Stay::of));
        let present = present.map(|stay| stay.updated(engine, now).with_forecast(engine, now));
        Excerpt {
            begin,
            now,
            nodes,
            stays: self.gone_since(begin).cloned().chain(present).collect(),
        }
    }
}

impl Excerpt {
    /// On the Fleet that its nodes imply. A replay goes on until the jobs have ended, or it would miss what a placement costs.
    pub fn scenario(mut self, policies: BTreeMap<Text, Policy>) -> Result<Scenario> {
        let mut builder = Builder::default();
        builder.calendar = Some(Calendar::matching(0, Timestamp::from_millisecond(self.begin)?));
        (builder.window, builder.history) = (Some((0, self.now - self.begin)), Some(self.nodes));
        self.stays.sort_by(Stay::by_arrival);
        let mut shapes = HashMap::default();
        for stay in &self.stays {
            let was_running =
                stay.start.as_ref().is_some_and(|&(_, started)| started <= self.begin);
            let (pod, gang_size) = (&stay.pod, stay.gang_size.filter(|_| !was_running));
            let key = (
                &pod.namespace,
                &pod.labels,
                &pod.footprint,
                &pod.constraints,
                &pod.timing,
                gang_size,
            );
            let shape =
                *shapes.entry(key).or_insert_with(|| builder.shape_from(template(pod, gang_size)));
            builder.add(stay.task(shape, self.begin, was_running))?;
        }
        let mut trace = builder.finish("recent work".into())?;
        trace.end = End::NotBefore(self.now - self.begin);
        let site = Site::implied_by(&mut trace, prices_in(&policies));
        Ok(Scenario { trace, site, policies, terms: Terms::default(), notes: Vec::new() })
    }
}

/// Its gang needs no PodGroup, and is no gang if it has started.
fn template(pod: &Pod, gang_size: Option<u32>) -> Pod {
    let mut pod = Pod {
        node: None,
        nominated_node: None,
        started: None,
        terminating: false,
        preempted: false,
        ..pod.clone()
    };
    if pod.gang().is_some() {
        let gang = &mut Arc::make_mut(&mut pod.footprint).gang;
        gang.take_if(|_| gang_size.is_none());
        gang.iter_mut().for_each(|gang| (gang.size, gang.has_pod_group) = (gang_size, false));
    }
    pod
}

impl Stay {
    fn task(&self, shape: u32, begin: Millis, was_running: bool) -> Task {
        let clock = |time: Millis| (time - begin).max(0);
        let started = self.start.as_ref().map(|&(_, started)| started);
        let arrival = clock(self.arrived.or(started).unwrap_or(begin));
        let life = match (self.run_time, self.gone) {
            (Some(run_time), _) => {
                Life::Runs((run_time - started.map_or(0, |it| (begin - it).max(0))).max(1))
            }
            (None, Some(gone)) => Life::Until(clock(gone).max(arrival + 1)),
            (None, None) => Life::Endless,
        };
        let is_given = was_running || self.arrived.is_none();
        let origin = self
            .start
            .clone()
            .map(|(node, started)| Origin { node, started: clock(started), is_given }.into());
        Task { origin, ..Task::new(self.pod.name.clone(), shape, arrival, life) }
    }
}
