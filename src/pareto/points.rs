//! A set of points, stored by column so that sixteen are compared at once.

use std::cmp::Ordering;
use std::ops::Range;

use fearless_simd::{Level, dispatch, f32x16, prelude::*};
use fearless_simd_macros::simd;
use smallvec::SmallVec;

/// The points in one vector.
pub const LANES: usize = 16;

/// Points with finite values, each with an id chosen by the caller.
#[derive(Clone, Debug, Default)]
pub struct Points {
    /// A column per objective, then the bits of the ids, so that one loop moves whole points.
    /// Each reaches a vector past `len`: a load at any point stays in bounds.
    pub(super) columns: Vec<Vec<f32>>,
    pub(super) len: usize,
}

impl Points {
    pub fn new(objectives: usize) -> Self {
        let mut points = Self::default();
        points.reset(objectives);
        points
    }

    /// Points from their values, row after row, numbered from 0.
    pub fn from_rows(objectives: usize, rows: &[f32]) -> Self {
        let mut points = Self::default();
        points.load_rows(objectives, rows);
        points
    }

    /// Like [`Self::from_rows`], reusing this set's memory.
    pub fn load_rows(&mut self, objectives: usize, rows: &[f32]) {
        self.reset(objectives);
        let len = rows.len() / objectives;
        self.reserve(len);
        let (ids, columns) = self.columns.split_last_mut().expect("there is an id column");
        for (objective, column) in columns.iter_mut().enumerate() {
            for (value, row) in column.iter_mut().zip(rows.chunks_exact(objectives)) {
                *value = row[objective];
            }
        }
        for (slot, id) in ids[..len].iter_mut().zip(0..) {
            *slot = f32::from_bits(id);
        }
        self.len = len;
    }

    /// Empties the set and keeps its memory.
    pub fn reset(&mut self, objectives: usize) {
        self.columns.resize_with(objectives + 1, Vec::new);
        self.len = 0;
        self.reserve(0);
    }

    /// Makes room for `additional` more points.
    pub fn reserve(&mut self, additional: usize) {
        let needed = self.len + additional + LANES;
        for column in &mut self.columns {
            if column.len() < needed {
                column.resize(needed, 0.0);
            }
        }
    }

    pub fn push(&mut self, id: u32, values: impl IntoIterator<Item = f32>) {
        self.reserve(1);
        let values = values.into_iter().chain([f32::from_bits(id)]);
        for (column, value) in self.columns.iter_mut().zip(values) {
            column[self.len] = value;
        }
        self.len += 1;
    }

    pub fn len(&self) -> usize {
        self.len
    }

    pub fn is_empty(&self) -> bool {
        self.len == 0
    }

    pub fn objectives(&self) -> usize {
        self.columns.len().saturating_sub(1)
    }

    /// Every point's value on one objective.
    pub fn column(&self, objective: usize) -> &[f32] {
        &self.columns[objective][..self.len]
    }

    pub fn values(&self, index: usize) -> impl Iterator<Item = f32> {
        self.value_columns().iter().map(move |column| column[index])
    }

    pub fn id(&self, index: usize) -> u32 {
        self.column(self.objectives())[index].to_bits()
    }

    pub fn ids(&self) -> impl Iterator<Item = u32> {
        self.column(self.objectives()).iter().map(|id| id.to_bits())
    }

    /// Points that are equal on every objective count once.
    pub fn distinct_count(&self) -> usize {
        let mut indices = SmallVec::<usize, 32>::from_iter(0..self.len);
        let order = |&a: &usize, &b: &usize| self.values(a).partial_cmp(self.values(b));
        indices.sort_unstable_by(|a, b| order(a, b).expect("values are finite"));
        indices.chunk_by(|a, b| order(a, b) == Some(Ordering::Equal)).count()
    }

    pub(super) fn value_columns(&self) -> &[Vec<f32>] {
        &self.columns[..self.objectives()]
    }

    /// Moves the points of `from` down to `to`.
    pub(super) fn shift(&mut self, from: Range<usize>, to: usize) {
        if from.start != to {
            for column in &mut self.columns {
                column.copy_within(from.clone(), to);
            }
        }
    }
}

/// The lanes whose bits are set.
#[inline(always)]
pub fn each_lane(lanes: impl Into<u64>) -> impl Iterator<Item = usize> {
    let mut rest = lanes.into();
    std::iter::from_fn(move || {
        let lane = (rest != 0).then_some(rest.trailing_zeros() as usize)?;
        rest &= rest - 1;
        Some(lane)
    })
}

/// The least and the greatest of `values`.
pub fn extent(level: Level, values: &[f32]) -> (f32, f32) {
    dispatch!(level, simd => extent_of(simd, values))
}

#[simd]
fn extent_of<S: Simd>(simd: S, values: &[f32]) -> (f32, f32) {
    let (vectors, rest) = values.as_chunks::<LANES>();
    let mut least = f32x16::splat(simd, f32::INFINITY);
    let mut greatest = -least;
    for vector in vectors {
        let vector = f32x16::load_array_ref(simd, vector);
        (least, greatest) = (least.min(vector), greatest.max(vector));
    }
    let (mut least, mut greatest) = (least.reduce_min(), greatest.reduce_max());
    for &value in rest {
        (least, greatest) = (least.min(value), greatest.max(value));
    }
    (least, greatest)
}

#[inline(always)]
pub(super) fn load<S: Simd>(simd: S, column: &[f32], at: usize) -> f32x16<S> {
    f32x16::from_slice(simd, &column[at..at + LANES])
}

/// A bit for each lane of the vector at `at` that lies before `end`.
#[inline(always)]
pub(super) fn lanes_before(end: usize, at: usize) -> u16 {
    ((1u32 << (end - at).min(LANES)) - 1) as u16
}
