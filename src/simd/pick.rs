//! Discrete choices that give their random number back, so that what follows stays stratified.

use fearless_simd::{f32x8, prelude::*};

use super::{Floats, Mask, Uints};

/// The largest `f32` below 1.
pub const BELOW_ONE: f32 = 1.0 - f32::EPSILON / 2.0;

impl<S: Simd> Floats<S> {
    /// True with the given probability. The number, in [0, 1), is then stretched back over that interval.
    #[inline(always)]
    pub fn bernoulli(&mut self, probability: Self) -> Mask<S> {
        let taken = self.below(probability);
        let (start, width) = ((!taken).select(probability, 0.0), taken.select(probability, 1.0 - probability));
        *self = ((*self - start) / width).min(BELOW_ONE);
        taken
    }

    /// Picks one of `weights`, which sum to `total`, and stretches the number likewise. Also returns its probability, which
    /// is 0 where all are.
    #[inline(always)]
    pub fn pick(&mut self, weights: &[Self], total: Self) -> (Uints<S>, Self) {
        let (target, mut sum, mut picked) =
            (*self * total, Self::splat(self.simd(), 0.0), Uints::splat(self.simd(), 0));
        let (mut start, mut width) = (sum, sum);
        for (index, &weight) in (0..).zip(weights) {
            let reached = !target.below(sum) & weight.above(0.0);
            picked = reached.select(Uints::splat(self.simd(), index), picked);
            (start, width, sum) = (reached.select(sum, start), reached.select(weight, width), sum + weight);
        }
        *self = ((target - start) / width).min(BELOW_ONE);
        (picked, width / total.max(f32::MIN_POSITIVE))
    }
}

/// Picks a lane in proportion to its weight, and stretches `u` back over [0, 1). Returns the lane and its probability.
#[inline(always)]
pub fn pick_lane<S: Simd>(weights: f32x8<S>, u: &mut f32) -> Option<(usize, f32)> {
    let mut sums = weights + weights.shift_elements_right::<1>(0.0);
    sums += sums.shift_elements_right::<2>(0.0);
    sums += sums.shift_elements_right::<4>(0.0);
    let target = *u * sums[7];
    let lanes = (sums.simd_gt(target) & weights.simd_gt(0.0)).to_bitmask();
    if lanes == 0 {
        return None;
    }
    let lane = lanes.trailing_zeros() as usize % 8;
    *u = (1.0 - (sums[lane] - target) / weights[lane]).clamp(0.0, BELOW_ONE);
    Some((lane, weights[lane] / sums[7]))
}
