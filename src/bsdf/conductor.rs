//! Metals and mirrors.

use glam::Vec3A;

use super::lobes::Lobes;
use super::microfacet::{Microfacets, Reflection};
use super::scattering::Kind;
use super::shade::Site;
use super::{Bsdf, Delta, Evaluation, Metal, Rgb, Roughness, Texture, fresnel};
use crate::mc::Uniforms;

/// Mitsuba's `conductor` and `roughconductor`. The default is a perfect mirror.
#[derive(Clone, Debug)]
pub struct Conductor {
    /// The finish.
    pub roughness: Roughness,
    /// The index of refraction. Without one, each facet reflects everything.
    pub metal: Option<Metal>,
    /// A factor on the reflected light.
    pub reflectance: Texture,
}

impl Default for Conductor {
    fn default() -> Self {
        Self { roughness: Roughness::SMOOTH, metal: None, reflectance: 1.0.into() }
    }
}

impl Conductor {
    #[inline(always)]
    pub(super) fn bsdf(&self, site: &Site) -> Option<Bsdf<'_>> {
        let (tint, metal, wo) = (self.reflectance.color(site.uv), self.metal.as_ref(), site.wo);
        if tint == Rgb::ZERO {
            return None;
        }
        match self.roughness.at(site.uv, wo) {
            Some(facets) => site.with(Kind::RoughMetal(RoughMetal { facets, tint, metal })),
            None => site.with(Kind::Mirror(Mirror { wo, weight: reflectance(tint, metal, wo.z) })),
        }
    }
}

#[inline]
fn reflectance(tint: Rgb, metal: Option<&Metal>, cos: f32) -> Rgb {
    metal.map_or(tint, |metal| tint * fresnel::conductor(Rgb::splat(cos), metal.eta, metal.k))
}

#[derive(Clone, Copy, Debug)]
pub(super) struct Mirror {
    wo: Vec3A,
    weight: Rgb,
}

impl Lobes for Mirror {
    fn delta_probability(&self) -> f32 {
        1.0
    }

    fn sample_delta(&self, _u: f32) -> Option<Delta> {
        Some(Delta::mirror(self.wo, self.weight))
    }

    fn albedo(&self) -> Rgb {
        self.weight
    }

    fn diffuse_share(&self) -> f32 {
        0.0
    }
}

#[derive(Clone, Copy, Debug)]
pub(super) struct RoughMetal<'a> {
    facets: Microfacets,
    tint: Rgb,
    metal: Option<&'a Metal>,
}

impl Lobes for RoughMetal<'_> {
    #[inline(always)]
    fn eval(&self, wi: Vec3A) -> Evaluation {
        if wi.z <= 0.0 {
            return Evaluation::ZERO;
        }
        let Reflection { value, pdf, cos } = self.facets.reflection(wi);
        Evaluation { value: reflectance(self.tint, self.metal, cos) * value, pdf }
    }

    #[inline(always)]
    fn sample(&self, uniforms: &mut Uniforms) -> Option<Vec3A> {
        self.facets.sample_reflection(uniforms.square)
    }

    fn albedo(&self) -> Rgb {
        reflectance(self.tint, self.metal, self.facets.wo.z)
    }

    fn diffuse_share(&self) -> f32 {
        self.facets.breadth()
    }
}
