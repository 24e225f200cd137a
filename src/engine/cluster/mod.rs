//! The nodes, the pods on them, and the indexes that decisions read.
//!
//! Invariant: every column and index can be derived from the nodes and pods. Each is written in
//! one place, for arrivals and departures alike, so none can drift.

mod ageing;
mod amounts;
mod block;
mod ends;
mod facts;
mod hazards;
mod host;
mod index;
mod jobs;
mod marked;
mod market;
mod members;
mod peers;
mod placed;
mod query;
mod tally;
mod tiers;
mod versions;

use std::sync::Arc;

use foldhash::HashMap;

pub use amounts::Amounts;
pub use block::{BLOCK, Block, Column, Gauge};
pub use host::Host;
pub use index::{Index, Members};
pub use tally::Tally;
pub use tiers::{Room, room_of};

use super::forecast::Forecast;
use crate::model::{
    Clock, History, Kind, LabelSelector, Node, OwnerKind, Pod, PriceRule, Rate, Taint, Text,
    Timing, Uid, cloud,
};
use facts::Facts;
use hazards::Hazards;
use host::Usage;
use index::{LabelIndex, PortIndex};
use jobs::Jobs;
use marked::Marked;
use market::Market;
use peers::{PodIndex, Replicas, TermIndex};
use placed::Placed;

/// A node's place: block `id / BLOCK`, lane `id % BLOCK`. It holds only until the next change.
pub type NodeId = usize;
pub type NodeSet = fixedbitset::FixedBitSet;

#[derive(Default)]
pub struct Cluster {
    /// The nodes that pods may be placed on. The others count only for the rules between pods.
    pub(super) territory: LabelSelector,
    prices: Vec<PriceRule>,
    /// Whether any of those, of which a catalogue has thousands, sets such a thing.
    has_tariff: bool,
    has_electricity: bool,
    /// Each clock that has been in use, with the vacant places in its blocks, and how many there are in all.
    clocks: Vec<(Clock, Vec<NodeId>, usize)>,
    blocks: Vec<Block>,
    /// By block. No two states of a block, or of its nominees, have had the same version.
    versions: Vec<u64>,
    /// The latest of each stretch of those.
    stride_versions: Vec<u64>,
    changes: u64,
    /// How often every node has been given a new place.
    layouts: u64,
    hosts: Vec<Option<Box<Host>>>,
    ids: HashMap<Text, NodeId>,
    pub(super) market: Market,

    history: History,
    /// The forecast of the job that was last decided.
    foreseen: Option<(Arc<Timing>, Forecast)>,
    /// In Unix seconds, like the next: no job's end needs a new estimate before then.
    now: u32,
    stale_at: u32,

    placed: Placed,
    /// Placed pods whose node we have not seen, by its name.
    unhoused: HashMap<Text, Vec<Arc<Pod>>>,
    by_label: PodIndex,
    priorities: Tally<i32>,
    /// How many placed pods belong to a DaemonSet or a node.
    daemons: Tally<()>,
    gangs: HashMap<Text, members::Members>,
    /// The CPU and memory that is free on all the nodes together.
    free: [i128; 2],
    nominees: HashMap<Uid, Arc<Pod>>,
    nominees_by_node: HashMap<Text, Vec<Arc<Pod>>>,
    /// The victims that we have chosen, each with the pod that it makes room for.
    pub(super) doomed: HashMap<Uid, Uid>,
    pub(super) facts: Facts,
    pub(super) hazards: Hazards,

    pub(super) present: Marked,
    pub(super) foreign: Marked,
    pub(super) cordoned: Marked,
    pub(super) spot: Marked,
    pub(super) accelerated: Marked,
    pub(super) paid: Marked,
    pub(super) leaving: Marked,
    pub(super) ending: Marked,
    /// Nodes with no zone label are under the empty name.
    pub(super) zones: Index<Text>,
    pub(super) labels: LabelIndex,
    pub(super) taints: Index<Taint>,
    pub(super) ports: PortIndex,
    pub(super) anti_affinity: TermIndex,
    /// Placed pods' other terms by their weight, which only the baselines read.
    pub(super) wishes: HashMap<i32, TermIndex>,
    pub(super) claim_users: Tally<Text>,
    /// By the UID of their owner.
    pub(super) replicas: HashMap<Text, Replicas>,
}

impl Cluster {
    pub fn node_count(&self) -> usize {
        self.ids.len()
    }

    pub fn placed_count(&self) -> usize {
        self.placed.len()
    }

    pub fn guessed_count(&self) -> usize {
        self.market.guessed()
    }

