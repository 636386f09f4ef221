//! Distances along a ray in proportion to the sum of I / r² over some lamps (Kulla and Fajardo 2012).
//!
//! Seen from one lamp, such points are spread evenly in angle.

use std::f32::consts::TAU;

use glam::Vec3A;

use crate::geometry::sin_cos_turns;
use crate::simd::{Floats, Real, Simd, Vectors};

/// A nearer lamp is taken to be this far from the ray, relative to its distance along it, or the angles would be lost
/// in rounding.
const NEAREST: f32 = 1e-3;

/// A lamp, roughly. It only steers sampling, so any gives the right mean.
#[derive(Clone, Copy, Debug)]
pub(crate) struct Pivot {
    pub position: Vec3A,
    pub radius: f32,
    pub intensity: f32,
}

/// The distribution over a piece of a ray in each lane.
pub(crate) struct Equiangular<'a, S: Simd> {
    pub pivots: &'a [Pivot],
    pub start: Vectors<S>,
    pub direction: Vectors<S>,
    pub length: Floats<S>,
}

impl<S: Simd> Equiangular<'_, S> {
    /// Where the ray passes a lamp, and the square of how far from it.
    #[inline(always)]
    fn passing(&self, pivot: &Pivot) -> [Floats<S>; 2] {
        let offset = -self.start + pivot.position;
        let foot = offset.dot(self.direction);
        let squared = self.direction.mul_add(-foot, offset).length_squared() + pivot.radius * pivot.radius;
        [foot, squared.max((foot * NEAREST).squared()).max(1e-30)]
    }

    /// A distance, and the integral of [`Equiangular::falloff`] over the piece.
    #[inline(always)]
    pub(super) fn sample(&self, [u, mut v]: [Floats<S>; 2]) -> [Floats<S>; 2] {
        let ([mut foot, mut height, mut span], mut total) = ([u; 3], u.constant(0.0));
        for pivot in self.pivots {
            let [own_foot, squared] = self.passing(pivot);
            let own_height = squared.sqrt();
            let own_span = (own_height * self.length).atan2(own_foot.mul_add(own_foot - self.length, squared));
            let integral = own_span * pivot.intensity / own_height;
            total = total + integral;
            let taken = v.bernoulli(integral / total.max(f32::MIN_POSITIVE));
            (foot, height) = (taken.select(own_foot, foot), taken.select(own_height, height));
            span = taken.select(own_span, span);
        }
        let angle = u * span;
        let (sin, cos) = sin_cos_turns(angle * (1.0 / TAU));
        // A far lamp's angles are small, and need their relative precision.
        let sin = angle.below(0.1).select(angle * (1.0 - angle.squared() * (1.0 / 6.0)), sin);
        [(height.squared() + foot.squared()) * sin / (height * cos + foot * sin).max(f32::MIN_POSITIVE), total]
    }

    #[inline(always)]
    pub(super) fn falloff(&self, t: Floats<S>) -> Floats<S> {
        let mut sum = t.constant(0.0);
        for pivot in self.pivots {
            let [foot, squared] = self.passing(pivot);
            sum = sum + pivot.intensity / ((t - foot).squared() + squared);
        }
        sum
    }
}
