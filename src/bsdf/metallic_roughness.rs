//! glTF's material: a GGX lobe with Schlick's Fresnel term over a base that is metal, matte or a thin clear sheet.
//!
//! The specification's sample formula dims the matte base by the Fresnel term of the half vector, which gains energy at
//! grazing angles. Here the base gets what the lobe's albedo leaves in both directions (Kelemen and Szirmay-Kalos
//! 2001), which is reciprocal and conserves energy, as the specification asks of a physically accurate renderer.

use std::sync::LazyLock;

use glam::{Vec2, Vec3A};

use super::albedo_table::{AlbedoTable, Row};
use super::boundary::Split;
use super::fresnel::{self, schlick_weight};
use super::hemisphere::cosine_direction;
use super::lobes::{Lobes, glossy_share, strength};
use super::microfacet::{MIN_ALPHA, Microfacets, Reflection};
use super::{Delta, Distribution, Evaluation, Rgb, Texture};
use crate::mc::{Source, Uniforms};

/// glTF's metallic-roughness material with `KHR_materials_transmission` and `KHR_materials_ior`, and its defaults.
#[derive(Clone, Debug)]
pub struct MetallicRoughness {
    /// The colour of the metal, the matte base or the sheet.
    pub base_color: Texture,
    /// The share of metal.
    pub metallic: Texture,
    /// The square root of the GGX alpha. 0 is perfectly smooth.
    pub roughness: Texture,
    /// The share of the base that lets light through. It is a thin wall, which blurs but does not bend.
    pub transmission: Texture,
    /// The index of refraction, which sets how much the part that is not metal reflects.
    pub ior: f32,
}

impl Default for MetallicRoughness {
    fn default() -> Self {
        Self { base_color: 1.0.into(), metallic: 1.0.into(), roughness: 1.0.into(), transmission: 0.0.into(), ior: 1.5 }
    }
}

/// The lobe's albedo where the head-on reflectance is 0, and where it is 1. It is linear in between.
static ALBEDOS: LazyLock<[AlbedoTable; 2]> = LazyLock::new(|| {
    [0.0, 1.0].map(|head_on| {
        AlbedoTable::over_roughness(|alpha| {
            Row::integrate(Distribution::Ggx, alpha, (55, 34), |facets, normal| {
                let cos = facets.wo.dot(normal);
                let wi = 2.0 * cos * normal - facets.wo;
                if wi.z > 0.0 { schlick_weight(cos).max(head_on) * facets.shadowing(wi) } else { 0.0 }
            })
        })
    })
});

/// What the lobe leaves for the base, by one of the tables' figures.
#[inline]
fn unreflected(f0: f32, figure: impl Fn(&AlbedoTable) -> f32) -> f32 {
    let [none, all] = &*ALBEDOS;
    (1.0 - (1.0 - f0) * figure(none) - f0 * figure(all)).max(0.0)
}

impl MetallicRoughness {
    pub(super) fn lobes(&self, uv: Vec2, wo: Vec3A, front: bool) -> Option<GltfLobes> {
        // A wall that lets light through has to look the same from behind.
        if !front && self.transmission.constant() == Some(Rgb::ZERO) {
            return None;
        }
        let read = |texture: &Texture| texture.value(uv).clamp(0.0, 1.0);
        let (metallic, transmission) = (read(&self.metallic), read(&self.transmission));
        let (color, alpha, f0) = (self.base_color.color(uv), read(&self.roughness).powi(2), fresnel::head_on(self.ior));
        let head_on = metallic * color + (1.0 - metallic) * f0;
        let sheet = (1.0 - metallic) * transmission * (1.0 - f0) * color;
        let mut matte = (1.0 - metallic) * (1.0 - transmission) * color;
        if matte != Rgb::ZERO {
            let everywhere = unreflected(f0, |table| table.diffuse(alpha)).max(1e-3);
            matte *= unreflected(f0, |table| table.directional(alpha, wo.z)) / everywhere;
        }
        let facets = Microfacets::new(Distribution::Ggx, Vec2::splat(alpha), wo);
        let mut lobes = GltfLobes { facets, head_on, sheet, matte, f0, alpha, glossy: 0.0 };
        // Tilted facets reflect less than the mean surface at grazing angles, and more head on.
        let typical = wo.z + (0.6 - wo.z) * alpha;
        lobes.glossy = glossy_share(strength(lobes.split(typical).total()) + 0.01 * alpha, strength(matte));
        Some(lobes)
    }
}

#[derive(Clone, Copy, Debug)]
pub(super) struct GltfLobes {
    facets: Microfacets,
    head_on: Rgb,
    /// What a facet lets through head on.
    sheet: Rgb,
    /// The matte colour, with every factor that does not depend on `wi`.
    matte: Rgb,
    /// The head-on reflectance of the part that is not metal.
    f0: f32,
    alpha: f32,
    /// The chance to draw a microfacet.
    glossy: f32,
}

impl GltfLobes {
    fn is_smooth(&self) -> bool {
        self.alpha < MIN_ALPHA
    }

    fn split(&self, cos: f32) -> Split {
        let rise = schlick_weight(cos);
        Split { reflected: self.head_on * (1.0 - rise) + rise, transmitted: self.sheet * (1.0 - rise) }
    }

    fn reflect_probability(&self, split: &Split) -> f32 {
        if self.sheet == Rgb::ZERO { 1.0 } else { split.reflect_probability() }
    }
}

impl Lobes for GltfLobes {
    fn eval(&self, wi: Vec3A) -> Evaluation {
        let lit = wi.z > 0.0 && self.matte != Rgb::ZERO;
        let left = if lit { unreflected(self.f0, |table| table.directional(self.alpha, wi.z)) } else { 0.0 };
        let matte = Evaluation::matte(self.matte * left, wi.z);
        if self.is_smooth() || wi.z == 0.0 {
            return matte;
        }
        // The transmitted lobe is the mirror image of the reflected one.
        let Reflection { value, pdf, cos } = self.facets.reflection(wi.with_z(wi.z.abs()));
        let split = self.split(cos);
        let reflect = self.reflect_probability(&split);
        let (color, chance) = if wi.z > 0.0 { (split.reflected, reflect) } else { (split.transmitted, 1.0 - reflect) };
        Evaluation { value: color * value, pdf: pdf * chance }.plus(matte, self.glossy)
    }

    fn sample(&self, uniforms: &mut Uniforms) -> Option<Vec3A> {
        if self.is_smooth() || !uniforms.chance(self.glossy.into()) {
            return Some(cosine_direction(uniforms.square));
        }
        let wi = self.facets.sample_reflection(uniforms.square)?;
        let reflect = self.reflect_probability(&self.split(0.5 * (self.facets.wo + wi).length()));
        Some(if uniforms.chance(reflect.into()) { wi } else { wi.with_z(-wi.z) })
    }

    fn delta_probability(&self) -> f32 {
        if self.is_smooth() { self.glossy } else { 0.0 }
    }

    fn sample_delta(&self, u: f32) -> Option<Delta> {
        self.split(self.facets.wo.z).sample_delta(self.facets.wo, 1.0, u).filter(|_| self.is_smooth())
    }

    fn transmission(&self) -> Option<f32> {
        (!self.is_smooth() && self.sheet != Rgb::ZERO).then_some(1.0)
    }

    fn albedo(&self) -> Rgb {
        0.9 * self.matte + self.split(self.facets.wo.z).total()
    }

    fn diffuse_share(&self) -> f32 {
        1.0 - self.glossy * (1.0 - self.facets.breadth())
    }
}
