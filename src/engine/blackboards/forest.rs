//! B-trees of nodes, sixteen to a page. They only keep near keys together, and note what has moved.

use std::collections::BTreeSet;

use smallvec::SmallVec;

use crate::pareto::{LANES, each_lane};

pub type Key = u128;
pub type PageId = u32;

/// A page with fewer entries is dissolved, and a split leaves more.
const FEWEST: usize = 4;

#[derive(Clone, Copy)]
pub struct Place {
    pub page: PageId,
    pub lane: u8,
}

/// A search reads all but the keys, which is then one or two lines of the cache.
#[derive(Default)]
#[repr(C, align(64))]
pub struct Page {
    /// A node for each lane of a leaf, and a page for each of any other.
    pub entries: [u32; LANES],
    /// The lanes in use, which are in no order.
    pub lanes: u16,
    /// 0 for a leaf.
    pub height: u8,
    pub tree: u32,
    /// `None` for a root.
    pub place: Option<Place>,
    /// The least key that goes to each lane.
    keys: [Key; LANES],
}

#[derive(Default)]
pub struct Forest {
    pages: Vec<Page>,
    unused: Vec<PageId>,
    roots: Vec<Option<PageId>>,
    /// By node.
    places: Vec<Option<Place>>,
    /// The nodes that a split or a merge has given another place.
    pub moved: Vec<u32>,
    /// By height, the pages whose lane in their parent is out of date.
    stale: BTreeSet<(u8, PageId)>,
}

impl Forest {
    pub fn page(&self, page: PageId) -> &Page {
        &self.pages[page as usize]
    }

    pub fn root(&self, tree: u32) -> Option<PageId> {
        *self.roots.get(tree as usize)?
    }

    pub fn place_of(&self, node: u32) -> Option<Place> {
        *self.places.get(node as usize)?
    }

    /// Adds the node, or moves it to its new key.
    pub fn put(&mut self, node: u32, tree: u32, key: Key) {
        if let Some(Place { page, lane }) = self.place_of(node) {
            if (self.page(page).tree, self.page(page).keys[usize::from(lane)]) == (tree, key) {
                return self.mark_stale(page);
            }
            self.remove(node);
        }
        self.places.resize(self.places.len().max(node as usize + 1), None);
        self.roots.resize(self.roots.len().max(tree as usize + 1), None);
        if self.root(tree).is_none() {
            self.roots[tree as usize] = Some(self.new_page(tree, 0));
        }
        self.insert(tree, 0, (key, node));
    }

    pub fn remove(&mut self, node: u32) {
        let Some(place) = self.places.get_mut(node as usize).and_then(Option::take) else { return };
        let tree = self.page(place.page).tree;
        self.vacate(place);
        while let Some(root) = self.root(tree) {
            let Page { lanes, height, entries, .. } = *self.page(root);
            if lanes.count_ones() > u32::from(height > 0) {
                break;
            }
            let heir = each_lane(lanes).next().map(|lane| entries[lane]);
            heir.into_iter().for_each(|heir| self.page_mut(heir).place = None);
            self.roots[tree as usize] = heir;
            self.release(root);
        }
    }

    /// Each stale page with its place, children before their parents.
    pub fn next_stale(&mut self) -> Option<(PageId, Place)> {
        loop {
            let (_, page) = self.stale.pop_first()?;
            if let Some(place) = self.page(page).place {
                self.mark_stale(place.page);
                return Some((page, place));
            }
        }
    }

    fn insert(&mut self, tree: u32, height: u8, (key, entry): (Key, u32)) {
        let mut page = self.root(tree).expect("the tree has a page of this height");
        while self.page(page).height > height {
            page = self.page_mut(page).child_for(key);
        }
        self.attach(page, (key, entry));
    }

