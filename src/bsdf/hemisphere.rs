//! Ways to draw a direction that know nothing of the material.

use std::f32::consts::FRAC_1_PI;

use glam::Vec3A;

use crate::geometry::{Frame, sin_cos_turns};
use crate::mc::{Proposal, Sample, Source, Uniforms};
use crate::simd::Real;

/// The direction at height `z` and distance `radius` from the z axis, `turns` around it.
#[inline(always)]
pub(crate) fn polar<T: Real, V: From<[T; 3]>>(radius: T, z: T, turns: T) -> V {
    let (sin, cos) = sin_cos_turns(turns);
    [radius * cos, radius * sin, z].into()
}

/// A direction above the plane z = 0, with density z / π (Malley's method).
#[inline(always)]
pub(crate) fn cosine_direction<T: Real, V: From<[T; 3]>>([u, v]: [T; 2]) -> V {
    polar(u.root(), u.complement().root(), v)
}

/// A direction drawn evenly from the cap of the sphere that is `depth` deep: 1 for the hemisphere, 2 for all of it.
#[inline(always)]
pub(crate) fn uniform_direction<T: Real, V: From<[T; 3]>>([u, v]: [T; 2], depth: T) -> V {
    let drop = u * depth;
    polar((drop * (drop.constant(2.0) - drop)).root(), drop.complement(), v)
}

/// Every direction above the surface alike.
#[derive(Clone, Copy, Debug)]
pub struct UniformHemisphere {
    /// The surface.
    pub frame: Frame,
    /// Whether to cover the other side too.
    pub sphere: bool,
}

impl UniformHemisphere {
    #[inline]
    fn density(&self) -> f32 {
        if self.sphere { 0.25 * FRAC_1_PI } else { 0.5 * FRAC_1_PI }
    }
}

impl Proposal for UniformHemisphere {
    type Point = Vec3A;
    type Density = f32;
    type Source = Uniforms;

    #[inline]
    fn sample(&self, source: &mut Uniforms) -> Option<Sample<Vec3A, f32>> {
        let local = uniform_direction(source.square, if self.sphere { 2.0 } else { 1.0 });
        Some(Sample { x: self.frame.to_world(local), pdf: self.density() })
    }

    #[inline]
    fn pdf(&self, wi: &Vec3A) -> f32 {
        if self.sphere || wi.dot(self.frame.normal) > 0.0 { self.density() } else { 0.0 }
    }
}

/// Directions in proportion to their cosine with the normal.
#[derive(Clone, Copy, Debug)]
pub struct CosineHemisphere {
    /// The surface.
    pub frame: Frame,
    /// Whether to cover the other side too.
    pub sphere: bool,
}

impl Proposal for CosineHemisphere {
    type Point = Vec3A;
    type Density = f32;
    type Source = Uniforms;

    #[inline]
    fn sample(&self, source: &mut Uniforms) -> Option<Sample<Vec3A, f32>> {
        let mut local: Vec3A = cosine_direction(source.square);
        if self.sphere && source.chance(0.5) {
            local.z = -local.z;
        }
        // The density of the rounded direction, so that a matte surface's weight is exactly its albedo.
        let x = self.frame.to_world(local);
        let pdf = self.pdf(&x);
        (pdf > 0.0).then_some(Sample { x, pdf })
    }

    #[inline]
    fn pdf(&self, wi: &Vec3A) -> f32 {
        let cos = wi.dot(self.frame.normal);
        if self.sphere { cos.abs() * (0.5 * FRAC_1_PI) } else { cos.max(0.0) * FRAC_1_PI }
    }
}
