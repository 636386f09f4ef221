//! How light paths and the camera's paths share the light that both can find: by the power heuristic.
//!
//! A path's density one way is a product over its vertices, and so is that the other way. At an inner vertex the two
//! factors are equal for matte surfaces and mirrors, and close for glossy ones. Taking them as equal leaves only the ends:
//!
//! ```text
//! light path : light sample : scattered ray  =  étendue × density : lobe's solid angle : light's solid angle
//! ```
//!
//! The étendue is the pixel's area at the first hit, times the solid angle of the lobe there (one over its pdf), times
//! the light paths for each sample. The density is that of light paths at the last vertex, whose lobe is the other one.
//! Shares need not be exact to leave the mean unchanged. They only have to sum to 1.

use glam::Vec3A;

use super::targets::Targets;
use crate::light::{Aim, Arrivals, Emitters};
use crate::scene::Scene;
use crate::simd::{Floats, Mask, Real, Simd, Uints, Vectors};

/// A light path counts for this much of a camera's path, which is better stratified and needs no roulette to find its
/// pixel. On `glass`, the variance is least from 0.08 to 0.2.
const WORTH: f32 = 0.15;

/// Paths from the lights of a scene.
pub(in crate::render) struct LightPaths {
    pub(super) emitters: Emitters,
    /// At the surfaces that may cast caustics.
    pub(super) mirrors: Aim,
    /// How many go with one sample of every pixel: a power of two, at which they are best stratified.
    /// They cannot cross media, so a scene that has any gets none, and manifold sampling finds all its caustics.
    pub per_sample: u64,
    /// Of a pixel, at a typical point that the camera sees.
    pub footprint: f32,
    /// Whether a light that no ray can hit may cast caustics.
    pub any_discrete: bool,
    /// Where they promise so little that they would give way to reuse, the gain that it must promise for that.
    pub rival_gain: Option<f32>,
    /// What a pilot has found them to add to the relative variance of a sample.
    pub variance: f32,
}

impl LightPaths {
    /// About `rate` for each of the camera's paths, unless there is no light or nothing to light.
    pub fn new(scene: &Scene, rate: f64) -> Option<Self> {
        Self::aimed(scene, rate, &[])
    }

    /// Most of them go near the places where others have `proved` useful.
    pub fn aimed(scene: &Scene, rate: f64, proved: &[Vec3A]) -> Option<Self> {
        let targets = Targets::new(scene)?;
        let emitters = Emitters::new(scene.lights.clone(), scene.aggregate.bounds, targets.seen, targets.aim(proved))?;
        let (mirrors, any_discrete) = (targets.mirrors(), scene.may_have_discrete_caustics());
        Some(Self {
            emitters,
            mirrors,
            per_sample: if scene.media.is_some() { 0 } else { Self::count(scene, rate) },
            footprint: targets.footprint,
            any_discrete,
            rival_gain: None,
            variance: 0.0,
        })
    }

    /// For finding caustics, unless the scene has media or nothing sharp.
    pub fn for_caustics(scene: &Scene) -> Option<Self> {
        let any_sharp = scene.objects.optics.iter().any(|optics| optics.sharp);
        (any_sharp && scene.media.is_none()).then(|| Self::new(scene, 1.0))?
    }

    pub fn count(scene: &Scene, rate: f64) -> u64 {
        let pixels: f64 = scene.size().map(f64::from).iter().product();
        1 << (pixels * rate).log2().round().max(0.0) as u32
    }

    /// How much of its odds each light path gives.
    pub fn worth(&self) -> f32 {
        WORTH * self.per_sample as f32
    }

    /// At the camera's first hits, where `wi` has this density. `normal` is the true surface's, of any length.
    #[inline(always)]
    pub fn etendue<S: Simd>(
        &self,
        footprint: Floats<S>,
        [normal, wo, wi]: [Vectors<S>; 3],
        pdf: Floats<S>,
    ) -> Floats<S> {
        let slant = (normal.dot(wi) / normal.dot(wo)).abs();
        rounded(
            (slant.is_finite().select(slant, 1.0).max(1e-6) * footprint * self.worth() / pdf.max(1e-9)).min(f32::MAX),
        )
    }

    /// The part of a light that is left to the camera's paths. Light paths take none where the étendue is not positive.
    #[inline(always)]
    pub fn camera_share<S: Simd>(&self, etendue: Floats<S>, end: &End<S>, active: Mask<S>) -> Floats<S> {
        let shared = active & etendue.above(0.0) & end.lobe.is_finite();
        if !shared.any() {
            return etendue.constant(1.0);
        }
        let arrivals = self.emitters.arrivals(&end.source, &[end.position, end.wi], &end.distance, shared);
        shared.select(1.0 / (1.0 + (etendue * gain(&arrivals, end.lobe)).squared()), 1.0)
    }
}

/// A light path's odds against the camera's, over the étendue. It is infinite where only light paths can go.
#[inline(always)]
pub(super) fn gain<S: Simd>(&Arrivals { density, solid_angle }: &Arrivals<S>, lobe: Floats<S>) -> Floats<S> {
    density.above(0.0).select(density / (solid_angle.squared() + lobe.squared()).sqrt(), 0.0)
}

/// The solid angle of a lobe that has this density.
#[inline(always)]
pub(in crate::render) fn lobe<S: Simd>(pdf: Floats<S>) -> Floats<S> {
    rounded(1.0 / pdf.max(1e-9))
}

/// The middle of a number's half octave. Neighbouring paths then mostly have the very same shares, and can reuse each other's light.
#[inline(always)]
fn rounded<S: Simd>(value: Floats<S>) -> Floats<S> {
    (value.to_bits() & 0x7fc0_0000).as_floats() * 1.2
}

/// The part that goes to a light path with these odds.
pub(in crate::render) fn light_share(odds: f32) -> f32 {
    1.0 / (1.0 + odds.powi(-2))
}

/// The last vertices of some paths, and their lights.
pub(in crate::render) struct End<S: Simd> {
    pub position: Vectors<S>,
    pub wi: Vectors<S>,
    /// One over the density that the material gives `wi`, which is 0 for a delta lobe. It is infinite at the camera's
    /// first hit, since direct light is best left to the camera's paths.
    pub lobe: Floats<S>,
    pub source: Uints<S>,
    pub distance: Floats<S>,
}
