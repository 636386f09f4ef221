//! glTF's material: a GGX lobe with Schlick's Fresnel term over a base that is metal, matte or a thin clear sheet.
//!
//! The specification's sample formula dims the matte base by the Fresnel term of the half vector, which gains energy at
//! grazing angles. Here the base gets what the lobe's albedo leaves in both directions (Kelemen and Szirmay-Kalos
//! 2001), which is reciprocal and conserves energy, as the specification asks of a physically accurate renderer.

use std::sync::{Arc, LazyLock};

use glam::Vec2;

use crate::bsdf::color::Rgb;
use crate::bsdf::lobes::fresnel::{self, schlick_weight};
use crate::bsdf::lobes::{
    AlbedoPair, AlbedoTable, Distribution, Lobe, Matte, Roughnesses, Row, Split, Sum, boundary, glossy_share, reflect,
    strength,
};
use crate::bsdf::model::{Model, Traits};
use crate::bsdf::shading::Shading;
use crate::bsdf::texture::Texture;
use crate::simd::{Floats, Level, Mask, Real, Simd, Vectors, dispatch, outlined};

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
static ALBEDOS: LazyLock<AlbedoPair> = LazyLock::new(|| {
    let row = |head_on, alpha| dispatch!(Level::new(), simd => integrate(simd, head_on, alpha));
    AlbedoPair::new([0.0, 1.0].map(|head_on| AlbedoTable::new(None, |alpha| row(head_on, alpha))))
});

#[inline(always)]
fn integrate<S: Simd>(simd: S, head_on: f32, alpha: f32) -> Row {
    Row::integrate(
        simd,
        (Distribution::Ggx, alpha),
        (55, 34),
        #[inline(always)]
        |wo, normal| {
            let wi = reflect(wo, normal);
            (wi.z.above(0.0).select(schlick_weight(wo.dot(normal)).max(head_on), 0.0), wi)
        },
    )
}

/// What the lobe leaves for the base, of light at this cosine or else from all directions.
#[inline(never)]
pub(super) fn unreflected<S: Simd>(
    &f0: &Floats<S>,
    &alpha: &Floats<S>,
    cos: Option<&Floats<S>>,
    lanes: Mask<S>,
) -> Floats<S> {
    outlined!(lanes.simd(), lanes.select((1.0 - ALBEDOS.read(f0, alpha, cos.copied())).max(0.0), 1.0))
}

impl Model for Arc<MetallicRoughness> {
    #[inline(always)]
    fn lobes<'a, S: Simd>(at: &mut Shading<&'a Self, S>) -> impl Lobe<S> + use<'a, S> {
        let (metallic, transmission) = (at.fraction(|m| &m.metallic), at.fraction(|m| &m.transmission));
        let (color, alpha) = (at.color(|m| &m.base_color), at.fraction(|m| &m.roughness).squared());
        let (cos, f0) = (at.view.wo.z, fresnel::head_on(at.number(|m| m.ior)));
        let head_on = color.mul_add(metallic, (1.0 - metallic) * f0);
        let sheet = color * ((1.0 - metallic) * transmission * (1.0 - f0));
        let specular = boundary(
            &at.view,
            Roughnesses::ggx([alpha; 2]),
            cos.constant(1.0),
            !sheet.is_zero(),
            #[inline(always)]
            move |cos| schlick(head_on, sheet, cos),
        );

        let color = color * ((1.0 - metallic) * (1.0 - transmission));
        let matte = at.view.active & !color.is_zero();
        let color =
            color * (unreflected(&f0, &alpha, Some(&cos), matte) / unreflected(&f0, &alpha, None, matte).max(1e-3));
        let base = Matte::new(
            color * 0.9,
            #[inline(always)]
            move |wi| color * unreflected(&f0, &alpha, Some(&wi.z), matte),
        );
        // Tilted facets reflect less than the mean surface at grazing angles, and more head on.
        let typical = strength(schlick(head_on, sheet, cos + (0.6 - cos) * alpha).total());
        Sum::new(specular, base, glossy_share(typical + 0.01 * alpha, strength(color)))
    }

    #[inline]
    fn traits(&self) -> Traits {
        let specular = self.roughness.is(0.0) && (self.metallic.is(1.0) || self.transmission.is(1.0));
        Traits { transparent: !self.transmission.is(0.0), specular, ..Traits::OPAQUE }
    }

    fn roughness(&self) -> Option<f32> {
        Some(self.roughness.value(Vec2::ZERO))
    }

    fn set_roughness(&mut self, value: f32) {
        Arc::make_mut(self).roughness = value.into();
    }

    fn specimens() -> Vec<(&'static str, Self)> {
        let orange = |metallic: f32, roughness: f32, transmission: f32| {
            let [metallic, roughness, transmission] = [metallic, roughness, transmission].map(Texture::from);
            let base_color = Rgb::new(1.0, 0.5, 0.1).into();
            Arc::new(MetallicRoughness { base_color, metallic, roughness, transmission, ior: 1.5 })
        };
        vec![
            ("glTF, metal", orange(1.0, 0.4, 0.0)),
            ("glTF, dielectric", orange(0.0, 0.3, 0.0)),
            ("glTF, transmission", orange(0.2, 0.5, 0.7)),
            ("glTF, smooth", orange(0.0, 0.0, 0.5)),
        ]
    }
}

/// From what a facet reflects and lets through head on.
#[inline(always)]
fn schlick<S: Simd>(head_on: Vectors<S>, sheet: Vectors<S>, cos: Floats<S>) -> Split<S> {
    let rise = schlick_weight(cos);
    Split { reflected: head_on.mul_add(1.0 - rise, rise), transmitted: sheet * (1.0 - rise) }
}
