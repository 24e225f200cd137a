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
mod nodes;
mod peers;
mod placed;
mod pods;
mod query;
mod sums;
mod tally;
mod tiers;
mod versions;

use std::sync::Arc;

use foldhash::HashMap;

pub use amounts::Amounts;
pub use block::{BLOCK, Block, Column, Gauge};
pub use host::Host;
pub use index::{Index, Members};
pub use sums::NodeSums;
pub use tally::Tally;
pub use tiers::{Room, room_of};

use super::forecast::Forecast;
use crate::model::{
    Clock, History, Kind, LabelSelector, Node, Pod, PriceRule, Taint, Text, Timing, Uid,
};
use facts::Facts;
use hazards::Hazards;
use index::{LabelIndex, PortIndex};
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
}
