//! The nodes of a real cluster, as they came and went.

use std::cmp::Reverse;
use std::ops::Range;

use foldhash::HashMap;

use crate::model::time::Millis;
use crate::model::{Node, Resources, Text};

/// A node, from when it joined to when it left.
#[derive(Clone)]
pub struct NodeLife {
    /// As it was at its most usable: booted, and not yet on its way out.
    pub node: Node,
    pub life: Range<Millis>,
    /// When it became that usable.
    pub ready: Millis,
    /// What its DaemonSet and mirror pods request.
    pub overhead: Resources,
}

/// Finds the node that a pod ran on, though names are used again.
pub struct Lives<'a>(HashMap<&'a str, Vec<(Millis, usize)>>);

impl<'a> Lives<'a> {
    pub fn new(lives: &'a [NodeLife]) -> Self {
        let mut by_name = HashMap::<_, Vec<_>>::default();
        for (index, NodeLife { node, life, .. }) in lives.iter().enumerate() {
            by_name.entry(&*node.name).or_default().push((life.start, index));
        }
        Self(by_name)
    }

    /// Nodes and pods are watched apart, so a pod may be seen a moment before its node.
    pub fn index(&self, name: &str, time: Millis) -> Option<usize> {
        let lives = self.0.get(name)?;
        Some(lives.iter().rfind(|&&(start, _)| start <= time).unwrap_or(&lives[0]).1)
    }
}

#[derive(Default)]
pub struct NodeLog {
    /// In the order in which they joined.
    lives: Vec<NodeLife>,
    present: HashMap<Text, usize>,
}

impl NodeLog {
    pub fn put(&mut self, node: Node, now: Millis) {
        let Some(known) = self.present_mut(&node.name) else {
            self.present.insert(node.name.clone(), self.lives.len());
            let (life, ready, overhead) = (now..Millis::MAX, now, Resources::default());
            return self.lives.push(NodeLife { node, life, ready, overhead });
        };
        if usability(&node) > usability(&known.node) {
            (known.node, known.ready) = (node, now);
        } else if usability(&node) == usability(&known.node) {
            known.node = node;
        }
    }

    pub fn present_mut(&mut self, name: &str) -> Option<&mut NodeLife> {
        self.present.get(name).map(|&index| &mut self.lives[index])
    }

    pub fn remove(&mut self, name: &str, now: Millis) {
        self.present.remove(name).into_iter().for_each(|index| self.lives[index].life.end = now);
    }

    pub fn gone_count(&self) -> usize {
        self.lives.len() - self.present.len()
    }

    pub fn forget_before(&mut self, time: Millis) {
        self.lives.retain(|it| it.life.end > time);
        let present = self.lives.iter().enumerate().filter(|(_, it)| it.life.end == Millis::MAX);
        self.present = present.map(|(index, it)| (it.node.name.clone(), index)).collect();
    }

    /// From `begin` on, on a clock whose 0 is at `zero`.
    pub fn since(&self, begin: Millis, zero: Millis) -> Vec<NodeLife> {
        let shift = |time: Millis| if time == Millis::MAX { time } else { time.max(begin) - zero };
        let shifted = |it: &NodeLife| {
            let life = shift(it.life.start)..shift(it.life.end);
            (!life.is_empty()).then(|| NodeLife { life, ready: shift(it.ready), ..it.clone() })
        };
        self.lives.iter().filter_map(shifted).collect()
    }
}

/// A node has taints, and lacks its devices, while it boots; it is tainted again before it goes.
fn usability(node: &Node) -> impl Ord + use<> {
    let obstacles = node.taints.len() + usize::from(node.cordoned) + usize::from(node.terminating);
    (Reverse(obstacles), node.allocatable.iter().count())
}
