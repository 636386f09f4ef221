//! Two lobes as one.

use super::listing::Listing;
use super::lobe::{Deltas, Evaluations, Lobe, Profile, Variates, share};
use crate::mc::weight;
use crate::simd::{Floats, Mask, Real, Simd, Vectors};

/// The probability of drawing a glossy lobe rather than the matte one under it, from the strengths of their albedos.
///
/// The best is proportional to albedo times the root mean square of the light that arrives. That is larger for the
/// glossy lobe, because it has to find lamps that light sampling finds for the matte one.
#[inline(always)]
pub(crate) fn glossy_share<S: Simd>(glossy: Floats<S>, matte: Floats<S>) -> Floats<S> {
    share(2.0 * glossy, matte)
}

/// Values add, and the density is that of the mixture.
pub(crate) struct Sum<S: Simd, A, B> {
    first: A,
    second: B,
    /// The probability of the first: in all, and among the smooth parts.
    share: Floats<S>,
    smooth_share: Floats<S>,
}

impl<S: Simd, A: Lobe<S>, B: Lobe<S>> Sum<S, A, B> {
    /// The first is drawn with this probability, which must not be 0 or 1 where the one left out scatters light.
    #[inline(always)]
    pub fn new(first: A, second: B, probability: Floats<S>) -> Self {
        let [own, other] = [1.0 - first.profile().delta_probability, 1.0 - second.profile().delta_probability];
        let smooth_share = share(probability * own, (1.0 - probability) * other);
        Self { first, second, share: probability, smooth_share }
    }
}

impl<S: Simd, A: Lobe<S>, B: Lobe<S>> Lobe<S> for Sum<S, A, B> {
    #[inline(always)]
    fn profile(&self) -> Profile<S> {
        let (first, second) = (self.first.profile(), self.second.profile());
        Profile {
            delta_probability: second.delta_probability.lerp(first.delta_probability, self.share),
            transmits: first.transmits | second.transmits,
            eta: first.eta.is(1.0).select(second.eta, first.eta),
            needs_choice: first.needs_choice || second.needs_choice,
            gloss: [
                first.gloss[0].mixed(second.gloss[0], self.smooth_share),
                first.gloss[1].mixed(second.gloss[1], self.smooth_share),
            ],
        }
    }

    #[inline(always)]
    fn eval(&self, wi: Vectors<S>, active: Mask<S>) -> Evaluations<S> {
        let (first, second) = (self.first.eval(wi, active), self.second.eval(wi, active));
        Evaluations { value: first.value + second.value, pdf: first.pdf.mixed(second.pdf, self.smooth_share) }
    }

    #[inline(always)]
    fn sample(&self, mut variates: Variates<S>, active: Mask<S>) -> Vectors<S> {
        let (first, mut wi) = (variates.square[0].bernoulli(self.smooth_share), Vectors::zero(active.simd()));
        if (active & first).any() {
            wi = self.first.sample(variates, active & first);
        }
        if (active & !first).any() {
            wi = first.select(wi, self.second.sample(variates, active & !first));
        }
        wi
    }

    #[inline(always)]
    fn sample_delta(&self, mut u: Floats<S>) -> Deltas<S> {
        let [own, other] = [self.first.profile().delta_probability, self.second.profile().delta_probability];
        let probability = other.above(0.0).select(share(self.share * own, (1.0 - self.share) * other), 1.0);
        let taken = u.bernoulli(probability);
        let (first, second) = (self.first.sample_delta(u), self.second.sample_delta(u));
        let weight = weight(taken.select(first.weight, second.weight), taken.select(probability, 1.0 - probability));
        Deltas { wi: taken.select(first.wi, second.wi), weight }
    }

    #[inline(always)]
    fn list_glossy(&self, [start, width]: [Floats<S>; 2], listing: &mut Listing<S>) {
        let first = width * self.smooth_share;
        self.first.list_glossy([start, first], listing);
        self.second.list_glossy([start + first, width - first], listing);
    }

    #[inline(always)]
    fn straight(&self, simd: S) -> Vectors<S> {
        self.first.straight(simd) + self.second.straight(simd)
    }

    #[inline(always)]
    fn albedo_and_breadth(&self) -> (Vectors<S>, Floats<S>) {
        let (first, second) = (self.first.albedo_and_breadth(), self.second.albedo_and_breadth());
        (first.0 + second.0, first.1.mixed(second.1, self.share))
    }
}
