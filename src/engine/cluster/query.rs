//! Selectors and terms, answered from the cluster's indexes.

use super::{BLOCK, Cluster, NodeId, NodeSet};
use crate::model::{Effect, LabelSelector, NodeTerm, Pod, PodTerm, Requirement, Test, Text};

impl Cluster {
    pub fn no_nodes(&self) -> NodeSet {
        NodeSet::with_capacity(self.present.len())
    }

    pub fn only(&self, node: NodeId) -> NodeSet {
        let mut nodes = self.no_nodes();
        nodes.insert(node);
        nodes
    }

    /// Removes from `nodes` those that the selector does not match.
    pub fn narrow(&self, nodes: &mut NodeSet, selector: &LabelSelector) {
        selector.0.iter().for_each(|requirement| self.labels.narrow(nodes, requirement));
    }

    pub fn matching(&self, term: &NodeTerm) -> NodeSet {
        let mut nodes = self.named(&term.named);
        term.not_named.iter().filter_map(|name| self.find(name)).for_each(|id| nodes.remove(id));
        self.narrow(&mut nodes, &term.labels);
        nodes
    }

    /// The nodes that match one of the terms, or all if there is no list.
    pub fn matching_any(&self, terms: Option<&[NodeTerm]>) -> NodeSet {
        let Some(terms) = terms else { return self.present.clone() };
        let mut nodes = self.no_nodes();
        terms.iter().for_each(|term| nodes.union_with(&self.matching(term)));
        nodes
    }

    /// The nodes that have every one of these names: all, one or none.
    pub fn named(&self, names: &[Text]) -> NodeSet {
        let Some(name) = names.first() else { return self.present.clone() };
        let mut nodes = self.no_nodes();
        nodes.extend(self.find(name).filter(|_| names.iter().all(|other| other == name)));
        nodes
    }

    pub fn labelled(&self, key: &str, test: Test) -> NodeSet {
        let mut nodes = self.present.clone();
        self.labels.narrow(&mut nodes, &Requirement { key: key.into(), test });
        nodes
    }

    /// The nodes whose label `key` has one of these values.
    pub fn in_domains<'a>(&self, key: &str, values: impl IntoIterator<Item = &'a str>) -> NodeSet {
        let mut nodes = self.no_nodes();
        if let Some(index) = self.labels.values(key) {
            values.into_iter().for_each(|value| index.add_to(&mut nodes, value));
        }
        nodes
    }

    /// The nodes of each `PreferNoSchedule` taint that the pod does not tolerate.
    pub fn shunned_by(&self, pod: &Pod) -> impl Iterator<Item = NodeSet> {
        let soft = self.taints.keys().filter(|taint| taint.effect == Effect::PreferNoSchedule);
        soft.filter(|taint| !pod.constraints.tolerates(taint)).map(|taint| {
            let mut nodes = self.no_nodes();
            self.taints.add_to(&mut nodes, taint);
            nodes
        })
    }

    pub fn domain(&self, node: NodeId, key: &str) -> Option<&str> {
        self.host(node).node.labels.get(key)
    }

    pub fn selects(&self, term: &PodTerm, pod: &Pod) -> bool {
        term.selects(pod, |namespace| self.facts.namespace_labels(namespace))
    }

    /// Visits each pod that the term selects, if it is on a node that we know.
    pub fn for_each_selected<'a>(&'a self, term: &PodTerm, mut visit: impl FnMut(NodeId, &'a Pod)) {
        let Some(selector) = &term.selector else { return };
        let offer = |pod: &'a std::sync::Arc<Pod>| {
            if self.selects(term, pod)
                && let Some(node) = pod.node.as_ref().and_then(|name| self.find(name))
            {
                visit(node, pod);
            }
        };
        match self.by_label.candidates(selector) {
            Some(lists) => lists.into_iter().flatten().for_each(offer),
            None => self.placed.values().for_each(offer),
        }
    }

    /// The tie-break, which does not depend on the order in which nodes arrived.
    pub fn first_by_name(&self, nodes: &NodeSet) -> Option<NodeId> {
        let first_in_block = |(nth, &word): (usize, &usize)| {
            let lanes = if word == 0 { &[][..] } else { &self.blocks[nth].by_name };
            let lane = lanes.iter().find(|&&lane| word >> lane & 1 == 1)?;
            Some(nth * BLOCK + usize::from(*lane))
        };
        let firsts = nodes.as_slice().iter().enumerate().filter_map(first_in_block);
        firsts.min_by_key(|&id| self.host(id).node.name.as_str())
    }
}
