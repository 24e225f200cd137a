//! Groups of like nodes, each with a blackboard: the range of every number that ranking reads.
//!
//! Groups nest, sixteen to a page, so a search can rule out a few nodes or a million at one look.
//! The idea is from Khalil, Abdel-Aziz, Nazmy and Salem, "Multi-Agent Model for Job Scheduling in
//! Cloud Computing".
//!
//! Invariant: after [`Blackboards::follow`], each range is exactly that of the group's nodes.

mod forest;
mod likeness;
mod selection;
mod sheet;

use std::collections::BTreeSet;

use fearless_simd::{Level, dispatch, mask32x16, prelude::*, u32x16};
use fearless_simd_macros::simd;

pub use forest::{Page, PageId};
pub use likeness::Kin;
pub use selection::Selection;
pub use sheet::{
    CORES_PER_MILLICORE, CPU, Column, Field, GIB_PER_BYTE, Gauge, MEMORY, PRESSURE_DOUBLINGS,
};

use super::cluster::{Cluster, NodeId, NodeSet};
use crate::model::Text;
use crate::pareto::{LANES, each_lane};
use forest::{Forest, Place};
use sheet::Row;

/// A search looks at every root, so past this many trees, nodes of any sort share one.
const MOST_TREES: usize = 64;

/// They serve one cluster.
#[derive(Default)]
pub struct Blackboards {
    /// The cluster's layout and version that they show.
    seen: (u64, u64),
    forest: Forest,
    trees: Vec<Tree>,
    /// By page.
    boards: Vec<Board>,
    /// By node, like the next.
    seats: Vec<Seat>,
    names: Vec<Text>,
    /// The cohort and the start of each priced node's latest job.
    newest_jobs: BTreeSet<(u32, u32, u32)>,
    row: Row,
}

pub struct Tree {
    pub kin: Kin,
    /// Whether a node here has had a price.
    pub is_priced: bool,
    nodes: NodeSet,
}

#[derive(Default)]
struct Board {
    /// The least of each field and, unless the page is a leaf, then the greatest.
    columns: Box<[Column]>,
    /// The first node by name in each lane.
    firsts: [u32; LANES],
}

#[derive(Clone, Copy, Default)]
struct Seat {
    /// The serial of the host that it was taken for, or 0.
    host: u64,
    tree: u32,
    newest_job: Option<(u32, u32)>,
}

/// A page, and what its blackboard says.
#[derive(Clone, Copy)]
pub struct Group<'a> {
    pub page: &'a Page,
    pub tree: &'a Tree,
    pub low: &'a [Column],
    pub high: &'a [Column],
    pub firsts: &'a [u32; LANES],
}

