//! Scattered nodes, copied side by side so that sixteen are scored at once.

use super::forest::Place;
use super::{Blackboards, Board, Column, Group, Page};
use crate::engine::cluster::NodeId;
use crate::pareto::LANES;

pub struct Selection<'a> {
    boards: &'a Blackboards,
    leaves: Vec<(Page, Board)>,
}

impl<'a> Selection<'a> {
    pub fn of(boards: &'a Blackboards, nodes: impl Iterator<Item = NodeId>) -> Self {
        let mut by_tree = Vec::<Vec<u32>>::new();
        for node in nodes {
            by_tree.resize_with(boards.trees.len(), Vec::new);
            by_tree[boards.seats[node].tree as usize].push(node as u32);
        }
        let leaves = by_tree.iter().zip(0..).flat_map(|(nodes, tree)| {
            nodes.chunks(LANES).map(move |nodes| copy(boards, tree, nodes))
        });
        Self { boards, leaves: leaves.collect() }
    }

    pub fn leaves(&self) -> impl Iterator<Item = Group<'_>> {
        self.leaves.iter().map(|(page, board)| self.boards.group_of(page, board))
    }
}

fn copy(boards: &Blackboards, tree: u32, nodes: &[u32]) -> (Page, Board) {
    let mut board = Board::default();
    for (to, &node) in nodes.iter().enumerate() {
        let Place { page, lane } = boards.forest.place_of(node).expect("it is present");
        let from = &boards.boards[page as usize].columns;
        if to == 0 {
            board.columns = vec![Column::default(); from.len()].into();
        }
        for (ours, theirs) in board.columns.iter_mut().zip(from) {
            ours.0[to % LANES] = theirs.0[usize::from(lane) % LANES];
        }
        board.firsts[to] = node;
    }
    (Page::leaf(tree, board.firsts, nodes.len()), board)
}
