//! A boundary that both reflects and refracts, smooth or rough. The material says how it splits the light.
//!
//! `eta` is the index beyond the boundary over that on the viewer's side. Radiance that crosses toward the viewer is
//! scaled by 1 / eta².

use glam::Vec3A;

use super::lobes::{share, strength};
use super::microfacet::Microfacets;
use super::{Delta, Evaluation, Rgb, fresnel};
use crate::mc::{Source, Uniforms};

/// What a facet reflects and transmits of the light's power.
#[derive(Clone, Copy, Debug)]
pub(super) struct Split {
    pub reflected: Rgb,
    pub transmitted: Rgb,
}

impl Split {
    #[inline]
    pub fn reflect_probability(&self) -> f32 {
        share(strength(self.reflected), strength(self.transmitted))
    }

    #[inline]
    pub fn total(&self) -> Rgb {
        self.reflected + self.transmitted
    }

    /// Follows one of the two rays at a smooth boundary.
    #[inline]
    pub fn sample_delta(&self, wo: Vec3A, eta: f32, u: f32) -> Option<Delta> {
        let reflect = self.reflect_probability();
        if u < reflect {
            return Some(Delta::mirror(wo, self.reflected / reflect));
        }
        let weight = self.transmitted / ((1.0 - reflect) * eta * eta);
        (self.transmitted != Rgb::ZERO).then(|| Delta { wi: refract(wo, Vec3A::Z, eta), weight, eta })
    }
}

/// Snell's law about a unit `normal` on `wo`'s side.
#[inline]
pub(super) fn refract(wo: Vec3A, normal: Vec3A, eta: f32) -> Vec3A {
    let cos = wo.dot(normal);
    (normal * cos - wo) / eta - normal * fresnel::refracted_cos(cos, eta)
}

/// Draws a visible normal, then reflects or refracts as `split` of its cosine says.
#[inline]
pub(super) fn sample(
    facets: &Microfacets,
    eta: f32,
    uniforms: &mut Uniforms,
    split: impl Fn(f32) -> Split,
) -> Option<Vec3A> {
    let normal = facets.visible_normal(uniforms.square);
    let cos = facets.wo.dot(normal);
    if cos <= 0.0 {
        return None;
    }
    let split = split(cos);
    if uniforms.chance(split.reflect_probability().into()) {
        Some(2.0 * cos * normal - facets.wo).filter(|wi| wi.z > 0.0)
    } else {
        Some(refract(facets.wo, normal, eta)).filter(|wi| wi.z < 0.0 && split.transmitted != Rgb::ZERO)
    }
}

/// The value of a rough boundary (Walter et al. 2007), and the density of [`sample`].
#[inline]
pub(super) fn eval(facets: &Microfacets, eta: f32, wi: Vec3A, split: impl Fn(f32) -> Split) -> Evaluation {
    let reflects = wi.z > 0.0;
    let h = facets.wo + wi * if reflects { 1.0 } else { eta };
    let length2 = h.length_squared();
    let normal = h * (1.0_f32.copysign(h.z) / length2.sqrt());
    let (cos_o, cos_i) = (facets.wo.dot(normal), wi.dot(normal));
    let faces_both = cos_o > 0.0 && cos_i * wi.z > 0.0;
    if !faces_both {
        return Evaluation::ZERO;
    }
    let (density, split) = (facets.density(normal), split(cos_o));
    let (value, pdf) = (density * facets.masking * facets.shadowing(wi), density * facets.visible);
    if reflects {
        return Evaluation { value: split.reflected * value, pdf: pdf * split.reflect_probability() };
    }
    // The Jacobian of refraction over that of reflection, without its eta², which in the value cancels 1 / eta².
    let jacobian = -4.0 * cos_o * cos_i / length2;
    let chance = share(strength(split.transmitted), strength(split.reflected));
    Evaluation { value: split.transmitted * (value * jacobian), pdf: pdf * jacobian * eta * eta * chance }
}
