//! Ways to draw a direction that know nothing of the material.

use std::f32::consts::FRAC_1_PI;

use glam::Vec3A;

use crate::geometry::{Frame, sin_cos_turns};
use crate::mc::{Proposal, Sample, Source, Uniforms};

/// The direction at height `z` and distance `radius` from the z axis, `turns` around it.
#[inline]
pub(super) fn polar(radius: f32, z: f32, turns: f32) -> Vec3A {
    let (sin, cos) = sin_cos_turns(turns);
    Vec3A::new(radius * cos, radius * sin, z)
}

/// A direction above the plane z = 0, with density z / π (Malley's method).
#[inline]
pub(super) fn cosine_direction([u, v]: [f32; 2]) -> Vec3A {
    polar(u.sqrt(), (1.0 - u).sqrt(), v)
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
        let [u, v] = source.square;
        let drop = if self.sphere { 2.0 * u } else { u };
        let local = polar((drop * (2.0 - drop)).sqrt(), 1.0 - drop, v);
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
        let mut local = cosine_direction(source.square);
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
