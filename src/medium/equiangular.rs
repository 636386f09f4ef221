//! Distances along a ray in proportion to 1 / r² from a light (Kulla and Fajardo 2012).
//!
//! Seen from the light, such points are spread evenly in angle.

use std::f32::consts::TAU;

use crate::geometry::sin_cos_turns;
use crate::simd::{Floats, Mask, Simd, Vectors};

/// A nearer light is taken to be this far from the ray, relative to its distance along it, or the angles would be lost
/// in rounding. Any place gives the right mean.
const NEAREST: f32 = 1e-3;

/// The distribution over a piece of a ray in each lane.
pub(crate) struct Equiangular<S: Simd> {
    /// Where the ray passes the light, and how far from it.
    foot: Floats<S>,
    height: Floats<S>,
    /// The angle that the piece takes up.
    span: Floats<S>,
}

impl<S: Simd> Equiangular<S> {
    /// `light` is relative to the start of the piece.
    #[inline(always)]
    pub fn new(light: Vectors<S>, direction: Vectors<S>, length: Floats<S>) -> Self {
        let foot = light.dot(direction);
        let height = direction.mul_add(-foot, light).length_squared().sqrt().max(foot.abs() * NEAREST);
        Self { foot, height, span: (height * length).atan2(height.squared() + foot * (foot - length)) }
    }

    /// Whether there is an angle to draw from.
    #[inline(always)]
    pub fn exists(&self) -> Mask<S> {
        (self.span * self.height).above(1e-20) & self.height.below(1e15)
    }

    #[inline(always)]
    pub(super) fn sample(&self, u: Floats<S>) -> Floats<S> {
        let angle = u * self.span;
        let (sin, cos) = sin_cos_turns(angle * (1.0 / TAU));
        // A far light's angles are small, and need their relative precision.
        let sin = angle.below(0.1).select(angle * (1.0 - angle.squared() * (1.0 / 6.0)), sin);
        (self.height.squared() + self.foot.squared()) * sin / (self.height * cos + self.foot * sin).max(0.0)
    }

    #[inline(always)]
    pub(super) fn pdf(&self, t: Floats<S>) -> Floats<S> {
        self.height / (self.span * (self.height.squared() + (t - self.foot).squared()))
    }
}
