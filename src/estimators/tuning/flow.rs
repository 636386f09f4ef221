//! One component of a proposal: a triangular map between points and standard normals (an autoregressive flow).
//!
//! The coordinates are taken in some order. Each is freed of its bounds, loses a location and a scale that depend on
//! the earlier ones, and is made normal by a spline. With nothing but linear locations, that is a normal distribution.

use std::sync::Arc;

use super::basis::Basis;
use super::spline::Spline;
use crate::estimators::vector::{add, dot};

/// The ends of a coordinate's support, which may be infinite.
#[derive(Clone, Copy, Debug, PartialEq)]
pub(super) struct Bounds {
    pub low: f64,
    pub high: f64,
}

impl Bounds {
    pub const NONE: Self = Self { low: f64::NEG_INFINITY, high: f64::INFINITY };

    /// A log or a logit, and the log of its slope. It is NaN outside.
    #[inline]
    pub fn release(self, x: f64) -> [f64; 2] {
        match (self.low.is_finite(), self.high.is_finite()) {
            (false, false) => [x, 0.0],
            (true, false) => [1.0, -1.0].map(|sign| sign * (x - self.low).ln()),
            (false, true) => [-(self.high - x).ln(); 2],
            (true, true) => {
                let (above, below) = ((x - self.low).ln(), (self.high - x).ln());
                [above - below, (self.high - self.low).ln() - above - below]
            }
        }
    }

    /// The inverse of [`Bounds::release`], with the same log slope.
    #[inline]
    fn confine(self, y: f64) -> [f64; 2] {
        match (self.low.is_finite(), self.high.is_finite()) {
            (false, false) => [y, 0.0],
            (true, false) => [self.low + y.exp(), -y],
            (false, true) => [self.high - (-y).exp(), y],
            (true, true) => {
                let (odds, width) = ((-y.abs()).exp(), self.high - self.low);
                let gap = width * odds / (1.0 + odds);
                let x = if y < 0.0 { self.low + gap } else { self.high - gap };
                [x, y.abs() + ((1.0 + odds).powi(2) / width).ln()]
            }
        }
    }
}

/// A function of the earlier coordinates, which are numbered by their place in the order.
#[derive(Clone, Copy, Debug, PartialEq)]
pub(super) enum Feature {
    Constant,
    Linear(usize),
    Product(usize, usize),
    Cube(usize),
    LogSize(usize),
    /// How far a coordinate is past a knot, on the side away from 0.
    Hinge(usize, f64),
}

impl Feature {
    #[inline]
    pub fn at(self, u: impl Fn(usize) -> f64) -> f64 {
        match self {
            Self::Constant => 1.0,
            Self::Linear(j) => u(j),
            Self::Product(j, k) => u(j) * u(k),
            Self::Cube(j) => u(j).powi(3),
            Self::LogSize(j) => (u(j).powi(2) + 0.25).ln(),
            Self::Hinge(j, knot) => (knot.signum() * (u(j) - knot)).max(0.0),
        }
    }

    pub fn parent(self) -> Option<usize> {
        match self {
            Self::Linear(j) | Self::LogSize(j) | Self::Product(j, _) | Self::Cube(j) | Self::Hinge(j, _) => Some(j),
            Self::Constant => None,
        }
    }
}

/// The distribution of one coordinate, given the earlier ones.
#[derive(Clone, Debug)]
pub(super) struct Conditional {
    pub axis: usize,
    pub bounds: Bounds,
    /// The coordinate is u = (released - centre) / spread to the later ones.
    pub centre: f64,
    pub spread: f64,
    /// The location of u is the sum of these factors on the last coordinates, and of the terms.
    pub linear: Vec<f64>,
    pub location: Vec<(Feature, f64)>,
    /// The log of its scale is kept within a range, since terms know nothing beyond their points.
    pub log_scale: Vec<(Feature, f64)>,
    pub log_scale_range: [f64; 2],
    /// From the residual to a standard normal.
    pub shape: Spline,
}

impl Conditional {
    /// Independent of the others.
    pub fn new(axis: usize, bounds: Bounds, centre: f64, spread: f64, shape: Spline) -> Self {
        let (linear, location, log_scale) = Default::default();
        Self { axis, bounds, centre, spread, linear, location, log_scale, log_scale_range: [0.0; 2], shape }
    }

    /// The location, the scale and its log.
    #[inline]
    fn given(&self, earlier: &[f64]) -> [f64; 3] {
        let sum = |terms: &[(Feature, f64)]| terms.iter().map(|term| term.1 * term.0.at(|j| earlier[j])).sum::<f64>();
        let mut location = sum(&self.location);
        if !self.linear.is_empty() {
            location += dot(&self.linear, &earlier[earlier.len() - self.linear.len()..]);
        }
        if self.log_scale.is_empty() {
            return [location, 1.0, 0.0];
        }
        let log_scale = sum(&self.log_scale).max(self.log_scale_range[0]).min(self.log_scale_range[1]);
        [location, log_scale.exp(), log_scale]
    }
}

