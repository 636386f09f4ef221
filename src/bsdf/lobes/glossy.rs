//! How a strategy takes over the drawing of glossy lobes.
//!
//! A [`Sum`](super::Sum) picks a lobe by the interval in which the first random number lies. A lobe that is taken over
//! leaves its density out of the mixture and lists its interval, and the strategy's sampler fills both gaps.

use super::lobe::{Deltas, Evaluations, Lobe, Profile, Variates, View};
use super::microfacet::{FacetSampling, Roughnesses};
use crate::bsdf::hemisphere::Blind;
use crate::geometry::Frames;
use crate::simd::{Floats, Mask, Real, Simd, Vectors};

/// What a strategy asks of glossy lobes.
#[derive(Clone, Copy, Debug, PartialEq)]
pub(crate) enum GlossyDraws {
    Own,
    Facets(FacetSampling),
    /// A user's sampler draws for those that only reflect.
    Foreign,
}

/// A glossy lobe in each lane.
#[derive(Clone, Copy)]
pub(crate) struct Listed<S: Simd> {
    /// Its interval of the first random number.
    pub start: Floats<S>,
    pub probability: Floats<S>,
    pub roughness: Roughnesses<S>,
    /// The viewer, as the lobe sees it.
    pub wo: Vectors<S>,
    /// The frames that it was made in, if those are not the shading frames.
    pub frames: Option<Frames<S>>,
    /// Whether it sends its reflections through the surface.
    pub behind: bool,
    pub transmits: Mask<S>,
    /// Where it has left the drawing to the strategy.
    pub vacant: Mask<S>,
}

/// The glossy lobes of a material.
pub(crate) struct Listing<S: Simd>([Option<Listed<S>>; MOST_GLOSSY]);

pub(crate) const MOST_GLOSSY: usize = 3;

impl<S: Simd> Listing<S> {
    pub const EMPTY: Self = Self([None; MOST_GLOSSY]);

    #[inline(always)]
    pub fn push(&mut self, lobe: Listed<S>) {
        if lobe.probability.above(0.0).any() {
            *self.0.iter_mut().find(|slot| slot.is_none()).expect("no model has more glossy lobes") = Some(lobe);
        }
    }

    /// Enters the glossy lobes of `inner`, each with a change.
    #[inline(always)]
    pub fn adapt(&mut self, inner: &impl Lobe<S>, interval: [Floats<S>; 2], change: impl FnMut(&mut Listed<S>)) {
        let before = self.iter().count();
        inner.list_glossy(interval, self);
        self.0[before..].iter_mut().flatten().for_each(change);
    }

    #[inline(always)]
    pub fn iter(&self) -> impl Iterator<Item = &Listed<S>> {
        self.0.iter().flatten()
    }
}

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
        u.chance(self.share);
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
