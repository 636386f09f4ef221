//! What paths carry from step to step, sixteen at a time.

use crate::bsdf::Points;
use crate::geometry::{Departures, Locations, Primitives, Rays, WithRays};
use crate::light::{Highlights, Receivers};
use crate::render::learn::NO_SITE;
use crate::render::sequence::Addresses;
use crate::simd::{Floats, Mask, Simd, Uints, Vectors, WorkQueue, columns};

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
    /// The camera sample that they add to, or its branch.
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
    pub last: Scattering<S>,
}

columns!(Segments { paths, origin, direction, leaves, last });

pub(super) type SegmentQueue = WorkQueue<31>;

/// What MIS needs to know of where paths last changed direction.
#[derive(Clone, Copy)]
pub(in crate::render) struct Scattering<S: Simd> {
    /// What lights were chosen by there.
    pub normal: Vectors<S>,
    pub highlights: Highlights<S>,
    /// The direction's density, as MIS weighs it against a light's. It is 0 from the camera or a delta lobe.
    pub pdf: Floats<S>,
    /// Its place in what has been learned, if its light samples are guided.
    pub site: Uints<S>,
    /// How far they have come since, through thin glass. It is negative at a vertex on anything else.
    pub travelled: Floats<S>,
    /// Against light paths: the lobe's solid angle, and the étendue at the first hit. That is 0 until a smooth lobe has
    /// been drawn there, and negative once light could not come back the same way.
    pub lobe: Floats<S>,
    pub etendue: Floats<S>,
}

columns!(Scattering { normal, highlights, pdf, site, travelled, lobe, etendue });

impl<S: Simd> Scattering<S> {
    /// Of paths along a `direction` that no light sample competes with.
    #[inline(always)]
    pub fn none(direction: Vectors<S>) -> Self {
        let zero = Floats::splat(direction.simd(), 0.0);
        Self {
            normal: direction,
            highlights: Highlights::none(zero.simd()),
            pdf: zero,
            site: Uints::splat(zero.simd(), NO_SITE),
            travelled: zero,
            lobe: zero,
            etendue: zero,
        }
    }

    /// At the end of a segment of this length.
    #[inline(always)]
    pub fn reaching(&self, length: Floats<S>, thin: Mask<S>) -> Self {
        Self { travelled: thin.select(self.travelled + length, -1.0), ..*self }
    }

    #[inline(always)]
    pub fn unless(&self, mask: Mask<S>, other: &Self) -> Self {
        Self {
            normal: mask.select(other.normal, self.normal),
            highlights: self.highlights.unless(mask, &other.highlights),
            pdf: mask.select(other.pdf, self.pdf),
            site: mask.select(other.site, self.site),
            travelled: mask.select(other.travelled, self.travelled),
            lobe: mask.select(other.lobe, self.lobe),
            etendue: mask.select(other.etendue, self.etendue),
        }
    }
}

impl<S: Simd> Segments<S> {
    /// Along rays that no technique has drawn, such as the camera's.
    #[inline(always)]
    pub fn given(paths: Paths<S>, &Rays { origin, direction, leaves, .. }: &Rays<S>) -> Self {
        Self { paths, origin, direction, leaves, last: Scattering::none(direction) }
    }

    /// The points whose light samples compete with these rays.
    #[inline(always)]
    pub fn receivers(&self) -> Receivers<S> {
        let Scattering { normal, highlights, travelled, .. } = self.last;
        Receivers { position: self.direction.mul_add(-travelled, self.origin), normal, highlights }
    }
}

impl<S: Simd> WithRays<S> for Segments<S> {
    #[inline(always)]
    fn rays(&self) -> Rays<S> {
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
    /// Their place in what has been learned, and each technique's probability there of a guided direction.
    pub site: Uints<S>,
    pub guided: [Floats<S>; 2],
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
    pub last: Scattering<S>,
    pub points: Points<S>,
    pub departures: Departures<S>,
    pub locations: Locations<S>,
    pub quota: Quota<S>,
}

columns!(Vertices { paths, last, points, departures, locations, quota });

pub(super) type VertexQueue = WorkQueue<47>;

/// Light samples that wait for their shadow rays.
#[derive(Clone, Copy)]
pub(in crate::render) struct Shadows<S: Simd> {
    pub rays: Rays<S>,
    /// What they add to their camera samples if nothing is in the way.
    pub light: Vectors<S>,
    pub sample: Uints<S>,
    /// The part of it that other pixels can share.
    pub shared: Floats<S>,
    /// Their places in the log.
    pub draw: Uints<S>,
    /// The thin surfaces that their paths have room for.
    pub panes: Uints<S>,
    /// The media that they start in, and random bits for their way through those.
    pub nesting: Uints<S>,
    pub key: Uints<S>,
}

columns!(Shadows { rays, light, sample, shared, draw, panes, nesting, key });

impl<S: Simd> WithRays<S> for Shadows<S> {
    #[inline(always)]
    fn rays(&self) -> Rays<S> {
        self.rays
    }
}

pub(super) type ShadowQueue = WorkQueue<19>;
