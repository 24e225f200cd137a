//! Required pod affinity and anti-affinity: the pod's own, and that of the pods already placed.

use super::census::Census;
use crate::engine::cluster::{Cluster, NodeId, Tally};
use crate::engine::feasibility::Feasibility;
use crate::engine::rejection::Rejection;
use crate::model::{Pod, PodTerm, Test, Text};

pub struct Affinities<'a> {
    cluster: &'a Cluster,
    pod: &'a Pod,
    /// For each affinity term, the pods that match them all.
    wanted: Vec<Census<'a>>,
    shunned: Vec<Census<'a>>,
    /// Placed pods' terms that select the pod, with the domains in which they hold.
    repelling: Vec<(&'a PodTerm, &'a Tally<Text>)>,
}

/// What pods that come to one node, or leave it, add to the counts of its domains.
#[derive(Clone, Copy, Default)]
pub struct Shift {
    wanted: i32,
    shunned: i32,
    repelling: i32,
}

impl<'a> Affinities<'a> {
    pub fn of(cluster: &'a Cluster, pod: &'a Pod) -> Self {
        let wanted = |term| Census::take(cluster, term, |_, other| is_wanted(cluster, pod, other));
        let shunned = |term| Census::take(cluster, term, |_, _| true);
        let repelling = cluster.anti_affinity.candidates(&pod.labels);
        Self {
            cluster,
            pod,
            wanted: pod.constraints.affinity.iter().map(wanted).collect(),
            shunned: pod.footprint.anti_affinity.iter().map(shunned).collect(),
            repelling: repelling.filter(|(term, _)| cluster.selects(term, pod)).collect(),
        }
    }

    pub fn is_empty(&self) -> bool {
        self.wanted.is_empty() && self.shunned.is_empty() && self.repelling.is_empty()
    }

    /// A group of pods that want each other has to start somewhere.
    fn is_first_of_group(&self, change: i32) -> bool {
        let total = |census: &Census| census.counts().map(|(_, count)| count).sum::<i32>() + change;
        self.wanted.iter().all(|census| total(census) == 0)
            && is_wanted(self.cluster, self.pod, self.pod)
    }

    pub fn filter(&self, result: &mut Feasibility) {
        let cluster = self.cluster;
        for census in &self.wanted {
            let nodes = match self.is_first_of_group(0) {
                true => cluster.labelled(&census.term.topology_key, Test::Exists),
                false => census.occupied(cluster),
            };
            result.require(Rejection::PodAffinity, &nodes);
        }
        for census in &self.shunned {
            result.reject(Rejection::AntiAffinity, census.occupied(cluster));
        }
        for (term, domains) in &self.repelling {
            let nodes = cluster.in_domains(&term.topology_key, domains.keys().map(Text::as_str));
            result.reject(Rejection::PlacedAntiAffinity, nodes);
        }
    }

    pub fn shift(&self, shift: &mut Shift, node: NodeId, other: &Pod, by: i32) {
        // With nothing to check among placed pods, upstream skips the filter, nominees and all.
        if self.is_empty() {
            return;
        }
        let hits = |terms: &[PodTerm], target| {
            let applies = |term: &&PodTerm| {
                self.cluster.selects(term, target)
                    && self.cluster.domain(node, &term.topology_key).is_some()
            };
            terms.iter().filter(applies).count() as i32
        };
        shift.wanted +=
            by * i32::from(!self.wanted.is_empty() && is_wanted(self.cluster, self.pod, other));
        shift.shunned += by * hits(&self.pod.footprint.anti_affinity, other);
        shift.repelling += by * hits(&other.footprint.anti_affinity, self.pod);
    }

    pub fn judge(&self, node: NodeId, shift: Shift) -> Option<Rejection> {
        let domain = |term: &PodTerm| self.cluster.domain(node, &term.topology_key);
        let count = |census: &Census| domain(census.term).map(|domain| census.count(domain));
        let is_met = |census| {
            count(census).is_some_and(|count| {
                count + shift.wanted > 0 || self.is_first_of_group(shift.wanted)
            })
        };
        let repelling = self
            .repelling
            .iter()
            .filter_map(|(term, domains)| Some(domains.get(domain(term)?) as i32));
        if !self.wanted.iter().all(is_met) {
            Some(Rejection::PodAffinity)
        } else if self.shunned.iter().filter_map(count).sum::<i32>() + shift.shunned > 0 {
            Some(Rejection::AntiAffinity)
        } else {
            (repelling.sum::<i32>() + shift.repelling > 0).then_some(Rejection::PlacedAntiAffinity)
        }
    }

    pub fn describe_wanted(&self, node: NodeId) -> Option<String> {
        self.wanted.iter().find_map(|census| {
            let key = &census.term.topology_key;
            match self.cluster.domain(node, key) {
                None => Some(format!("no label {key}")),
                Some(domain) => (census.count(domain) == 0)
                    .then(|| format!("no matching pod in {key}={domain}")),
            }
        })
    }

    pub fn describe_shunned(&self, node: NodeId) -> Option<String> {
        self.shunned.iter().find_map(|census| self.example(census, node))
    }

    /// The placed pods whose terms select the pod. It reads every pod, so it is only for reports.
    pub fn repellers(&self) -> Vec<Census<'a>> {
        let holders = |&(term, _): &(&'a PodTerm, _)| {
            let mut census = Census::empty(term);
            for (node, host) in self.cluster.hosts() {
                let holders =
                    host.pods.iter().filter(|pod| pod.footprint.anti_affinity.contains(term));
                holders.for_each(|pod| census.add(self.cluster, node, pod));
            }
            census
        };
        self.repelling.iter().map(holders).collect()
    }

    pub fn example(&self, census: &Census, node: NodeId) -> Option<String> {
        let key = &census.term.topology_key;
        let domain = self.cluster.domain(node, key)?;
        Some(format!("pod {} in {key}={domain}", census.example(domain)?))
    }
}

fn is_wanted(cluster: &Cluster, pod: &Pod, other: &Pod) -> bool {
    pod.constraints.affinity.iter().all(|term| cluster.selects(term, other))
}
