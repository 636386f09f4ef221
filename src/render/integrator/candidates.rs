//! Resampled importance sampling of lights (Talbot et al. 2005).
//!
//! Of several light samples, one gets the shadow ray, with a probability in proportion to what it would bring if nothing
//! hid it. Divided by that probability, it has the mean of them all.

use super::strategy::Vertex;
use crate::light::LightSamples;
use crate::render::sequence::{Addresses, Purpose};
use crate::simd::{BELOW_ONE, Mask, Real, Simd, outlined};

/// The golden section, which spreads any number of steps evenly.
const STEP: f32 = 0.618_034;

impl<S: Simd> Vertex<'_, S> {
    /// The radiance of the one that is kept is divided by its probability among them, and by their number.
    #[inline(never)]
    pub(super) fn resample_lights(&self, address: &Addresses<S>, active: Mask<S>) -> LightSamples<S> {
        outlined!(active.simd(), {
            let (count, [u, v]) = (self.tracer.candidates, address.square(self.tracer.sampler));
            let (mut bits, zero) =
                (address.branch(Purpose::Choice).square(self.tracer.sampler)[0].to_bits(), u.constant(0.0));
            let (mut kept, mut kept_worth, mut total) = (None::<LightSamples<S>>, zero, zero);
            for index in 0..count {
                // The candidates of one vertex form a randomly shifted lattice.
                let across = v + (index as f32 * STEP).fract();
                let square = [((u + index as f32) / count as f32).min(BELOW_ONE), across - across.floor()];
                let candidate = self.toward_lights(&square, active);
                let worth = self.weigh(&candidate, active).times(candidate.radiance).abs().element_sum();
                let worth = (active & candidate.pdf.above(0.0)).select(worth, 0.0);
                (total, bits) = (total + worth, (bits + index).hashed());
                // One that is not a number is kept, so that it is reported.
                let taken = (bits.to_unit() * total).below(worth) | !worth.is_finite();
                kept_worth = taken.select(worth, kept_worth);
                kept.get_or_insert(candidate).replace(taken, &candidate, u.constant(1.0));
            }
            let (kept, found) = (kept.expect("there is a candidate"), !kept_worth.is(0.0));
            let radiance = kept.radiance * (total / (kept_worth * count as f32));
            LightSamples { radiance, pdf: found.select(kept.pdf, 0.0), ..kept }
        })
    }
}
