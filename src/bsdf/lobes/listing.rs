//! How a strategy takes over the drawing of glossy lobes.
//!
//! A [`Sum`](super::Sum) picks a lobe by the interval in which the first random number lies. A lobe that is taken over
//! leaves its density out of the mixture and lists its interval, and the strategy's sampler fills both gaps.

use super::microfacet::{FacetSampling, Roughnesses};
use crate::geometry::Frames;
use crate::simd::{Floats, Mask, Simd, Vectors};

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

    /// Changes each of the lobes that `list` enters.
    #[inline(always)]
    pub fn adapt(&mut self, change: impl FnMut(&mut Listed<S>), list: impl FnOnce(&mut Self)) {
        let before = self.iter().count();
        list(self);
        self.0[before..].iter_mut().flatten().for_each(change);
    }

    #[inline(always)]
    pub fn iter(&self) -> impl Iterator<Item = &Listed<S>> {
        self.0.iter().flatten()
    }
}
