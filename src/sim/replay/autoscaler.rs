//! The autoscaler, which is the same for every policy.
//!
//! A pod that fits nowhere books room on a node that is booting, or else on a new one, and starts
//! when that node is ready. So every rule sees the pods that are about to run, and no node is
//! bought twice.

use std::borrow::Cow;
use std::cmp::Reverse;
use std::collections::BTreeSet;
use std::sync::Arc;

use compact_str::format_compact;
use foldhash::HashSet;

use super::nodes::{BOOTING, overhead_pod, tenants};
use super::{Event, Replay, cards, pods};
use crate::engine::{Change, Host};
use crate::model::time::{MINUTE, Millis};
use crate::model::{Lifetime, Pod, Resource, Text, Toleration};
use crate::sim::Scenario;
use crate::sim::log::Kit;

/// How soon after a change it looks again at the nodes that it had to keep.
const RECHECK: Millis = MINUTE;

pub struct Autoscaler {
    /// By pool, like the next.
    pub sizes: Vec<usize>,
    kits: Vec<Arc<Kit>>,
    cheapest_first: Vec<usize>,
    /// Names count up, so that a tie between nodes goes to the oldest.
    serial: u64,
    given_names: HashSet<Text>,
    booting_until: Millis,
    kept: BTreeSet<u32>,
    will_recheck: bool,
}

impl Autoscaler {
    pub fn new(scenario: &Scenario) -> Self {
        let site = &scenario.site;
        let kits = site
            .pools
            .iter()
            .map(|pool| Kit::of(&pool.template, &pool.overhead, scenario.prices()));
        let kits: Vec<_> = kits.map(Arc::new).collect();
        let mut cheapest_first = Vec::from_iter(0..kits.len());
        cheapest_first
            .sort_by(|&a, &b| kits[a].rate.paid_hourly().total_cmp(&kits[b].rate.paid_hourly()));
        Self {
            sizes: vec![0; kits.len()],
            kits,
            cheapest_first,
            serial: 0,
            given_names: site.given.iter().map(|given| given.node.name.clone()).collect(),
            booting_until: Millis::MIN,
            kept: BTreeSet::new(),
            will_recheck: false,
        }
    }

    fn next_name(&mut self) -> Text {
        loop {
            let name = format_compact!("node-{:06}", self.serial + 1);
            if !self.given_names.contains(&name) {
                return name;
            }
            self.serial += 1;
        }
    }
}

