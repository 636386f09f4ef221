//! What light paths carry from step to step, sixteen at a time.

use crate::geometry::{Primitives, Rays, WithRays};
use crate::light::Arrivals;
use crate::render::sequence::Addresses;
use crate::scene::SurfaceHits;
use crate::simd::{Floats, Mask, Simd, Uints, Vectors, columns};

/// What light paths carry from surface to surface.
#[derive(Clone, Copy)]
pub(super) struct Photons<S: Simd> {
    pub power: Vectors<S>,
    pub kept: Floats<S>,
    pub direction: Vectors<S>,
    pub address: Addresses<S>,
    pub path: Uints<S>,
    /// The number of their latest segment, from 1.
    pub depth: Uints<S>,
    /// Those that have met nothing but thin glass, with their lights and the distances from those.
    pub direct: Mask<S>,
    pub source: Uints<S>,
    pub travelled: Floats<S>,
    /// For the others, see [`gain`](super::light_paths::gain).
    pub gain: Floats<S>,
}

columns!(Photons { power, kept, direction, address, path, depth, direct, source, travelled, gain });

/// Light paths that have a ray to follow.
#[derive(Clone, Copy)]
pub(super) struct Flights<S: Simd> {
    pub photons: Photons<S>,
    pub origin: Vectors<S>,
    pub leaves: Primitives<S>,
}

columns!(Flights { photons, origin, leaves });

impl<S: Simd> WithRays<S> for Flights<S> {
    #[inline(always)]
    fn rays(&self) -> Rays<S> {
        Rays::new(self.origin, self.photons.direction, self.leaves)
    }
}

/// Light paths that have met a surface. Their `travelled` reaches up to it.
#[derive(Clone, Copy)]
pub(super) struct Impacts<S: Simd> {
    pub photons: Photons<S>,
    pub at: SurfaceHits<S>,
    /// How their lights look from there, for those that are direct.
    pub arrivals: Arrivals<S>,
    /// The number that decides whether they go on, and a bound on that probability which needs no shading.
    pub roulette: Floats<S>,
    pub most_survival: Floats<S>,
}

columns!(Impacts { photons, at, arrivals, roulette, most_survival });

impl<S: Simd> Impacts<S> {
    #[inline(always)]
    pub fn may_survive(&self) -> Mask<S> {
        self.roulette.below(self.most_survival)
    }
}

/// [`Splat`](super::Splat)s that wait for their rays to the camera.
#[derive(Clone, Copy)]
pub(super) struct Joins<S: Simd> {
    pub rays: Rays<S>,
    pub value: Vectors<S>,
    pub odds: Floats<S>,
    pub kept: Floats<S>,
    pub pixel: Uints<S>,
    pub path: Uints<S>,
}

columns!(Joins { rays, value, odds, kept, pixel, path });

impl<S: Simd> WithRays<S> for Joins<S> {
    #[inline(always)]
    fn rays(&self) -> Rays<S> {
        self.rays
    }
}