#[derive(Clone, Debug)]
pub(in crate::estimators) struct Flow {
    conditionals: Vec<Conditional>,
    /// Maps the log of the radius last of all, for shells and for tails that the coordinates share.
    pub(super) radial: Option<Spline>,
    /// The axes that the conditionals are of, where they are not the user's.
    basis: Option<Arc<Basis>>,
    log_spread: f64,
}

/// The map of a normal with this standard deviation.
pub(super) fn normal_shape(mean: f64, sd: f64) -> Spline {
    Spline::through(vec![[mean - 64.0 * sd, -64.0], [mean + 64.0 * sd, 64.0]])
}

impl Flow {
    pub(super) fn new(conditionals: Vec<Conditional>) -> Self {
        Self {
            log_spread: conditionals.iter().map(|step| step.spread.ln()).sum(),
            conditionals,
            radial: None,
            basis: None,
        }
    }

    /// Takes a flow of the coordinates in `basis` for one of the points that they stand for.
    pub(super) fn in_basis(&self, basis: &Arc<Basis>) -> Self {
        Self { basis: Some(basis.clone()), log_spread: self.log_spread + basis.log_volume, ..self.clone() }
    }

    /// A normal. `factor` has the rows of the Cholesky factor of the precision of (x - mean) / spread, or none.
    pub fn normal(mean: &[f64], spread: &[f64], factor: &[Vec<f64>]) -> Self {
        let conditional = |axis: usize| {
            let own = factor.get(axis).map_or(1.0, |row| row[axis]);
            let linear = factor.iter().skip(axis + 1).rev().map(|row| -row[axis] / own).collect();
            let shape = normal_shape(0.0, own.recip());
            Conditional { linear, ..Conditional::new(axis, Bounds::NONE, mean[axis], spread[axis], shape) }
        };
        Self::new((0..mean.len()).rev().map(conditional).collect())
    }

    pub fn dimension(&self) -> usize {
        self.conditionals.len()
    }

    /// Roughly the nanoseconds of one density.
    pub fn cost(&self) -> f64 {
        let each = |step: &Conditional| {
            let terms = step.location.len() + step.log_scale.len() + 2 * usize::from(step.bounds != Bounds::NONE);
            10.0 + 0.3 * (step.linear.len() + self.basis.as_ref().map_or(0, |_| self.dimension())) as f64
                + 5.0 * terms as f64
        };
        50.0 + self.conditionals.iter().map(each).sum::<f64>()
    }

    /// A point near the middle.
    pub fn centre(&self) -> Vec<f64> {
        let [z, mut x, mut u] = [0.1, 0.0, 0.0].map(|value| vec![value; self.dimension()]);
        self.decode(&z, &mut x, &mut u);
        x
    }

    /// Writes the normals `z` of `x`, and returns log |dz/dx|, or NaN outside the bounds. `u` is scratch space.
    pub fn encode(&self, x: &[f64], z: &mut [f64], u: &mut [f64]) -> f64 {
        let mut log_slope = -self.log_spread;
        for (i, step) in self.conditionals.iter().enumerate() {
            let y = self.basis.as_ref().map_or(x[step.axis], |basis| dot(&basis.duals[step.axis], x));
            let [released, log_release] = step.bounds.release(y);
            u[i] = (released - step.centre) / step.spread;
            let [location, scale, log_scale] = step.given(&u[..i]);
            let [normal, log_shape] = step.shape.forward((u[i] - location) / scale);
            z[i] = normal;
            log_slope += log_release + log_shape - log_scale;
        }
        if let Some(radial) = &self.radial {
            let before = 0.5 * dot(z, z).ln();
            let [after, log_radial] = radial.forward(before);
            let factor = (after - before).exp();
            z.iter_mut().for_each(|z| *z *= factor);
            log_slope += log_radial + z.len() as f64 * (after - before);
        }
        log_slope
    }

    /// The inverse of [`Flow::encode`], with the same log slope.
    pub fn decode(&self, z: &[f64], x: &mut [f64], u: &mut [f64]) -> f64 {
        let (mut log_slope, mut factor) = (-self.log_spread, 1.0);
        x.fill(0.0);
        if let Some(radial) = &self.radial {
            let after = 0.5 * dot(z, z).ln();
            let [before, log_radial] = radial.inverse(after);
            factor = (before - after).exp();
            log_slope += log_radial + z.len() as f64 * (after - before);
        }
        for (i, step) in self.conditionals.iter().enumerate() {
            let [location, scale, log_scale] = step.given(&u[..i]);
            let [residual, log_shape] = step.shape.inverse(factor * z[i]);
            u[i] = location + scale * residual;
            let [confined, log_release] = step.bounds.confine(step.centre + step.spread * u[i]);
            match &self.basis {
                Some(basis) => add(x, confined, &basis.directions[step.axis]),
                None => x[step.axis] = confined,
            }
            log_slope += log_release + log_shape - log_scale;
        }
        log_slope
    }
}
