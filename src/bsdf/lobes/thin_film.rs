//! The colours of a thin film over a surface (Belcour and Barla 2017), with Schlick's terms as glTF has them.

use std::f32::consts::TAU;

use glam::Vec3A;

use super::fresnel::{head_on, refracted_cos, schlick_weight};
use crate::geometry::sin_cos_turns;
use crate::simd::{Floats, Real, Simd, Vectors};

/// The CIE observer as Gaussians in wave number: the weight of each in linear sRGB, its middle in turns per nanometre,
/// and its variance. The first and last are the two humps of x̄.
const OBSERVER: [(Vec3A, f32, f32); 4] = [
    (Vec3A::new(2.743_34, -0.820_57, 0.047_11), 1.6810e-3, 4.3278e-9),
    (Vec3A::new(-1.537_48, 1.876_43, -0.204_07), 1.7953e-3, 9.3046e-9),
    (Vec3A::new(-0.499_09, 0.041_60, 1.058_41), 2.2084e-3, 6.6121e-9),
    (Vec3A::new(0.498_61, -0.149_14, 0.008_56), 2.2399e-3, 4.5282e-9),
];

#[derive(Clone, Copy)]
pub(crate) struct ThinFilm<S: Simd> {
    /// At least 1.
    pub ior: Floats<S>,
    /// In nanometres.
    pub thickness: Floats<S>,
}

impl<S: Simd> ThinFilm<S> {
    /// What it and a base reflect together, where the bare base reflects `base` head on.
    #[inline(always)]
    pub fn reflectance(&self, cos: Floats<S>, base: Vectors<S>) -> Vectors<S> {
        // A film of no thickness is no film.
        let ior = 1.0 + (self.ior - 1.0) * (self.thickness * (1.0 / 0.03)).saturate();
        let inner_cos = refracted_cos(cos, ior);
        let path = 2.0 * ior * self.thickness * inner_cos;
        let (top, rise) = (head_on(ior).lerp(cos.constant(1.0), schlick_weight(cos)), schlick_weight(inner_cos));
        let (once, twice) = (interference(path), interference(2.0 * path));
        Vectors::new(
            airy(top, ior, rise, base.x, [once.x, twice.x]),
            airy(top, ior, rise, base.y, [once.y, twice.y]),
            airy(top, ior, rise, base.z, [once.z, twice.z]),
        )
    }
}

/// One channel of the sum over all bounces in the film, with the interference of the first two.
#[inline(always)]
fn airy<S: Simd>(
    top: Floats<S>,
    ior: Floats<S>,
    rise: Floats<S>,
    base: Floats<S>,
    [once, twice]: [Floats<S>; 2],
) -> Floats<S> {
    let root = base.clamp(0.0, 0.9999).sqrt();
    let below = (1.0 + root) / ((1.0 - root) * ior);
    let bottom = head_on(below).lerp(top.constant(1.0), rise);
    let round_trip = (top * bottom).clamp(0.0, 0.9999);
    let returned = (1.0 - top).squared() * bottom / (1.0 - round_trip);
    // The two reflections inside the film are out of phase, unless both are off something thinner.
    let amplitude = below.below(1.0).select(round_trip.sqrt(), -round_trip.sqrt());
    (top + returned + 2.0 * (returned - (1.0 - top)) * amplitude * (once + amplitude * twice)).saturate()
}

/// The mean cosine, in each channel, of the phase that light gains over a path of this length.
#[inline(always)]
fn interference<S: Simd>(path: Floats<S>) -> Vectors<S> {
    let mut sum = Vectors::zero(path.simd());
    for (weight, middle, variance) in OBSERVER {
        let turns = path * middle;
        let wave = sin_cos_turns(turns - turns.floor()).1 * ((TAU * path).squared() * -variance).max(-80.0).exp();
        sum = Vectors::splat(path.simd(), weight).mul_add(wave, sum);
    }
    sum
}
