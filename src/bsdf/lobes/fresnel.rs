//! How much unpolarized light a smooth boundary reflects. `cos` is that of the angle of incidence, in [0, 1], and `eta`
//! the index beyond the boundary over that before it.

use crate::simd::Real;

/// The cosine of the refracted ray; 0 under total internal reflection.
#[inline(always)]
pub fn refracted_cos<T: Real>(cos: T, eta: T) -> T {
    (eta * eta - 1.0 + cos * cos).root() / eta
}

/// Fresnel's equations for a clear medium.
#[inline(always)]
pub fn dielectric<T: Real>(cos: T, eta: T) -> T {
    let (cos, eta2) = (cos.at_least(cos.constant(1e-15)), eta * eta);
    let g = (eta2 - 1.0 + cos * cos).root();
    let (s, p) = ((cos - g) / (cos + g), (eta2 * cos - g) / (eta2 * cos + g));
    (s * s + p * p) * 0.5
}

/// Fresnel's equations for a medium that absorbs by `k`.
#[inline(always)]
pub fn conductor<T: Real>(cos: T, eta: T, k: T) -> T {
    let (cos2, zero) = (cos * cos, cos.constant(0.0));
    let sin2 = cos2.complement().at_least(zero);
    let (real, imaginary) = (eta * eta - k * k - sin2, eta * k * 2.0);
    let modulus = (real * real + imaginary * imaginary).root();
    let cross = cos * ((modulus + real) * 2.0).root();
    let (s, p) = (modulus + cos2, modulus * cos2 + sin2 * sin2);
    ((s - cross) * p / ((s + cross) * (p + cross * sin2)).at_least(zero + f32::MIN_POSITIVE)).at_least(zero)
}

/// The part of [`dielectric`] that a boundary reflects of evenly spread light, by the fits that Mitsuba uses (Egan and
/// Hilgeman 1973 below 1, d'Eon and Irving 2011 above).
pub(crate) fn diffuse(eta: f32) -> f32 {
    if eta < 1.0 {
        0.0636 / eta + 0.6681 + eta * (0.7099 - 1.4399 * eta)
    } else {
        [-1.36881, 4.98554, -7.80989, 6.75335, -3.4793, 0.919_317].into_iter().fold(0.0, |sum, term| sum / eta + term)
    }
}

/// The reflectance at normal incidence.
#[inline(always)]
pub fn head_on<T: Real>(eta: T) -> T {
    let ratio = (eta - 1.0) / (eta + 1.0);
    ratio * ratio
}

/// How far Schlick's approximation has risen from the head-on reflectance to 1.
#[inline(always)]
pub fn schlick_weight<T: Real>(cos: T) -> T {
    let rest = cos.complement().at_least(cos.constant(0.0));
    rest * rest * (rest * rest) * rest
}
