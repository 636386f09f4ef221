//! How much unpolarized light a smooth boundary reflects. `cos` is that of the angle of incidence, in [0, 1], and `eta`
//! the index beyond the boundary over that before it.

use super::{Metal, Rgb};

/// The cosine of the refracted ray; 0 under total internal reflection.
#[inline]
pub(super) fn refracted_cos(cos: f32, eta: f32) -> f32 {
    (eta * eta - 1.0 + cos * cos).max(0.0).sqrt() / eta
}

/// Fresnel's equations for a clear medium.
#[inline]
pub(super) fn dielectric(cos: f32, eta: f32) -> f32 {
    let eta2 = eta * eta;
    let g2 = eta2 - 1.0 + cos * cos;
    if g2 <= 0.0 {
        return 1.0;
    }
    let g = g2.sqrt();
    let (s, p) = ((cos - g) / (cos + g), (eta2 * cos - g) / (eta2 * cos + g));
    0.5 * (s * s + p * p)
}

/// Fresnel's equations for an absorbing medium.
#[inline]
pub(super) fn conductor(cos: f32, Metal { eta, k }: &Metal) -> Rgb {
    let cos2 = (cos * cos).min(1.0);
    let sin2 = 1.0 - cos2;
    let (real, imaginary) = (eta * eta - k * k - sin2, 2.0 * eta * k);
    let modulus = (real * real + imaginary * imaginary).sqrt();
    let cross = cos * (2.0 * (modulus + real)).max(Rgb::ZERO).sqrt();
    let (s, p) = (modulus + cos2, modulus * cos2 + sin2 * sin2);
    ((s - cross) * p / ((s + cross) * (p + cross * sin2)).max(Rgb::splat(f32::MIN_POSITIVE))).max(Rgb::ZERO)
}

/// The part of [`dielectric`] that a boundary reflects of evenly spread light, by the fits that Mitsuba uses (Egan and
/// Hilgeman 1973 below 1, d'Eon and Irving 2011 above).
pub(super) fn diffuse(eta: f32) -> f32 {
    if eta < 1.0 {
        0.0636 / eta + 0.6681 + eta * (0.7099 - 1.4399 * eta)
    } else {
        [-1.36881, 4.98554, -7.80989, 6.75335, -3.4793, 0.919_317].into_iter().fold(0.0, |sum, term| sum / eta + term)
    }
}

/// The reflectance at normal incidence.
#[inline]
pub(super) fn head_on(eta: f32) -> f32 {
    ((eta - 1.0) / (eta + 1.0)).powi(2)
}

/// How far Schlick's approximation has risen from the head-on reflectance to 1.
#[inline]
pub(super) fn schlick_weight(cos: f32) -> f32 {
    let rest = (1.0 - cos).max(0.0);
    rest * rest * (rest * rest) * rest
}
