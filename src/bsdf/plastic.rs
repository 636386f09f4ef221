//! A matte base under a clear coat, with the light that bounces between the two summed.

use std::sync::Arc;

use glam::{Vec2, Vec3A};

use super::albedo_table::{AlbedoTable, COSINES, Row};
use super::boundary::refract;
use super::hemisphere::cosine_direction;
use super::lobes::{Lobes, glossy_share, share, strength};
use super::microfacet::{MIN_ALPHA, Microfacets, Reflection};
use super::scattering::Kind;
use super::shade::Site;
use super::{Bsdf, Delta, Distribution, Evaluation, Rgb, Texture, fresnel, ior};
use crate::mc::{Source, Uniforms};

/// Mitsuba's `plastic` and `roughplastic`. The default is smooth, grey polypropylene in air.
#[derive(Clone, Debug)]
pub struct Plastic {
    /// The clear layer.
    pub coat: Coat,
    /// The colour of the base.
    pub diffuse: Texture,
    /// A factor on what the coat reflects.
    pub specular: Texture,
    /// Whether each bounce inside the coat deepens the colour, as it does in reality.
    pub nonlinear: bool,
}

impl Default for Plastic {
    fn default() -> Self {
        let coat = Coat::new(ior::POLYPROPYLENE / ior::AIR, Distribution::Beckmann, 0.0);
        Self { coat, diffuse: 0.5.into(), specular: 1.0.into(), nonlinear: false }
    }
}

/// The clear layer of a [`Plastic`], with a table of what it lets through. Clones share the table.
#[derive(Clone, Debug)]
pub struct Coat {
    eta: f32,
    distribution: Distribution,
    alpha: Texture,
    /// By direction, what enters from outside. For diffuse light, what is reflected back inside.
    table: Arc<AlbedoTable>,
    /// What a smooth coat reflects back inside.
    smooth_internal: f32,
}

impl Coat {
    /// A coat whose index of refraction is `eta` times that around it. An `alpha` of 0 is smooth.
    pub fn new(eta: f32, distribution: Distribution, alpha: impl Into<Texture>) -> Self {
        let alpha = alpha.into();
        let table = match alpha.constant().map(|_| alpha.value(Vec2::ZERO)) {
            Some(alpha) if alpha < MIN_ALPHA => AlbedoTable::single(Row { directional: [0.0; COSINES], diffuse: 0.0 }),
            Some(alpha) => AlbedoTable::single(integrate(eta, distribution, alpha)),
            None => AlbedoTable::over_roughness(|alpha| integrate(eta, distribution, alpha)),
        };
        Self { eta, distribution, alpha, table: Arc::new(table), smooth_internal: fresnel::diffuse(1.0 / eta) }
    }

    /// The relative index of refraction.
    pub fn eta(&self) -> f32 {
        self.eta
    }

    /// The roughness.
    pub fn alpha(&self) -> &Texture {
        &self.alpha
    }

    /// Its distribution and its table, for a roughness that is the same all over.
    pub(super) fn even(&self) -> Option<(Distribution, &Row)> {
        self.table.only().map(|row| (self.distribution, row))
    }

    pub(super) fn with_alpha(&self, alpha: f32) -> Self {
        Self::new(self.eta, self.distribution, alpha)
    }
}

fn integrate(eta: f32, distribution: Distribution, alpha: f32) -> Row {
    let entering = Row::integrate(distribution, alpha, (144, 89), |facets, normal| {
        let wi = refract(facets.wo, normal, eta);
        let passed = 1.0 - fresnel::dielectric(facets.wo.dot(normal).max(0.0), eta);
        if wi.z < 0.0 { passed * facets.shadowing(wi) } else { 0.0 }
    });
    let inside = Row::integrate(distribution, alpha, (144, 89), |facets, normal| {
        let cos = facets.wo.dot(normal).max(0.0);
        let wi = 2.0 * cos * normal - facets.wo;
        if wi.z > 0.0 { fresnel::dielectric(cos, 1.0 / eta) * facets.shadowing(wi) } else { 0.0 }
    });
    // Mitsuba takes a plain mean over the cosines, not the trapezoid rule, which darkens the base by 2%.
    let diffuse = inside.diffuse + (inside.directional[COSINES - 1] - inside.diffuse) / COSINES as f32;
    Row { directional: entering.directional, diffuse }
}

