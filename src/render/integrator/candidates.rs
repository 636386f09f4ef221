//! Resampled importance sampling of lights (Talbot et al. 2005).
//!
//! Of several light samples, one gets the shadow ray, with a probability in proportion to what it would bring if nothing
//! hid it. Divided by that probability, it has the mean of them all.

use super::strategy::{LightDraw, Vertex};
use crate::light::LightSamples;
use crate::render::sequence::{Addresses, Purpose};
use crate::simd::{BELOW_ONE, Mask, Real, Simd, Vectors, outlined};

/// The golden section, which spreads any number of steps evenly.
const STEP: f32 = 0.618_034;

impl<S: Simd> Vertex<'_, S> {
    #[inline(never)]
    pub(super) fn resample_lights(&self, address: &Addresses<S>, active: Mask<S>) -> LightDraw<S> {
        outlined!(active.simd(), {
            let (count, [u, v]) = (self.tracer.candidates, address.square(self.tracer.sampler));
            let (mut bits, zero) =
                (address.branch(Purpose::Choice).square(self.tracer.sampler)[0].to_bits(), u.constant(0.0));
            let (mut kept, mut kept_worth, mut total) = (None::<LightDraw<S>>, zero, zero);
            for index in 0..count {
                // The candidates of one vertex form a randomly shifted lattice.
                let across = v + (index as f32 * STEP).fract();
                let square = [((u + index as f32) / count as f32).min(BELOW_ONE), across - across.floor()];
                let candidate = self.draw_light(&square, active);
                let worth = candidate.weight.times(candidate.light.radiance).abs().element_sum();
                let worth = (active & candidate.light.pdf.above(0.0)).select(worth, 0.0);
                (total, bits) = (total + worth, (bits + index).hashed());
                // One that is not a number is kept, so that it is reported.
                let taken = (bits.to_unit() * total).below(worth) | !worth.is_finite();
                kept_worth = taken.select(worth, kept_worth);
                kept = Some(if let Some(kept) = kept { candidate.or(kept, taken) } else { candidate });
            }
            let kept = kept.expect("there is a candidate");
            let weight: Vectors<S> = kept.weight * (total / (kept_worth * count as f32));
            LightDraw { weight: (!kept_worth.is(0.0)).select(weight, 0.0), ..kept }
        })
    }
}

impl<S: Simd> LightDraw<S> {
    /// Itself in the lanes of `mask`, and `other` in the rest.
    #[inline(always)]
    fn or(self, other: Self, mask: Mask<S>) -> Self {
        let mut light: LightSamples<S> = other.light;
        light.replace(mask, &self.light, self.light.pdf.constant(1.0));
        Self { light, weight: mask.select(self.weight, other.weight) }
    }
}
