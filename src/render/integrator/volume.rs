//! What happens to a ray between surfaces, in a scene that has media.
//!
//! A free flight either reaches the surface or ends at a collision, which is a vertex like any other, with a phase
//! function for its material. That samples the transmittance, but not the 1 / r² by which a lamp's light falls off. So
//! the light sample may be taken at a second vertex instead, whose distance is drawn with the lamp in mind.

use glam::Vec3A;

use super::sink::Sink;
use super::state::{Paths, Scattering, Vertices};
use super::strategy::Vertex;
use super::tracer::Tracer;
use crate::geometry::{Departures, Hits, Locations, Primitives, Rays};
use crate::light::Receivers;
use crate::medium::{Equiangular, Flights, Pivot, Stretches};
use crate::render::Distances;
use crate::render::sequence::{Addresses, Purpose};
use crate::scene::Media;
use crate::simd::{Floats, Mask, Real, Simd, Uints, Vectors, outlined};

/// In a body more mean free paths across than this, a flight is too short for a lamp's light to change along it.
const DENSE: f32 = 24.0;
/// A random walk out of a body takes about the square of its depth in steps. Roulette by length waits that long, up to this.
const LONGEST_WALK: f32 = 65_536.0;
/// Of more lamps than this, one is drawn for each ray to aim at.
const MOST_PIVOTS: usize = 32;
const AT_ORIGIN: Pivot = Pivot { position: Vec3A::ZERO, radius: 0.0, intensity: 1.0 };

/// The three colours' shares of a throughput.
#[inline(always)]
fn shares<S: Simd>(throughput: Vectors<S>) -> Vectors<S> {
    let sizes = throughput.abs() + 1e-30;
    sizes * (1.0 / sizes.element_sum())
}

/// The paths after a flight of this weight.
#[inline(always)]
fn flown<S: Simd>(paths: &Paths<S>, weight: Vectors<S>, active: Mask<S>, sink: &mut Sink) -> Paths<S> {
    let draw = if let Some(log) = &mut sink.log { log.record_flight(paths, &weight, active) } else { paths.draw };
    Paths { throughput: active.select(paths.throughput.times(weight), paths.throughput), draw, ..*paths }
}

