//! Burley's principled BSDF (2012 and 2015), with the terms that Mitsuba 3 gives it.
//!
//! Its matte term ignores what the specular layer has reflected, so it gains energy at grazing angles.

use std::f32::consts::PI;

use glam::{Vec2, Vec3A};

use super::boundary::{self, Split};
use super::fresnel::{self, schlick_weight};
use super::hemisphere::{cosine_direction, polar};
use super::lobes::{Lobes, glossy_share, share, strength};
use super::microfacet::{Microfacets, Reflection};
use super::{Delta, Distribution, Evaluation, Rgb, Texture, luminance};
use crate::mc::{Source, Uniforms};

/// Mitsuba's `principled`, under its names and defaults. Every number but `eta` lies in [0, 1].
#[derive(Clone, Debug)]
pub struct Principled {
    /// The colour of the matte base, the metal or the glass.
    pub base_color: Texture,
    /// The square root of the GGX alpha. 0 is perfectly smooth.
    pub roughness: Texture,
    /// How much the lobe is stretched along u.
    pub anisotropic: Texture,
    /// The share of metal.
    pub metallic: Texture,
    /// The share of glass in what is not metal.
    pub spec_trans: Texture,
    /// How far the dielectric reflection takes on the base's hue.
    pub spec_tint: Texture,
    /// The strength of the cloth-like rim.
    pub sheen: Texture,
    /// How far the sheen takes on the base's hue.
    pub sheen_tint: Texture,
    /// The share of the flatter look that stands in for subsurface scattering.
    pub flatness: Texture,
    /// The strength of a second, colourless lobe.
    pub clearcoat: Texture,
    /// The smoothness of that lobe.
    pub clearcoat_gloss: Texture,
    /// The relative index of refraction.
    pub eta: f32,
}

impl Default for Principled {
    fn default() -> Self {
        Self {
            base_color: 0.5.into(),
            roughness: 0.5.into(),
            anisotropic: 0.0.into(),
            metallic: 0.0.into(),
            spec_trans: 0.0.into(),
            spec_tint: 0.0.into(),
            sheen: 0.0.into(),
            sheen_tint: 0.0.into(),
            flatness: 0.0.into(),
            clearcoat: 0.0.into(),
            clearcoat_gloss: 0.0.into(),
            eta: 1.5,
        }
    }
}

impl Principled {
    /// The `eta` that Burley's `specular` stands for.
    pub fn eta_for(specular: f32) -> f32 {
        2.0 / (1.0 - (0.08 * specular).sqrt()) - 1.0
    }

    pub(super) fn textures(&self) -> [&Texture; 11] {
        [
            &self.base_color,
            &self.roughness,
            &self.anisotropic,
            &self.metallic,
            &self.spec_trans,
            &self.spec_tint,
            &self.sheen,
            &self.sheen_tint,
            &self.flatness,
            &self.clearcoat,
            &self.clearcoat_gloss,
        ]
    }

