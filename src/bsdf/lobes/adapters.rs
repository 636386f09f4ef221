//! Lobes made of another: dimmed by a layer above, turned into a frame of its own, or sent through the surface.

use super::listing::Listing;
use super::lobe::{Deltas, Evaluations, Lobe, Profile, Variates};
use crate::geometry::Frames;
use crate::simd::{Floats, Mask, Simd, Vectors};

/// A lobe under a layer that lets through `transmittance(|cos|)`.
///
/// The lesser of the two directions' shares counts, which is reciprocal and conserves energy (Estevez and Kulla 2017).
pub(crate) struct Dimmed<S: Simd, L, F> {
    lobe: L,
    outgoing: Floats<S>,
    transmittance: F,
}

impl<S: Simd, L, F: Fn(Floats<S>) -> Floats<S>> Dimmed<S, L, F> {
    #[inline(always)]
    pub fn new(lobe: L, wo: Vectors<S>, transmittance: F) -> Self {
        Self { lobe, outgoing: transmittance(wo.z), transmittance }
    }

    #[inline(always)]
    fn share(&self, wi: Vectors<S>) -> Floats<S> {
        self.outgoing.min((self.transmittance)(wi.z.abs()))
    }
}

impl<S: Simd, L: Lobe<S>, F: Fn(Floats<S>) -> Floats<S> + Send + Sync> Lobe<S> for Dimmed<S, L, F> {
    #[inline(always)]
    fn profile(&self) -> Profile<S> {
        self.lobe.profile()
    }

    #[inline(always)]
    fn eval(&self, wi: Vectors<S>, active: Mask<S>) -> Evaluations<S> {
        let found = self.lobe.eval(wi, active);
        Evaluations { value: found.value * self.share(wi), ..found }
    }

    #[inline(always)]
    fn sample(&self, variates: Variates<S>, active: Mask<S>) -> Vectors<S> {
        self.lobe.sample(variates, active)
    }

    #[inline(always)]
    fn sample_delta(&self, u: Floats<S>) -> Deltas<S> {
        let Deltas { wi, weight } = self.lobe.sample_delta(u);
        Deltas { wi, weight: weight * self.share(wi) }
    }

    #[inline(always)]
    fn list_glossy(&self, interval: [Floats<S>; 2], listing: &mut Listing<S>) {
        self.lobe.list_glossy(interval, listing);
    }

    #[inline(always)]
    fn straight(&self, simd: S) -> Vectors<S> {
        self.lobe.straight(simd) * self.outgoing
    }

    #[inline(always)]
    fn albedo_and_breadth(&self) -> (Vectors<S>, Floats<S>) {
        let (albedo, breadth) = self.lobe.albedo_and_breadth();
        (albedo * self.outgoing, breadth)
    }
}

/// A lobe that was made in other frames. Directions on different sides of the two surfaces carry nothing.
pub(crate) struct Turned<S: Simd, L> {
    pub lobe: L,
    pub frames: Frames<S>,
}

impl<S: Simd, L: Lobe<S>> Lobe<S> for Turned<S, L> {
    #[inline(always)]
    fn profile(&self) -> Profile<S> {
        self.lobe.profile()
    }

    #[inline(always)]
    fn eval(&self, wi: Vectors<S>, active: Mask<S>) -> Evaluations<S> {
        let own = self.frames.to_local(wi);
        self.lobe.eval(own, active).only((own.z * wi.z).above(0.0))
    }

    #[inline(always)]
    fn sample(&self, variates: Variates<S>, active: Mask<S>) -> Vectors<S> {
        let own = self.lobe.sample(variates, active);
        let wi = self.frames.to_world(own);
        (own.z * wi.z).above(0.0).select(wi, 0.0)
    }

    #[inline(always)]
    fn sample_delta(&self, u: Floats<S>) -> Deltas<S> {
        let own = self.lobe.sample_delta(u);
        let wi = self.frames.to_world(own.wi);
        Deltas { wi, weight: (own.wi.z * wi.z).above(0.0).select(own.weight, 0.0) }
    }

    #[inline(always)]
    fn list_glossy(&self, interval: [Floats<S>; 2], listing: &mut Listing<S>) {
        listing.adapt(
            |listed| listed.frames = Some(self.frames),
            #[inline(always)]
            |listing| self.lobe.list_glossy(interval, listing),
        );
    }

    #[inline(always)]
    fn straight(&self, simd: S) -> Vectors<S> {
        self.lobe.straight(simd)
    }

    #[inline(always)]
    fn albedo_and_breadth(&self) -> (Vectors<S>, Floats<S>) {
        self.lobe.albedo_and_breadth()
    }
}

/// The mirror image of a reflected lobe, behind the surface.
pub(crate) struct Behind<S: Simd, L> {
    pub lobe: L,
    /// Where it is not black.
    pub lanes: Mask<S>,
}

impl<S: Simd, L: Lobe<S>> Lobe<S> for Behind<S, L> {
    #[inline(always)]
    fn profile(&self) -> Profile<S> {
        let profile = self.lobe.profile();
        Profile { transmits: self.lanes & profile.delta_probability.below(1.0), ..profile }
    }

    #[inline(always)]
    fn eval(&self, wi: Vectors<S>, active: Mask<S>) -> Evaluations<S> {
        self.lobe.eval(Vectors { z: -wi.z, ..wi }, active)
    }

    #[inline(always)]
    fn sample(&self, variates: Variates<S>, active: Mask<S>) -> Vectors<S> {
        let wi = self.lobe.sample(variates, active);
        Vectors { z: -wi.z, ..wi }
    }

    #[inline(always)]
    fn list_glossy(&self, interval: [Floats<S>; 2], listing: &mut Listing<S>) {
        listing.adapt(
            |listed| listed.behind = true,
            #[inline(always)]
            |listing| self.lobe.list_glossy(interval, listing),
        );
    }

    #[inline(always)]
    fn albedo_and_breadth(&self) -> (Vectors<S>, Floats<S>) {
        self.lobe.albedo_and_breadth()
    }
}
