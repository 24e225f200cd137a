//! What the filters would say of one node if some pods came to it or left it.
//!
//! This serves nominees, other schedulers' pods and preemption. It covers the rules from host
//! ports on, since no pod changes the earlier ones.

use smallvec::SmallVec;

use super::Rules;
use super::pod_affinity::Shift;
use crate::engine::cluster::NodeId;
use crate::engine::rejection::Rejection;
use crate::model::Pod;

pub struct Trial<'a> {
    rules: &'a Rules<'a>,
    node: NodeId,
    /// For each of the pod's requests, the room that would be left after it.
    spare: SmallVec<i128, 4>,
    port_clashes: i32,
    /// Kept only if the pod has volumes itself.
    pods_with_volumes: Vec<&'a Pod>,
    exclusive_uses: i32,
    spread_changes: SmallVec<i32, 2>,
    affinity: Shift,
}

impl<'a> Trial<'a> {
    /// The node with its own pods, and the nominees that hold room there against this pod.
    pub fn new(rules: &'a Rules<'a>, node: NodeId) -> Self {
        let (host, footprint) = (rules.cluster.host(node), &rules.pod.footprint);
        let pods = || host.pods.iter().map(|pod| &**pod);
        let spare = footprint
            .requests
            .iter()
            .map(|(resource, amount)| i128::from(host.free(resource)) - i128::from(amount));
        let mut trial = Self {
            rules,
            node,
            spare: spare.collect(),
            port_clashes: 0,
            pods_with_volumes: Vec::new(),
            exclusive_uses: 0,
            spread_changes: std::iter::repeat_n(0, rules.spreads.len()).collect(),
            affinity: Shift::default(),
        };
        if !footprint.host_ports.is_empty() {
            trial.port_clashes =
                pods().filter(|other| footprint.clashes_on_ports_with(other)).count() as i32;
        }
        if rules.volumes.is_some() {
            trial
                .pods_with_volumes
                .extend(pods().filter(|other| !other.footprint.mounts.is_empty()));
        }
        rules.nominees_on(&host.node.name).for_each(|nominee| trial.add(nominee));
        trial
    }

    pub fn add(&mut self, other: &'a Pod) {
        self.shift(other, 1);
        if self.rules.volumes.is_some() && !other.footprint.mounts.is_empty() {
            self.pods_with_volumes.push(other);
        }
    }

    pub fn remove(&mut self, other: &Pod) {
        self.shift(other, -1);
        self.pods_with_volumes.retain(|pod| pod.uid != other.uid);
    }

    fn shift(&mut self, other: &Pod, by: i32) {
        let Rules { pod, volumes, spreads, affinities, .. } = self.rules;
        for (spare, (resource, _)) in self.spare.iter_mut().zip(pod.footprint.requests.iter()) {
            *spare -= i128::from(by) * i128::from(other.footprint.requests.get(resource));
        }
        self.port_clashes += by * i32::from(pod.footprint.clashes_on_ports_with(other));
        self.exclusive_uses +=
            by * volumes.as_ref().map_or(0, |volumes| volumes.exclusive_uses(other));
        for (change, skew) in self.spread_changes.iter_mut().zip(spreads) {
            *change += by * i32::from(skew.concerns(self.node, other));
        }
        affinities.shift(&mut self.affinity, self.node, other, by);
    }

    pub fn passes(&self) -> bool {
        self.spare.iter().all(|&spare| spare >= 0) && self.reasons().is_empty()
    }

    /// Those of the first filter that fails.
    pub fn reasons(&self) -> Vec<Rejection> {
        let Rules { pod, volumes, spreads, affinities, .. } = self.rules;
        if self.port_clashes > 0 {
            return vec![Rejection::PortTaken];
        }
        let short = pod.footprint.requests.iter().zip(&self.spare).filter(|(_, spare)| **spare < 0);
        let mut reasons: Vec<_> =
            short.map(|((resource, _), _)| Rejection::Short(resource.clone())).collect();
        if let Some(volumes) = volumes.as_ref().filter(|_| reasons.is_empty()) {
            reasons = volumes.judge(self.node, &self.pods_with_volumes, self.exclusive_uses);
        }
        if reasons.is_empty() {
            let spread = spreads
                .iter()
                .zip(&self.spread_changes)
                .find_map(|(skew, &change)| skew.judge(self.node, change));
            reasons.extend(spread.or_else(|| affinities.judge(self.node, self.affinity)));
        }
        reasons
    }
}
