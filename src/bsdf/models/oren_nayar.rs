//! A matte surface of V-shaped grooves. Oren and Nayar 1994: equations 27 and 29, or 30 if `fast`.

use std::f32::consts::FRAC_2_PI;

use crate::bsdf::lobes::{Lobe, Matte};
use crate::bsdf::model::{Parameters, Traits};
use crate::bsdf::shading::Shading;
use crate::bsdf::texture::Texture;
use crate::simd::Simd;

#[derive(Clone, Copy)]
pub(super) struct RoughDiffuse<'a> {
    pub reflectance: &'a Texture,
    pub alpha: &'a Texture,
    pub fast: &'a bool,
}

impl<'a> Parameters<'a> for RoughDiffuse<'a> {
    #[inline(always)]
    fn lobes<S: Simd>(at: &mut Shading<Self, S>) -> impl Lobe<S> + use<'a, S> {
        let (wo, albedo, fast) = (at.view.wo, at.color(|m| m.reflectance), at.flag(|m| *m.fast));
        // The variance of the grooves' angle.
        let sigma2 = 0.5 * at.value(|m| m.alpha).squared().min(1e8);
        Matte::new(
            albedo,
            #[inline(always)]
            move |wi| {
                // Alpha is the larger of the two angles to the normal, and beta the smaller.
                let (sin_i, sin_o) = ((wi.x * wi.x + wi.y * wi.y).sqrt(), (wo.x * wo.x + wo.y * wo.y).sqrt());
                let (sin_alpha, cos_beta) = (sin_i.max(sin_o), wi.z.max(wo.z));
                let cos_phi = (wi.x * wo.x + wi.y * wo.y) / (sin_i * sin_o + 1e-12);
                let (tan_beta, grooves) = (sin_i.min(sin_o) / cos_beta, sigma2 / (sigma2 + 0.09));
                let qualitative =
                    1.0 - 0.5 * sigma2 / (sigma2 + 0.33) + 0.45 * grooves * cos_phi.max(0.0) * sin_alpha * tan_beta;
                // In right angles.
                let (alpha, beta) = (1.0 - FRAC_2_PI * wi.z.min(wo.z).asin(), 1.0 - FRAC_2_PI * cos_beta.asin());
                let forward = 0.45 * cos_phi.min(0.0) * (sin_alpha - beta * beta * beta) * tan_beta;
                let sideways =
                    0.125 * (1.0 - cos_phi.abs()) * (alpha * beta).squared() * (sin_i + sin_o) / (wi.z + wo.z);
                let direct = (qualitative + grooves * (forward + sideways)).max(0.0);
                let bounced = (0.17 * sigma2 / (sigma2 + 0.13) * (1.0 - cos_phi * beta * beta)).max(0.0);
                fast.select(albedo * qualitative, albedo.times(albedo * bounced + direct))
            },
        )
    }

    fn traits(self) -> Traits {
        Traits::OPAQUE
    }
}
