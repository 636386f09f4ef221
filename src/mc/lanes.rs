//! A choice among eight weights, without a loop.

use fearless_simd::{f32x8, prelude::*};

use super::Uniforms;

/// Picks a lane in proportion to its weight, and stretches `u` back over [0, 1). Returns the lane and its probability.
#[inline(always)]
pub(crate) fn pick_lane<S: Simd>(weights: f32x8<S>, u: &mut f32) -> Option<(usize, f32)> {
    let mut sums = weights + weights.shift_elements_right::<1>(0.0);
    sums += sums.shift_elements_right::<2>(0.0);
    sums += sums.shift_elements_right::<4>(0.0);
    let target = *u * sums[7];
    let lanes = (sums.simd_gt(target) & weights.simd_gt(0.0)).to_bitmask();
    if lanes == 0 {
        return None;
    }
    let lane = lanes.trailing_zeros() as usize % 8;
    *u = (1.0 - (sums[lane] - target) / weights[lane]).clamp(0.0, Uniforms::BELOW_ONE);
    Some((lane, weights[lane] / sums[7]))
}