impl Replay<'_> {
    /// Places a task that fits on no ready node.
    pub(super) fn find_new_node(&mut self, task: u32) -> Option<Text> {
        if self.autoscaler.kits.is_empty() {
            return None;
        }
        let mut pod = self.pod(task);
        let tolerations = &mut Arc::make_mut(&mut pod.constraints).tolerations;
        *tolerations = tolerations.iter().cloned().chain([patience()]).collect();
        if self.now < self.autoscaler.booting_until
            && let Some(node) = self.engine.place(self.date, pod.clone())
        {
            return Some(node);
        }
        let pool = self.cheapest_pool_for(&pod)?;
        self.add_to_pool(pool, self.scenario.site.pools[pool].boot_time);
        self.engine.place(self.date, pod)
    }

    /// A node has joined the pool, or left it.
    pub(super) fn resize(&mut self, pool: usize, change: isize) {
        let sizes = &mut self.autoscaler.sizes;
        sizes[pool] = sizes[pool].strict_add_signed(change);
        let growth = [Resource::Cpu, Resource::Memory].map(|resource| {
            let pools = self.scenario.site.pools.iter().zip(&*sizes);
            let each = pools.map(|(pool, &size)| {
                let nodes = pool.max.saturating_sub(size) as i64;
                pool.template.allocatable.get(&resource).saturating_mul(nodes)
            });
            each.fold(0, i64::saturating_add)
        });
        self.engine.expect_growth(growth);
    }

    pub(super) fn could_have_new_node(&self) -> bool {
        let mut pools = self.scenario.site.pools.iter().zip(&self.autoscaler.sizes);
        self.now < self.autoscaler.booting_until || pools.any(|(pool, &size)| size < pool.max)
    }

    /// Adds the nodes of one pool that so many such pods would fill, as far as it may grow.
    pub(super) fn add_nodes_for(&mut self, pod: &Pod, count: usize) {
        let Some(index) = self.cheapest_pool_for(pod) else { return };
        let pool = &self.scenario.site.pools[index];
        let each = pool.template.allocatable.holds(&pod.footprint.requests, &pool.overhead);
        let nodes = count.div_ceil(each.max(1)).min(pool.max - self.autoscaler.sizes[index]);
        (0..nodes).for_each(|_| self.add_to_pool(index, pool.boot_time));
    }

    fn cheapest_pool_for(&mut self, pod: &Pod) -> Option<usize> {
        (0..self.autoscaler.cheapest_first.len()).find_map(|nth| {
            let pool = self.autoscaler.cheapest_first[nth];
            self.objection(pool, pod).is_none().then_some(pool)
        })
    }

    /// Why the pool cannot add a node for the pod, if it cannot.
    pub(super) fn objection(&mut self, index: usize, pod: &Pod) -> Option<Cow<'static, str>> {
        let (pool, kit) = (&self.scenario.site.pools[index], &self.autoscaler.kits[index]);
        if self.autoscaler.sizes[index] >= pool.max {
            return Some("it is at its max".into());
        }
        if pod.footprint.requests.iter().any(|(resource, amount)| amount > kit.room(resource)) {
            return Some("its nodes lack something that the pod requests".into());
        }
        let name = self.autoscaler.next_name();
        let (node, resident) =
            (cards::with_all_free(pool.node(name.clone())), overhead_pod(&name, &pool.overhead));
        self.engine.objection(pod, node, resident).map(Cow::from)
    }

    pub(super) fn add_to_pool(&mut self, pool: usize, boot_time: Millis) {
        let node = self.scenario.site.pools[pool].node(self.autoscaler.next_name());
        self.autoscaler.serial += 1;
        self.autoscaler.booting_until = self.autoscaler.booting_until.max(self.now + boot_time);
        self.join(node, self.autoscaler.kits[pool].clone(), Some(pool), boot_time);
    }

    /// Starts or stops the node's idle timeout, after a change to it.
    pub(super) fn reassess(&mut self, node: u32) {
        let (site, machine) = (&self.scenario.site, &self.machines[node as usize]);
        let pool = self.log.nodes[node as usize].pool.map(|pool| &site.pools[pool]);
        if pool.is_none_or(|pool| pool.min == pool.max) || self.now < machine.ready {
            return;
        }
        // The engine has already forgotten a node that is being drained.
        let can_drain = |share| {
            self.engine.cluster().find(&self.log.nodes[node as usize].name).is_some()
                && can_drain(self.host(node), share)
        };
        let is_slack = machine.pods == 0 || site.scale_down_below.is_some_and(can_drain);
        if is_slack != machine.slack_since.is_some() {
            self.machines[node as usize].slack_since = is_slack.then_some(self.now);
            self.autoscaler.kept.remove(&node);
            if is_slack {
                self.expect(self.now + site.idle_timeout, Event::Review(node));
            }
        }
    }

    pub(super) fn review(&mut self, node: u32) {
        let (site, machine) = (&self.scenario.site, &self.machines[node as usize]);
        let is_due = machine.slack_since.is_some_and(|since| since + site.idle_timeout <= self.now);
        let Some(pool) = self.log.nodes[node as usize].pool.filter(|_| is_due) else { return };
        let size = self.autoscaler.sizes[pool];
        let is_held = self.engine.is_held(&self.log.nodes[node as usize].name);
        if size <= site.pools[pool].min || is_held || !(machine.pods == 0 || self.drain(node)) {
            self.autoscaler.kept.insert(node);
            return;
        }
        self.retire(node);
        if size == site.pools[pool].max {
            self.engine.expect_node();
        }
    }

    /// A node or some room has appeared, which may let a kept node go.
    pub(super) fn expect_room(&mut self) {
        if !self.autoscaler.kept.is_empty()
            && !std::mem::replace(&mut self.autoscaler.will_recheck, true)
        {
            self.expect(self.now + RECHECK, Event::ReviewAll);
        }
    }

    pub(super) fn review_all(&mut self) {
        self.autoscaler.will_recheck = false;
        std::mem::take(&mut self.autoscaler.kept).into_iter().for_each(|node| self.review(node));
    }

    /// Has the policy place the node's pods elsewhere. If one does not fit, all stay.
    fn drain(&mut self, node: u32) -> bool {
        let host = self.host(node);
        let (spec, mut pods) = (host.node.clone(), Vec::from_iter(tenants(host).cloned()));
        pods.sort_by_key(|pod| (Reverse(pod.footprint.requests.cpu), pods::task_of(pod)));
        self.apply(Change::NodeGone(spec.name.clone()));
        pods.iter().for_each(|pod| self.apply(Change::PodGone(pod.uid.clone())));

        let tasks = pods.iter().map(|pod| pods::task_of(pod));
        let moves =
            tasks.map_while(|task| Some((task, self.engine.place(self.date, self.pod(task))?)));
        let moves: Vec<_> = moves.collect();
        if moves.len() < pods.len() {
            self.apply(Change::Node(spec));
            pods.iter().for_each(|pod| self.apply(Change::Pod(Pod::clone(pod))));
            return false;
        }
        for (task, to) in moves {
            self.log.moves += 1;
            self.stop(task);
            self.start(task, &to);
        }
        true
    }
}

/// Lets a pod book room on a node that is booting.
pub fn patience() -> Toleration {
    Toleration { key: Some(BOOTING.key.clone()), value: None, effect: None }
}

/// A job would lose its work, so it keeps its node.
fn can_drain(host: &Host, share: f64) -> bool {
    let can_move = |pod: &Arc<Pod>| {
        let footprint = &pod.footprint;
        footprint.lifetime == Lifetime::Service
            && footprint.is_movable()
            && cards::shares(footprint) == 0
    };
    host.load() < share && tenants(host).all(can_move)
}
