//! The hard rules, written as plainly as possible: one node at a time, with nothing indexed.

use std::collections::BTreeMap;

use lsmos::model::{Effect, NodeTerm, PodTerm, Spread, Taint, Text};

use super::*;

/// Everything that the engine has been told, and has decided.
#[derive(Default)]
pub struct World {
    pub nodes: BTreeMap<Text, Node>,
    pub pods: BTreeMap<Text, Pod>,
}

impl World {
    /// A node must pass both with its nominees and without them.
    pub fn feasible(&self, pod: &Pod) -> Vec<Text> {
        let node_of = |other: &Pod| self.nodes.get(other.node.as_ref()?);
        let placed: Vec<_> =
            self.pods.values().filter_map(|other| Some((other, node_of(other)?))).collect();
        let domains: Vec<_> =
            pod.constraints.spreads.iter().map(|rule| self.spread_nodes(pod, rule)).collect();
        let is_repelled = placed.iter().any(|(other, home)| {
            other
                .footprint
                .anti_affinity
                .iter()
                .any(|term| selects(term, pod) && together(term, home, home))
        });
        let has_terms = is_repelled
            || !pod.constraints.affinity.is_empty()
            || !pod.footprint.anti_affinity.is_empty();
        let passes = |node: &&Node| {
            let nominees = self
                .pods
                .values()
                .filter(|other| holds_room(other, node, pod))
                .map(|other| (other, *node));
            admits(node, pod)
                && self.has_room(node, pod)
                && [placed.clone(), placed.iter().copied().chain(nominees).collect()].iter().all(
                    |others| {
                        let mut spreads = pod.constraints.spreads.iter().zip(&domains);
                        spreads.all(|(rule, nodes)| {
                            !rule.is_hard || is_spread(rule, nodes, others, node, pod)
                        }) && (!has_terms || suits_peers(others, node, pod))
                    },
                )
        };
        self.nodes.values().filter(passes).map(|node| node.name.clone()).collect()
    }

    /// The generator gives a pod at most one constraint, so only its key matters.
    fn spread_nodes(&self, pod: &Pod, rule: &Spread) -> BTreeMap<&Text, &str> {
        let counts = |node: &&Node| {
            (!rule.honours_affinity || is_wanted(node, pod))
                && (!rule.honours_taints || is_tolerated(&node.taints, pod))
        };
        let nodes = self.nodes.values().filter(counts);
        nodes
            .filter_map(|node| Some((&node.name, node.labels.get(&rule.term.topology_key)?)))
            .collect()
    }

    fn has_room(&self, node: &Node, pod: &Pod) -> bool {
        let is_here =
            |other: &&Pod| other.node.as_ref() == Some(&node.name) || holds_room(other, node, pod);
        let others: Vec<_> = self.pods.values().filter(is_here).map(|pod| &pod.footprint).collect();
        let mut held = others.iter().flat_map(|other| &other.host_ports);
        !held.any(|held| pod.footprint.host_ports.iter().any(|port| port.clashes_with(held)))
            && pod.footprint.requests.iter().all(|(resource, amount)| {
                let used: i64 = others.iter().map(|other| other.requests.get(resource)).sum();
                used + amount <= node.allocatable.get(resource)
            })
    }
}

fn holds_room(other: &Pod, node: &Node, pod: &Pod) -> bool {
    other.node.is_none()
        && other.nominated_node.as_deref() == Some(&node.name)
        && other.footprint.priority >= pod.footprint.priority
        && other.uid != pod.uid
}

fn selects(term: &PodTerm, pod: &Pod) -> bool {
    term.selector.as_ref().unwrap().matches(&pod.labels)
}

fn together(term: &PodTerm, a: &Node, b: &Node) -> bool {
    a.labels
        .get(&term.topology_key)
        .is_some_and(|domain| b.labels.get(&term.topology_key) == Some(domain))
}

fn is_spread(
    rule: &Spread,
    domains: &BTreeMap<&Text, &str>,
    others: &[(&Pod, &Node)],
    node: &Node,
    pod: &Pod,
) -> bool {
    let mut counts: BTreeMap<&str, i32> = domains.values().map(|&domain| (domain, 0)).collect();
    for (_, home) in others.iter().filter(|(other, _)| selects(&rule.term, other)) {
        domains
            .get(&home.name)
            .into_iter()
            .for_each(|domain| *counts.get_mut(domain).unwrap() += 1);
    }
    let least = counts.values().min().filter(|_| counts.len() >= rule.min_domains).unwrap_or(&0);
    let own = i32::from(selects(&rule.term, pod));
    domains.get(&node.name).is_some_and(|domain| counts[domain] + own - least <= rule.max_skew)
}

fn suits_peers(others: &[(&Pod, &Node)], node: &Node, pod: &Pod) -> bool {
    let is_near = |term, to: Option<&Node>| {
        others
            .iter()
            .any(|(other, home)| selects(term, other) && together(term, home, to.unwrap_or(home)))
    };
    let is_first = |term| selects(term, pod) && together(term, node, node) && !is_near(term, None);
    pod.constraints.affinity.iter().all(|term| is_near(term, Some(node)) || is_first(term))
        && !pod.footprint.anti_affinity.iter().any(|term| is_near(term, Some(node)))
        && !others.iter().any(|(other, home)| {
            other
                .footprint
                .anti_affinity
                .iter()
                .any(|term| selects(term, pod) && together(term, home, node))
        })
}

fn admits(node: &Node, pod: &Pod) -> bool {
    let cordon = Taint {
        key: "node.kubernetes.io/unschedulable".into(),
        value: "".into(),
        effect: Effect::NoSchedule,
    };
    is_tolerated(&node.taints, pod)
        && (!node.cordoned || is_tolerated(&[cordon], pod))
        && is_wanted(node, pod)
}

fn is_tolerated(taints: &[Taint], pod: &Pod) -> bool {
    taints
        .iter()
        .all(|taint| taint.effect == Effect::PreferNoSchedule || pod.constraints.tolerates(taint))
}

fn is_wanted(node: &Node, pod: &Pod) -> bool {
    let matches = |term: &NodeTerm| {
        term.labels.matches(&node.labels)
            && term.named.iter().all(|name| *name == node.name)
            && !term.not_named.contains(&node.name)
    };
    pod.constraints.node_selector.matches(&node.labels)
        && pod.constraints.required_terms.as_ref().is_none_or(|terms| terms.iter().any(matches))
}
