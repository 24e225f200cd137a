//! A node's way through a replay: it joins, boots, and leaves.

use std::sync::Arc;

use super::{Event, Replay, cards, pods};
use crate::engine::{Change, Host};
use crate::model::time::Millis;
use crate::model::{Effect, Footprint, Node, Owner, OwnerKind, Pod, Rate, Resources, Taint, Text};
use crate::sim::log::{Kit, Uptime};
use crate::sim::site::Given;

/// Keeps the scheduler off a node on which only the autoscaler may yet book room.
pub static BOOTING: Taint = Taint {
    key: Text::const_new("lsmos.io/booting"),
    value: Text::const_new(""),
    effect: Effect::NoSchedule,
};

pub struct Machine {
    pub ready: Millis,
    /// Not counting its overhead.
    pub pods: u32,
    /// Since when the autoscaler would have liked to remove it.
    pub slack_since: Option<Millis>,
}

/// One pod that stands for all of a node's DaemonSet pods.
pub fn overhead_pod(node: &Text, overhead: &Resources) -> Option<Pod> {
    (*overhead != Resources::default()).then(|| Pod {
        uid: overhead_uid(node).into(),
        node: Some(node.clone()),
        footprint: Arc::new(Footprint {
            requests: overhead.clone(),
            ranked_cpu: overhead.cpu,
            ranked_memory: overhead.memory,
            priority: i32::MAX,
            owner: Some(Owner { kind: OwnerKind::Node, uid: Text::default() }),
            ..Footprint::default()
        }),
        ..Pod::default()
    })
}

fn overhead_uid(node: &str) -> String {
    format!("overhead/{node}")
}

/// The tasks among a node's pods.
pub fn tenants(host: &Host) -> impl Iterator<Item = &Arc<Pod>> {
    host.pods.iter().filter(|pod| !pod.footprint.is_owned_by(OwnerKind::Node))
}

impl Replay<'_> {
    pub(super) fn open_site(&mut self) {
        let site = &self.scenario.site;
        for (index, Given { life, .. }) in site.given.iter().enumerate() {
            match life.start <= self.now {
                _ if life.end <= self.now.max(life.start) => {}
                true => self.join_given(index),
                false => self.expect(life.start, Event::NodeJoins(index as u32)),
            }
        }
        for (index, pool) in site.pools.iter().enumerate() {
            if pool.min < pool.max {
                let node = cards::with_all_free(pool.node(pool.name.clone()));
                self.engine.expect_sort(&node, &Rate::of(&node, self.scenario.prices()));
            }
            (self.autoscaler.sizes[index]..pool.min).for_each(|_| self.add_to_pool(index, 0));
        }
    }

    pub(super) fn join_given(&mut self, index: usize) {
        let Given { node, overhead, pool, life } = &self.scenario.site.given[index];
        let kit = Kit::of(node, overhead, self.scenario.prices()).into();
        let node = self.join(Node { created: None, ..node.clone() }, kit, *pool, 0);
        if life.end != Millis::MAX {
            self.expect(life.end, Event::NodeLeaves(node));
        }
    }

    pub(super) fn join(
        &mut self,
        mut node: Node,
        kit: Arc<Kit>,
        pool: Option<usize>,
        boot_time: Millis,
    ) -> u32 {
        let (index, name) = (self.machines.len() as u32, node.name.clone());
        if boot_time > 0 {
            node.taints = node.taints.into_iter().chain([BOOTING.clone()]).collect();
            self.unfinished += 1;
            self.expect(self.now + boot_time, Event::NodeBoots(index));
        }
        self.note(|window, _, now| window.put_node(&node, now));
        self.apply(Change::Node(cards::with_all_free(node)));
        overhead_pod(&name, &kit.overhead).into_iter().for_each(|pod| self.apply(Change::Pod(pod)));
        self.present.insert(name.clone(), index);
        self.machines.push(Machine { ready: self.now + boot_time, pods: 0, slack_since: None });
        self.log.nodes.push(Uptime { name, pool, kit, life: self.now..Millis::MAX });
        pool.into_iter().for_each(|pool| self.resize(pool, 1));
        self.reassess(index);
        index
    }

    pub(super) fn boot(&mut self, index: u32) {
        self.unfinished -= 1;
        let mut node = self.host(index).node.clone();
        node.taints = node.taints.into_iter().filter(|taint| *taint != BOOTING).collect();
        self.note(|window, _, now| window.put_node(&node, now));
        self.apply(Change::Node(node));
        self.engine.expect_node();
        self.reassess(index);
        self.expect_room();
    }

    pub(super) fn host(&self, index: u32) -> &Host {
        let cluster = self.engine.cluster();
        cluster
            .host(cluster.find(&self.log.nodes[index as usize].name).expect("the node is present"))
    }

    /// The node goes, whatever is on it.
    pub(super) fn lose(&mut self, index: u32) {
        for task in Vec::from_iter(tenants(self.host(index)).map(|pod| pods::task_of(pod))) {
            self.log.moves += 1;
            self.log.lost += 1;
            self.evict(task);
        }
        self.retire(index);
    }

    pub(super) fn retire(&mut self, index: u32) {
        let Uptime { name, pool, life, .. } = &mut self.log.nodes[index as usize];
        life.end = self.now;
        self.machines[index as usize].slack_since = None;
        self.present.remove(name);
        let (name, pool) = (name.clone(), *pool);
        pool.into_iter().for_each(|pool| self.resize(pool, -1));
        self.note(|window, engine, now| window.remove_node(engine, &name, now));
        self.apply(Change::PodGone(overhead_uid(&name).into()));
        self.apply(Change::NodeGone(name));
    }
}
