//! A distant disc of even radiance.

use std::f32::consts::TAU;

use glam::Vec3A;

use super::sample::LightSamples;
use crate::bsdf::Rgb;
use crate::geometry::{Frames, sin_cos_turns};
use crate::simd::{Floats, Simd, Vectors};

#[derive(Debug)]
pub(crate) struct Sun {
    toward: Vec3A,
    /// The part below the horizon is dark.
    up: Vec3A,
    /// 1 - the cosine of its angular radius.
    cap: f32,
    pub(super) irradiance: Rgb,
}

impl Sun {
    pub fn new(toward: Vec3A, up: Vec3A, angular_radius: f32, irradiance: Rgb) -> Self {
        Self { toward, up, cap: 2.0 * (0.5 * angular_radius).sin().powi(2), irradiance }
    }

    #[inline(always)]
    fn pdf(&self) -> f32 {
        1.0 / (TAU * self.cap)
    }

    #[inline(always)]
    fn radiance<S: Simd>(&self, wi: Vectors<S>) -> Vectors<S> {
        (!wi.dot(self.up).below(0.0)).select(Vectors::splat(wi.simd(), self.irradiance * self.pdf()), Rgb::ZERO)
    }

    #[inline(always)]
    pub(super) fn eval<S: Simd>(&self, wi: Vectors<S>) -> (Vectors<S>, Floats<S>) {
        // The chord is exact where a cosine this near to 1 is not.
        let on_disc = (wi - self.toward).length_squared().below(2.0 * self.cap);
        (on_disc.select(self.radiance(wi), Rgb::ZERO), on_disc.select(Floats::splat(wi.simd(), self.pdf()), 0.0))
    }

    #[inline(always)]
    pub(super) fn sample<S: Simd>(&self, [u, v]: [Floats<S>; 2]) -> LightSamples<S> {
        let (depth, (sin, cos)) = (u * self.cap, sin_cos_turns(v));
        let radius = (depth * (2.0 - depth)).sqrt();
        let frames = Frames::around(Vectors::splat(u.simd(), self.toward));
        let wi = frames.to_world(Vectors::new(radius * cos, radius * sin, 1.0 - depth));
        LightSamples::distant(wi, self.radiance(wi), Floats::splat(u.simd(), self.pdf()))
    }
}
