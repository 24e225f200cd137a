//! Room that is promised to pods that do not exist yet.
//!
//! A PodGroup's `minResources` covers pods such as Spark's executors, which their driver creates
//! once it runs. Their shapes are unknown, so the promise is a total, and names no node.

use std::collections::BTreeMap;

use jiff::{SignedDuration, Timestamp};

use crate::engine::cluster::{Cluster, Host, NodeSet};
use crate::engine::queue::Cause;
use crate::engine::{Engine, filters};
use crate::model::{Pod, PodGroup, Resource, Resources, Text};

/// From the start of its latest pod, unless the PodGroup has a timeout.
const LONGEST_PROMISE: SignedDuration = SignedDuration::from_mins(10);

#[derive(PartialEq)]
struct Promise {
    amounts: Resources,
    priority: i32,
    /// A node of the gang's. The promise binds only the pods that could go there.
    node: Text,
    until: Timestamp,
}

#[derive(Default)]
pub struct Promises {
    by_gang: BTreeMap<Text, Promise>,
    /// When to work them out again.
    stale_at: Option<Timestamp>,
}

impl Promises {
    pub fn doubt(&mut self) {
        self.stale_at = Some(Timestamp::MIN);
    }

    pub fn expiry(&self) -> Option<Timestamp> {
        self.by_gang.values().map(|it| it.until).min().filter(|&until| until < Timestamp::MAX)
    }
}

impl Engine {
    pub(in crate::engine) fn review_promises(&mut self, now: Timestamp) {
        if self.promises.stale_at.is_none_or(|stale_at| now < stale_at) {
            return;
        }
        let running = self.cluster.running_gangs().map(|(key, _)| key);
        let keys = running.chain(self.queue.gangs.collector.as_ref().map(|(key, _)| key));
        let promises = keys.filter_map(|key| Some((key.clone(), self.promise_to(key)?)));
        let by_gang = BTreeMap::from_iter(promises.filter(|(_, promise)| now < promise.until));
        let has_shrunk = |(key, old): (&Text, &Promise)| {
            by_gang.get(key).is_none_or(|new| old.amounts.exceeds(&new.amounts))
        };
        if self.promises.by_gang.iter().any(has_shrunk) {
            self.wakes.add(Cause::Promise);
        }
        self.promises.by_gang = by_gang;
        self.promises.stale_at = self.promises.expiry();
    }

    fn promise_to(&self, key: &Text) -> Option<Promise> {
        let group: &PodGroup = self.cluster.facts.get(key)?;
        let (running, waiting) = (self.cluster.members(key), self.queue.gangs.get(key));
        let pod = match running {
            Some(running) => running.pods.values().next()?,
            None => waiting?.members.iter().find_map(|uid| self.cluster.nominee(uid))?,
        };
        let taken = |resource| running.map_or(0, |running| running.requested.get(resource));
        let amounts = group.min_resources.iter().map(|(it, all)| (it.clone(), all - taken(it)));
        let amounts = Resources::from_iter(amounts.filter(|&(_, amount)| amount > 0));
        let timeout =
            group.timeout.map_or(LONGEST_PROMISE, |it| SignedDuration::from_secs(it.into()));
        let last_start = running.and_then(|running| running.last_start);
        (amounts != Resources::default()).then_some(Promise {
            amounts,
            priority: pod.footprint.priority,
            node: pod.node.as_ref().or(pod.nominated_node.as_deref())?.clone(),
            until: last_start.and_then(|it| it.checked_add(timeout).ok()).unwrap_or(Timestamp::MAX),
        })
    }

    /// Why a pod or its gang may not take `wanted`, if the room is promised to another.
    pub(in crate::engine) fn promised_away(&self, pod: &Pod, wanted: &Resources) -> Option<String> {
        self.promises.by_gang.first_key_value()?;
        let (resource, gang) = self.shortfall(pod, wanted, None)?;
        Some(format!("the free {resource} is promised to PodGroup {}", gang?))
    }

    /// A resource of which the pod's nodes lack `wanted` in all, once the pods that `goes` picks have gone and
    /// promises are kept. With it, a gang that has been promised some, if that is the only cause.
    pub(super) fn shortfall(
        &self,
        pod: &Pod,
        wanted: &Resources,
        goes: Option<&dyn Fn(&Pod) -> bool>,
    ) -> Option<(Resource, Option<&Text>)> {
        let (cluster, admitting) = (&self.cluster, filters::admitting(&self.cluster, pod));
        wanted.iter().find_map(|(resource, amount)| {
            let mut nodes = admitting.clone();
            // A driver may be kept off the nodes that its executors need.
            if !add_up_to(amount.into(), cluster, &nodes, |host| {
                host.node.allocatable.get(resource)
            }) {
                nodes = cluster.present.clone();
                nodes.difference_with(&cluster.cordoned);
                nodes.difference_with(&cluster.foreign);
            }
            let binding = self.promises.by_gang.iter().filter(|&(gang, promise)| {
                Some(gang) != pod.gang()
                    && promise.priority >= pod.footprint.priority
                    && promise.amounts.get(resource) > 0
                    && cluster.find(&promise.node).is_some_and(|node| nodes[node])
            });
            let promised: i128 =
                binding.clone().map(|(_, it)| i128::from(it.amounts.get(resource))).sum();
            let has = |total| add_up_to(total, cluster, &nodes, |host| free(host, resource, goes));
            let gang = || binding.map(|(gang, _)| gang).next().filter(|_| has(amount.into()));
            (!has(promised + i128::from(amount))).then(|| (resource.clone(), gang()))
        })
    }
}

fn add_up_to(
    total: i128,
    cluster: &Cluster,
    nodes: &NodeSet,
    amount: impl Fn(&Host) -> i64,
) -> bool {
    let mut sum = 0;
    nodes.ones().any(|node| {
        sum += i128::from(amount(cluster.host(node)));
        sum >= total
    })
}

fn free(host: &Host, resource: &Resource, goes: Option<&dyn Fn(&Pod) -> bool>) -> i64 {
    let going = goes.into_iter().flat_map(|goes| host.pods.iter().filter(move |pod| goes(pod)));
    let free = host.free(resource);
    going.map(|pod| pod.footprint.requests.get(resource)).fold(free, i64::saturating_add).max(0)
}
