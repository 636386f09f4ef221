//! Glass, water and other clear materials.

use glam::Vec2;

use crate::bsdf::ior;
use crate::bsdf::lobes::{Lobe, Roughness, Split, boundary, fresnel};
use crate::bsdf::model::{Model, Traits};
use crate::bsdf::shading::Shading;
use crate::bsdf::texture::Texture;
use crate::simd::Simd;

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

impl Model for Dielectric {
    #[inline(always)]
    fn lobes<'a, S: Simd>(at: &mut Shading<&'a Self, S>) -> impl Lobe<S> + use<'a, S> {
        let eta = at.number(|m| m.eta);
        let eta = at.view.front.select(eta, 1.0 / eta);
        let tints = Split { reflected: at.color(|m| &m.reflectance), transmitted: at.color(|m| &m.transmittance) };
        let mut roughness = at.roughness(|m| &m.roughness);
        // Between equal indices even a rough boundary bends nothing.
        roughness.rough = roughness.rough & (eta - 1.0).abs().above(1e-5);
        boundary(
            &at.view,
            roughness,
            eta,
            at.view.active,
            #[inline(always)]
            move |cos| tints.by(fresnel::dielectric(cos, eta)),
        )
    }

    #[inline]
    fn traits(&self) -> Traits {
        Traits {
            transparent: true,
            anisotropic: self.roughness.alpha_v.is_some(),
            specular: self.roughness.is_smooth(),
            ..Traits::OPAQUE
        }
    }

    fn roughness(&self) -> Option<f32> {
        Some(self.roughness.alpha.value(Vec2::ZERO))
    }

    fn set_roughness(&mut self, value: f32) {
        self.roughness.set(value);
    }

    fn specimens() -> Vec<(&'static str, Self)> {
        let clear = |roughness| Self { roughness, ..Self::default() };
        vec![
            ("dielectric", clear(Roughness::SMOOTH)),
            ("roughdielectric, GGX 0.002", clear(Roughness::ggx(0.002))),
            ("roughdielectric, GGX 0.1 x 0.4", clear(Roughness::ggx(0.1).stretched(0.4))),
            ("roughdielectric, Beckmann 0.3", clear(Roughness::beckmann(0.3))),
        ]
    }
}
