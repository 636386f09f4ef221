//! What paths carry from step to step, sixteen at a time.

use crate::bsdf::Points;
use crate::geometry::{Departures, Locations, Primitives, Rays};
use crate::render::sequence::Addresses;
use crate::simd::{Floats, Mask, Simd, Uints, Vectors, columns};

/// What paths carry from vertex to vertex.
#[derive(Clone, Copy)]
pub(in crate::render) struct Paths<S: Simd> {
    /// The product of f / pdf so far, roulette and splitting included, times the pixel's importance.
    pub throughput: Vectors<S>,
    pub address: Addresses<S>,
    /// The number of their latest segment, from 1.
    pub depth: Uints<S>,
    /// Whether only delta lobes lie between them and the camera.
    pub primary: Mask<S>,
    /// The media that they are in.
    pub nesting: Uints<S>,
    /// The camera sample that they add to.
    pub sample: Uints<S>,
    /// Their latest draw's place in the log.
    pub draw: Uints<S>,
}

columns!(Paths { throughput, address, depth, primary, nesting, sample, draw });

/// Paths that have a ray to follow.
#[derive(Clone, Copy)]
pub(in crate::render) struct Segments<S: Simd> {
    pub paths: Paths<S>,
    pub origin: Vectors<S>,
    pub direction: Vectors<S>,
    pub leaves: Primitives<S>,
    /// The normal by which lights were chosen where the ray left.
    pub normal: Vectors<S>,
    /// The direction's density, as MIS weighs it against a light's. It is 0 from the camera or a delta lobe.
    pub pdf: Floats<S>,
}

columns!(Segments { paths, origin, direction, leaves, normal, pdf });

impl<S: Simd> Segments<S> {
    /// Along rays that no technique has drawn, such as the camera's.
    #[inline(always)]
    pub fn given(paths: Paths<S>, &Rays { origin, direction, leaves, .. }: &Rays<S>) -> Self {
        Self { paths, origin, direction, leaves, normal: direction, pdf: Floats::splat(origin.simd(), 0.0) }
    }

    #[inline(always)]
    pub fn rays(&self) -> Rays<S> {
        Rays::new(self.origin, self.direction, self.leaves)
    }
}

/// The draws that vertices are to make.
///
/// A vertex makes a random number of draws of each technique, whose mean is its *rate*, and divides them by that rate.
/// A rate below 1 is Russian roulette and one above it is splitting; any positive rate leaves the mean unchanged.
#[derive(Clone, Copy)]
pub(in crate::render) struct Quota<S: Simd> {
    /// The rates of light samples and of scattered rays, or 0 where roulette has decided against one.
    pub light_rate: Floats<S>,
    pub scatter_rate: Floats<S>,
    /// How many draws of each have been made.
    pub round: Uints<S>,
    /// Their place in what has been learned, and the probability there of a guided direction.
    pub site: Uints<S>,
    pub guided: Floats<S>,
}

columns!(Quota { light_rate, scatter_rate, round, site, guided });

impl<S: Simd> Quota<S> {
    /// The lanes that owe a light sample in this round, and those that owe a scattered ray.
    #[inline(always)]
    pub fn due(&self) -> [Mask<S>; 2] {
        [self.light_rate.above(self.round.to_floats()), self.scatter_rate.above(self.round.to_floats())]
    }

    #[inline(always)]
    pub fn is_open(&self) -> Mask<S> {
        self.light_rate.max(self.scatter_rate).above(self.round.to_floats())
    }
}

/// Paths that have reached a surface.
#[derive(Clone, Copy)]
pub(in crate::render) struct Vertices<S: Simd> {
    pub paths: Paths<S>,
    pub points: Points<S>,
    pub departures: Departures<S>,
    pub locations: Locations<S>,
    pub quota: Quota<S>,
}

columns!(Vertices { paths, points, departures, locations, quota });

impl<S: Simd> Vertices<S> {
    #[inline(always)]
    pub fn next_round(&self) -> Self {
        Self { quota: Quota { round: self.quota.round + 1, ..self.quota }, ..*self }
    }
}
