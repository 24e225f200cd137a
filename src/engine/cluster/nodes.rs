//! Nodes as they come and go: their places in the blocks, and their indexes.

use super::host::Usage;
use super::jobs::Jobs;
use super::marked::Marked;
use super::{BLOCK, Block, Cluster, Host, NodeId};
use crate::model::{Clock, Node, PriceRule, Rate, Text, cloud};

impl Cluster {
    pub(in crate::engine) fn set_prices(&mut self, prices: &[PriceRule]) {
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
    pub(in crate::engine) fn add_node(&mut self, node: Node) -> NodeId {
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

    pub(in crate::engine) fn remove_node(&mut self, name: &str) -> Option<Node> {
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

    pub(super) fn take(&mut self, id: NodeId) -> Box<Host> {
        let host = self.hosts[id].take().expect("ids name present nodes");
        self.count_load(&host, false);
        host
    }

    pub(super) fn store(&mut self, id: NodeId, host: Box<Host>) {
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
}
