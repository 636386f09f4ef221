//! How many draws a vertex is worth: roulette and splitting by expected contribution (Rath et al. 2022).
//!
//! Error times cost is least when each technique's rate is the path's importance times √(variance / cost) where that
//! splits, and √(second moment / cost) where it plays roulette.

use crate::bsdf::Rgb;
use crate::simd::{Floats, Simd, Vectors};

/// No estimate of a second moment is good enough for a lower rate, or needs a higher.
const RATES: [f32; 2] = [0.04, 16.0];
/// Roulette overrates the second moments of light samples and of scattered rays by these factors. Those have heavy tails,
/// so are usually found too low, and the noise that roulette adds is of the kind that stratification cannot remove.
const CAUTION: [f32; 2] = [8.0, 4.0];
/// By stage, the part of the variance that more draws would remove. At the first vertex, stratification has had most.
const SPLITTING: [f32; STAGES] = [0.3, 0.8, 0.5];
/// A new region takes its parent's figures as this many draws.
const PRIOR_DRAWS: f32 = 24.0;

/// What a vertex's draws find differs enough by its stage to keep the figures apart: the first rough surface, the middle
/// of a path, or the vertex whose scattered ray is the path's last segment.
pub(super) const STAGES: usize = 3;

/// One technique's second moment and variance for a unit of cost, as shares of the three channels.
#[derive(Clone, Copy, Debug)]
pub(super) struct Worth {
    second_moment: Rgb,
    variance: Rgb,
}

impl Worth {
    /// A rate of 1 for every path.
    pub const UNKNOWN: Self = Self { second_moment: Rgb::splat(1e15), variance: Rgb::ZERO };

    /// The figures that [`rate`] takes.
    pub fn figures(&self) -> [f32; 6] {
        let ([a, b, c], [d, e, f]) = (self.second_moment.into(), self.variance.into());
        [a, b, c, d, e, f]
    }
}

/// The rate of a technique for paths whose importance has this square. One near 1 or above it is rounded to a power of
/// two, so that the draws of a pixel are stratified together.
#[inline(always)]
pub(super) fn rate<S: Simd>(figures: &[Floats<S>], squared: Vectors<S>) -> Floats<S> {
    let (roulette, splitting) = (Vectors::at(figures, 0).dot(squared), Vectors::at(figures, 3).dot(squared));
    let rate = roulette.min(1.0).max(splitting).sqrt().max(RATES[0]).min(RATES[1]);
    let whole = ((rate * std::f32::consts::SQRT_2).to_bits() & 0x7f80_0000).as_floats();
    whole.below(1.0).select(rate, whole)
}

/// Sums over one technique's draws.
#[derive(Clone, Copy, Debug, Default)]
pub(super) struct Tally {
    draws: f32,
    cost: f32,
    sum: Rgb,
    squares: Rgb,
}

impl Tally {
    #[inline(always)]
    pub fn add(&mut self, value: Rgb, cost: f32) {
        *self = self.plus(Self { draws: 1.0, cost, sum: value, squares: value * value });
    }

    #[inline(always)]
    pub fn plus(self, other: Self) -> Self {
        Self {
            draws: self.draws + other.draws,
            cost: self.cost + other.cost,
            sum: self.sum + other.sum,
            squares: self.squares + other.squares,
        }
    }

    pub fn scaled(self, factor: f32) -> Self {
        Self {
            draws: self.draws * factor,
            cost: self.cost * factor,
            sum: self.sum * factor,
            squares: self.squares * factor,
        }
    }

    /// The same means, as a few draws.
    pub fn as_prior(self) -> Self {
        self.scaled(PRIOR_DRAWS / self.draws.max(PRIOR_DRAWS))
    }

    /// For light samples (technique 0) or scattered rays (1), at a stage.
    pub fn worth(self, stage: usize, technique: usize) -> Worth {
        if self.draws < PRIOR_DRAWS * 0.9 || !self.squares.is_finite() {
            return Worth::UNKNOWN;
        }
        let scale = 1.0 / (3.0 * self.cost);
        let variance = (self.squares - self.sum * self.sum / self.draws).max(Rgb::ZERO);
        Worth {
            second_moment: self.squares * (scale * CAUTION[technique]),
            variance: variance * (scale * SPLITTING[stage]),
        }
    }
}
