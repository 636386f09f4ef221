//! Light tracing: paths leave the lights, scatter, and are joined to the camera at every vertex.

use std::f32::consts::PI;

use glam::Vec3A;

use super::bounces::Bounces;
use super::light_paths::{LightPaths, gain, lobe};
use super::state::{Flights, Impacts, Joins, Photons};
use crate::bsdf::{Directions, Rgb, Variates};
use crate::geometry::{Primitives, Query, Stacks, WithRays};
use crate::render::options::Sampler;
use crate::render::sequence::{Addresses, Purpose, address};
use crate::scene::{Property, Scene};
use crate::simd::{Floats, LANES, Level, Mask, Real, Simd, Uints, blank, dispatch};

/// Roulette keeps at least this many of the paths whose light the camera's paths will mostly take.
const FEWEST_KEPT: f32 = 1.0 / 32.0;
/// Most of the work on a path is done by its first bounce, so roulette there keeps this many times the albedo.
const FIRST_SURVIVAL: f32 = 4.0;
/// On a broad surface roulette goes by a guess before any shading. At a first hit it takes the lobe to have this solid angle,
/// later it keeps that many times the surface's mean albedo, and it keeps no fewer than this.
const BROAD_LOBE: f32 = 0.5;
const ALBEDO_MARGIN: f32 = 1.25;
const FEWEST_SHADED: f32 = 1.0 / 8.0;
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

/// Where light that has met only sharp surfaces reaches a broad one.
#[derive(Clone, Copy)]
pub(in crate::render) struct Landing {
    pub position: Vec3A,
    /// On the side of `wi`, from which the light comes.
    pub normal: Vec3A,
    pub wi: Vec3A,
    /// Both summed over the colours. The radiance is about what a camera's path would find along `wi`.
    pub power: f32,
    pub radiance: f32,
}

impl Landing {
    #[inline(always)]
    pub(super) fn of<S: Simd>(Impacts { photons, at, .. }: &Impacts<S>, lane: usize) -> Self {
        let (normal, wi) = (at.normal.get(lane), -photons.direction.get(lane));
        let (position, power) = (at.departures.position.get(lane), photons.power.get(lane).element_sum());
        let radiance = power * photons.kept[lane] * photons.gain[lane];
        Self { position, normal: normal * normal.dot(wi).signum(), wi, power, radiance }
    }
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
    /// Where some paths of the sequence first meet a surface.
    pub fn first_hits(&self, paths: &[u64]) -> Vec<Vec3A> {
        let (mut found, mut stacks) = (Vec::new(), Stacks::default());
        dispatch!(Level::new(), simd => for paths in paths.chunks(LANES) {
            let active = Mask::first(simd, paths.len());
            let rays = self.emit(&|lane| paths[lane % paths.len()], active).rays();
            let hits = self.scene.intersect(&rays, active, false, &mut stacks);
            let points = rays.direction.mul_add(hits.t, rays.origin);
            found.extend(hits.found().lanes().map(|lane| points.get(lane)));
        });
        found
    }

    #[inline(always)]
    pub(super) fn emit<S: Simd>(&self, index_of: &impl Fn(usize) -> u64, active: Mask<S>) -> Flights<S> {
        let (simd, none) = (active.simd(), Uints::splat(active.simd(), 0));
        let (mut key, mut index) = (none, none);
        for lane in 0..LANES {
            [key[lane], index[lane]] = address(self.sampler, self.key, index_of(lane));
        }
        let address = Addresses::new(key, index);
        // All pixels share these paths, and one lattice could beat against the pixels' grid, unseen by their error bars.
        let sampler = if self.sampler == Sampler::Lattice { Sampler::Sobol } else { self.sampler };
        let [light, place, aim] =
            [address.branch(Purpose::Light), address.branch(Purpose::Lens), address.branch(Purpose::Film)];
        let rays =
            self.paths.emitters.sample(&[light.square(sampler), place.square(sampler), aim.square(sampler)], active);
        let photons = Photons {
            power: rays.power,
            kept: Floats::splat(simd, 1.0),
            direction: rays.direction,
            address: address.branch(Purpose::Scatter),
            path: Uints::lane_numbers(simd),
            depth: none + 1,
            direct: active,
            source: rays.source,
            travelled: none.to_floats(),
            gain: none.to_floats(),
        };
        Flights { photons, origin: rays.origin, leaves: Primitives::none(simd) }
    }

