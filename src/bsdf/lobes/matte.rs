//! Broad lobes, drawn by the cosine.

use std::f32::consts::FRAC_1_PI;

use super::lobe::{Evaluations, Lobe, Profile, Variates};
use crate::bsdf::hemisphere::cosine_direction;
use crate::simd::{BELOW_ONE, Floats, Mask, Simd, Vectors};

/// The BRDF `albedo / π`.
#[inline(always)]
pub(crate) fn lambertian<S: Simd>(albedo: Vectors<S>) -> impl Lobe<S> {
    Matte::new(albedo, move |_| albedo)
}

/// The BRDF `color(wi) / π`.
pub(crate) struct Matte<S: Simd, F> {
    albedo: Vectors<S>,
    color: F,
}

impl<S: Simd, F: Fn(Vectors<S>) -> Vectors<S>> Matte<S, F> {
    /// `albedo` is a typical value of `color`.
    #[inline(always)]
    pub fn new(albedo: Vectors<S>, color: F) -> Self {
        Self { albedo, color }
    }
}

impl<S: Simd, F: Fn(Vectors<S>) -> Vectors<S> + Send + Sync> Lobe<S> for Matte<S, F> {
    #[inline(always)]
    fn profile(&self) -> Profile<S> {
        Profile::opaque(Mask::splat(self.albedo.simd(), false))
    }

    #[inline(always)]
    fn eval(&self, wi: Vectors<S>, _: Mask<S>) -> Evaluations<S> {
        let pdf = wi.z * FRAC_1_PI;
        Evaluations { value: (self.color)(wi) * pdf, pdf }.only(wi.z.above(0.0))
    }

    #[inline(always)]
    fn sample(&self, Variates { square: [u, v], .. }: Variates<S>, _: Mask<S>) -> Vectors<S> {
        // Folding u keeps it uniform, and makes the integrand periodic, which suits a lattice.
        cosine_direction([(2.0 * u.min(1.0 - u)).min(BELOW_ONE), v])
    }

    #[inline(always)]
    fn albedo_and_breadth(&self) -> (Vectors<S>, Floats<S>) {
        (self.albedo, Floats::splat(self.albedo.simd(), 1.0))
    }
}
