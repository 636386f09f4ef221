//! Emitters, environment maps and the choice among them.
//!
//! Densities are per solid angle at the receiver.

mod distant;
mod environment;
mod flat;
mod local;
mod patch;
mod round;
mod sampler;

mod steps;
mod tree;

use crate::simd::{Floats, Mask, Simd, Vectors};
pub(crate) use distant::Distant;
pub(crate) use environment::Environment;
pub(crate) use local::{Glow, Local, Spot};
pub(crate) use sampler::{Coverage, LightSampler, Lights};

/// The points to be lit.
#[derive(Clone, Copy)]
pub(crate) struct Receivers<S: Simd> {
    pub position: Vectors<S>,
    /// The side that light must come from, or zero if both count.
    pub normal: Vectors<S>,
}

/// Directions toward lights.
#[derive(Clone, Copy)]
pub(crate) struct LightSamples<S: Simd> {
    pub wi: Vectors<S>,
    /// How far a shadow ray must be clear. It stops just short of the light.
    pub reach: Floats<S>,
    /// Radiance; for a light without extent, irradiance.
    pub radiance: Vectors<S>,
    /// The density of the direction, or a `discrete` light's probability. It is 0 where the draw failed.
    pub chance: Floats<S>,
    /// The lights that no ray can hit.
    pub discrete: Mask<S>,
}

impl<S: Simd> LightSamples<S> {
    #[inline(always)]
    fn failed(simd: S) -> Self {
        let (wi, reach, chance) = (Vectors::zero(simd), Floats::splat(simd, f32::MAX), Floats::splat(simd, 0.0));
        Self { wi, reach, radiance: wi, chance, discrete: Mask::splat(simd, false) }
    }

    /// Takes the lanes of `mask` from `other`, whose light was picked with this probability.
    #[inline(always)]
    fn replace(&mut self, mask: Mask<S>, other: &Self, probability: Floats<S>) {
        *self = Self {
            wi: mask.select(other.wi, self.wi),
            reach: mask.select(other.reach, self.reach),
            radiance: mask.select(other.radiance, self.radiance),
            chance: mask.select(other.chance * probability, self.chance),
            discrete: mask & other.discrete | !mask & self.discrete,
        };
    }
}

/// Points of lights, from the receivers.
#[derive(Clone, Copy)]
struct Sightings<S: Simd> {
    wi: Vectors<S>,
    distance: Floats<S>,
    /// The cosine at the light; negative from behind.
    cos: Floats<S>,
    pdf: Floats<S>,
}

impl<S: Simd> Sightings<S> {
    /// For points at `offset` that were drawn with density `1 / area`.
    #[inline(always)]
    fn by_area(offset: Vectors<S>, normal: Vectors<S>, area: Floats<S>) -> Self {
        let squared = offset.length_squared();
        let distance = squared.sqrt();
        let wi = offset * (1.0 / distance);
        let cos = -normal.dot(wi);
        Self { wi, distance, cos, pdf: squared / (cos.abs() * area) }
    }

    #[inline(always)]
    fn replace(&mut self, mask: Mask<S>, other: Self) {
        (self.wi, self.distance) = (mask.select(other.wi, self.wi), mask.select(other.distance, self.distance));
        (self.cos, self.pdf) = (mask.select(other.cos, self.cos), mask.select(other.pdf, self.pdf));
    }
}
