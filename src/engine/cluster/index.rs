//! Inverted indexes from a label, taint or port to the nodes that have it.
//!
//! They are kept up to date, so a selector becomes a node set in a few word operations and no
//! cache of pod shapes is needed.

use std::borrow::Borrow;
use std::hash::Hash;

use foldhash::HashMap;
use smallvec::SmallVec;

use super::{NodeId, NodeSet};
use crate::model::{HostPort, Label, Protocol, Requirement, Test, Text};

/// A list while it is short: a bitset for each host name would take quadratic memory.
pub enum Members {
    Few(SmallVec<u32, 4>),
    Many(NodeSet),
}

impl Members {
    const MOST_LISTED: usize = 32;

    fn insert(&mut self, node: NodeId) {
        match self {
            Self::Few(nodes) if nodes.len() < Self::MOST_LISTED => {
                if !nodes.contains(&(node as u32)) {
                    nodes.push(node as u32);
                }
            }
            Self::Few(nodes) => {
                *self = Self::Many(nodes.iter().map(|&n| n as NodeId).chain([node]).collect());
            }
            Self::Many(nodes) => nodes.grow_and_insert(node),
        }
    }

    /// Returns whether none is left.
    fn remove(&mut self, node: NodeId) -> bool {
        match self {
            Self::Few(nodes) => {
                nodes.retain(|other| *other as NodeId != node);
                nodes.is_empty()
            }
            Self::Many(nodes) => {
                nodes.remove(node);
                nodes.is_clear()
            }
        }
    }

    fn add_to(&self, set: &mut NodeSet) {
        match self {
            Self::Few(nodes) => nodes.iter().for_each(|&node| set.insert(node as NodeId)),
            Self::Many(nodes) => set.union_with(nodes),
        }
    }
}

pub struct Index<K>(HashMap<K, Members>);

impl<K> Default for Index<K> {
    fn default() -> Self {
        Self(HashMap::default())
    }
}

impl<K: Clone + Eq + Hash> Index<K> {
    pub fn set(&mut self, key: &K, node: NodeId, present: bool) {
        match (self.0.get_mut(key), present) {
            (Some(members), true) => members.insert(node),
            (None, true) => {
                drop(self.0.insert(key.clone(), Members::Few([node as u32][..].into())))
            }
            (Some(members), false) => {
                if members.remove(node) {
                    self.0.remove(key);
                }
            }
            (None, false) => {}
        }
    }

    pub fn get<Q: Eq + Hash + ?Sized>(&self, key: &Q) -> Option<&Members>
    where
        K: Borrow<Q>,
    {
        self.0.get(key)
    }

    /// Adds to `set` the nodes that have `key`.
    pub fn add_to<Q: Eq + Hash + ?Sized>(&self, set: &mut NodeSet, key: &Q)
    where
        K: Borrow<Q>,
    {
        if let Some(members) = self.0.get(key) {
            members.add_to(set);
        }
    }

    /// Adds to `set` the nodes that have a key that is `wanted`.
    pub fn add_where(&self, set: &mut NodeSet, wanted: impl Fn(&K) -> bool) {
        self.0.iter().filter(|(key, _)| wanted(key)).for_each(|(_, members)| members.add_to(set));
    }

    pub fn keys(&self) -> impl Iterator<Item = &K> {
        self.0.keys()
    }

    /// How many keys some node of `nodes` has.
    pub fn keys_among(&self, nodes: &NodeSet) -> usize {
        let meets = |members: &&Members| match members {
            Members::Few(few) => few.iter().any(|&node| nodes.contains(node as NodeId)),
            Members::Many(many) => !many.is_disjoint(nodes),
        };
        self.0.values().filter(meets).count()
    }

    pub fn is_empty(&self) -> bool {
        self.0.is_empty()
    }
}

#[derive(Default)]
pub struct LabelIndex {
    keys: Index<Text>,
    values: HashMap<Text, Index<Text>>,
}

impl LabelIndex {
    pub fn set(&mut self, label: &Label, node: NodeId, present: bool) {
        self.keys.set(&label.key, node, present);
        let values = self.values.entry(label.key.clone()).or_default();
        values.set(&label.value, node, present);
        if values.is_empty() {
            self.values.remove(&label.key);
        }
    }

    pub fn values(&self, key: &str) -> Option<&Index<Text>> {
        self.values.get(key)
    }

    /// Removes from `nodes` those that fail the requirement.
    pub fn narrow(&self, nodes: &mut NodeSet, Requirement { key, test }: &Requirement) {
        let mut labelled = NodeSet::with_capacity(nodes.len());
        match (test, self.values.get(key)) {
            (_, None) => {}
            (Test::In(listed) | Test::NotIn(listed), Some(values)) => {
                listed.iter().for_each(|value| values.add_to(&mut labelled, value));
            }
            (Test::Exists | Test::DoesNotExist, _) => self.keys.add_to(&mut labelled, key),
            (Test::GreaterThan(_) | Test::LessThan(_), Some(values)) => {
                values.add_where(&mut labelled, |value| test.passes(Some(value)));
            }
        }
        // A test that a missing label passes lists the nodes to leave out.
        if test.passes(None) {
            nodes.difference_with(&labelled);
        } else {
            nodes.intersect_with(&labelled);
        }
    }
}

/// Host ports, so that a clash is found without reading those of other numbers.
#[derive(Default)]
pub struct PortIndex {
    exact: Index<HostPort>,
    on_some_address: Index<(u16, Protocol)>,
}

impl PortIndex {
    pub fn set(&mut self, port: &HostPort, node: NodeId, present: bool) {
        self.exact.set(port, node, present);
        self.on_some_address.set(&(port.port, port.protocol), node, present);
    }

    /// Adds to `set` the nodes on which the port cannot be opened.
    pub fn add_clashes(&self, set: &mut NodeSet, port: &HostPort) {
        if port.address.is_none() {
            return self.on_some_address.add_to(set, &(port.port, port.protocol));
        }
        self.exact.add_to(set, port);
        self.exact.add_to(set, &HostPort { address: None, ..*port });
    }
}
