//! The same radiance from every direction.

use std::f32::consts::PI;

use glam::Vec3A;

use super::sample::{LightSamples, Receivers};
use crate::bsdf::{Rgb, uniform_direction};
use crate::geometry::Frames;
use crate::simd::{Floats, Simd, Vectors};

#[derive(Debug)]
pub(crate) struct Sky {
    pub radiance: Rgb,
}

impl Sky {
    #[inline(always)]
    pub(super) fn eval<S: Simd>(&self, from: &Receivers<S>, wi: Vectors<S>) -> (Vectors<S>, Floats<S>) {
        let pdf = (!from.normal.dot(wi).below(0.0)).select(0.5 / PI / hemispheres(from), 0.0);
        (Vectors::splat(wi.simd(), self.radiance), pdf)
    }

    #[inline(always)]
    pub(super) fn sample<S: Simd>(&self, from: &Receivers<S>, square: [Floats<S>; 2]) -> LightSamples<S> {
        let frames = Frames::around((!from.normal.is_zero()).select(from.normal, Vec3A::Z));
        let wi = frames.to_world(uniform_direction(square, hemispheres(from)));
        LightSamples::distant(wi, Vectors::splat(wi.simd(), self.radiance), 0.5 / PI / hemispheres(from))
    }
}

/// How many halves of the sky count.
#[inline(always)]
fn hemispheres<S: Simd>(from: &Receivers<S>) -> Floats<S> {
    from.normal.is_zero().select(Floats::splat(from.normal.simd(), 2.0), 1.0)
}