    /// The hits of the rays that are `alive`, and the classes of their materials.
    #[inline(always)]
    pub(super) fn arrive<S: Simd>(
        &self,
        photons: &Photons<S>,
        Query { rays, hits, .. }: &Query<S>,
        alive: Mask<S>,
    ) -> (Impacts<S>, Uints<S>) {
        let [blend, roulette] = photons.address.branch(Purpose::Blend).square(self.sampler);
        let (at, wi) = (self.scene.surface_hits(rays, hits, blend), -rays.direction);
        let (sorted, travelled) = (self.scene.classify(&at, wi, alive), photons.travelled + hits.t);
        let mut worth = (sorted.albedo.max_element() * ALBEDO_MARGIN).min(1.0);
        let (direct, mut arrivals) = (alive & photons.direct, blank(alive.simd()));
        if direct.any() {
            arrivals = self.paths.emitters.arrivals(&photons.source, &[at.departures.position, wi], &travelled, direct);
            worth = direct.select(self.promise(gain(&arrivals, blend.constant(BROAD_LOBE))), worth);
        }
        let broad = !at.object.are(Property::Delta) & !at.object.are(Property::Sharp);
        let has_room = alive & (photons.depth + 1).below(self.scene.max_depth());
        let most_survival = has_room.select(broad.select(worth.max(FEWEST_SHADED), 1.0), 0.0);
        (Impacts { photons: Photons { travelled, ..*photons }, at, arrivals, roulette, most_survival }, sorted.class)
    }

    /// The share of the paths with this [`gain`] that is worth following, since the camera's paths will take the light of the rest.
    #[inline(always)]
    fn promise<S: Simd>(&self, gain: Floats<S>) -> Floats<S> {
        (gain * (PI * self.paths.footprint * self.paths.worth())).squared().max(FEWEST_KEPT).min(1.0)
    }

    /// Returns the rays to the camera and the lanes that may bring it light, unless none is in view.
    #[inline(always)]
    pub(super) fn connect<S: Simd>(
        &self,
        Impacts { photons, at, .. }: &Impacts<S>,
        active: Mask<S>,
    ) -> Option<(Joins<S>, Mask<S>)> {
        let (scene, position, wi, normal) =
            (self.scene, at.departures.position, -photons.direction, at.geometric_normal);
        let on_film = photons.address.branch(Purpose::Film).square(self.sampler);
        let on_lens = if scene.viewpoint.has_lens() {
            photons.address.branch(Purpose::Lens).square(self.sampler)
        } else {
            on_film
        };
        let camera = scene.viewpoint.connect(position, on_film, on_lens);
        let (wo, in_view) = (camera.wo, active & camera.filter.above(0.0) & !normal.dot(wi).is(0.0));
        if !in_view.any() {
            return None;
        }
        let (bsdf, footprint) =
            (scene.eval(at, [wo, wi], self.directions, in_view), scene.viewpoint.footprint(position, wo));
        let value =
            photons.power.times(bsdf.value) * ((normal.dot(wo) / normal.dot(wi)).abs() * camera.filter / footprint);
        let odds = self.paths.etendue(footprint, [normal, wo, wi], bsdf.pdf) * photons.gain;
        let rays = at.departures.spawn_within(wo, camera.reach);
        let joins = Joins { rays, value, odds, kept: photons.kept, pixel: camera.pixel, path: photons.path };
        Some((joins, in_view & !bsdf.value.is_zero() & !scene.is_hidden(at, wo)))
    }

    /// Returns the rays that leave, and the lanes that go on.
    #[inline(always)]
    pub(super) fn scatter<S: Simd>(&self, impacts: &Impacts<S>, active: Mask<S>) -> (Flights<S>, Mask<S>) {
        let Impacts { photons, at, arrivals, roulette, most_survival } = impacts;
        let (wi, address) = (-photons.direction, photons.address.branch(Purpose::Scatter));
        let [choice, _] = address.branch(Purpose::Choice).square(self.sampler);
        let variates = Variates { square: address.square(self.sampler), choice };
        let drawn = Bounces::new(self.scene, at, wi, variates, active);
        let (wo, smooth, mut weight, mut breadth) =
            (drawn.wo, drawn.pdf.above(0.0), drawn.weight, choice.constant(0.0));
        if smooth.any() {
            let bsdf = self.scene.eval(at, [wo, wi], self.directions, smooth);
            weight = smooth.select(bsdf.value * (1.0 / drawn.pdf), weight);
            breadth = smooth.select(lobe(bsdf.pdf), 0.0);
        }
        let slant = (at.geometric_normal.dot(wo) / at.geometric_normal.dot(wi)).abs();
        let (going, mut weight) = (active & !weight.is_zero() & slant.is_finite(), weight * slant);

        let (direct, mut gained) = (photons.direct & drawn.straight, photons.gain);
        let (first, mut survival) = (going & photons.direct & !direct, weight.max_element());
        if first.any() {
            gained = first.select(gain(arrivals, breadth), gained);
            weight = first.select(weight * self.paths.emitters.fade(photons.source, photons.travelled), weight);
            survival = first.select((survival * FIRST_SURVIVAL).min(1.0) * self.promise(gained), survival);
        }
        survival = survival.min(*most_survival);
        survival = photons.depth.above(DEEP).select(survival.min(1.0 - 2.0 / photons.depth.to_floats()), survival);
        let next = Photons {
            power: photons.power.times(weight) * (1.0 / survival),
            kept: photons.kept * survival,
            direction: wo,
            address,
            depth: photons.depth + 1,
            direct,
            gain: gained,
            ..*photons
        };
        let next = Flights { photons: next, origin: at.departures.lifted(wo), leaves: at.departures.leaves };
        (next, going & !weight.is_zero() & roulette.below(survival) & !(drawn.one_way & gained.is_finite()))
    }
}
