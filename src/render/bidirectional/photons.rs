//! Light tracing: paths leave the lights, scatter, and are joined to the camera at every vertex.
//!
//! Materials describe radiance that goes to a viewer, and with shading normals or refraction they are not symmetric
//! (Veach 1997, chapter 5). So a direction is drawn as if the light were the viewer, and then weighed by the BSDF with the
//! two in their true places. That is the integrand of the camera's paths, whatever the material.

use std::f32::consts::PI;
use std::ops::Range;

use super::light_paths::{End, LightPaths};
use crate::bsdf::{Blind, Bsdfs, Directions, Rgb, Variates};
use crate::geometry::{Frames, Primitives, Rays, Stacks};
use crate::render::options::Sampler;
use crate::render::sequence::{Addresses, Purpose, address};
use crate::scene::{Scene, SurfaceHits};
use crate::simd::{Floats, LANES, Level, Mask, Real, Simd, Uints, Vectors, WorkQueue, columns, dispatch, outlined};

/// The share of directions drawn by their cosine. A material's own need not cover all that its adjoint scatters to.
const DEFENSIVE_SHARE: f32 = 1.0 / 16.0;
/// Roulette keeps at least this many of the paths whose light the camera's paths will mostly take.
const FEWEST_KEPT: f32 = 1.0 / 32.0;
/// Past this depth some paths must end, even between perfect mirrors.
const DEEP: u32 = 64;

/// Light that a path has brought to a pixel.
#[derive(Clone, Copy)]
pub(in crate::render) struct Splat {
    /// The path's estimate of the pixel, before MIS.
    pub value: Rgb,
    /// Its density over that of the camera's paths, as MIS weighs them.
    pub odds: f32,
    /// The probability with which the path has come through roulette.
    pub kept: f32,
    pub pixel: u32,
    /// Counted from the first of those traced.
    pub path: u32,
}

/// Light paths that have a ray to follow.
#[derive(Clone, Copy)]
struct Photons<S: Simd> {
    power: Vectors<S>,
    kept: Floats<S>,
    origin: Vectors<S>,
    direction: Vectors<S>,
    leaves: Primitives<S>,
    address: Addresses<S>,
    path: Uints<S>,
    /// The number of their latest segment, from 1.
    depth: Uints<S>,
    /// Those that have met nothing but thin glass, with their lights and the distances from those to `origin`.
    direct: Mask<S>,
    source: Uints<S>,
    travelled: Floats<S>,
    /// For the others, see [`LightPaths::gain`].
    gain: Floats<S>,
}

columns!(Photons { power, kept, origin, direction, leaves, address, path, depth, direct, source, travelled, gain });

type Queue = WorkQueue<20>;

/// Directions for light to go on in.
struct Bounces<S: Simd> {
    wo: Vectors<S>,
    /// A delta lobe's factor on the power, but for the cosines with the true surface.
    weight: Vectors<S>,
    /// The density of the smooth part, and 0 for a delta lobe.
    pdf: Floats<S>,
    straight: Mask<S>,
    /// Where a camera's path would not take the same way back.
    one_way: Mask<S>,
}

pub(in crate::render) struct LightTracer<'a> {
    pub scene: &'a Scene,
    pub paths: &'a LightPaths,
    /// Those of the camera's paths, whose densities MIS needs.
    pub directions: &'a Directions,
    pub sampler: Sampler,
    /// Names the sequence of random numbers.
    pub key: u64,
}