impl Tracer<'_> {
    /// Takes paths along rays toward their `hits`. Those that collide on the way leave vertices in the sink, and lose
    /// their hits. Returns the paths, and the lanes that get through.
    #[inline(never)]
    pub(super) fn cross_media<S: Simd>(
        &self,
        media: &Media,
        (paths, rays): (&Paths<S>, &Rays<S>),
        hits: &mut Hits<S>,
        mut active: Mask<S>,
        sink: &mut Sink,
    ) -> (Paths<S>, Mask<S>) {
        outlined!(active.simd(), {
            let (mut paths, mut address) = (*paths, paths.address);
            let mut walk = media.walk(&Rays { far: hits.t, ..*rays }, paths.nesting, active);
            while let Some((along, filled)) = walk.next(&mut sink.stacks) {
                address = address.branch(Purpose::Distance);
                if filled.any() {
                    let continues = filled & paths.depth.below(self.max_depth);
                    let apart = self.lights_apart(media, &along);
                    if (continues & apart).any() {
                        self.place_light_samples(media, &paths, (&along, address), continues & apart, sink);
                    }
                    let random = (address.square(self.sampler), address.bits());
                    let flights = media.table.fly(&along, shares(paths.throughput), random, filled);
                    if (continues & flights.collided).any() {
                        let collided = continues & flights.collided;
                        // Both vertices must share a light alike with the scattered ray, so neither splits.
                        let most = [
                            apart.select(along.far.constant(0.0), f32::MAX),
                            apart.select(along.far.constant(1.0), f32::MAX),
                        ];
                        let at =
                            self.collide(media, &paths, (&along, &flights), (flights.weight, most), collided, sink);
                        sink.collisions.push(&at, at.quota.is_open());
                    }
                    let ended = flights.collided | filled & flights.weight.is_zero();
                    paths = flown(&paths, flights.weight, filled & !ended, sink);
                    (active, walk.open) = (active & !ended, walk.open & !ended);
                }
                paths.nesting = walk.nesting;
            }
            hits.replace(!active, &Hits::misses(rays));
            (paths, active)
        })
    }

    /// The lanes whose light samples get vertices of their own.
    #[inline(always)]
    fn lights_apart<S: Simd>(&self, media: &Media, along: &Stretches<S>) -> Mask<S> {
        let possible = !media.pivots.is_empty() && !self.lights.is_empty();
        let even = Mask::splat(along.far.simd(), possible) & along.medium.scatters() & !along.medium.varying;
        match self.distances {
            Distances::Flight => Mask::splat(even.simd(), false),
            Distances::Equiangular => even,
            Distances::Both => even & along.medium.depth.below(DENSE),
        }
    }

    /// Leaves a vertex somewhere on each stretch, which samples a light and does not scatter.
    #[inline(never)]
    fn place_light_samples<S: Simd>(
        &self,
        media: &Media,
        paths: &Paths<S>,
        (along, address): (&Stretches<S>, Addresses<S>),
        active: Mask<S>,
        sink: &mut Sink,
    ) {
        outlined!(active.simd(), {
            let (medium, zero) = (&along.medium.coefficients, Vectors::zero(active.simd()));
            let length = medium.reach(along.length());
            let start = along.direction.mul_add(along.near, along.origin);
            let mut toward = Equiangular { pivots: &media.pivots, start, direction: along.direction, length };
            let mut share = length.constant(if self.distances == Distances::Both { 0.5 } else { 1.0 });
            if media.pivots.len() > MOST_PIVOTS {
                // These are the numbers of the vertex's own light sample, which so tends to pick the same lamp.
                let square = paths
                    .address
                    .split(zero.x, Uints::splat(active.simd(), 0))
                    .branch(Purpose::Light)
                    .square(self.sampler);
                let ahead = along.direction * (length * 0.5).min(medium.free_path());
                let light = self.lights.sample(&Receivers::matte(start + ahead, zero), &square, active);
                share = (light.pdf.above(0.0) & light.reach.below(1e15)).select(share, 0.0);
                (toward.pivots, toward.start) = (&[AT_ORIGIN], -light.wi.mul_add(light.reach, ahead));
            }
            let square = address.branch(Purpose::Light).square(self.sampler);
            let mut flights = medium.scatter_within(length, shares(paths.throughput), (&toward, share), square);
            flights.t = along.near + flights.t;
            // A small weight means a point near the lamp, not one that matters little: roulette goes by the mean.
            let rating = (medium.scattered(length), [zero.x + 1.0, zero.x]);
            let at = self.collide(media, paths, (along, &flights), rating, active & flights.collided, sink);
            sink.collisions.push(&at, at.quota.is_open());
        });
    }

    /// The vertices at the ends of flights. Their quotas are those of flights of the `typical` weight, within `most`.
    #[inline(always)]
    fn collide<S: Simd>(
        &self,
        media: &Media,
        paths: &Paths<S>,
        (along, flights): (&Stretches<S>, &Flights<S>),
        (typical, most): (Vectors<S>, [Floats<S>; 2]),
        active: Mask<S>,
        sink: &mut Sink,
    ) -> Vertices<S> {
        let (simd, position, wo) = (active.simd(), along.at(flights.t), -along.direction);
        let albedo = media.table.painted(along, position, Vectors::zero(simd) + 1.0, active);
        let (weight, phase) = (flights.weight.times(albedo), along.index + self.scene.materials().len() as u32);
        let active = active & !weight.is_zero();
        let nowhere = |_: &mut _, _, _| unreachable!("a phase function has no textures");
        let materials =
            self.scene.material_table.classify(phase, [wo, wo], &nowhere, || Floats::splat(simd, 0.0), active);

        let walking = paths.depth.to_floats().below(along.medium.depth.squared().min(LONGEST_WALK));
        let depth = walking.select(paths.depth.min(super::roulette::DEEP), paths.depth);
        let rated = Paths { throughput: paths.throughput.times(typical).times(albedo), depth, ..*paths };
        Vertices {
            paths: flown(paths, weight, active, sink),
            last: Scattering::none(wo),
            points: materials.points,
            departures: Departures { position, lift: Vectors::zero(simd), leaves: Primitives::none(simd) },
            locations: Locations::none(simd),
            quota: self.quota(&rated, position, &materials, Some(most), sink),
        }
    }
}

impl<S: Simd> Vertex<'_, S> {
    /// The media that paths are in when they leave along `wi`.
    #[inline(always)]
    pub(super) fn nesting(&self, wi: Vectors<S>, active: Mask<S>) -> Uints<S> {
        let (scene, at) = (self.tracer.scene, self.at);
        let Some(media) = &scene.media else { return at.paths.nesting };
        media.nesting_along(&scene.aggregate, &at.departures, [at.points.wo, wi], at.paths.nesting, active)
    }

    /// The `nesting` and `key` of shadow rays along `wi`.
    #[inline(always)]
    pub(super) fn surroundings(&self, wi: Vectors<S>, active: Mask<S>) -> [Uints<S>; 2] {
        let Vertices { paths, quota, .. } = self.at;
        if self.tracer.scene.media.is_none() {
            return [paths.nesting; 2];
        }
        [self.nesting(wi, active), paths.address.split(quota.light_rate, self.round).branch(Purpose::Shadow).bits()]
    }
}
