//! Placed and nominated pods as they come and go, and their indexes.

use std::sync::Arc;

use foldhash::HashMap;

use super::{Cluster, NodeId};
use crate::model::{Node, OwnerKind, Pod, Text, cloud};

impl Cluster {
    /// The pod must have a node, and not be placed already.
    pub(in crate::engine) fn add_pod(&mut self, pod: Arc<Pod>) {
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

    pub(in crate::engine) fn remove_pod(&mut self, uid: &str) -> Option<Arc<Pod>> {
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

    pub(in crate::engine) fn add_nominee(&mut self, pod: Arc<Pod>) {
        if let Some(node) = pod.nominated_node.as_deref() {
            self.find(node).into_iter().for_each(|id| self.touch(id));
            self.nominees_by_node.entry(node.clone()).or_default().push(pod.clone());
            self.nominees.insert(pod.uid.clone(), pod);
        }
    }

    pub(in crate::engine) fn remove_nominee(&mut self, uid: &str) -> Option<Arc<Pod>> {
        let pod = self.nominees.remove(uid)?;
        let node = pod.nominated_node.as_deref()?;
        self.find(node).into_iter().for_each(|id| self.touch(id));
        forget(&mut self.nominees_by_node, node, &pod);
        Some(pod)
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

    pub(super) fn index_pod(&mut self, id: NodeId, node: &Node, pod: &Pod, present: bool) {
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
