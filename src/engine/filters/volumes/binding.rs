//! Whether each claim has, or can get, a volume that a node can reach.
//!
//! Upstream matches claims to volumes node by node. Here each step is taken for all nodes at once.

use foldhash::HashMap;

use super::{Keyed, Step, VolumePlan};
use crate::engine::cluster::{Cluster, NodeId, NodeSet};
use crate::engine::rejection::Rejection;
use crate::model::{Capacity, CsiDriver, Kind, StorageClass, Text, Volume};

const REASONS: [Rejection; 4] =
    [Rejection::VolumeAffinity, Rejection::NoVolume, Rejection::NoStorage, Rejection::VolumeGone];

pub struct Binding<'a> {
    cluster: &'a Cluster,
    /// For each reason and claim, the nodes that fail so.
    faults: Vec<(Rejection, &'a Text, NodeSet)>,
    /// The same, by reason alone.
    failures: Vec<(Rejection, NodeSet)>,
    /// Each unbound claim, and the nodes on which it would take each existing volume.
    unbound: Vec<(Keyed<'a>, Vec<(&'a Text, NodeSet)>)>,
}

impl<'a> Binding<'a> {
    pub fn of(cluster: &'a Cluster, claims: &[Keyed<'a>]) -> Self {
        let mut binding =
            Self { cluster, faults: Vec::new(), failures: Vec::new(), unbound: Vec::new() };
        let (bound, mut unbound): (Vec<Keyed>, Vec<Keyed>) =
            claims.iter().partition(|(_, claim)| claim.is_bound);
        binding.check_bound(&bound);
        // Claims that are already tied to a node come first, then the smallest.
        unbound.sort_by_key(|&claim| {
            binding.selected_node(claim).is_none().then_some(claim.1.traits.bytes)
        });
        binding.place_unbound(&unbound);
        for reason in REASONS {
            let mut nodes = cluster.no_nodes();
            binding
                .faults
                .iter()
                .filter(|fault| fault.0 == reason)
                .for_each(|fault| nodes.union_with(&fault.2));
            binding.failures.push((reason, nodes));
        }
        binding
    }

    pub fn failures(&self) -> impl Iterator<Item = &(Rejection, NodeSet)> {
        self.failures.iter()
    }

    pub fn culprit(&self, node: NodeId, reason: &Rejection) -> Option<&Text> {
        self.faults.iter().find(|fault| fault.0 == *reason && fault.2[node]).map(|fault| fault.1)
    }

    /// Those of `nodes` that are not `good` fail for this claim, and are taken out.
    fn demand(&mut self, reason: Rejection, claim: &'a Text, nodes: &mut NodeSet, good: &NodeSet) {
        let mut bad = nodes.clone();
        bad.difference_with(good);
        nodes.difference_with(&bad);
        self.faults.push((reason, claim, bad));
    }

    fn check_bound(&mut self, claims: &[Keyed<'a>]) {
        let cluster = self.cluster;
        let mut nodes = cluster.present.clone();
        for &(key, claim) in claims {
            match claim.volume.as_ref().and_then(|name| cluster.facts.get::<Volume>(name)) {
                Some(volume) => self.demand(
                    Rejection::VolumeAffinity,
                    key,
                    &mut nodes,
                    &super::zones::in_reach(cluster, volume),
                ),
                None => self.demand(Rejection::VolumeGone, key, &mut nodes, &cluster.no_nodes()),
            }
        }
    }

    fn selected_node(&self, (key, claim): Keyed<'a>) -> Option<&'a Text> {
        claim.selected_node.as_ref().or(self.cluster.facts.promised_node(key))
    }

    fn place_unbound(&mut self, claims: &[Keyed<'a>]) {
        let cluster = self.cluster;
        let mut nodes = cluster.present.clone();
        for &claim in claims {
            if let Some(name) = self.selected_node(claim) {
                self.demand(
                    Rejection::NoVolume,
                    claim.0,
                    &mut nodes,
                    &cluster.named(std::slice::from_ref(name)),
                );
            }
        }
        let mut taken = HashMap::default();
        for &claim in claims {
            let mut unmatched = nodes.clone();
            let matches = match self.selected_node(claim) {
                Some(_) => Vec::new(),
                None => self.match_volumes(claim, &mut unmatched, &mut taken),
            };
            nodes.difference_with(&unmatched);
            self.provision(claim, &mut unmatched);
            nodes.union_with(&unmatched);
            self.unbound.push((claim, matches));
        }
    }

    /// Gives the claim, on each of `unmatched`, the smallest volume that no earlier claim has taken there.
    fn match_volumes(
        &self,
        (key, claim): Keyed<'a>,
        unmatched: &mut NodeSet,
        taken: &mut HashMap<&'a Text, NodeSet>,
    ) -> Vec<(&'a Text, NodeSet)> {
        let (cluster, wants) = (self.cluster, &claim.traits);
        let is_ours = |name: &Text, volume: &Volume| match (
            &volume.claim,
            cluster.facts.promised_claim(name),
        ) {
            (Some((owner, uid)), _) => Some(owner == key && (uid.is_empty() || *uid == claim.uid)),
            (None, promised) => promised.map(|owner| owner == key),
        };
        let suits = |volume: &Volume| {
            volume.is_available
                && claim.selector.as_ref().is_some_and(|selector| selector.matches(&volume.labels))
                && wants.access_modes.iter().all(|mode| volume.traits.access_modes.contains(mode))
        };
        let mut volumes: Vec<_> = cluster
            .facts
            .all::<Volume>()
            .filter(|(name, volume)| {
                let offers = &volume.traits;
                (&offers.class, &offers.attributes_class, offers.is_block)
                    == (&wants.class, &wants.attributes_class, wants.is_block)
                    && offers.bytes >= wants.bytes
                    && !volume.terminating
                    && is_ours(name, volume).unwrap_or_else(|| suits(volume))
            })
            .collect();
        volumes.sort_by_key(|&(name, volume)| (volume.traits.bytes, name));
        // A volume that is meant for the claim is the only one that it may have.
        if let Some(&ours) = volumes.iter().find(|(name, volume)| is_ours(name, volume).is_some()) {
            volumes = vec![ours];
        }

        let mut matches = Vec::new();
        for (name, volume) in volumes {
            let mut nodes = cluster.matching_any(volume.node_terms.as_deref());
            nodes.intersect_with(unmatched);
            if let Some(taken) = taken.get(name) {
                nodes.difference_with(taken);
            }
            if !nodes.is_clear() {
                unmatched.difference_with(&nodes);
                taken.entry(name).or_default().union_with(&nodes);
                matches.push((name, nodes));
            }
        }
        matches
    }

    /// Leaves in `nodes` those for which the claim's class can make a volume.
    fn provision(&mut self, (key, claim): Keyed<'a>, nodes: &mut NodeSet) {
        let (cluster, facts) = (self.cluster, &self.cluster.facts);
        let class = facts.get::<StorageClass>(&claim.traits.class);
        let Some(class) = class
            .filter(|class| !matches!(&*class.provisioner, "" | "kubernetes.io/no-provisioner"))
        else {
            return self.demand(Rejection::NoVolume, key, nodes, &cluster.no_nodes());
        };
        self.demand(
            Rejection::NoVolume,
            key,
            nodes,
            &cluster.matching_any(class.topologies.as_deref()),
        );
        if facts.get::<CsiDriver>(&class.provisioner).is_some_and(|driver| driver.reports_capacity)
        {
            let mut roomy = cluster.no_nodes();
            for (_, capacity) in facts.all::<Capacity>() {
                if capacity.class == claim.traits.class
                    && capacity.largest_volume >= claim.traits.bytes
                {
                    let mut served = cluster.present.clone();
                    cluster.narrow(&mut served, &capacity.nodes);
                    roomy.union_with(&served);
                }
            }
            self.demand(Rejection::NoStorage, key, nodes, &roomy);
        }
    }

    pub fn plan(&self, node: NodeId) -> Option<VolumePlan> {
        let facts = &self.cluster.facts;
        let steps = self.unbound.iter().map(|((key, claim), matches)| {
            let volume =
                matches.iter().find(|(_, nodes)| nodes[node]).map(|&(name, _)| name.clone());
            let (version, is_written) = match &volume {
                Some(name) => (
                    facts.version(Kind::Volume, name),
                    facts.get::<Volume>(name).is_some_and(|v| v.claim.is_some()),
                ),
                None => (facts.version(Kind::Claim, key), claim.selected_node.is_some()),
            };
            Step {
                claim: (*key).clone(),
                claim_uid: claim.uid.clone(),
                volume,
                version,
                is_written,
            }
        });
        let node = self.cluster.host(node).node.name.clone();
        (!self.unbound.is_empty()).then(|| VolumePlan { node, steps: steps.collect() })
    }
}
