//! What goes into a light sample, and what comes out.

use super::highlights::Highlights;
use crate::simd::{Floats, Mask, Simd, Uints, Vectors};

/// The points to be lit.
#[derive(Clone, Copy)]
pub(crate) struct Receivers<S: Simd> {
    pub position: Vectors<S>,
    /// The side that light must come from, or zero if both count.
    pub normal: Vectors<S>,
    pub highlights: Highlights<S>,
}

impl<S: Simd> Receivers<S> {
    #[inline(always)]
    pub fn matte(position: Vectors<S>, normal: Vectors<S>) -> Self {
        Self { position, normal, highlights: Highlights::none(position.simd()) }
    }

    /// One of them, in every lane.
    #[inline(always)]
    pub fn of_lane(&self, lane: usize) -> Self {
        let (simd, Highlights { wo, alpha2, strength }) = (self.normal.simd(), self.highlights);
        let (alpha2, strength) = (Floats::splat(simd, alpha2[lane]), Floats::splat(simd, strength[lane]));
        Self {
            position: Vectors::splat(simd, self.position.get(lane)),
            normal: Vectors::splat(simd, self.normal.get(lane)),
            highlights: Highlights { wo: Vectors::splat(simd, wo.get(lane)), alpha2, strength },
        }
    }
}

/// Directions toward lights.
#[derive(Clone, Copy)]
pub(crate) struct LightSamples<S: Simd> {
    pub wi: Vectors<S>,
    /// Which lamp or light, counted through the lamps, the points and the distant lights.
    pub source: Uints<S>,
    pub distance: Floats<S>,
    /// How far a shadow ray must be clear. It stops just short of the light.
    pub reach: Floats<S>,
    /// Radiance; for a light without extent, irradiance.
    pub radiance: Vectors<S>,
    /// The density of the direction, or a `discrete` light's probability. It is 0 where the draw failed.
    pub pdf: Floats<S>,
    /// The lights that no ray can hit.
    pub discrete: Mask<S>,
}

impl<S: Simd> LightSamples<S> {
    /// Of a light at infinity that has extent.
    #[inline(always)]
    pub(super) fn distant(wi: Vectors<S>, radiance: Vectors<S>, pdf: Floats<S>) -> Self {
        let (distance, source) = (Floats::splat(wi.simd(), f32::MAX), Uints::splat(wi.simd(), 0));
        Self { wi, source, distance, reach: distance, radiance, pdf, discrete: Mask::splat(wi.simd(), false) }
    }

    #[inline(always)]
    pub fn are_distant(&self) -> Mask<S> {
        self.reach.is(f32::MAX)
    }

    /// Takes the lanes of `mask` from `other`, whose light was picked with this probability.
    #[inline(always)]
    pub fn replace(&mut self, mask: Mask<S>, other: &Self, probability: Floats<S>) {
        self.wi = mask.select(other.wi, self.wi);
        self.source = mask.select(other.source, self.source);
        self.distance = mask.select(other.distance, self.distance);
        self.reach = mask.select(other.reach, self.reach);
        self.radiance = mask.select(other.radiance, self.radiance);
        self.pdf = mask.select(other.pdf * probability, self.pdf);
        self.discrete = mask & other.discrete | !mask & self.discrete;
    }
}

/// Points of surfaces, relative to the receivers.
#[derive(Clone, Copy)]
pub(super) struct SurfacePoints<S: Simd> {
    pub offset: Vectors<S>,
    pub normal: Vectors<S>,
    /// One over their density by area.
    pub area: Floats<S>,
}

/// Points of surfaces, as directions from the receivers.
#[derive(Clone, Copy)]
pub(super) struct ShapeSamples<S: Simd> {
    pub wi: Vectors<S>,
    pub distance: Floats<S>,
    /// The cosine at the light; negative from behind.
    pub cos: Floats<S>,
    pub pdf: Floats<S>,
}

impl<S: Simd> ShapeSamples<S> {
    #[inline(always)]
    pub fn by_area(SurfacePoints { offset, normal, area }: SurfacePoints<S>) -> Self {
        let squared = offset.length_squared();
        let distance = squared.sqrt();
        let wi = offset * (1.0 / distance);
        let cos = -normal.dot(wi);
        Self { wi, distance, cos, pdf: squared / (cos.abs() * area) }
    }

    #[inline(always)]
    pub fn replace(&mut self, mask: Mask<S>, other: Self) {
        self.wi = mask.select(other.wi, self.wi);
        self.distance = mask.select(other.distance, self.distance);
        self.cos = mask.select(other.cos, self.cos);
        self.pdf = mask.select(other.pdf, self.pdf);
    }
}
