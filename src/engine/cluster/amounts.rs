//! A column with its extremes, which often settle a question for the whole block.

use super::{BLOCK, Column};

pub struct Amounts {
    pub lanes: Column<i64>,
    pub least: i64,
    pub most: i64,
    /// How many lanes hold each.
    at_least: u8,
    at_most: u8,
}

impl Default for Amounts {
    fn default() -> Self {
        Self {
            lanes: Column::default(),
            least: 0,
            most: 0,
            at_least: BLOCK as u8,
            at_most: BLOCK as u8,
        }
    }
}

impl Amounts {
    pub(super) fn write(&mut self, lane: usize, new: i64) {
        let old = std::mem::replace(&mut self.lanes[lane], new);
        if old != new {
            follow(&mut self.least, &mut self.at_least, &self.lanes, (old, new), i64::min);
            follow(&mut self.most, &mut self.at_most, &self.lanes, (old, new), i64::max);
        }
    }
}

/// Keeps an extreme true after one lane has changed.
#[inline]
fn follow(
    extreme: &mut i64,
    holders: &mut u8,
    lanes: &Column<i64>,
    (old, new): (i64, i64),
    outer: impl Fn(i64, i64) -> i64,
) {
    if outer(new, *extreme) != *extreme {
        (*extreme, *holders) = (new, 1);
        return;
    }
    *holders = *holders + u8::from(new == *extreme) - u8::from(old == *extreme);
    if *holders == 0 {
        *extreme = lanes.iter().copied().fold(new, outer);
        *holders = lanes.iter().filter(|&amount| amount == extreme).count() as u8;
    }
}
