//! Densities, plain and in logs, and the weights made from them.

use std::ops::Mul;

use crate::simd::Real;

/// What [`weight`] can divide by.
pub trait Reciprocal: Copy {
    /// `1 / self`.
    fn reciprocal(self) -> Self;
}

impl<T: Real> Reciprocal for T {
    #[inline(always)]
    fn reciprocal(self) -> Self {
        self.constant(1.0) / self
    }
}

impl Reciprocal for LogDensity {
    #[inline]
    fn reciprocal(self) -> Self {
        Self(-self.0)
    }
}

/// A probability density: a plain `f32` in the renderer, a [`LogDensity`] in the estimators.
pub trait Density: Reciprocal {
    /// The density outside the support.
    const ZERO: Self;
    /// The density as a plain number.
    fn value(self) -> f64;
    /// `share * self + (1 - share) * other`.
    fn mix(self, other: Self, share: f64) -> Self;
}

impl Density for f32 {
    const ZERO: Self = 0.0;

    #[inline]
    fn value(self) -> f64 {
        f64::from(self)
    }

    #[inline]
    fn mix(self, other: Self, share: f64) -> Self {
        self.mixed(other, share as f32)
    }
}

/// A non-negative number held as its natural log, so that it survives far tails.
#[derive(Clone, Copy, Debug, PartialEq, PartialOrd)]
pub struct LogDensity(pub f64);

impl Mul for LogDensity {
    type Output = Self;

    #[inline]
    #[expect(clippy::suspicious_arithmetic_impl, reason = "a product is a sum of logs")]
    fn mul(self, other: Self) -> Self {
        Self(self.0 + other.0)
    }
}

impl Density for LogDensity {
    const ZERO: Self = Self(f64::NEG_INFINITY);

    #[inline]
    fn value(self) -> f64 {
        self.0.exp()
    }

    #[inline]
    fn mix(self, other: Self, share: f64) -> Self {
        Self(log_add_exp(self.0 + share.ln(), other.0 + (-share).ln_1p()))
    }
}

/// The importance weight f / pdf. The renderer and the estimators both divide here.
///
/// ```
/// use reweight::mc::{LogDensity, weight};
/// assert_eq!(weight(3.0_f32, 0.5_f32), 6.0);
/// assert_eq!(weight(LogDensity(-900.0), LogDensity(-901.0)), LogDensity(1.0));
/// ```
#[inline(always)]
pub fn weight<D: Reciprocal, F: Mul<D, Output = F>>(f: F, pdf: D) -> F {
    f * pdf.reciprocal()
}

/// `ln(exp(a) + exp(b))`, without leaving log space.
#[inline]
pub fn log_add_exp(a: f64, b: f64) -> f64 {
    let (high, low) = if a > b { (a, b) } else { (b, a) };
    if high.is_infinite() { high } else { high + (low - high).exp().ln_1p() }
}

/// The share of a sample that goes to the technique that drew it with density `own` (Veach and Guibas 1995).
#[inline(always)]
pub fn balance_heuristic<T: Real>(own: T, other: T) -> T {
    (other / own + 1.0).reciprocal()
}

/// As [`balance_heuristic`] with squared densities, which leaves less to the technique that is much worse.
#[inline(always)]
pub fn power_heuristic<T: Real>(own: T, other: T) -> T {
    // Squaring the ratio, not each density, keeps needle-sharp lobes from overflowing.
    let ratio = other / own;
    (ratio * ratio + 1.0).reciprocal()
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn shares_sum_to_one_even_where_squares_overflow() {
        for (a, b) in [(1.0_f32, 3.0), (1e30, 2e30), (1e-30, 5.0)] {
            assert!((power_heuristic(a, b) + power_heuristic(b, a) - 1.0).abs() < 1e-6);
            assert!((balance_heuristic(a, b) + balance_heuristic(b, a) - 1.0).abs() < 1e-6);
        }
        assert!((power_heuristic(1.0_f32, 3.0) - 0.1).abs() < 1e-7);
    }

    #[test]
    fn log_densities_mix_where_plain_ones_underflow() {
        let mixed = LogDensity(-2000.0).mix(LogDensity::ZERO, 0.25);
        assert!((mixed.0 - (-2000.0 + 0.25_f64.ln())).abs() < 1e-9);
        assert_eq!(LogDensity::ZERO.mix(LogDensity::ZERO, 0.5), LogDensity::ZERO);
    }
}
