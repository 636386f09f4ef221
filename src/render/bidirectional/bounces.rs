//! The directions in which light paths scatter.
//!
//! Materials describe radiance that goes to a viewer, and with shading normals or refraction they are not symmetric
//! (Veach 1997, chapter 5). So a direction is drawn as if the light were the viewer, and then weighed by the BSDF with the
//! two in their true places. That is the integrand of the camera's paths, whatever the material.

use crate::bsdf::{Blind, Bsdfs, Directions, Variates};
use crate::geometry::Frames;
use crate::scene::{Property, Scene, SurfaceHits};
use crate::simd::{Floats, Mask, Real, Simd, Vectors, outlined};

/// The share of directions drawn by their cosine. A material's own need not cover all that its adjoint scatters to.
const DEFENSIVE_SHARE: f32 = 1.0 / 16.0;

/// Directions for light to go on in.
pub(super) struct Bounces<S: Simd> {
    pub wo: Vectors<S>,
    /// A delta lobe's factor on the power, but for the cosines with the true surface.
    pub weight: Vectors<S>,
    /// The density of the smooth part, and 0 for a delta lobe.
    pub pdf: Floats<S>,
    pub straight: Mask<S>,
    /// Where a camera's path would not take the same way back.
    pub one_way: Mask<S>,
}

impl<S: Simd> Bounces<S> {
    /// At some hits, for light that comes from `wi`.
    #[inline(always)]
    pub fn new(scene: &Scene, at: &SurfaceHits<S>, wi: Vectors<S>, variates: Variates<S>, active: Mask<S>) -> Self {
        let (zero, none) = (Vectors::zero(active.simd()), Mask::splat(active.simd(), false));
        let mut drawn = Self { wo: zero, weight: zero, pdf: zero.x, straight: none, one_way: none };
        scene.shade(at, (&wi, &Directions::Lobes), active, &mut |bsdfs, lanes| {
            outlined!(lanes.simd(), drawn.sample(bsdfs, at, wi, variates, lanes));
        });
        drawn
    }

    /// Fills in some lanes, whose BSDFs take the light for their viewer.
    #[inline(always)]
    fn sample(
        &mut self,
        bsdfs: &Bsdfs<S>,
        at: &SurfaceHits<S>,
        wi: Vectors<S>,
        mut variates: Variates<S>,
        lanes: Mask<S>,
    ) {
        let probability = bsdfs.profile.delta_probability;
        let delta = lanes & variates.square[0].bernoulli(probability);
        if delta.any() {
            let followed = bsdfs.sample_delta_adjoint(wi, variates.square[0]);
            let straight = delta & at.object.are(Property::Thin) & bsdfs.goes_straight(wi, followed.wi);
            self.wo = delta.select(followed.wi, self.wo);
            self.weight = delta.select(followed.weight * (1.0 / probability), self.weight);
            self.one_way = self.one_way | delta & !straight & !bsdfs.is_reversible(wi, followed.wi);
            self.straight = self.straight | straight;
        }
        let smooth = lanes & !delta;
        if smooth.any() {
            let normal = at.normal * at.normal.dot(wi).signum();
            let sides = bsdfs.profile.transmits.select(probability.constant(2.0), 1.0);
            let blind = variates.square[0].bernoulli(probability.constant(DEFENSIVE_SHARE));
            let any = Frames::around(normal).to_world(Blind::Cosine.sample(variates.square, sides));
            let wo = blind.select(any, bsdfs.sample(variates, smooth & !blind));
            let pdf = bsdfs
                .eval(wo, smooth)
                .pdf
                .lerp(Blind::Cosine.pdf(wo.dot(normal), sides), sides.constant(DEFENSIVE_SHARE));
            self.wo = smooth.select(wo, self.wo);
            self.pdf = (smooth & !wo.is_zero()).select(pdf * (1.0 - probability), self.pdf);
        }
    }
}