impl Plastic {
    #[inline(always)]
    pub(super) fn bsdf(&self, site: &Site) -> Option<Bsdf<'_>> {
        let Site { uv, wo, .. } = *site;
        let Coat { eta, distribution, ref table, smooth_internal, .. } = self.coat;
        let (alpha, color, specular) = (self.coat.alpha.value(uv), self.diffuse.color(uv), self.specular.color(uv));
        let rough = alpha >= MIN_ALPHA;
        let (entering, internal) = if rough {
            (table.directional(alpha, wo.z), table.diffuse(alpha))
        } else {
            (1.0 - fresnel::dielectric(wo.z, eta), smooth_internal)
        };
        let kept = if self.nonlinear { color * internal } else { Rgb::splat(internal) };
        let base = color * entering / ((1.0 - kept).max(Rgb::splat(1e-3)) * (eta * eta));
        // Shadowing can make a rough coat reflect more than it keeps out, so its chance has a floor.
        let reflected = specular * if rough { (1.0 - entering).max(0.01) } else { 1.0 - entering };
        let glossy = glossy_share(strength(reflected), strength(base));
        if !rough {
            return site.with(Kind::SmoothPlastic(SmoothPlastic { wo, base, reflected, eta, glossy }));
        }
        let facets = Microfacets::new(distribution, Vec2::splat(alpha), wo);
        site.with(Kind::RoughPlastic(RoughPlastic { facets, base, specular, table, eta, alpha, glossy, entering }))
    }
}

#[derive(Clone, Copy, Debug)]
pub(super) struct SmoothPlastic {
    wo: Vec3A,
    /// The matte colour, with every factor that does not depend on `wi`.
    base: Rgb,
    reflected: Rgb,
    eta: f32,
    glossy: f32,
}

impl Lobes for SmoothPlastic {
    #[inline(always)]
    fn eval(&self, wi: Vec3A) -> Evaluation {
        Evaluation::matte(self.base * (1.0 - fresnel::dielectric(wi.z.max(0.0), self.eta)), wi.z)
    }

    #[inline(always)]
    fn sample(&self, uniforms: &mut Uniforms) -> Option<Vec3A> {
        Some(cosine_direction(uniforms.square))
    }

    fn delta_probability(&self) -> f32 {
        self.glossy
    }

    fn sample_delta(&self, _u: f32) -> Option<Delta> {
        Some(Delta::mirror(self.wo, self.reflected))
    }

    fn albedo(&self) -> Rgb {
        0.9 * self.base + self.reflected
    }

    fn diffuse_share(&self) -> f32 {
        share(strength(self.base), strength(self.reflected))
    }
}

#[derive(Clone, Copy, Debug)]
pub(super) struct RoughPlastic<'a> {
    facets: Microfacets,
    /// The matte colour, with every factor that does not depend on `wi`.
    base: Rgb,
    specular: Rgb,
    table: &'a AlbedoTable,
    eta: f32,
    alpha: f32,
    /// The chance to draw the coat's lobe.
    glossy: f32,
    entering: f32,
}

impl Lobes for RoughPlastic<'_> {
    #[inline(always)]
    fn eval(&self, wi: Vec3A) -> Evaluation {
        if wi.z <= 0.0 {
            return Evaluation::ZERO;
        }
        let Reflection { value, pdf, cos } = self.facets.reflection(wi);
        let coat = Evaluation { value: self.specular * (value * fresnel::dielectric(cos, self.eta)), pdf };
        coat.plus(Evaluation::matte(self.base * self.table.directional(self.alpha, wi.z), wi.z), self.glossy)
    }

    #[inline(always)]
    fn sample(&self, uniforms: &mut Uniforms) -> Option<Vec3A> {
        if uniforms.chance(self.glossy.into()) {
            self.facets.sample_reflection(uniforms.square)
        } else {
            Some(cosine_direction(uniforms.square))
        }
    }

    fn albedo(&self) -> Rgb {
        0.9 * self.base + self.specular * (1.0 - self.entering)
    }

    fn diffuse_share(&self) -> f32 {
        1.0 - self.glossy * (1.0 - self.facets.breadth())
    }
}
