//! Mirrors and polished glass.

use super::Points;
use super::palette::{GLASS, Palette};
use crate::bsdf::{Rgb, fresnel};
use crate::simd::{Floats, Simd, Vectors};

pub(super) struct Smooth<S: Simd> {
    wo: Vectors<S>,
    normal: Vectors<S>,
    /// The index beyond the surface over that on the viewer's side.
    eta: Floats<S>,
    reflected: Vectors<S>,
    transmitted: Vectors<S>,
}

impl<S: Simd> Smooth<S> {
    #[inline(always)]
    pub fn new(palette: &Palette, points: &Points<S>) -> Self {
        let (Points { wo, normal, color, front, .. }, recipes) = (*points, palette.recipes(points.material));
        let (cos, glass) = (wo.dot(normal), recipes.flags.has(GLASS));
        let eta = front.select(recipes.eta.x, 1.0 / recipes.eta.x);
        let reflectance = fresnel::dielectric(cos, eta);
        let reflected = glass.select(color * reflectance, color.times(recipes.fresnel(cos)));
        let transmitted = glass.select(recipes.tint * (1.0 - reflectance), Rgb::ZERO);
        Self { wo, normal, eta: glass.select(eta, 1.0), reflected, transmitted }
    }

    /// One of the two rays, and its weight.
    #[inline(always)]
    pub fn sample(&self, u: Floats<S>) -> (Vectors<S>, Vectors<S>) {
        let Self { wo, normal, eta, reflected, transmitted } = *self;
        let (reflects, transmits) = (reflected.abs().element_sum(), transmitted.abs().element_sum());
        let share = reflects / (reflects + transmits).max(f32::MIN_POSITIVE);
        let (mirror, cos, inverse) = (u.below(share), wo.dot(normal), 1.0 / eta);
        let refracted = normal.mul_add(cos * inverse - fresnel::refracted_cos(cos, eta), wo * -inverse);
        let weight = mirror.select(reflected, transmitted * (inverse * inverse));
        (mirror.select(normal.mul_add(cos + cos, -wo), refracted), weight * (1.0 / mirror.select(share, 1.0 - share)))
    }
}
