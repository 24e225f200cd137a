//! Fractions of a GPU, each of which must fit on one card.
//!
//! A node's thousandths alone would let three pods of 600 share two cards. So, as a device plugin
//! might, this keeps two labels on the node, and a pod selects on them.

use compact_str::ToCompactString;
use foldhash::HashMap;

use super::Replay;
use crate::engine::Change;
use crate::model::{Constraints, Footprint, Node, Requirement, Resource, Test};
use crate::sim::trace::GPU_SHARES;

const WHOLE: i64 = 1000;
const MOST_CARDS: i64 = 1024;
const ROOMIEST_CARD: &str = "lsmos.io/roomiest-card";
const FREE_CARDS: &str = "lsmos.io/free-cards";

#[derive(Default)]
pub struct Cards {
    /// The free thousandths of each card, by node.
    free: HashMap<u32, Vec<i64>>,
    /// The cards that each task is on.
    taken: HashMap<u32, Vec<usize>>,
}

pub fn shares(pod: &Footprint) -> i64 {
    amount_of(pod.requests.others())
}

fn amount_of<'a>(mut amounts: impl Iterator<Item = (&'a Resource, i64)>) -> i64 {
    amounts.find(|(resource, _)| resource.name() == GPU_SHARES).map_or(0, |(_, amount)| amount)
}

/// How many cards, and how much of each.
fn need(pod: &Footprint) -> (usize, i64) {
    ((shares(pod) as usize).div_ceil(WHOLE as usize), shares(pod).min(WHOLE))
}

pub fn require(pod: &Footprint, constraints: &mut Constraints) {
    let (key, least) = match need(pod) {
        (0, _) => return,
        (count, WHOLE) => (FREE_CARDS, count as i64),
        (_, fraction) => (ROOMIEST_CARD, fraction),
    };
    let requirement = Requirement { key: key.into(), test: Test::GreaterThan(least - 1) };
    let selector = &mut constraints.node_selector.0;
    *selector = selector.iter().cloned().chain([requirement]).collect();
}

fn unused(node: &Node) -> Vec<i64> {
    vec![WHOLE; (amount_of(node.allocatable.others()) / WHOLE).min(MOST_CARDS) as usize]
}

pub fn with_all_free(node: Node) -> Node {
    let free = unused(&node);
    labelled(node, &free)
}

fn labelled(node: Node, free: &[i64]) -> Node {
    let Some(roomiest) = free.iter().max() else { return node };
    let whole = free.iter().filter(|&&room| room == WHOLE).count();
    let labels = node.labels.with(ROOMIEST_CARD, &roomiest.to_compact_string());
    Node { labels: labels.with(FREE_CARDS, &whole.to_compact_string()), ..node }
}

impl Replay<'_> {
    /// Takes the fullest cards that have room.
    pub(super) fn take_cards(&mut self, task: u32, node: u32) {
        let (count, each) = need(&self.shape_of(task).footprint);
        if count > 0 {
            let unused = unused(&self.host(node).node);
            let free = self.cards.free.entry(node).or_insert(unused);
            let mut cards = Vec::from_iter((0..free.len()).filter(|&card| free[card] >= each));
            cards.sort_by_key(|&card| free[card]);
            cards.truncate(count);
            self.change_cards(node, &cards, -each);
            self.cards.taken.insert(task, cards);
        }
    }

    pub(super) fn return_cards(&mut self, task: u32, node: u32) {
        if let Some(cards) = self.cards.taken.remove(&task) {
            self.change_cards(node, &cards, need(&self.shape_of(task).footprint).1);
        }
    }

    fn change_cards(&mut self, node: u32, cards: &[usize], change: i64) {
        let spec = self.host(node).node.clone();
        let free = self.cards.free.entry(node).or_default();
        cards.iter().for_each(|&card| free[card] += change);
        let spec = labelled(spec, free);
        self.apply(Change::Node(spec));
    }
}