    pub fn find(&self, name: &str) -> Option<NodeId> {
        self.ids.get(name).copied()
    }

    pub fn host(&self, id: NodeId) -> &Host {
        self.hosts[id].as_deref().expect("node sets hold only present nodes")
    }

    pub fn hosts(&self) -> impl Iterator<Item = (NodeId, &Host)> {
        self.present.ones().map(|id| (id, self.host(id)))
    }

    /// Those within the territory.
    pub fn own_hosts(&self) -> impl Iterator<Item = &Host> {
        self.hosts().map(|(_, host)| host).filter(|host| !host.is_foreign)
    }

    pub fn is_own(&self, node: &Node) -> bool {
        self.territory.matches(&node.labels)
    }

    pub fn placed(&self, uid: &str) -> Option<&Arc<Pod>> {
        self.placed.get(uid)
    }

    /// Every pod that we hold room for, or yield to.
    pub fn pod_uids(&self) -> impl Iterator<Item = &Uid> {
        self.placed.values().map(|pod| &pod.uid).chain(self.hazards.rival_uids())
    }

    pub fn fact_keys(&self, kind: Kind) -> impl Iterator<Item = &str> {
        self.facts.keys(kind)
    }

    pub(super) fn nominated_nodes(&self) -> impl Iterator<Item = &Text> {
        self.nominees_by_node.keys()
    }

    pub(super) fn nominees_on(&self, node: &str) -> &[Arc<Pod>] {
        self.nominees_by_node.get(node).map_or(&[], Vec::as_slice)
    }

    pub(super) fn nominee(&self, uid: &str) -> Option<&Arc<Pod>> {
        self.nominees.get(uid)
    }

    /// In all, and what is left of it by the nominees that `holds` picks.
    pub(super) fn free_room(&self, holds: impl Fn(&Pod) -> bool) -> [[i128; 2]; 2] {
        let mut left = self.free;
        for (name, nominees) in &self.nominees_by_node {
            let Some(free) = self.find(name).map(|id| self.host(id).free_room()) else { continue };
            for (nth, left) in left.iter_mut().enumerate() {
                let held = nominees.iter().filter(|pod| holds(pod)).map(|pod| room_of(pod)[nth]);
                *left -= i128::from(held.fold(0, i64::saturating_add).min(free[nth]));
            }
        }
        [self.free, left]
    }

    pub(super) fn has_pod_below(&self, priority: i32) -> bool {
        self.priorities.keys().any(|&other| other < priority)
    }

    pub(super) fn runs_daemons(&self) -> bool {
        !self.daemons.is_empty()
    }

    pub(super) fn is_being_preempted(&self, pod: &Pod) -> bool {
        (pod.terminating && pod.preempted) || self.doomed.contains_key(&pod.uid)
    }

    /// Indexes the labels that this pending pod's terms ask about.
    pub(super) fn prepare_for(&mut self, pod: &Pod) {
        for selector in
            pod.hard_terms().chain(pod.soft_terms()).filter_map(|term| term.selector.as_ref())
        {
            self.by_label.cover(selector, self.placed.values());
        }
    }

    pub(super) fn blocks(&self) -> &[Block] {
        &self.blocks
    }

    pub(super) fn clocks(&self) -> impl Iterator<Item = &Clock> {
        self.clocks.iter().map(|(clock, ..)| clock)
    }

    /// An index into [`Self::clocks`], like the next.
    pub(super) fn clock_of(&self, node: NodeId) -> usize {
        self.blocks[node / BLOCK].clock
    }

    pub(super) fn clocks_in_use(&self) -> impl Iterator<Item = usize> {
        let clocks = self.clocks.iter().enumerate();
        clocks.filter(|(_, (_, vacant, places))| vacant.len() < *places).map(|(nth, _)| nth)
    }

    pub(super) fn has_electricity(&self) -> bool {
        self.has_electricity
    }

    pub fn has_tariff(&self) -> bool {
        self.has_tariff
    }

    pub(super) fn set_prices(&mut self, prices: &[PriceRule]) {
        if self.prices == prices {
            return;
        }
        // Clocks decide which nodes share a block, so everything is laid out again.
        let names: Vec<Text> = self.hosts().map(|(_, host)| host.node.name.clone()).collect();
        let nodes: Vec<Node> = names.iter().filter_map(|name| self.remove_node(name)).collect();
        (self.prices, self.clocks, self.blocks, self.hosts) =
            (prices.to_vec(), vec![], vec![], vec![]);
        self.has_tariff = prices.iter().any(|rule| rule.tariff.is_some());
        self.has_electricity = prices.iter().any(|rule| rule.electricity.is_some());
        self.versions.clear();
        self.layouts += 1;
        self.node_sets().into_iter().for_each(|nodes| *nodes = Marked::default());
        nodes.into_iter().for_each(|node| _ = self.add_node(node));
    }

