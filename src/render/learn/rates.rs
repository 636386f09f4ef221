//! How many draws a vertex is worth: roulette and splitting by expected contribution (Rath et al. 2022).
//!
//! Error times cost is least when each technique's rate is the path's importance times √(variance / cost) where that
//! splits, and √(second moment / cost) where it plays roulette. With the cell's mean as a control variate, roulette drops
//! only a draw's difference from that mean.

use glam::Vec2;

use super::tuning::{CAUTION, EXPLAINED, PRIOR_DRAWS, RATES, SPLITTING};
use crate::bsdf::Rgb;
use crate::simd::{Floats, Simd, Vectors};

/// One technique's second moment for a unit of cost, as shares of the three channels.
#[derive(Clone, Copy, Debug)]
pub(super) struct Moments {
    second_moment: Rgb,
    /// The share of it that splitting would remove.
    removable: f32,
    /// What roulette takes a draw to be worth before it is made. The second moment is about this.
    control: Rgb,
}

impl Moments {
    /// A rate of 1 for every path.
    pub const UNKNOWN: Self = Self { second_moment: Rgb::splat(1e15), removable: 0.0, control: Rgb::ZERO };

    /// As [`rate`] reads them.
    pub fn figures(&self) -> [f32; FIGURES] {
        let ([a, b, c], [d, e, f]) = (self.second_moment.into(), self.control.into());
        [a, b, c, d, e, f, self.removable]
    }
}

pub(super) const FIGURES: usize = 7;

/// The rate of a technique for paths whose importance has this square. One near 1 or above it is rounded to a power of
/// two, so that the draws of a pixel are stratified together.
#[inline(always)]
pub(super) fn rate<S: Simd>(figures: &[Floats<S>; FIGURES], squared: Vectors<S>) -> Floats<S> {
    let roulette = Vectors::at(figures, 0).dot(squared);
    let rate = roulette.min(1.0).max(roulette * figures[6]).sqrt().max(RATES[0]).min(RATES[1]);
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
    /// The part of the sum that came straight from the backdrop, over all colours.
    backdrop: f32,
}

impl Tally {
    #[inline(always)]
    pub fn add(&mut self, value: Rgb, cost: f32, to_backdrop: bool) {
        let backdrop = if to_backdrop { value.element_sum() } else { 0.0 };
        *self = self.plus(Self { draws: 1.0, cost, sum: value, squares: value * value, backdrop });
    }

    #[inline(always)]
    pub fn plus(self, other: Self) -> Self {
        Self {
            draws: self.draws + other.draws,
            cost: self.cost + other.cost,
            sum: self.sum + other.sum,
            squares: self.squares + other.squares,
            backdrop: self.backdrop + other.backdrop,
        }
    }

    pub fn scaled(self, factor: f32) -> Self {
        Self {
            draws: self.draws * factor,
            cost: self.cost * factor,
            sum: self.sum * factor,
            squares: self.squares * factor,
            backdrop: self.backdrop * factor,
        }
    }

    /// The second moment over the squared mean, which a perfect proposal would bring down to 1. It takes `more` squares.
    pub fn unevenness(self, more: f32) -> f32 {
        (self.squares.element_sum() + more) * self.draws / self.sum.length_squared()
    }

    /// The mean light of a draw, and what comes straight from the backdrop.
    pub fn light(self) -> Vec2 {
        Vec2::new(self.sum.element_sum(), self.backdrop) / self.draws.max(1.0)
    }

    /// The same means, as a few draws.
    pub fn as_prior(self) -> Self {
        self.scaled(PRIOR_DRAWS / self.draws.max(PRIOR_DRAWS))
    }

    /// For light samples (technique 0) or scattered rays (1), at a stage.
    pub fn moments(self, stage: usize, technique: usize) -> Moments {
        if self.draws < PRIOR_DRAWS * 0.9 || !self.squares.is_finite() {
            return Moments::UNKNOWN;
        }

        let variance = (self.squares - self.sum * self.sum / self.draws).max(Rgb::ZERO);
        let mean = self.sum / self.draws;
        // At the first surface, the cell's borders would show in the noise.
        let controls = stage > 0 && self.sum.dot(mean) > EXPLAINED * self.squares.element_sum();
        let second_moment = if controls { variance } else { self.squares } * CAUTION[technique];
        Moments {
            control: if controls { mean } else { Rgb::ZERO },
            second_moment: second_moment / (3.0 * self.cost),
            removable: SPLITTING[stage] * variance.element_sum() / second_moment.element_sum().max(f32::MIN_POSITIVE),
        }
    }
}
