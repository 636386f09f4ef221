//! Mirrors and glass, polished and frosted, as in `boundary`.

use super::facets::Facets;
use super::palette::{GLASS, Recipes};
use super::{Evaluations, Points};
use crate::bsdf::{Rgb, fresnel};
use crate::simd::{Floats, Mask, Simd, Vectors, outlined};

/// What a surface does to light, before Fresnel's factors.
#[derive(Clone, Copy)]
struct Boundary<S: Simd> {
    /// The index beyond the surface over that on the viewer's side.
    eta: Floats<S>,
    reflected: Vectors<S>,
    transmitted: Vectors<S>,
}

impl<S: Simd> Boundary<S> {
    #[inline(always)]
    fn new(recipes: &Recipes<S>, points: &Points<S>) -> Self {
        let eta = points.front.select(recipes.eta.x, 1.0 / recipes.eta.x);
        Self { eta, reflected: points.color, transmitted: recipes.tint }
    }

    /// With Fresnel's factors at this cosine.
    #[inline(always)]
    fn split(self, cos: Floats<S>) -> Self {
        let reflectance = fresnel::dielectric(cos, self.eta);
        Self { reflected: self.reflected * reflectance, transmitted: self.transmitted * (1.0 - reflectance), ..self }
    }

    /// The chances to reflect and to refract.
    #[inline(always)]
    fn chances(&self) -> [Floats<S>; 2] {
        let (reflects, transmits) = (self.reflected.abs().element_sum(), self.transmitted.abs().element_sum());
        let total = (reflects + transmits).max(f32::MIN_POSITIVE);
        [reflects / total, transmits / total]
    }

    /// `wo` reflected in the lanes of `mirror`, and refracted in the others.
    #[inline(always)]
    fn deflect(&self, wo: Vectors<S>, normal: Vectors<S>, mirror: Mask<S>) -> Vectors<S> {
        let (cos, inverse) = (wo.dot(normal), 1.0 / self.eta);
        let refracted = normal.mul_add(cos * inverse - fresnel::refracted_cos(cos, self.eta), wo * -inverse);
        mirror.select(normal.mul_add(cos + cos, -wo), refracted)
    }
}

/// Its directions are in world space.
pub(super) struct Polished<S: Simd> {
    wo: Vectors<S>,
    normal: Vectors<S>,
    split: Boundary<S>,
}

impl<S: Simd> Polished<S> {
    #[inline(always)]
    pub fn new(recipes: &Recipes<S>, points: &Points<S>) -> Self {
        let (cos, glass) = (points.wo.dot(points.normal), recipes.flags.has(GLASS));
        let Boundary { eta, reflected, transmitted } = Boundary::new(recipes, points).split(cos);
        let reflected = glass.select(reflected, points.color.times(recipes.fresnel(cos)));
        let split =
            Boundary { eta: glass.select(eta, 1.0), reflected, transmitted: glass.select(transmitted, Rgb::ZERO) };
        Self { wo: points.wo, normal: points.normal, split }
    }

    /// One of the two rays, and its weight.
    #[inline(always)]
    pub fn sample(&self, u: Floats<S>) -> (Vectors<S>, Vectors<S>) {
        let (Boundary { eta, reflected, transmitted }, [chance, _]) = (self.split, self.split.chances());
        let mirror = u.below(chance);
        let weight = mirror.select(reflected, transmitted) * (1.0 / mirror.select(chance, (1.0 - chance) * eta * eta));
        (self.split.deflect(self.wo, self.normal, mirror), weight)
    }
}

/// Its directions are in the shading frame.
pub(super) struct Frosted<S: Simd> {
    facets: Facets<S>,
    boundary: Boundary<S>,
}

impl<S: Simd> Frosted<S> {
    #[inline(always)]
    pub fn new(recipes: &Recipes<S>, points: &Points<S>, wo: Vectors<S>) -> Self {
        Self { facets: Facets::new(recipes, wo, false), boundary: Boundary::new(recipes, points) }
    }

    #[inline(never)]
    pub fn eval(&self, &wi: &Vectors<S>) -> Evaluations<S> {
        outlined!(wi.simd(), {
            let (facets, eta, reflects) = (&self.facets, self.boundary.eta, wi.z.above(0.0));
            let h = wi.mul_add((!reflects).select(eta, 1.0), facets.wo);
            let normal = h * (h.z.signum() / h.length_squared().sqrt());
            let (cos_o, cos_i) = (facets.wo.dot(normal), wi.dot(normal));
            let ([density, shadowing], split) = (facets.density_and_shadowing(normal, wi), self.boundary.split(cos_o));
            let (jacobian, chances) =
                ((!reflects).select(-4.0 * cos_o * cos_i / h.length_squared(), 1.0), split.chances());
            let value =
                reflects.select(split.reflected, split.transmitted) * (density * facets.masking * shadowing * jacobian);
            let pdf = density * facets.visible * jacobian * reflects.select(chances[0], chances[1] * eta * eta);
            let faces_both = cos_o.above(0.0) & (cos_i * wi.z).above(0.0);
            Evaluations { value: faces_both.select(value, Rgb::ZERO), pdf: faces_both.select(pdf, 0.0) }
        })
    }

    #[inline(always)]
    pub fn sample(&self, square: [Floats<S>; 2], choice: Floats<S>, active: Mask<S>) -> Vectors<S> {
        let (wo, normal) = (self.facets.wo, self.facets.sample(square, active).normalize());
        let split = self.boundary.split(wo.dot(normal));
        let mirror = choice.below(split.chances()[0]);
        let wi = split.deflect(wo, normal, mirror);
        let sound = mirror & wi.z.above(0.0) | !mirror & wi.z.below(0.0) & !split.transmitted.is_zero();
        (sound & wo.dot(normal).above(0.0)).select(wi, Rgb::ZERO)
    }
}
