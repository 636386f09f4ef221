//! Formulas that are written once for one number and for all lanes.

use std::ops::{Add, Div, Mul, Sub};

use super::{Floats, Simd};

/// An `f32`, or several side by side.
pub trait Real:
    Copy
    + Add<Output = Self>
    + Sub<Output = Self>
    + Mul<Output = Self>
    + Div<Output = Self>
    + Add<f32, Output = Self>
    + Sub<f32, Output = Self>
    + Mul<f32, Output = Self>
{
    /// `value`, in the shape of `self`.
    fn constant(self, value: f32) -> Self;
    /// The larger of the two.
    fn at_least(self, other: Self) -> Self;
    /// The square root, or 0 of a negative number.
    fn root(self) -> Self;
    /// 1 of a positive number, and otherwise 0.
    fn step(self) -> Self;

    /// The density of a mixture that draws from this one with probability `share`, and otherwise from `other`.
    #[inline(always)]
    fn mixed(self, other: Self, share: Self) -> Self {
        share.times_plus(self, share.complement() * other)
    }

    /// `1 - self`.
    #[inline(always)]
    fn complement(self) -> Self {
        self.constant(1.0) - self
    }

    /// The polynomial with these coefficients, from the constant up.
    #[inline(always)]
    fn polynomial<const N: usize>(self, coefficients: [f32; N]) -> Self {
        let mut sum = self.constant(coefficients[N - 1]);
        for power in (0..N - 1).rev() {
            sum = sum.times_plus(self, self.constant(coefficients[power]));
        }
        sum
    }

    /// `self * factor + term`, fused where that is faster.
    #[inline(always)]
    fn times_plus(self, factor: Self, term: Self) -> Self {
        self * factor + term
    }
}

impl Real for f32 {
    #[inline(always)]
    fn constant(self, value: f32) -> Self {
        value
    }

    #[inline(always)]
    fn at_least(self, other: Self) -> Self {
        self.max(other)
    }

    #[inline(always)]
    fn root(self) -> Self {
        self.max(0.0).sqrt()
    }

    #[inline(always)]
    fn step(self) -> Self {
        (self > 0.0).into()
    }
}

impl<S: Simd> Real for Floats<S> {
    #[inline(always)]
    fn constant(self, value: f32) -> Self {
        Self::splat(self.simd(), value)
    }

    #[inline(always)]
    fn at_least(self, other: Self) -> Self {
        self.max(other)
    }

    #[inline(always)]
    fn root(self) -> Self {
        self.max(0.0).sqrt()
    }

    #[inline(always)]
    fn step(self) -> Self {
        self.above(0.0).select(self.constant(1.0), 0.0)
    }

    #[inline(always)]
    fn times_plus(self, factor: Self, term: Self) -> Self {
        self.mul_add(factor, term)
    }
}
