//! Arithmetic on ranges, so that one formula gives a node's value and a group's bounds.
//!
//! Invariant: the result holds whatever the same steps give for any numbers within the operands. That
//! is true to the last bit, since rounding never swaps two results. Where both ends are one value,
//! the compiler works it out once.

use std::ops::{Add, Div, Mul, Sub};

use fearless_simd::{f32x16, mask32x16, prelude::*};

#[derive(Clone, Copy)]
pub struct Interval<S: Simd> {
    pub low: f32x16<S>,
    pub high: f32x16<S>,
}

impl<S: Simd> Interval<S> {
    #[inline(always)]
    pub fn max(self, other: Self) -> Self {
        Self { low: self.low.max(other.low), high: self.high.max(other.high) }
    }

    #[inline(always)]
    pub fn at_least(self, least: f32) -> Self {
        Self { low: self.low.max(least), high: self.high.max(least) }
    }

    #[inline(always)]
    pub fn at_most(self, most: f32) -> Self {
        Self { low: self.low.min(most), high: self.high.min(most) }
    }

    #[inline(always)]
    pub fn sqrt(self) -> Self {
        Self { low: self.low.sqrt(), high: self.high.sqrt() }
    }

    #[inline(always)]
    pub fn rounded(self) -> Self {
        Self { low: self.low.round_ties_even(), high: self.high.round_ties_even() }
    }

    /// 1 if it is, and 0 if not.
    #[inline(always)]
    pub fn is_over(self, limit: f32) -> Self {
        let (one, zero) = (f32x16::splat(self.low.simd, 1.0), f32x16::splat(self.low.simd, 0.0));
        Self {
            low: self.low.simd_gt(limit).select(one, zero),
            high: self.high.simd_gt(limit).select(one, zero),
        }
    }

    /// Itself in the `lanes`, and `other` in the rest.
    #[inline(always)]
    pub fn within(self, lanes: mask32x16<S>, other: Self) -> Self {
        Self { low: lanes.select(self.low, other.low), high: lanes.select(self.high, other.high) }
    }
}

impl<S: Simd> Add for Interval<S> {
    type Output = Self;

    #[inline(always)]
    fn add(self, other: Self) -> Self {
        Self { low: self.low + other.low, high: self.high + other.high }
    }
}

impl<S: Simd> Sub for Interval<S> {
    type Output = Self;

    #[inline(always)]
    fn sub(self, other: Self) -> Self {
        Self { low: self.low - other.high, high: self.high - other.low }
    }
}

/// The right factor must not be negative.
impl<S: Simd> Mul for Interval<S> {
    type Output = Self;

    #[inline(always)]
    fn mul(self, other: Self) -> Self {
        Self {
            low: (self.low * other.low).min(self.low * other.high),
            high: (self.high * other.low).max(self.high * other.high),
        }
    }
}

/// Neither side may be negative.
impl<S: Simd> Div for Interval<S> {
    type Output = Self;

    #[inline(always)]
    fn div(self, other: Self) -> Self {
        Self { low: self.low / other.high, high: self.high / other.low }
    }
}

/// With a plain number, which must not be negative if it is a factor or a divisor.
macro_rules! with_number {
    ($($Operator:ident $method:ident),*) => {$(
        impl<S: Simd> $Operator<f32> for Interval<S> {
            type Output = Self;

            #[inline(always)]
            fn $method(self, number: f32) -> Self {
                Self { low: self.low.$method(number), high: self.high.$method(number) }
            }
        }
    )*};
}

with_number!(Add add, Sub sub, Mul mul, Div div);
