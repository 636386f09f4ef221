//! A subject seen from one direction, and what is measured there.

use glam::{Vec2, Vec3A};

use crate::mc::{Fit, Proposal, Uniforms, hash};

/// The viewer's angles from the normal. From behind glass, one lies on each side of the critical angle.
pub(super) const VIEWS: [f32; 6] = [0.0, 35.0, 65.0, 87.0, 150.0, 125.0];

/// A direction off both axes, so that anisotropy shows, whose mirror image is far from the seam of the azimuth.
pub(super) fn toward(degrees: f32) -> Vec3A {
    let ((sin, cos), around) = (degrees.to_radians().sin_cos(), Vec2::from_angle(210_f32.to_radians()));
    // At a grazing angle, a length that is off by one rounding would shift the narrowest lobes by enough to be seen.
    let across = sin * around;
    Vec3A::new(across.x, across.y, ((1.0 - across.as_dvec2().length_squared()).sqrt() as f32).copysign(cos))
}

/// A subject's sampler in one view.
pub(super) trait Viewed: Proposal<Point = Vec3A, Density = f32, Source = Uniforms> {
    fn measure(&self, samples: usize, tests: usize, seed: u64) -> Measured;

    /// What the sampler should be proportional to.
    fn integrand(&self, wi: Vec3A) -> f32;

    /// The polar angles, over π, at which that may be positive.
    fn polar_range(&self) -> [f64; 2];
}

/// `None` marks what does not apply: a delta lobe has no pdf, and a light no albedo.
pub(super) struct Measured {
    pub degrees: f32,
    pub fit: Option<Fit>,
    /// The mean relative change of the BSDF when its directions are swapped.
    pub asymmetry: Option<f64>,
    pub albedo: Option<Albedo>,
    /// The share of the integral that the sampler cannot draw.
    pub missed: f64,
}

/// Of the brightest channel, in power rather than radiance.
#[derive(Clone, Copy)]
pub(super) struct Albedo {
    /// NaN if a value was not valid.
    pub mean: f64,
    pub error: f64,
}

/// A randomly shifted Kronecker sequence. It makes an albedo of 1 read 1.000; errors that assume independence are safe.
pub(super) fn evenly_spread(seed: u64) -> impl Iterator<Item = Uniforms> {
    // The fractions of √2, √3 and √7, in 32 bits.
    const STEPS: [u32; 3] = [0x6a09_e667, 0xbb67_ae85, 0xa54f_f53b];
    (0_u32..).map(move |index| {
        let at = |axis: usize| (hash(seed, axis as u64) as u32).wrapping_add(index.wrapping_mul(STEPS[axis]));
        let [choice, u, v] = [0, 1, 2].map(|axis| (at(axis) >> 8) as f32 / (1 << 24) as f32);
        Uniforms { choice, square: [u, v] }
    })
}