    fn node_sets(&mut self) -> [&mut Marked; 8] {
        let Self { present, foreign, cordoned, spot, accelerated, paid, leaving, ending, .. } =
            self;
        [present, foreign, cordoned, spot, accelerated, paid, leaving, ending]
    }

    /// The node must not be present.
    pub(super) fn add_node(&mut self, node: Node) -> NodeId {
        let rate = Rate::of(&node, &self.prices);
        let id = self.take_place(&rate.clock);
        let block = &self.blocks[id / BLOCK];
        let name_of = |lane: u8| &self.host(id / BLOCK * BLOCK + usize::from(lane)).node.name;
        let rank = block.by_name.partition_point(|&lane| *name_of(lane) < node.name);
        self.blocks[id / BLOCK].by_name.insert(rank, (id % BLOCK) as u8);

        self.ids.insert(node.name.clone(), id);
        let pods = self.unhoused.remove(&node.name).unwrap_or_default();
        let mut jobs = Jobs::default();
        pods.iter().filter_map(|pod| self.job_of(pod)).for_each(|job| jobs.add(job));
        let (serial, is_foreign) = (self.changes + 1, !self.is_own(&node));
        let host =
            Box::new(Host { serial, is_foreign, usage: Usage::of(&pods), jobs, node, rate, pods });
        self.index_node(id, &host, true);
        self.store(id, host);
        id
    }

    pub(super) fn remove_node(&mut self, name: &str) -> Option<Node> {
        let id = self.ids.remove(name)?;
        let host = self.take(id);
        self.index_node(id, &host, false);
        let block = &mut self.blocks[id / BLOCK];
        block.vacate(id % BLOCK);
        self.clocks[block.clock].1.push(id);
        self.touch(id);
        if !host.pods.is_empty() {
            self.unhoused.insert(name.into(), host.pods);
        }
        Some(host.node)
    }

    /// The pod must have a node, and not be placed already.
    pub(super) fn add_pod(&mut self, pod: Arc<Pod>) {
        let name = pod.node.as_ref().expect("a placed pod has a node");
        self.index_placed(&pod, true);
        self.placed.insert(pod.clone());
        let Some(id) = self.find(name) else {
            return self.unhoused.entry(name.clone()).or_default().push(pod);
        };
        let mut host = self.take(id);
        self.index_pod(id, &host.node, &pod, true);
        host.usage.add(&pod);
        self.job_of(&pod).into_iter().for_each(|job| host.jobs.add(job));
        host.pods.push(pod);
        self.store(id, host);
    }

    pub(super) fn remove_pod(&mut self, uid: &str) -> Option<Arc<Pod>> {
        let pod = self.placed.remove(uid)?;
        let name = pod.node.as_ref().expect("a placed pod has a node");
        self.index_placed(&pod, false);
        if let Some(id) = self.find(name) {
            let mut host = self.take(id);
            host.pods.retain(|other| !Arc::ptr_eq(other, &pod));
            host.jobs.remove(&pod);
            host.usage.remove(&pod, &host.pods, self.priorities.len() > 1);
            self.index_pod(id, &host.node, &pod, false);
            // Nothing stops two pods that bypassed the scheduler from holding one port.
            if !pod.footprint.host_ports.is_empty() {
                let still_held = host.pods.iter().flat_map(|other| &other.footprint.host_ports);
                still_held.for_each(|port| self.ports.set(port, id, true));
            }
            self.store(id, host);
        } else {
            forget(&mut self.unhoused, name, &pod);
        }
        Some(pod)
    }

    pub(super) fn add_nominee(&mut self, pod: Arc<Pod>) {
        if let Some(node) = pod.nominated_node.as_deref() {
            self.find(node).into_iter().for_each(|id| self.touch(id));
            self.nominees_by_node.entry(node.clone()).or_default().push(pod.clone());
            self.nominees.insert(pod.uid.clone(), pod);
        }
    }

    pub(super) fn remove_nominee(&mut self, uid: &str) -> Option<Arc<Pod>> {
        let pod = self.nominees.remove(uid)?;
        let node = pod.nominated_node.as_deref()?;
        self.find(node).into_iter().for_each(|id| self.touch(id));
        forget(&mut self.nominees_by_node, node, &pod);
        Some(pod)
    }

