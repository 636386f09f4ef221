//! Burley's principled BSDF for thin sheets (2015), with the terms that Mitsuba 3 gives it.

use std::sync::Arc;

use glam::Vec2;

use super::principled::base_lobe;
use crate::bsdf::color::{LUMINANCE, Rgb};
use crate::bsdf::lobes::fresnel::{self, schlick_weight};
use crate::bsdf::lobes::{Behind, Lobe, Roughnesses, Sum, glossy_share, lambertian, reflection, share, strength};
use crate::bsdf::model::{Model, Traits};
use crate::bsdf::shading::Shading;
use crate::bsdf::texture::Texture;
use crate::simd::{Floats, Real, Simd, Vectors};

/// Mitsuba's `principledthin`, under its names and defaults. Both of its sides are alike.
#[derive(Clone, Debug)]
pub struct PrincipledThin {
    /// The colour of the matte part, and of what shines through.
    pub base_color: Texture,
    /// The square root of the GGX alpha.
    pub roughness: Texture,
    /// How much the lobes are stretched along u.
    pub anisotropic: Texture,
    /// The share that is glass.
    pub spec_trans: Texture,
    /// How far the glass's reflection takes on the base's hue.
    pub spec_tint: Texture,
    /// The strength of the cloth-like rim.
    pub sheen: Texture,
    /// How far the sheen takes on the base's hue.
    pub sheen_tint: Texture,
    /// The share of the flatter look that stands in for subsurface scattering.
    pub flatness: Texture,
    /// From 0 to 2: twice the share of the matte part's light that goes through.
    pub diff_trans: Texture,
    /// The index of refraction.
    pub eta: Texture,
}

impl PrincipledThin {
    /// The material whose numbers `read` gives from their names and defaults.
    pub fn from_fn<E>(
        base_color: Texture,
        mut read: impl FnMut(&'static str, f32) -> Result<Texture, E>,
    ) -> Result<Self, E> {
        Ok(Self {
            base_color,
            roughness: read("roughness", 0.5)?,
            anisotropic: read("anisotropic", 0.0)?,
            spec_trans: read("spec_trans", 0.0)?,
            spec_tint: read("spec_tint", 0.0)?,
            sheen: read("sheen", 0.0)?,
            sheen_tint: read("sheen_tint", 0.0)?,
            flatness: read("flatness", 0.0)?,
            diff_trans: read("diff_trans", 0.0)?,
            eta: read("eta", 1.5)?,
        })
    }
}

impl Model for Arc<PrincipledThin> {
    #[inline(always)]
    fn lobes<'a, S: Simd>(at: &mut Shading<&'a Self, S>) -> impl Lobe<S> + use<'a, S> {
        let (wo, eta, roughness) = (at.view.wo, at.value(|m| &m.eta).clamp(1.0, 1000.0), at.fraction(|m| &m.roughness));
        let color = at.color(|m| &m.base_color).max(Vectors::zero(wo.simd()));
        let hue = color.dot(LUMINANCE).above(0.0).select(color * (1.0 / color.dot(LUMINANCE)), 1.0);
        let (glass, tint) = (at.fraction(|m| &m.spec_trans), at.fraction(|m| &m.spec_tint));
        let aspect = (1.0 - 0.9 * at.fraction(|m| &m.anisotropic)).sqrt();
        let reflected = reflection(
            &at.view,
            finish(roughness, aspect),
            #[inline(always)]
            move |cos| {
                let rise = schlick_weight(cos);
                let tinted = hue.mul_add(fresnel::head_on(eta) * (1.0 - rise), rise);
                tinted.mul_add(tint, fresnel::dielectric(cos, eta) * (1.0 - tint)) * glass
            },
        );
        // Two faces blur more than one does, and the more so the more they bend.
        let refracted = reflection(
            &at.view,
            finish(roughness * (0.65 * eta - 0.35), aspect),
            #[inline(always)]
            move |cos| color * (glass * (1.0 - fresnel::dielectric(cos, eta))),
        );
        let (of_reflected, of_refracted) =
            (glass * 3.0 * (0.04 + fresnel::dielectric(wo.z, eta)), glass * strength(color));
        let refracted = Behind { lobe: refracted, lanes: of_refracted.above(0.0) };

        let through = (0.5 * at.value(|m| &m.diff_trans)).saturate();
        let (back, through) = ((1.0 - glass) * (1.0 - through), color * ((1.0 - glass) * through));
        let sheen = (hue - 1.0).mul_add(at.fraction(|m| &m.sheen_tint), 1.0) * (back * at.fraction(|m| &m.sheen));
        let matte = color * back;
        let base = base_lobe(wo, [matte, sheen], roughness, at.fraction(|m| &m.flatness));
        let behind = Behind { lobe: lambertian(through), lanes: !through.is_zero() };
        let (of_base, of_behind) = (strength(sheen.mul_add(wo.z.constant(0.1), matte)), strength(through));
        Sum::new(
            Sum::new(refracted, reflected, share(of_refracted, of_reflected)),
            Sum::new(behind, base, share(of_behind, of_base)),
            glossy_share(of_reflected + of_refracted, of_base + of_behind),
        )
    }

    fn traits(&self) -> Traits {
        Traits { transparent: true, anisotropic: !self.anisotropic.is(0.0), ..Traits::OPAQUE }
    }

    fn roughness(&self) -> Option<f32> {
        Some(self.roughness.value(Vec2::ZERO))
    }

    fn set_roughness(&mut self, value: f32) {
        Arc::make_mut(self).roughness = value.into();
    }

    fn specimens() -> Vec<(&'static str, Self)> {
        let half = |key, default: f32| {
            Ok::<_, std::convert::Infallible>(Texture::from(if key == "eta" { default } else { 0.5 }))
        };
        let Ok(material) = PrincipledThin::from_fn(Rgb::new(0.9, 0.5, 0.1).into(), half);
        vec![("principled, thin", Arc::new(material))]
    }
}

#[inline(always)]
fn finish<S: Simd>(roughness: Floats<S>, aspect: Floats<S>) -> Roughnesses<S> {
    let alpha = roughness.squared();
    Roughnesses::ggx([(alpha / aspect).max(1e-3), (alpha * aspect).max(1e-3)])
}
