//! One agent's search of the groups, the most promising first.
//!
//! Invariant: a group is passed over only if a node that was found is at least as good as its bound
//! on every objective. So no point of the front is missed, nor its first node by name.

use fearless_simd::{Level, dispatch, f32x16, i32x16, mask32x16, prelude::*, u32x16};
use fearless_simd_macros::simd;

use super::found::{Bookmark, Found};
use crate::engine::blackboards::{Blackboards, CPU, Field, Group, MEMORY, PageId, Selection};
use crate::engine::cluster::{NodeId, NodeSet};
use crate::engine::objectives::{MOST_GOALS, Scorer, Values};
use crate::pareto::{LANES, each_lane};

/// Agents divide the groups that lie this far under a root, of which there are up to 256.
const SHARED_DEPTH: u8 = 2;
/// The presets have no more goals than this.
const FEW_GOALS: usize = 5;

/// What all the agents look for.
pub struct Quest<'a> {
    pub boards: &'a Blackboards,
    pub scorer: &'a Scorer<'a>,
    pub nodes: &'a NodeSet,
    /// Each of the nodes has room for the pod, so a group with none holds none of them.
    pub all_fit: bool,
    /// Nodes that are read whatever their groups' bounds.
    pub selection: Selection<'a>,
    pub roots: Vec<PageId>,
    pub agents: usize,
}

/// A page that is being searched.
struct Open<'a> {
    values: Values,
    /// Lower is more promising.
    promise: [f32; LANES],
    group: Group<'a>,
    /// Those that are neither searched nor ruled out.
    lanes: u16,
    /// The height at which agents part.
    shared_height: u8,
    bookmark: Bookmark,
}

impl Quest<'_> {
    /// Finds the front of the nth agent's share of the groups.
    pub fn search(&self, level: Level, nth: usize, found: &mut Found) {
        dispatch!(level, simd => match self.scorer.goals.len() {
            ..=FEW_GOALS => search::<_, FEW_GOALS>(simd, self, nth, found),
            _ => search::<_, MOST_GOALS>(simd, self, nth, found),
        });
    }

    #[inline(always)]
    fn share_of(&self, nth: usize, page: PageId, shared_height: u8) -> Option<Group<'_>> {
        let group = self.boards.group(page);
        let is_shared = self.agents > 1 && group.page.height == shared_height;
        (!is_shared || page as usize % self.agents == nth).then_some(group)
    }
}

#[simd]
fn search<S: Simd, const GOALS: usize>(simd: S, quest: &Quest, nth: usize, found: &mut Found) {
    let mut path = Vec::with_capacity(quest.roots.len() + 8);
    for leaf in quest.selection.leaves().skip(nth).step_by(quest.agents) {
        open(simd, quest, (leaf, 0), &mut path);
        descend::<_, GOALS>(simd, quest, nth, &mut path, found);
    }
    for &root in &quest.roots {
        let shared_height = quest.boards.group(root).page.height.saturating_sub(SHARED_DEPTH);
        if let Some(root) = quest.share_of(nth, root, shared_height) {
            open(simd, quest, (root, shared_height), &mut path);
        }
    }
    // The most promising goes first, and rules out most of the rest.
    let promises = path.iter().map(|root| root.best_promise(simd) as i64);
    if let Some((_, best)) = promises.zip(0..).min() {
        let last = path.len() - 1;
        path.swap(best, last);
    }
    descend::<_, GOALS>(simd, quest, nth, &mut path, found);
}

/// Searches the pages of the path, from the last.
#[simd]
fn descend<'a, S: Simd, const GOALS: usize>(
    simd: S,
    quest: &'a Quest,
    nth: usize,
    path: &mut Vec<Open<'a>>,
    found: &mut Found,
) {
    while let Some(top) = path.last_mut() {
        let (boards, offer) = (quest.boards, (&top.values, top.group.firsts));
        top.lanes = found.screen::<_, GOALS>(simd, boards, offer, top.lanes, &mut top.bookmark);
        let Some(lane) = top.most_promising(simd, boards) else {
            path.truncate(path.len() - 1);
            continue;
        };
        top.lanes &= !(1 << lane);
        let (entry, shared_height) = (top.group.page.entries[lane], top.shared_height);
        if top.group.page.height == 0 {
            found.push(entry, &top.values, lane);
        } else if let Some(group) = quest.share_of(nth, entry, shared_height) {
            open(simd, quest, (group, shared_height), path);
        }
    }
}

/// Scores the page's lanes, unless none can hold a node in question.
#[simd]
fn open<'a, S: Simd>(
    simd: S,
    quest: &Quest,
    (group, shared_height): (Group<'a>, u8),
    path: &mut Vec<Open<'a>>,
) {
    let mut lanes = group.page.lanes;
    if quest.all_fit {
        lanes &= with_room(simd, quest.scorer, group);
    }
    if group.page.height == 0 {
        for lane in each_lane(lanes) {
            lanes &= !(u16::from(!quest.nodes[group.page.entries[lane] as NodeId]) << lane);
        }
    }
    if lanes == 0 {
        return;
    }
    let (values, promise, bookmark) = Default::default();
    let open = path.push_mut(Open { values, promise, group, lanes, shared_height, bookmark });
    quest.scorer.score(simd, group, &mut open.values);
    // A float's bits are near its logarithm, so this ranks by product, whatever the units.
    let mut promise = f32x16::splat(simd, 0.0);
    for values in &open.values[..quest.scorer.goals.len()] {
        let bits: i32x16<S> = f32x16::load_array_ref(simd, values).bitcast();
        let sign = bits >> 31;
        promise += ((bits & i32::MAX) ^ sign).to_float::<f32x16<S>>();
    }
    promise.store_array(&mut open.promise);
}

#[inline(always)]
fn with_room<S: Simd>(simd: S, scorer: &Scorer, group: Group) -> u16 {
    let requests = scorer.requests();
    let mut lanes = has_free(simd, group, CPU.free, requests.cpu)
        & has_free(simd, group, MEMORY.free, requests.memory);
    for (nth, kind) in group.tree.kin.accelerators.iter().enumerate() {
        lanes &= has_free(simd, group, Field::free_of_kind(nth), requests.get(kind));
    }
    lanes
}

#[inline(always)]
fn has_free<S: Simd>(simd: S, group: Group, field: Field, amount: i64) -> u16 {
    let free = u32x16::load_array_ref(simd, &group.high[field].0);
    free.simd_ge((amount as f32).to_bits()).to_bitmask() as u16
}

impl Open<'_> {
    #[inline(always)]
    fn best_promise<S: Simd>(&self, simd: S) -> f32 {
        let left = mask32x16::from_bitmask(simd, self.lanes.into());
        let promises = f32x16::load_array_ref(simd, &self.promise);
        left.select(promises, f32x16::splat(simd, f32::INFINITY)).reduce_min()
    }

    /// Of equals it is the first by name, which then rules out the rest.
    #[inline(always)]
    fn most_promising<S: Simd>(&self, simd: S, boards: &Blackboards) -> Option<usize> {
        let mut lanes = self.lanes;
        if lanes.count_ones() > 1 {
            let promises = f32x16::load_array_ref(simd, &self.promise);
            lanes &= promises.simd_eq(self.best_promise(simd)).to_bitmask() as u16;
        }
        let name = |lane: usize| boards.name(self.group.firsts[lane]);
        each_lane(lanes).reduce(|first, lane| if name(lane) < name(first) { lane } else { first })
    }
}