    fn attach(&mut self, mut page: PageId, (key, entry): (Key, u32)) {
        if self.page(page).lanes == u16::MAX {
            let (border, upper) = self.split(page);
            page = if key < border { page } else { upper };
        }
        let to = self.page_mut(page);
        let (lane, is_leaf) = (to.lanes.trailing_ones() as usize, to.height == 0);
        (to.keys[lane], to.entries[lane]) = (key, entry);
        to.lanes |= 1 << lane;
        let place = Some(Place { page, lane: lane as u8 });
        if is_leaf {
            self.places[entry as usize] = place;
            self.mark_stale(page);
        } else {
            self.page_mut(entry).place = place;
            self.mark_stale(entry);
        }
    }

    /// Cuts where neighbouring keys differ most, since a page across a leap has wide ranges.
    fn split(&mut self, page: PageId) -> (Key, PageId) {
        let Page { keys, entries, tree, height, .. } = *self.page(page);
        let mut lanes: [usize; LANES] = std::array::from_fn(|lane| lane);
        lanes.sort_unstable_by_key(|&lane| keys[lane]);
        let leap = |at: usize| keys[lanes[at - 1]] ^ keys[lanes[at]];
        let cut = (FEWEST + 1..LANES - FEWEST).max_by_key(|&at| leap(at)).expect("there is room");
        let settled_bits = leap(cut).checked_ilog2().unwrap_or(0);
        let border = keys[lanes[cut]] >> settled_bits << settled_bits;

        let upper = self.new_page(tree, height);
        for &lane in &lanes[cut..] {
            self.page_mut(page).lanes &= !(1 << lane);
            self.attach(upper, (keys[lane], entries[lane]));
            self.moved.extend((height == 0).then_some(entries[lane]));
        }
        if self.page(page).place.is_none() {
            let root = self.new_page(tree, height + 1);
            self.roots[tree as usize] = Some(root);
            self.attach(root, (0, page));
        }
        self.mark_stale(page);
        let parent = self.page(page).place.expect("it is no root now").page;
        self.attach(parent, (border, upper));
        (border, upper)
    }

    fn vacate(&mut self, Place { page, lane }: Place) {
        self.page_mut(page).lanes &= !(1 << lane);
        let from = self.page(page);
        let Some(place) = from.place.filter(|_| (from.lanes.count_ones() as usize) < FEWEST) else {
            return self.mark_stale(page);
        };
        let orphans = each_lane(from.lanes).map(|lane| (from.keys[lane], from.entries[lane]));
        let (orphans, tree, height) =
            (SmallVec::<_, FEWEST>::from_iter(orphans), from.tree, from.height);
        self.release(page);
        self.vacate(place);
        for orphan in orphans {
            self.insert(tree, height, orphan);
            self.moved.extend((height == 0).then_some(orphan.1));
        }
    }

    fn new_page(&mut self, tree: u32, height: u8) -> PageId {
        let page = self.unused.pop().unwrap_or_else(|| {
            self.pages.push(Page::default());
            self.pages.len() as PageId - 1
        });
        *self.page_mut(page) = Page { tree, height, ..Page::default() };
        page
    }

    fn release(&mut self, page: PageId) {
        self.stale.remove(&(self.page(page).height, page));
        self.unused.push(page);
    }

    fn mark_stale(&mut self, page: PageId) {
        if self.page(page).place.is_some() {
            self.stale.insert((self.page(page).height, page));
        }
    }

    fn page_mut(&mut self, page: PageId) -> &mut Page {
        &mut self.pages[page as usize]
    }
}

impl Page {
    /// One that is in no forest, with the first of `nodes`.
    pub fn leaf(tree: u32, nodes: [u32; LANES], count: usize) -> Self {
        Self { entries: nodes, lanes: u16::MAX >> (LANES - count), tree, ..Self::default() }
    }

    /// The one with the greatest key that is not past this. The first takes in any lesser key.
    fn child_for(&mut self, key: Key) -> PageId {
        let before = each_lane(self.lanes).filter(|&lane| self.keys[lane] <= key);
        let lane = before.max_by_key(|&lane| self.keys[lane]).unwrap_or_else(|| {
            let first = each_lane(self.lanes).min_by_key(|&lane| self.keys[lane]);
            first.inspect(|&lane| self.keys[lane] = key).expect("only a root leaf can be empty")
        });
        self.entries[lane]
    }
}