impl LightTracer<'_> {
    /// Traces some paths of the sequence.
    pub fn trace(&self, paths: Range<u64>) -> Vec<Splat> {
        let mut splats = Vec::new();
        dispatch!(Level::new(), simd => self.run(simd, paths.clone(), &mut splats));
        splats
    }

    #[inline(always)]
    fn run<S: Simd>(&self, simd: S, paths: Range<u64>, splats: &mut Vec<Splat>) {
        let (mut queue, mut stacks, mut next) = (Queue::default(), Stacks::default(), paths.start);
        while next < paths.end || queue.ready() > 0 {
            if queue.ready() < LANES && next < paths.end {
                let active = Mask::first(simd, (paths.end - next) as usize);
                let photons = self.emit(next, (next - paths.start) as u32, active);
                queue.push(&photons, active & !photons.power.is_zero());
                next += LANES as u64;
            } else {
                let (photons, active) = queue.pop(simd);
                self.step(&photons, active, &mut queue, &mut stacks, splats);
            }
        }
    }

    #[inline(always)]
    fn emit<S: Simd>(&self, first: u64, number: u32, active: Mask<S>) -> Photons<S> {
        let (simd, none) = (active.simd(), Uints::splat(active.simd(), 0));
        let (mut key, mut index) = (none, none);
        for lane in 0..LANES {
            [key[lane], index[lane]] = address(self.sampler, self.key, first + lane as u64);
        }
        let address = Addresses::new(key, index);
        let (light, place) = (address.branch(Purpose::Light).square(), address.branch(Purpose::Lens).square());
        let rays = self.paths.emitters.sample(&[light, place, address.branch(Purpose::Film).square()], active);
        Photons {
            power: rays.power,
            kept: Floats::splat(simd, 1.0),
            origin: rays.origin,
            direction: rays.direction,
            leaves: Primitives::none(simd),
            address: address.branch(Purpose::Scatter),
            path: Uints::lane_numbers(simd) + number,
            depth: none + 1,
            direct: active,
            source: rays.source,
            travelled: none.to_floats(),
            gain: none.to_floats(),
        }
    }

    /// Follows rays to the next surface, joins that to the camera, and queues the rays that go on.
    #[inline(never)]
    fn step<S: Simd>(
        &self,
        photons: &Photons<S>,
        active: Mask<S>,
        queue: &mut Queue,
        stacks: &mut Stacks,
        splats: &mut Vec<Splat>,
    ) {
        outlined!(active.simd(), {
            let (scene, rays) = (self.scene, Rays::new(photons.origin, photons.direction, photons.leaves));
            let hits = scene.intersect(&rays, active, false, stacks);
            // The join is one more segment.
            let max_depth = scene.description().max_depth.unwrap_or(u32::MAX);
            let alive = hits.found() & photons.depth.below(max_depth);
            if !alive.any() {
                return;
            }
            let at = scene.surface_hits(&rays, &hits, photons.address.branch(Purpose::Blend).square()[0]);
            if (alive & !photons.direct & at.object.rough).any() {
                self.connect(photons, &at, alive & !photons.direct & at.object.rough, stacks, splats);
            }
            let going = alive & (photons.depth + 1).below(max_depth);
            if going.any() {
                let (next, going) = self.scatter(photons, &at, photons.travelled + hits.t, going);
                queue.push(&next, going);
            }
        });
    }

    #[inline(always)]
    fn connect<S: Simd>(
        &self,
        photons: &Photons<S>,
        at: &SurfaceHits<S>,
        active: Mask<S>,
        stacks: &mut Stacks,
        splats: &mut Vec<Splat>,
    ) {
        let (scene, position, wi, normal) =
            (self.scene, at.departures.position, -photons.direction, at.geometric_normal);
        let on_film = photons.address.branch(Purpose::Film).square();
        let on_lens = if scene.viewpoint.has_lens() { photons.address.branch(Purpose::Lens).square() } else { on_film };
        let camera = scene.viewpoint.connect(position, on_film, on_lens);
        let (wo, in_view) = (camera.wo, active & camera.filter.above(0.0) & !normal.dot(wi).is(0.0));
        if !in_view.any() {
            return;
        }
        let (bsdf, footprint) =
            (scene.eval(at, [wo, wi], self.directions, in_view), scene.viewpoint.footprint(position, wo));
        let value =
            photons.power.times(bsdf.value) * ((normal.dot(wo) / normal.dot(wi)).abs() * camera.filter / footprint);
        let odds = self.paths.etendue(footprint, [normal, wo, wi], bsdf.pdf) * photons.gain;
        let rays = at.departures.spawn_within(wo, camera.reach);
        for lane in scene.faces_camera(at, rays, in_view & !bsdf.value.is_zero(), stacks).lanes() {
            splats.push(Splat {
                value: value.get(lane),
                odds: odds[lane],
                kept: photons.kept[lane],
                pixel: camera.pixel[lane],
                path: photons.path[lane],
            });
        }
    }

    /// Returns the rays that leave, and the lanes that go on.
    #[inline(always)]
    fn scatter<S: Simd>(
        &self,
        photons: &Photons<S>,
        at: &SurfaceHits<S>,
        distance: Floats<S>,
        active: Mask<S>,
    ) -> (Photons<S>, Mask<S>) {
        let (wi, address) = (-photons.direction, photons.address.branch(Purpose::Scatter));
        let [choice, roulette] = address.branch(Purpose::Choice).square();
        let variates = Variates { square: address.square(), choice };
        let (zero, none) = (Vectors::zero(active.simd()), Mask::splat(active.simd(), false));
        let mut drawn = Bounces { wo: zero, weight: zero, pdf: zero.x, straight: none, one_way: none };
        self.scene.shade(at, (&wi, &Directions::Lobes), active, &mut |bsdfs, lanes| {
            outlined!(lanes.simd(), drawn.sample(bsdfs, at, wi, variates, lanes));
        });
        let (wo, smooth, mut weight, mut lobe) = (drawn.wo, drawn.pdf.above(0.0), drawn.weight, zero.x);
        if smooth.any() {
            let bsdf = self.scene.eval(at, [wo, wi], self.directions, smooth);
            weight = smooth.select(bsdf.value * (1.0 / drawn.pdf), weight);
            lobe = smooth.select(1.0 / bsdf.pdf.max(1e-9), 0.0);
        }
        let slant = (at.geometric_normal.dot(wo) / at.geometric_normal.dot(wi)).abs();
        let (going, mut weight) = (active & !weight.is_zero() & slant.is_finite(), weight * slant);

        let (direct, mut gain) = (photons.direct & drawn.straight, photons.gain);
        let (first, mut survival) = (going & photons.direct & !direct, weight.max_element().min(1.0));
        if first.any() {
            let end = End { position: at.departures.position, wi, lobe, source: photons.source, distance };
            gain = first.select(self.paths.gain(&end, first), gain);
            weight = first.select(weight * self.paths.emitters.fade(photons.source, distance), weight);
            let odds = gain * (PI * self.paths.footprint * self.paths.worth());
            survival = first.select(survival * odds.squared().max(FEWEST_KEPT).min(1.0), survival);
        }
        survival = photons.depth.above(DEEP).select(survival.min(1.0 - 2.0 / photons.depth.to_floats()), survival);
        let next = Photons {
            power: photons.power.times(weight) * (1.0 / survival),
            kept: photons.kept * survival,
            origin: at.departures.lifted(wo),
            direction: wo,
            leaves: at.departures.leaves,
            address,
            depth: photons.depth + 1,
            direct,
            travelled: distance,
            gain,
            ..*photons
        };
        (next, going & !weight.is_zero() & roulette.below(survival) & !(drawn.one_way & gain.is_finite()))
    }
}

