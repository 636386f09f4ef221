//! Matte surfaces.

use std::f32::consts::FRAC_2_PI;

use glam::Vec3A;

use super::hemisphere::cosine_direction;
use super::lobes::Lobes;
use super::{Evaluation, Rgb};
use crate::mc::Uniforms;

#[derive(Clone, Copy, Debug)]
pub(super) struct Lambert(pub Rgb);

impl Lobes for Lambert {
    #[inline]
    fn eval(&self, wi: Vec3A) -> Evaluation {
        Evaluation::matte(self.0, wi.z)
    }

    #[inline]
    fn sample(&self, uniforms: &mut Uniforms) -> Option<Vec3A> {
        Some(cosine_direction(uniforms.square))
    }

    fn albedo(&self) -> Rgb {
        self.0
    }

    fn diffuse_share(&self) -> f32 {
        1.0
    }
}

/// Oren and Nayar 1994: equations 27 and 29, or 30 if `fast`.
#[derive(Clone, Copy, Debug)]
pub(super) struct OrenNayar {
    pub wo: Vec3A,
    pub albedo: Rgb,
    /// The variance of the grooves' angle.
    pub sigma2: f32,
    pub fast: bool,
}

/// The arc cosine on [0, 1], to 7e-5 (Abramowitz and Stegun 4.4.45).
fn acos(x: f32) -> f32 {
    (1.0 - x).max(0.0).sqrt() * (1.570_728_8 + x * (-0.212_114_4 + x * (0.074_261 - 0.018_729_3 * x)))
}

impl Lobes for OrenNayar {
    fn eval(&self, wi: Vec3A) -> Evaluation {
        let Self { wo, albedo, sigma2, fast } = *self;
        if wi.z <= 0.0 {
            return Evaluation::ZERO;
        }
        // Alpha is the larger of the two angles to the normal, and beta the smaller.
        let (low, high) = if wi.z < wo.z { (wi, wo) } else { (wo, wi) };
        let [sin_alpha, sin_beta] = [low, high].map(|w| (w.x * w.x + w.y * w.y).sqrt());
        let cos_phi = (wi.x * wo.x + wi.y * wo.y) / (sin_alpha * sin_beta).max(1e-12);
        let tan_beta = sin_beta / high.z;
        let saturation = |half: f32| sigma2 / (sigma2 + half);
        let (c1, grooves) = (1.0 - 0.5 * saturation(0.33), saturation(0.09));
        if fast {
            return Evaluation::matte(albedo * (c1 + 0.45 * grooves * cos_phi.max(0.0) * sin_alpha * tan_beta), wi.z);
        }
        let [alpha, beta] = [low, high].map(|w| FRAC_2_PI * acos(w.z));
        let c2 = 0.45 * grooves * if cos_phi > 0.0 { sin_alpha } else { sin_alpha - beta.powi(3) };
        let c3 = 0.125 * grooves * (alpha * beta).powi(2);
        let tan_mean = (sin_alpha + sin_beta) / (wi.z + wo.z);
        let direct = c1 + cos_phi * c2 * tan_beta + (1.0 - cos_phi.abs()) * c3 * tan_mean;
        let bounced = 0.17 * saturation(0.13) * (1.0 - cos_phi * beta * beta);
        Evaluation::matte(albedo * (direct.max(0.0) + albedo * bounced.max(0.0)), wi.z)
    }

    fn sample(&self, uniforms: &mut Uniforms) -> Option<Vec3A> {
        Some(cosine_direction(uniforms.square))
    }

    fn albedo(&self) -> Rgb {
        self.albedo
    }

    fn diffuse_share(&self) -> f32 {
        1.0
    }
}