    pub(super) fn lobes(&self, uv: Vec2, wo: Vec3A, front: bool) -> Option<PrincipledLobes> {
        let read = |texture: &Texture| texture.value(uv).clamp(0.0, 1.0);
        let (metallic, spec_trans, roughness) = (read(&self.metallic), read(&self.spec_trans), read(&self.roughness));
        let glass = (1.0 - metallic) * spec_trans;
        if !front && glass == 0.0 {
            return None;
        }
        // From inside there is only the glass.
        let outside = f32::from(front);
        let color = self.base_color.color(uv).max(Rgb::ZERO);
        let hue = if luminance(color) > 0.0 { color / luminance(color) } else { Rgb::ONE };
        let eta = if glass > 0.0 && (self.eta - 1.0).abs() < 1e-3 { 1.001 } else { self.eta };
        let tinted = (1.0 - metallic) * read(&self.spec_tint);
        let aspect = (1.0 - 0.9 * read(&self.anisotropic)).sqrt();
        let alpha = (roughness * roughness * Vec2::new(1.0 / aspect, aspect)).max(Vec2::splat(1e-3));
        let mut lobes = PrincipledLobes {
            facets: Microfacets::new(Distribution::Ggx, alpha, wo),
            head_on: outside * (metallic * color + tinted * fresnel::head_on(eta) * hue),
            grazing: outside * (metallic + tinted),
            dielectric: if front { (1.0 - metallic - tinted).max(0.0) } else { glass },
            glass: glass * color.sqrt(),
            eta: if front { eta } else { 1.0 / eta },
            matte: outside * (1.0 - metallic) * (1.0 - spec_trans) * color,
            sheen: outside * (1.0 - metallic) * read(&self.sheen) * Rgb::ONE.lerp(hue, read(&self.sheen_tint)),
            roughness,
            flatness: read(&self.flatness),
            clearcoat: outside * 0.25 * read(&self.clearcoat),
            clearcoat_alpha2: (0.1 - 0.099 * read(&self.clearcoat_gloss)).powi(2),
            specular_share: 0.0,
            clearcoat_share: 0.0,
        };
        let rim = schlick_weight(wo.z);
        let matte = strength(lobes.matte + lobes.sheen * (0.02 + 0.3 * rim));
        let clearcoat = 3.0 * lobes.clearcoat * (0.04 + rim) * 4.0 * wo.z * wo.z;
        // Tilted facets reflect even where the mean surface reflects nothing.
        let specular = strength(lobes.split(wo.z).total()) + 0.02 * roughness * (lobes.grazing + lobes.dielectric);
        lobes.specular_share = glossy_share(specular, matte + 2.0 * clearcoat);
        lobes.clearcoat_share = glossy_share(clearcoat, matte);
        Some(lobes)
    }
}

#[derive(Clone, Copy, Debug)]
pub(super) struct PrincipledLobes {
    facets: Microfacets,
    /// The two ends of the Schlick terms, metal and tint together.
    head_on: Rgb,
    grazing: f32,
    /// The weight of the exact Fresnel term.
    dielectric: f32,
    glass: Rgb,
    eta: f32,
    matte: Rgb,
    sheen: Rgb,
    roughness: f32,
    flatness: f32,
    clearcoat: f32,
    clearcoat_alpha2: f32,
    /// The chance to draw the main lobe, and failing that the clear coat.
    specular_share: f32,
    clearcoat_share: f32,
}

impl PrincipledLobes {
    /// Schlick's weight, taken on the denser side of the boundary.
    fn schlick(&self, cos: f32) -> f32 {
        schlick_weight(if self.eta > 1.0 { cos } else { fresnel::refracted_cos(cos, self.eta) })
    }

    fn split(&self, cos: f32) -> Split {
        let (exact, rise) = (fresnel::dielectric(cos, self.eta), self.schlick(cos));
        let reflected = self.head_on * (1.0 - rise) + (self.grazing * rise + self.dielectric * exact);
        Split { reflected, transmitted: self.glass * (1.0 - exact) }
    }

    fn specular(&self, wi: Vec3A) -> Evaluation {
        if self.glass != Rgb::ZERO {
            return boundary::eval(&self.facets, self.eta, wi, |cos| self.split(cos));
        }
        if wi.z <= 0.0 {
            return Evaluation::ZERO;
        }
        let Reflection { value, pdf, cos } = self.facets.reflection(wi);
        Evaluation { value: self.split(cos).reflected * value, pdf }
    }