impl<S: Simd> Bounces<S> {
    /// Fills in some lanes, whose BSDFs take the light for their viewer.
    #[inline(always)]
    fn sample(
        &mut self,
        bsdfs: &Bsdfs<S>,
        at: &SurfaceHits<S>,
        wi: Vectors<S>,
        mut variates: Variates<S>,
        lanes: Mask<S>,
    ) {
        let probability = bsdfs.profile.delta_probability;
        let delta = lanes & variates.square[0].bernoulli(probability);
        if delta.any() {
            let followed = bsdfs.sample_delta_adjoint(wi, variates.square[0]);
            let straight = delta & at.object.thin & bsdfs.goes_straight(wi, followed.wi);
            self.wo = delta.select(followed.wi, self.wo);
            self.weight = delta.select(followed.weight * (1.0 / probability), self.weight);
            self.one_way = self.one_way | delta & !straight & !bsdfs.is_reversible(wi, followed.wi);
            self.straight = self.straight | straight;
        }
        let smooth = lanes & !delta;
        if smooth.any() {
            let normal = at.normal * at.normal.dot(wi).signum();
            let sides = bsdfs.profile.transmits.select(probability.constant(2.0), 1.0);
            let blind = variates.square[0].bernoulli(probability.constant(DEFENSIVE_SHARE));
            let any = Frames::around(normal).to_world(Blind::Cosine.sample(variates.square, sides));
            let wo = blind.select(any, bsdfs.sample(variates, smooth & !blind));
            let pdf = bsdfs
                .eval(wo, smooth)
                .pdf
                .lerp(Blind::Cosine.pdf(wo.dot(normal), sides), sides.constant(DEFENSIVE_SHARE));
            self.wo = smooth.select(wo, self.wo);
            self.pdf = (smooth & !wo.is_zero()).select(pdf * (1.0 - probability), self.pdf);
        }
    }
}
