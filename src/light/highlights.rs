//! How much more a light matters where a glossy surface mirrors it toward the viewer.
//!
//! One GGX lobe over a matte one stands in for the material. It only steers the choice of a light, and rules none out.

use fearless_simd::prelude::*;

use crate::simd::{Floats, Mask, Vectors, columns};

/// Even a metal counts as this much matte, for its lobe's tails and for the neighbours that reuse its light.
const LEAST_MATTE: f32 = 0.05;
/// The lobe is taken as wider than it is, since a light that is picked too seldom costs more than one picked too often.
const WIDENING: f32 = 2.0;
const LEAST_ALPHA2: f32 = 3e-4;
/// What a light's squared angular radius adds to α².
const BLUR: f32 = 0.1;
/// Masking ends the lobe's growth toward the horizon at about this squared cosine.
const LEAST_COS2: f32 = 0.1;
/// A fainter or broader lobe does not repay the work.
const LEAST_SHARE: f32 = 0.02;
const MOST_ALPHA2: f32 = 0.1;
/// It leaves the other lights probabilities that single precision can draw.
const MOST_FAVOUR: f32 = 1000.0;

#[derive(Clone, Copy)]
pub(crate) struct Highlights<S: Simd> {
    pub wo: Vectors<S>,
    pub alpha2: Floats<S>,
    /// The glossy lobe over the matte one is π D times this. It is 0 where there is none.
    pub strength: Floats<S>,
}

columns!(Highlights { wo, alpha2, strength });

impl<S: Simd> Highlights<S> {
    #[inline(always)]
    pub fn none(simd: S) -> Self {
        let wo = Vectors::zero(simd);
        Self { wo, alpha2: wo.x, strength: wo.x }
    }

    /// From the glossy lobes' share of the draws, and that times their α². A `normal` of zero has none.
    #[inline(always)]
    pub(super) fn new(normal: Vectors<S>, wo: Vectors<S>, [share, alpha2]: [Floats<S>; 2]) -> Self {
        let (cos, alpha2) = (normal.dot(wo), alpha2 / share.max(LEAST_SHARE));
        let strength = share / ((1.0 + LEAST_MATTE - share) * cos.squared().max(LEAST_COS2) * 4.0);
        let counts = cos.above(0.0) & share.above(LEAST_SHARE) & alpha2.below(MOST_ALPHA2);
        Self { wo, alpha2: alpha2.mul_add(WIDENING, LEAST_ALPHA2), strength: counts.select(strength, 0.0) }
    }

    #[inline(always)]
    pub fn unless(&self, mask: Mask<S>, other: &Self) -> Self {
        Self {
            wo: mask.select(other.wo, self.wo),
            alpha2: mask.select(other.alpha2, self.alpha2),
            strength: mask.select(other.strength, self.strength),
        }
    }
}

/// The factor on a light toward `wi` whose angular radius has this square, given the fields of a highlight. It is 1 or more.
#[inline(always)]
pub(super) fn favour<S: Simd, F: SimdFloat<S, Element = f32>>(
    [ox, oy, oz, alpha2, strength]: [F; 5],
    [nx, ny, nz]: [F; 3],
    wi: [F; 3],
    radius2: F,
) -> F {
    let (x, y, z, alpha2) = (wi[0] + ox, wi[1] + oy, wi[2] + oz, radius2.mul_add(BLUR, alpha2));
    let (length2, rise) = (x.mul_add(x, y.mul_add(y, z.mul_add(z, 1e-9))), x.mul_add(nx, y.mul_add(ny, z * nz)));
    let peak = length2 / (alpha2 + 1.0).mul_add(length2, -rise * rise);
    strength
        .simd_gt(0.0)
        .select((peak * peak).mul_add(alpha2 * strength, 1.0).min(MOST_FAVOUR), F::splat(x.token(), 1.0))
}