impl Blackboards {
    #[inline(always)]
    pub fn group(&self, id: PageId) -> Group<'_> {
        self.group_of(self.forest.page(id), &self.boards[id as usize])
    }

    #[inline(always)]
    fn group_of<'a>(&'a self, page: &'a Page, Board { columns, firsts }: &'a Board) -> Group<'a> {
        let (low, high) = match page.height {
            0 => (&columns[..], &columns[..]),
            _ => columns.split_at(columns.len() / 2),
        };
        Group { page, tree: &self.trees[page.tree as usize], low, high, firsts }
    }

    pub fn name(&self, node: u32) -> &str {
        &self.names[node as usize]
    }

    /// Of the trees that hold some of `nodes`.
    pub fn roots(&self, level: Level, nodes: &NodeSet) -> Vec<PageId> {
        let trees = self.trees.iter().zip(0..);
        let trees =
            trees.filter(|(tree, _)| dispatch!(level, simd => meet(simd, &tree.nodes, nodes)));
        trees.filter_map(|(_, nth)| self.forest.root(nth)).collect()
    }

    /// The priced nodes whose latest job is of this cohort, and has started since then.
    pub fn joined_by(&self, cohort: u32, since: u32) -> impl Iterator<Item = NodeId> {
        let jobs = self.newest_jobs.range((cohort, since, 0)..=(cohort, u32::MAX, u32::MAX));
        jobs.map(|&(.., node)| node as NodeId)
    }

    /// Takes in the nodes that have changed since the last call.
    pub fn follow(&mut self, level: Level, cluster: &Cluster) {
        if self.seen == cluster.version() {
            return;
        }
        if self.seen.0 != cluster.version().0 {
            *self = Self::default();
        }
        self.seats.resize(cluster.present.len(), Seat::default());
        self.names.resize(cluster.present.len(), Text::default());
        cluster.changed_since(self.seen.1).for_each(|node| self.post(cluster, node));
        self.seen = cluster.version();
        dispatch!(level, simd => summarise(simd, self));
    }

    fn post(&mut self, cluster: &Cluster, node: NodeId) {
        let host = cluster.present[node].then(|| cluster.host(node));
        if self.seats[node].host != host.map_or(0, |host| host.serial) {
            self.unseat(node);
            host.into_iter().for_each(|_| self.seat(cluster, node));
        }
        if let Some(host) = host {
            let tree = self.seats[node].tree;
            let Tree { kin, is_priced, .. } = &self.trees[tree as usize];
            self.row.read(host, &kin.accelerators);
            let key = likeness::key(&self.row, !kin.accelerators.is_empty(), node);
            let (start, cohort) = host.jobs.outlook.newest();
            self.note_newest_job(node, (*is_priced && cohort != 0).then_some((cohort, start)));
            self.forest.put(node as u32, tree, key);
            self.write_row(node as u32);
        }
        while let Some(moved) = self.forest.moved.pop() {
            // A node that has left or changed has yet to be posted, if it comes later.
            let Seat { host, tree, .. } = self.seats[moved as usize];
            if cluster.present[moved as usize] && cluster.host(moved as usize).serial == host {
                let kinds = &self.trees[tree as usize].kin.accelerators;
                self.row.read(cluster.host(moved as usize), kinds);
                self.write_row(moved);
            }
        }
    }

    fn seat(&mut self, cluster: &Cluster, node: NodeId) {
        let (host, tree) = (cluster.host(node), self.tree_for(Kin::of(cluster, node)));
        self.trees[tree].nodes.grow_and_insert(node);
        self.trees[tree].is_priced |=
            host.share_price() > 0.0 || host.rate.clock.electricity.is_some();
        self.seats[node] = Seat { host: host.serial, tree: tree as u32, newest_job: None };
        self.names[node].clone_from(&host.node.name);
    }

    fn unseat(&mut self, node: NodeId) {
        self.note_newest_job(node, None);
        let seat = std::mem::take(&mut self.seats[node]);
        if seat.host != 0 {
            self.trees[seat.tree as usize].nodes.remove(node);
            self.forest.remove(node as u32);
        }
    }

    fn tree_for(&mut self, kin: Kin) -> usize {
        if let Some(known) = self.trees.iter().position(|tree| tree.kin == kin) {
            return known;
        }
        let vacant = (0..self.trees.len()).find(|&nth| self.forest.root(nth as u32).is_none());
        if vacant.is_none() && self.trees.len() >= MOST_TREES && kin.sort != 0 {
            return self.tree_for(Kin { sort: 0, ..kin });
        }
        let (tree, end) = (Tree { kin, is_priced: false, nodes: NodeSet::new() }, self.trees.len());
        match vacant {
            Some(nth) => self.trees[nth] = tree,
            None => self.trees.push(tree),
        }
        vacant.unwrap_or(end)
    }

    fn note_newest_job(&mut self, node: NodeId, job: Option<(u32, u32)>) {
        let old = std::mem::replace(&mut self.seats[node].newest_job, job);
        if old != job {
            let entry = |(cohort, start)| (cohort, start, node as u32);
            old.into_iter().for_each(|old| _ = self.newest_jobs.remove(&entry(old)));
            self.newest_jobs.extend(job.map(entry));
        }
    }

    fn write_row(&mut self, node: u32) {
        let Place { page, lane } = self.forest.place_of(node).expect("it has been put");
        let board = Board::at(&mut self.boards, page, self.row.0.len());
        let cells = board.columns.iter_mut().map(|column| &mut column.0[usize::from(lane)]);
        cells.zip(&self.row.0).for_each(|(cell, &value)| *cell = value);
        board.firsts[usize::from(lane)] = node;
    }
}

impl Board {
    /// A page that is used again may need another width.
    fn at(boards: &mut Vec<Self>, page: PageId, width: usize) -> &mut Self {
        boards.resize_with(boards.len().max(page as usize + 1), Self::default);
        let board = &mut boards[page as usize];
        if board.columns.len() != width {
            board.columns = vec![Column::default(); width].into();
        }
        board
    }
}

/// Writes each stale page's ranges on its parent's board.
#[simd]
fn summarise<S: Simd>(simd: S, all: &mut Blackboards) {
    while let Some((page, Place { page: parent, lane })) = all.forest.next_stale() {
        let width = all.group(page).low.len();
        let mut board = std::mem::take(Board::at(&mut all.boards, parent, 2 * width));
        let (Group { page, low, high, firsts, .. }, lane) = (all.group(page), usize::from(lane));
        let in_use = mask32x16::from_bitmask(simd, page.lanes.into());
        let (lows, highs) = board.columns.split_at_mut(width);
        for (from, to) in low.iter().zip(lows) {
            let values = u32x16::load_array_ref(simd, &from.0);
            to.0[lane] = in_use.select(values, u32x16::splat(simd, u32::MAX)).reduce_min();
        }
        for (from, to) in high.iter().zip(highs) {
            let values = u32x16::load_array_ref(simd, &from.0);
            to.0[lane] = in_use.select(values, u32x16::splat(simd, 0)).reduce_max();
        }
        let firsts = each_lane(page.lanes).map(|lane| firsts[lane]);
        board.firsts[lane] = firsts.min_by_key(|&node| all.name(node)).expect("no page is empty");
        all.boards[parent as usize] = board;
    }
}

/// The set's own test has only the narrowest vectors, and there may be dozens of trees.
#[simd]
fn meet<S: Simd>(_simd: S, ours: &NodeSet, theirs: &NodeSet) -> bool {
    const WORDS: usize = 64;
    for (ours, theirs) in ours.as_slice().chunks(WORDS).zip(theirs.as_slice().chunks(WORDS)) {
        if ours.iter().zip(theirs).fold(0, |any, (a, b)| any | a & b) != 0 {
            return true;
        }
    }
    false
}
