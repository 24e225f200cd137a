//! The nodes that a search has found, which rule out others.

use fearless_simd::{Level, f32x16, mask32x16, prelude::*};

use crate::engine::blackboards::Blackboards;
use crate::engine::objectives::{MOST_GOALS, Values};
use crate::pareto::{FrontFinder, LANES, Method, Points, each_lane};

/// Only this many of the latest are compared with, so that a vast front takes no quadratic time.
const MOST_RIVALS: usize = 128;
/// Dominated points are dropped when there are this many, and again each time that it doubles.
const FIRST_THINNING: usize = 64;

pub struct Found {
    /// The values of each node, and the node.
    rows: Vec<([f32; MOST_GOALS], u32)>,
    /// The same, as of the last thinning.
    pub front: Points,
    finder: FrontFinder,
    method: Method,
    thin_at: usize,
    thinnings: u32,
}

/// How far a set of lanes has been compared with the points.
#[derive(Clone, Copy, Default)]
pub struct Bookmark {
    thinnings: u32,
    points: usize,
}

impl Found {
    pub fn new(level: Level) -> Self {
        let (rows, front, method) = Default::default();
        Self { rows, front, finder: FrontFinder::new(level), method, thin_at: 0, thinnings: 0 }
    }

    pub fn reset(&mut self, goals: usize, method: Method) {
        self.rows.clear();
        self.front.reset(goals);
        (self.method, self.thin_at) = (method, FIRST_THINNING);
    }

    #[inline(always)]
    pub fn push(&mut self, node: u32, values: &Values, lane: usize) {
        self.rows.push((std::array::from_fn(|goal| values[goal][lane]), node));
        if self.rows.len() >= self.thin_at {
            self.thin();
            self.rows.clear();
            for (index, node) in self.front.ids().enumerate() {
                let mut row = [0.0; MOST_GOALS];
                row.iter_mut().zip(self.front.values(index)).for_each(|(to, value)| *to = value);
                self.rows.push((row, node));
            }
        }
    }

    pub fn take_in(&mut self, other: &Self) {
        self.rows.extend(&other.rows);
    }

    pub fn thin(&mut self) {
        let goals = self.front.objectives();
        self.front.reset(goals);
        self.rows
            .iter()
            .for_each(|(values, node)| self.front.push(*node, values[..goals].iter().copied()));
        self.finder.retain_front(&mut self.front, self.method);
        self.thin_at = (2 * self.front.len()).max(FIRST_THINNING);
        self.thinnings += 1;
    }

    /// Those of the `lanes` that no point rules out, by being better, or equal and first by name.
    /// `GOALS` may be more than there are, as the rest are all 0.
    #[inline(always)]
    pub fn screen<S: Simd, const GOALS: usize>(
        &self,
        simd: S,
        boards: &Blackboards,
        (values, firsts): (&Values, &[u32; LANES]),
        mut lanes: u16,
        bookmark: &mut Bookmark,
    ) -> u16 {
        let seen = if bookmark.thinnings == self.thinnings { bookmark.points } else { 0 };
        *bookmark = Bookmark { thinnings: self.thinnings, points: self.rows.len() };
        let rivals = &self.rows[seen.max(self.rows.len().saturating_sub(MOST_RIVALS))..];
        let mut left = mask32x16::from_bitmask(simd, lanes.into());
        for (theirs, rival) in rivals.iter().rev() {
            let mut no_better = left;
            for goal in 0..GOALS {
                no_better &= f32x16::load_array_ref(simd, &values[goal]).simd_ge(theirs[goal]);
            }
            if !no_better.any_true() {
                continue;
            }
            // Loading these again leaves the registers to the loop above.
            let (values, mut tied) = (std::hint::black_box(values), no_better);
            for goal in 0..GOALS {
                tied &= f32x16::load_array_ref(simd, &values[goal]).simd_eq(theirs[goal]);
            }
            lanes &= !(no_better.to_bitmask() as u16);
            for lane in each_lane(tied.to_bitmask()) {
                let is_first =
                    firsts[lane] != *rival && boards.name(firsts[lane]) < boards.name(*rival);
                lanes |= u16::from(is_first) << lane;
            }
            if lanes == 0 {
                break;
            }
            left = mask32x16::from_bitmask(simd, lanes.into());
        }
        lanes
    }
}
