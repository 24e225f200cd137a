//! Topology spread constraints.

use super::census::Census;
use super::{node_affinity, taints};
use crate::engine::cluster::{Cluster, NodeId, NodeSet};
use crate::engine::feasibility::Feasibility;
use crate::engine::rejection::Rejection;
use crate::model::{Pod, Spread, Test};

/// One constraint, measured against the cluster.
pub struct Skew<'a> {
    cluster: &'a Cluster,
    pub rule: &'a Spread,
    census: Census<'a>,
    /// The nodes whose domains and pods count, and those of them in a domain with no such pod.
    eligible: NodeSet,
    vacant: NodeSet,
    /// The two least counts among the domains that hold some.
    least: [i32; 2],
    /// 1 if the pod matches its own selector.
    own: i32,
}

impl<'a> Skew<'a> {
    /// The pod's hard constraints, or else its soft ones.
    pub fn of(cluster: &'a Cluster, pod: &'a Pod, hard: bool) -> Vec<Self> {
        let rules = || pod.constraints.spreads.iter().filter(|rule| rule.is_hard == hard);
        let measure = |rule: &'a Spread| {
            let mut eligible = match rule.honours_affinity {
                true => node_affinity::admitted(cluster, pod),
                false => cluster.present.clone(),
            };
            rules().for_each(|it| {
                eligible.intersect_with(&cluster.labelled(&it.term.topology_key, Test::Exists))
            });
            if rule.honours_taints {
                eligible.difference_with(&taints::repelling(cluster, pod));
            }
            let census = Census::take(cluster, &rule.term, |node, other| {
                eligible[node] && is_counted(rule, other)
            });
            let mut vacant = eligible.clone();
            vacant.difference_with(&census.occupied(cluster));
            let least = census.counts().fold([i32::MAX; 2], |[first, second], (_, count)| {
                [first.min(count), second.min(first.max(count))]
            });
            let own = cluster.selects(&rule.term, pod).into();
            Self { cluster, rule, census, eligible, vacant, least, own }
        };
        rules().map(measure).collect()
    }

    /// By how much the pod would take a domain past `maxSkew`, if that held `change` more pods.
    fn excess(&self, domain: &str, change: i32) -> i32 {
        let count = self.census.count(domain);
        let another_is_vacant = match count {
            0 => !self
                .vacant
                .is_subset(&self.cluster.in_domains(&self.rule.term.topology_key, [domain])),
            _ => !self.vacant.is_clear(),
        };
        let domains = self.census.counts().len() + usize::from(count == 0);
        let least = match another_is_vacant || domains < self.rule.min_domains {
            true => 0,
            false => self.least[usize::from(count == self.least[0])].min(count + change),
        };
        count + change + self.own - least - self.rule.max_skew
    }

    /// The domains that hold some of the pods that count.
    pub fn counts(&self) -> impl Iterator<Item = (&'a str, i32)> {
        self.census.counts()
    }

    /// The domains that the pod would overfill, and by how much. An empty one has room.
    pub fn overfull(&self) -> impl Iterator<Item = (&'a str, i32)> {
        let excesses = self.census.counts().map(|(domain, _)| (domain, self.excess(domain, 0)));
        excesses.filter(|&(_, excess)| excess > 0)
    }

    pub fn filter(&self, result: &mut Feasibility) {
        let key = &self.rule.term.topology_key;
        result.reject(Rejection::SpreadLabel, self.cluster.labelled(key, Test::DoesNotExist));
        result.reject(
            Rejection::Spread,
            self.cluster.in_domains(key, self.overfull().map(|(domain, _)| domain)),
        );
    }

    /// Whether a pod that comes to the node, or leaves it, changes its domain's count.
    pub fn concerns(&self, node: NodeId, other: &Pod) -> bool {
        // Upstream counts a nominee even under an empty selector.
        self.eligible[node]
            && (other.node.is_none() || is_counted(self.rule, other))
            && self.cluster.selects(&self.rule.term, other)
    }

    pub fn judge(&self, node: NodeId, change: i32) -> Option<Rejection> {
        match self.cluster.domain(node, &self.rule.term.topology_key) {
            None => Some(Rejection::SpreadLabel),
            Some(domain) => (self.excess(domain, change) > 0).then_some(Rejection::Spread),
        }
    }

    pub fn describe(&self, node: NodeId) -> Option<String> {
        let (key, max_skew) = (&self.rule.term.topology_key, self.rule.max_skew);
        let Some(domain) = self.cluster.domain(node, key) else {
            return Some(format!("no label {key}"));
        };
        let (count, excess) = (self.census.count(domain), self.excess(domain, 0));
        let skew = excess + max_skew;
        (excess > 0).then(|| {
            format!("{key}={domain} has {count}, so the skew would be {skew} of at most {max_skew}")
        })
    }
}

fn is_counted(rule: &Spread, pod: &Pod) -> bool {
    !pod.terminating && rule.term.selector.as_ref().is_some_and(|selector| !selector.0.is_empty())
}
