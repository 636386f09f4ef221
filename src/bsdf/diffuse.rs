//! Matte surfaces.

use std::f32::consts::FRAC_2_PI;

use glam::{Vec3A, Vec3Swizzles};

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
    wo: Vec3A,
    albedo: Rgb,
    /// σ² / (σ² + c) for c = 0.33, 0.09 and 0.13, where σ² is the variance of the grooves' angle.
    saturations: Vec3A,
    fast: bool,
}

impl OrenNayar {
    #[inline]
    pub fn new(wo: Vec3A, albedo: Rgb, alpha: f32, fast: bool) -> Self {
        let sigma2 = 0.5 * (alpha * alpha).min(1e8);
        Self { wo, albedo, saturations: sigma2 / (sigma2 + Vec3A::new(0.33, 0.09, 0.13)), fast }
    }
}

/// The arc cosine on [0, 1] in right angles, to 5e-5 (Abramowitz and Stegun 4.4.45).
#[inline]
fn right_angles(cos: f32) -> f32 {
    let series = (1.570_728_8 - 0.212_114_4 * cos) + cos * cos * (0.074_261 - 0.018_729_3 * cos);
    FRAC_2_PI * series * (1.0 - cos).abs().sqrt()
}

impl Lobes for OrenNayar {
    #[inline(never)]
    fn eval(&self, wi: Vec3A) -> Evaluation {
        let Self { wo, albedo, saturations, fast } = *self;
        if wi.z <= 0.0 {
            return Evaluation::ZERO;
        }
        // Alpha is the larger of the two angles to the normal, and beta the smaller.
        let (sin_i, sin_o) = (wi.xy().length(), wo.xy().length());
        let (sin_alpha, sin_beta, cos_beta) = (sin_i.max(sin_o), sin_i.min(sin_o), wi.z.max(wo.z));
        let cos_phi = wi.xy().dot(wo.xy()) / (sin_i * sin_o + 1e-12);
        let (tan_beta, grooves) = (sin_beta / cos_beta, saturations.y);
        let qualitative = 1.0 - 0.5 * saturations.x + 0.45 * grooves * cos_phi.max(0.0) * sin_alpha * tan_beta;
        if fast {
            return Evaluation::matte(albedo * qualitative, wi.z);
        }
        let (alpha, beta) = (right_angles(wi.z.min(wo.z)), right_angles(cos_beta));
        let forward = 0.45 * cos_phi.min(0.0) * (sin_alpha - beta * beta * beta) * tan_beta;
        let sideways = 0.125 * (1.0 - cos_phi.abs()) * (alpha * beta).powi(2) * (sin_i + sin_o) / (wi.z + wo.z);
        let direct = qualitative + grooves * (forward + sideways);
        let bounced = 0.17 * saturations.z * (1.0 - cos_phi * beta * beta);
        Evaluation::matte(albedo * (direct.max(0.0) + albedo * bounced.max(0.0)), wi.z)
    }

    #[inline]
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