    fn take_place(&mut self, clock: &Clock) -> NodeId {
        let nth = self.clocks.iter().position(|(known, ..)| known == clock).unwrap_or_else(|| {
            self.clocks.push((clock.clone(), Vec::new(), 0));
            self.clocks.len() - 1
        });
        if let Some(id) = self.clocks[nth].1.pop() {
            return id;
        }
        let places = self.hosts.len()..self.hosts.len() + BLOCK;
        self.blocks.push(Block::new(nth));
        self.versions.push(0);
        self.hosts.resize_with(places.end, || None);
        self.node_sets().into_iter().for_each(|nodes| nodes.grow(places.end));
        self.clocks[nth].1.extend((places.start + 1..places.end).rev());
        self.clocks[nth].2 += BLOCK;
        places.start
    }

    fn take(&mut self, id: NodeId) -> Box<Host> {
        let host = self.hosts[id].take().expect("ids name present nodes");
        self.count_load(&host, false);
        host
    }

    fn store(&mut self, id: NodeId, host: Box<Host>) {
        self.blocks[id / BLOCK].write(id % BLOCK, &host);
        self.count_load(&host, true);
        self.stale_at = self.stale_at.min(host.jobs.outlook.stale_at);
        self.hosts[id] = Some(host);
        self.touch(id);
    }

    fn count_load(&mut self, host: &Host, present: bool) {
        self.market.count_load(host, present);
        for (total, free) in self.free.iter_mut().zip(host.free_room()) {
            *total += i128::from(if present { free } else { -free });
        }
    }

    fn index_node(&mut self, id: NodeId, host: &Host, present: bool) {
        let node = &host.node;
        self.market.count_node(host, present);
        self.present.set(id, present);
        self.foreign.set(id, present && host.is_foreign);
        self.cordoned.set(id, present && node.cordoned);
        self.spot.set(id, cloud::is_spot(&node.labels));
        self.accelerated.set(id, present && node.allocatable.accelerator_count() > 0);
        self.paid.set(id, present && !host.is_foreign && host.rate.paid_hourly() > 0.0);
        self.index_end(id, node, present);
        self.zones.set(&cloud::zone(&node.labels).unwrap_or_default().into(), id, present);
        node.labels.iter().for_each(|label| self.labels.set(label, id, present));
        node.taints.iter().for_each(|taint| self.taints.set(taint, id, present));
        host.pods.iter().for_each(|pod| self.index_pod(id, node, pod, present));
        // Only now, as the pods were counted by it.
        self.spot.set(id, present && self.spot[id]);
    }

    /// The indexes of a pod that do not depend on its node.
    fn index_placed(&mut self, pod: &Arc<Pod>, present: bool) {
        self.by_label.set(pod, present);
        self.index_member(pod, present);
        self.priorities.count(&pod.footprint.priority, present);
        if pod.footprint.is_owned_by(OwnerKind::Node) {
            self.daemons.count(&(), present);
        }
    }

    fn index_pod(&mut self, id: NodeId, node: &Node, pod: &Pod, present: bool) {
        let footprint = &pod.footprint;
        footprint.host_ports.iter().for_each(|port| self.ports.set(port, id, present));
        footprint.shared_claims().for_each(|key| self.claim_users.count(key, present));
        for term in &footprint.anti_affinity {
            if let Some(domain) = node.labels.get(&term.topology_key) {
                self.anti_affinity.set(term, domain, present);
            }
        }
        let wishes = pod.constraints.preferred_peers.iter().map(|(weight, term)| (*weight, term));
        for (weight, term) in wishes.chain(pod.constraints.affinity.iter().map(|term| (1, term))) {
            if let Some(domain) = node.labels.get(&term.topology_key) {
                self.wishes.entry(weight).or_default().set(term, domain, present);
            }
        }
        if let Some(owner) = footprint
            .owner
            .as_ref()
            .filter(|owner| owner.kind != OwnerKind::Node && !pod.terminating)
        {
            let replicas = self.replicas.entry(owner.uid.clone()).or_default();
            replicas.count(
                id,
                cloud::zone(&node.labels).unwrap_or_default(),
                self.spot[id],
                present,
            );
            if replicas.total == 0 {
                self.replicas.remove(&owner.uid);
            }
        }
    }
}

fn forget(by_node: &mut HashMap<Text, Vec<Arc<Pod>>>, node: &Text, pod: &Arc<Pod>) {
    if let Some(pods) = by_node.get_mut(node) {
        pods.retain(|other| !Arc::ptr_eq(other, pod));
        if pods.is_empty() {
            by_node.remove(node);
        }
    }
}
