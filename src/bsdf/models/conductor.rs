//! Metals and mirrors.

use glam::Vec2;

use crate::bsdf::color::Rgb;
use crate::bsdf::ior::Metal;
use crate::bsdf::lobes::{Lobe, Roughness, fresnel, reflection};
use crate::bsdf::model::{Model, Traits};
use crate::bsdf::shading::Shading;
use crate::bsdf::texture::Texture;
use crate::simd::{Simd, Vectors};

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

impl Model for Conductor {
    #[inline(always)]
    fn lobes<'a, S: Simd>(at: &mut Shading<&'a Self, S>) -> impl Lobe<S> + use<'a, S> {
        let (tint, metal) = (at.color(|m| &m.reflectance), at.flag(|m| m.metal.is_some()));
        let (mut eta, mut k) = (tint, tint);
        if metal.any() {
            eta = at.rgb(|m| m.metal.map_or(Rgb::ONE, |metal| metal.eta));
            k = at.rgb(|m| m.metal.map_or(Rgb::ONE, |metal| metal.k));
        }
        let roughness = at.roughness(|m| &m.roughness);
        reflection(
            &at.view,
            roughness,
            #[inline(always)]
            move |cos| {
                use fresnel::conductor;
                if !metal.any() {
                    return tint;
                }
                let color =
                    Vectors::new(conductor(cos, eta.x, k.x), conductor(cos, eta.y, k.y), conductor(cos, eta.z, k.z));
                metal.select(tint.times(color), tint)
            },
        )
    }

    #[inline]
    fn traits(&self) -> Traits {
        Traits { anisotropic: self.roughness.alpha_v.is_some(), specular: self.roughness.is_smooth(), ..Traits::OPAQUE }
    }

    fn roughness(&self) -> Option<f32> {
        Some(self.roughness.alpha.value(Vec2::ZERO))
    }

    fn set_roughness(&mut self, value: f32) {
        self.roughness.set(value);
    }

    fn specimens() -> Vec<(&'static str, Self)> {
        let white = |roughness| Self { roughness, ..Self::default() };
        vec![
            ("conductor", white(Roughness::SMOOTH)),
            ("roughconductor, GGX 0.001", white(Roughness::ggx(0.001))),
            ("roughconductor, GGX 0.8", white(Roughness::ggx(0.8))),
            ("roughconductor, GGX 0.05 x 0.4", white(Roughness::ggx(0.05).stretched(0.4))),
            ("roughconductor, Beckmann 0.001", white(Roughness::beckmann(0.001))),
            ("roughconductor, Beckmann 0.8", white(Roughness::beckmann(0.8))),
            ("roughconductor, Beckmann 0.05 x 0.4", white(Roughness::beckmann(0.05).stretched(0.4))),
            (
                "roughconductor, textured gold",
                Self { metal: Metal::named("Au"), ..white(Roughness::ggx(Texture::mottled())) },
            ),
        ]
    }
}
