//! Glass, water and other clear materials.

use glam::Vec3A;

use super::boundary::{self, Split};
use super::lobes::Lobes;
use super::microfacet::Microfacets;
use super::scattering::Kind;
use super::shade::Site;
use super::{Bsdf, Delta, Evaluation, Rgb, Roughness, Texture, fresnel, ior};
use crate::mc::Uniforms;

/// Mitsuba's `dielectric` and `roughdielectric`. The default is smooth BK7 glass in air.
#[derive(Clone, Debug)]
pub struct Dielectric {
    /// The finish.
    pub roughness: Roughness,
    /// The index of refraction behind the surface over that in front of it.
    pub eta: f32,
    /// A factor on reflected light.
    pub reflectance: Texture,
    /// A factor on transmitted light.
    pub transmittance: Texture,
}

impl Default for Dielectric {
    fn default() -> Self {
        let eta = ior::BK7 / ior::AIR;
        Self { roughness: Roughness::SMOOTH, eta, reflectance: 1.0.into(), transmittance: 1.0.into() }
    }
}

impl Dielectric {
    #[inline(always)]
    pub(super) fn bsdf(&self, site: &Site) -> Option<Bsdf<'_>> {
        let Site { uv, wo, front, .. } = *site;
        let eta = if front { self.eta } else { 1.0 / self.eta };
        let tints = Split { reflected: self.reflectance.color(uv), transmitted: self.transmittance.color(uv) };
        // Between equal indices even a rough boundary bends nothing.
        match self.roughness.at(uv, wo).filter(|_| (eta - 1.0).abs() > 1e-5) {
            Some(facets) => site.with(Kind::RoughGlass(RoughGlass { facets, tints, eta })),
            None => site.with(Kind::Glass(Glass { wo, split: tinted(tints, fresnel::dielectric(wo.z, eta)), eta })),
        }
    }
}

#[inline]
fn tinted(tints: Split, reflectance: f32) -> Split {
    Split { reflected: tints.reflected * reflectance, transmitted: tints.transmitted * (1.0 - reflectance) }
}

#[derive(Clone, Copy, Debug)]
pub(super) struct Glass {
    wo: Vec3A,
    split: Split,
    eta: f32,
}

impl Glass {
    /// A thin pane, with all the bounces between its two faces summed.
    pub fn pane(wo: Vec3A, eta: f32, tints: Split) -> Self {
        let once = fresnel::dielectric(wo.z, eta);
        Self { wo, split: tinted(tints, 2.0 * once / (1.0 + once)), eta: 1.0 }
    }
}

impl Lobes for Glass {
    fn delta_probability(&self) -> f32 {
        1.0
    }

    #[inline]
    fn sample_delta(&self, u: f32) -> Option<Delta> {
        self.split.sample_delta(self.wo, self.eta, u)
    }

    fn albedo(&self) -> Rgb {
        self.split.total()
    }

    fn diffuse_share(&self) -> f32 {
        0.0
    }
}

#[derive(Clone, Copy, Debug)]
pub(super) struct RoughGlass {
    facets: Microfacets,
    tints: Split,
    eta: f32,
}

impl RoughGlass {
    #[inline]
    fn split(&self, cos: f32) -> Split {
        tinted(self.tints, fresnel::dielectric(cos, self.eta))
    }
}

impl Lobes for RoughGlass {
    fn eval(&self, wi: Vec3A) -> Evaluation {
        boundary::eval(&self.facets, self.eta, wi, |cos| self.split(cos))
    }

    fn sample(&self, uniforms: &mut Uniforms) -> Option<Vec3A> {
        boundary::sample(&self.facets, self.eta, uniforms, |cos| self.split(cos))
    }

    fn transmission(&self) -> Option<f32> {
        Some(self.eta)
    }

    fn albedo(&self) -> Rgb {
        self.split(self.facets.wo.z).total()
    }

    fn diffuse_share(&self) -> f32 {
        // Refraction spreads light less than reflection does.
        0.5 * self.facets.breadth()
    }
}
