//! Lends a lobe without microfacets those of GGX.

use super::listing::{GlossyDraws, Listed, Listing};
use super::lobe::{Deltas, Evaluations, Lobe, Profile, Variates, View};
use super::microfacet::Roughnesses;
use crate::bsdf::hemisphere::Blind;
use crate::simd::{Floats, Mask, Real, Simd, Vectors};

/// A reflection lobe without microfacets, which a strategy can draw for as it would for GGX of this roughness.
pub(crate) struct Glossy<S: Simd, L> {
    lobe: L,
    wo: Vectors<S>,
    alpha: [Floats<S>; 2],
    /// The strategy's part of the draws; the cosine has the rest. Where it is 0, the lobe keeps its own sampler.
    share: Floats<S>,
    vacant: bool,
}

impl<S: Simd, L: Lobe<S>> Glossy<S, L> {
    #[inline(always)]
    pub fn new(view: &View<S>, lobe: L, alpha: [Floats<S>; 2], share: Floats<S>) -> Self {
        Self { lobe, wo: view.wo, alpha, share, vacant: view.glossy != GlossyDraws::Own }
    }
}

impl<S: Simd, L: Lobe<S>> Lobe<S> for Glossy<S, L> {
    #[inline(always)]
    fn profile(&self) -> Profile<S> {
        self.lobe.profile()
    }

    #[inline(always)]
    fn eval(&self, wi: Vectors<S>, active: Mask<S>) -> Evaluations<S> {
        let mut found = self.lobe.eval(wi, active);
        if self.vacant {
            let cosine = Blind::Cosine.pdf(wi.z, wi.z.constant(1.0));
            found.pdf = self.share.above(0.0).select((1.0 - self.share) * cosine, found.pdf);
        }
        found
    }

    #[inline(always)]
    fn sample(&self, variates: Variates<S>, active: Mask<S>) -> Vectors<S> {
        let taken = Mask::splat(active.simd(), self.vacant) & self.share.above(0.0);
        let wi = self.lobe.sample(variates, active & !taken);
        if !self.vacant {
            return wi;
        }
        let [mut u, v] = variates.square;
        u.bernoulli(self.share);
        taken.select(Blind::Cosine.sample([u, v], u.constant(1.0)), wi)
    }

    #[inline(always)]
    fn sample_delta(&self, u: Floats<S>) -> Deltas<S> {
        self.lobe.sample_delta(u)
    }

    #[inline(always)]
    fn list_glossy(&self, [start, width]: [Floats<S>; 2], listing: &mut Listing<S>) {
        let (simd, roughness) = (start.simd(), Roughnesses::ggx(self.alpha));
        let (transmits, vacant) = (Mask::splat(simd, false), Mask::splat(simd, self.vacant));
        listing.push(Listed {
            start,
            probability: width * self.share,
            roughness,
            wo: self.wo,
            frames: None,
            behind: false,
            transmits,
            vacant,
        });
    }

    #[inline(always)]
    fn albedo_and_breadth(&self) -> (Vectors<S>, Floats<S>) {
        self.lobe.albedo_and_breadth()
    }
}