    /// The matte base with its retro-reflection and sheen. `cos` is that of half the angle between the directions.
    fn base(&self, wi: Vec3A, cos: f32) -> Evaluation {
        let cos_o = self.facets.wo.z;
        let (fi, fo) = (schlick_weight(wi.z), schlick_weight(cos_o));
        let retro = 2.0 * self.roughness * cos * cos;
        let diffuse = (1.0 - 0.5 * fi) * (1.0 - 0.5 * fo) + retro * (fi + fo + fi * fo * (retro - 1.0));
        let rim = (1.0 + (0.5 * retro - 1.0) * fi) * (1.0 + (0.5 * retro - 1.0) * fo);
        let flat = 1.25 * (rim * (1.0 / (wi.z + cos_o) - 0.5) + 0.5);
        let shape = diffuse + (flat - diffuse) * self.flatness;
        Evaluation::matte(self.matte * shape + self.sheen * (PI * schlick_weight(cos)), wi.z)
    }

    /// The clear coat: the GTR1 distribution, shadowed as GGX of alpha 0.25.
    fn coat(&self, wi: Vec3A, cos: f32) -> Evaluation {
        let (wo, alpha2) = (self.facets.wo, self.clearcoat_alpha2);
        let m = (wo + wi) * (0.5 / cos);
        let density = (alpha2 - 1.0) / (PI * alpha2.ln() * (m.x * m.x + m.y * m.y + alpha2 * m.z * m.z));
        let g1 = |cos: f32| 2.0 * cos / (cos + (0.0625 + 0.9375 * cos * cos).sqrt());
        let value = self.clearcoat * (0.04 + 0.96 * self.schlick(cos)) * density * g1(wi.z) * g1(wo.z) * wi.z;
        Evaluation { value: Rgb::splat(value), pdf: density * m.z / (4.0 * cos) }
    }

    fn sample_coat(&self, [u, v]: [f32; 2]) -> Option<Vec3A> {
        let (wo, alpha2) = (self.facets.wo, self.clearcoat_alpha2);
        let sin2 = (alpha2 * (-u * alpha2.ln()).exp_m1() / (1.0 - alpha2)).min(1.0);
        let m = polar(sin2.sqrt(), (1.0 - sin2).sqrt(), v);
        Some(2.0 * wo.dot(m) * m - wo).filter(|wi| wi.z > 0.0)
    }
}

impl Lobes for PrincipledLobes {
    fn eval(&self, wi: Vec3A) -> Evaluation {
        let mut rest = Evaluation::ZERO;
        if wi.z > 0.0 {
            let cos = 0.5 * (self.facets.wo + wi).length();
            rest = self.base(wi, cos);
            if self.clearcoat > 0.0 {
                rest = self.coat(wi, cos).plus(rest, self.clearcoat_share);
            }
        }
        if self.roughness == 0.0 { rest } else { self.specular(wi).plus(rest, self.specular_share) }
    }

    fn sample(&self, uniforms: &mut Uniforms) -> Option<Vec3A> {
        if self.roughness > 0.0 && uniforms.chance(self.specular_share.into()) {
            if self.glass == Rgb::ZERO {
                return self.facets.sample_reflection(uniforms.square);
            }
            boundary::sample(&self.facets, self.eta, uniforms, |cos| self.split(cos))
        } else if uniforms.chance(self.clearcoat_share.into()) {
            self.sample_coat(uniforms.square)
        } else {
            Some(cosine_direction(uniforms.square))
        }
    }

    fn delta_probability(&self) -> f32 {
        if self.roughness == 0.0 { self.specular_share } else { 0.0 }
    }

    fn sample_delta(&self, u: f32) -> Option<Delta> {
        self.split(self.facets.wo.z).sample_delta(self.facets.wo, self.eta, u).filter(|_| self.roughness == 0.0)
    }

    fn transmission(&self) -> Option<f32> {
        (self.roughness > 0.0 && self.glass != Rgb::ZERO).then_some(self.eta)
    }

    fn albedo(&self) -> Rgb {
        self.matte + self.split(self.facets.wo.z).total()
    }

    fn diffuse_share(&self) -> f32 {
        let matte = share(strength(self.matte), strength(self.split(self.facets.wo.z).total()));
        matte + (1.0 - matte) * self.facets.breadth()
    }
}
