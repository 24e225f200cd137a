//! An empty copy of each sort of paid node that we have seen, to price the node that an autoscaler
//! would add, even from a pool that has shrunk to nothing.

use std::cmp::Reverse;
use std::collections::VecDeque;
use std::hash::{BuildHasher, Hash, Hasher};

use compact_str::format_compact;
use fearless_simd::Level;
use foldhash::fast::FixedState;

use super::Site;
use crate::engine::cluster::{Cluster, NodeSet, Tally};
use crate::engine::ranking::Ranker;
use crate::engine::{Agents, filters};
use crate::model::{Node, Pod, PriceRule, Rate, Text, cloud};

/// Past this many sorts, the oldest of the most numerous type goes. A label that differs on every node
/// would otherwise have one pool push out the rest.
const MOST_SPARES: usize = 256;

pub struct Spares {
    level: Level,
    nodes: Cluster,
    ranker: Ranker,
    /// The oldest first, each with a hash of its type, zone and price.
    names: VecDeque<(Text, u64)>,
}

impl Spares {
    pub fn new(level: Level) -> Self {
        let (nodes, names) = Default::default();
        Self { level, nodes, ranker: Ranker::new(level, Agents::One), names }
    }

    pub fn set_prices(&mut self, prices: &[PriceRule]) {
        self.nodes.set_prices(prices);
    }

    pub fn note(&mut self, node: &Node, rate: &Rate) {
        if rate.paid_hourly() == 0.0 || node.cordoned || node.is_leaving() {
            return;
        }
        let mut sort = FixedState::default().build_hasher();
        node.labels.iter().filter(|it| it.key != cloud::HOST_KEY).for_each(|it| it.hash(&mut sort));
        (&node.taints, node.allocatable.cpu, node.price.hourly.map(f64::to_bits)).hash(&mut sort);
        let name = format_compact!("{:x}", sort.finish());
        if self.nodes.find(&name).is_none() {
            let (labels, price) = (&node.labels, rate.hourly.to_bits());
            let kin = FixedState::default().hash_one((
                cloud::instance_type(labels),
                cloud::zone(labels),
                price,
            ));
            if self.names.len() == MOST_SPARES {
                self.forget_one();
            }
            self.names.push_back((name.clone(), kin));
            self.nodes.add_node(Node { name, ..node.clone() });
        }
    }

    fn forget_one(&mut self) {
        let mut counts = Tally::default();
        self.names.iter().for_each(|(_, kin)| counts.count(kin, true));
        let oldest =
            (0..self.names.len()).min_by_key(|&nth| Reverse(counts.get(&self.names[nth].1)));
        if let Some((name, _)) = oldest.and_then(|nth| self.names.remove(nth)) {
            self.nodes.remove_node(&name);
        }
    }

    /// The cheapest that would take the pod, if any would.
    pub fn for_pod(&mut self, pod: &Pod) -> (Site<'_>, NodeSet) {
        let mut nodes = filters::could_host(self.level, &self.nodes, pod);
        let hourly = |&node: &usize| self.nodes.host(node).rate.hourly;
        let cheapest = nodes.ones().min_by(|a, b| hourly(a).total_cmp(&hourly(b)));
        nodes.clear();
        nodes.extend(cheapest);
        (Site { cluster: &self.nodes, ranker: &mut self.ranker }, nodes)
    }
}
