//! How many draws a vertex is worth: roulette and splitting by expected contribution (Rath et al. 2022).
//!
//! Error times cost is least when each technique's rate is the path's importance times √(variance / cost) where that
//! splits, and √(second moment / cost) where it plays roulette.

use crate::bsdf::Rgb;

/// No estimate of a second moment is good enough for a lower rate, or needs a higher.
const RATES: [f32; 2] = [0.04, 16.0];
/// A new region takes its parent's figures as this many draws.
const PRIOR_DRAWS: f32 = 24.0;

/// Where on its path a vertex lies. What its draws find differs enough to keep the figures apart.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(in crate::render) enum Stage {
    /// The first rough surface.
    First,
    Middle,
    /// Its scattered ray is the path's last segment.
    Last,
}

impl Stage {
    pub(super) const COUNT: usize = 3;

    #[inline(always)]
    pub fn of(primary: bool, last: bool) -> Self {
        match (primary, last) {
            (true, _) => Self::First,
            (_, true) => Self::Last,
            _ => Self::Middle,
        }
    }
}

/// One technique's second moment and variance for a unit of cost, as shares of the three channels.
#[derive(Clone, Copy, Debug)]
pub(super) struct Worth {
    second_moment: Rgb,
    variance: Rgb,
}

impl Worth {
    /// A rate of 1 for every path.
    pub const UNKNOWN: Self = Self { second_moment: Rgb::splat(1e15), variance: Rgb::ZERO };

    /// The rates of two techniques.
    #[inline(always)]
    pub fn rates([light, scatter]: &[Self; 2], importance: Rgb) -> [f32; 2] {
        let squared = importance * importance;
        let products = [light.second_moment, scatter.second_moment, light.variance, scatter.variance]
            .map(|moment| (moment * squared).extend(0.0));
        let columns = glam::Mat4::from_cols(products[0], products[1], products[2], products[3]).transpose();
        let roots = (columns.x_axis + columns.y_axis + columns.z_axis).sqrt();
        let rates = roots.min(glam::Vec4::ONE).max(glam::Vec4Swizzles::zwzw(roots));
        let rates = rates.max(glam::Vec4::splat(RATES[0])).min(glam::Vec4::splat(RATES[1]));
        [rates.x, rates.y]
    }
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

    /// `splitting` is the part of the variance that more draws at the vertex would remove.
    pub fn worth(self, splitting: f32) -> Worth {
        if self.draws < PRIOR_DRAWS * 0.9 || !self.squares.is_finite() {
            return Worth::UNKNOWN;
        }
        let scale = 1.0 / (3.0 * self.cost);
        let variance = (self.squares - self.sum * self.sum / self.draws).max(Rgb::ZERO);
        Worth { second_moment: self.squares * scale, variance: variance * (scale * splitting) }
    }
}
