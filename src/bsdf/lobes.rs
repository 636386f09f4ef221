//! What every kind of material offers at one point, for one viewer.

use std::f32::consts::FRAC_1_PI;

use glam::Vec3A;

use super::Rgb;

/// The smooth part of a BSDF in one direction.
#[derive(Clone, Copy, Debug, PartialEq)]
pub struct Evaluation {
    /// The BSDF times |cos|.
    pub value: Rgb,
    /// The density, per solid angle, with which the material's own sampler draws the direction.
    pub pdf: f32,
}

impl Evaluation {
    /// No light, and never drawn.
    pub const ZERO: Self = Self { value: Rgb::ZERO, pdf: 0.0 };

    /// A lobe that is `color / π` in this direction, and is drawn by the cosine.
    #[inline]
    pub(super) fn matte(color: Rgb, cos: f32) -> Self {
        let pdf = cos.max(0.0) * FRAC_1_PI;
        Self { value: color * pdf, pdf }
    }

    /// The sum of two lobes, of which `self` is drawn with probability `share`.
    #[inline]
    pub(super) fn plus(self, other: Self, share: f32) -> Self {
        Self { value: self.value + other.value, pdf: share * self.pdf + (1.0 - share) * other.pdf }
    }
}

/// A perfect reflection or refraction. It has no density.
#[derive(Clone, Copy, Debug, PartialEq)]
pub struct Delta {
    /// Where the light comes from.
    pub wi: Vec3A,
    /// The factor on that light, over the chance of this lobe among the delta lobes.
    pub weight: Rgb,
    /// The index of refraction on `wi`'s side over that on the viewer's.
    pub eta: f32,
}

impl Delta {
    /// The mirror reflection of a local direction.
    #[inline]
    pub(super) fn mirror(wo: Vec3A, weight: Rgb) -> Self {
        Self { wi: wo * Vec3A::new(-1.0, -1.0, 1.0), weight, eta: 1.0 }
    }
}

/// A material's lobes, in a frame whose z axis is the normal on the viewer's side. [`Bsdf`](super::Bsdf) documents
/// the methods.
pub(super) trait Lobes {
    fn eval(&self, _wi: Vec3A) -> Evaluation {
        Evaluation::ZERO
    }

    fn sample(&self, _uniforms: &mut crate::mc::Uniforms) -> Option<Vec3A> {
        None
    }

    fn delta_probability(&self) -> f32 {
        0.0
    }

    fn sample_delta(&self, _u: f32) -> Option<Delta> {
        None
    }

    /// The relative index beyond the surface, if the smooth part transmits.
    fn transmission(&self) -> Option<f32> {
        None
    }

    fn albedo(&self) -> Rgb;

    fn diffuse_share(&self) -> f32;
}

/// How much a lobe of this colour matters when choosing among lobes. Every channel counts alike.
#[inline]
pub(super) fn strength(color: Rgb) -> f32 {
    color.abs().element_sum()
}

/// `part / (part + rest)`, or 0 where both are 0.
#[inline]
pub(super) fn share(part: f32, rest: f32) -> f32 {
    part / (part + rest).max(f32::MIN_POSITIVE)
}

/// The chance to draw a glossy lobe rather than the matte one under it, from the strengths of their albedos.
///
/// The best chance is proportional to albedo times the root mean square of the light that arrives. That is larger for
/// the glossy lobe, because it has to find lamps that light sampling finds for the matte one.
#[inline]
pub(super) fn glossy_share(glossy: f32, matte: f32) -> f32 {
    share(2.0 * glossy, matte)
}

/// 0 for a lobe of this roughness if it is narrow, up to 1 if it is about as broad as a matte one.
#[inline]
pub(super) fn breadth(alpha: f32) -> f32 {
    ((alpha - 0.05) * 2.5).clamp(0.0, 1.0)
}
