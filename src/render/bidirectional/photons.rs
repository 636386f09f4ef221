//! Light tracing: paths leave the lights, scatter, and are joined to the camera at every vertex.

use std::cell::RefCell;
use std::f32::consts::PI;
use std::ops::Range;

use glam::Vec3A;

use super::bounces::Bounces;
use super::light_paths::{LightPaths, gain, lobe};
use crate::bsdf::{Directions, Rgb, Variates};
use crate::geometry::{Primitives, Query, Rays, Stacks, WithRays};
use crate::light::Arrivals;
use crate::render::options::Sampler;
use crate::render::sequence::{Addresses, Purpose, address};
use crate::scene::{Property, Scene, SurfaceHits};
use crate::simd::{
    BATCHES, Floats, LANES, Level, Mask, Real, Simd, Uints, Vectors, WorkQueue, blank, columns, dispatch, fullest,
    outlined,
};

/// Roulette keeps at least this many of the paths whose light the camera's paths will mostly take.
const FEWEST_KEPT: f32 = 1.0 / 32.0;
/// Most of the work on a path is done by its first bounce, so roulette there keeps this many times the albedo.
const FIRST_SURVIVAL: f32 = 4.0;
/// Before a first hit without sharp lobes is shaded, roulette takes its lobe to have this solid angle, and keeps at least so many.
const BROAD_LOBE: f32 = 0.5;
const FEWEST_SHADED: f32 = 1.0 / 8.0;
/// At later hits it keeps this many times the surface's mean albedo.
const ALBEDO_MARGIN: f32 = 1.25;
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
    fn of<S: Simd>(photons: &Photons<S>, at: &SurfaceHits<S>, lane: usize) -> Self {
        let (normal, wi) = (at.normal.get(lane), -photons.direction.get(lane));
        let (position, power) = (at.departures.position.get(lane), photons.power.get(lane).element_sum());
        let radiance = power * photons.kept[lane] * photons.gain[lane];
        Self { position, normal: normal * normal.dot(wi).signum(), wi, power, radiance }
    }
}

/// What light paths carry from surface to surface.
#[derive(Clone, Copy)]
struct Photons<S: Simd> {
    power: Vectors<S>,
    kept: Floats<S>,
    direction: Vectors<S>,
    address: Addresses<S>,
    path: Uints<S>,
    /// The number of their latest segment, from 1.
    depth: Uints<S>,
    /// Those that have met nothing but thin glass, with their lights and the distances from those.
    direct: Mask<S>,
    source: Uints<S>,
    travelled: Floats<S>,
    /// For the others, see [`gain`].
    gain: Floats<S>,
}

columns!(Photons { power, kept, direction, address, path, depth, direct, source, travelled, gain });

/// Light paths that have a ray to follow.
#[derive(Clone, Copy)]
struct Flights<S: Simd> {
    photons: Photons<S>,
    origin: Vectors<S>,
    leaves: Primitives<S>,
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
struct Impacts<S: Simd> {
    photons: Photons<S>,
    at: SurfaceHits<S>,
    /// How their lights look from there, for those that are direct.
    arrivals: Arrivals<S>,
    /// The number that decides whether they go on, and a bound on that probability which needs no shading.
    roulette: Floats<S>,
    most_survival: Floats<S>,
}

columns!(Impacts { photons, at, arrivals, roulette, most_survival });

impl<S: Simd> Impacts<S> {
    #[inline(always)]
    fn may_survive(&self) -> Mask<S> {
        self.roulette.below(self.most_survival)
    }
}

/// [`Splat`]s that wait for their rays to the camera.
#[derive(Clone, Copy)]
struct Joins<S: Simd> {
    rays: Rays<S>,
    value: Vectors<S>,
    odds: Floats<S>,
    kept: Floats<S>,
    pixel: Uints<S>,
    path: Uints<S>,
}

columns!(Joins { rays, value, odds, kept, pixel, path });

impl<S: Simd> WithRays<S> for Joins<S> {
    #[inline(always)]
    fn rays(&self) -> Rays<S> {
        self.rays
    }
}

#[derive(Default)]
struct Queues {
    /// Those that have left their lights, and those that have scattered. Their hits mostly need different steps.
    flights: [WorkQueue<20>; 2],
    /// By the class of their material: the impacts that are to be joined to the camera, and those that are to scatter.
    lit: Vec<WorkQueue<40>>,
    scattering: Vec<WorkQueue<40>>,
    joins: WorkQueue<17>,
    stacks: Stacks,
    /// Where these are wanted, paths end with them and are not joined to the camera.
    landings: Option<Vec<Landing>>,
}

thread_local! {
    static QUEUES: RefCell<Queues> = RefCell::default();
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
        QUEUES.with_borrow_mut(
            |queues| dispatch!(Level::new(), simd => self.run(simd, paths.clone(), queues, &mut splats)),
        );
        splats
    }

    /// The caustics that some paths of the sequence cast.
    pub fn landings(&self, paths: Range<u64>) -> Vec<Landing> {
        QUEUES.with_borrow_mut(|queues| queues.landings = Some(Vec::new()));
        self.trace(paths);
        QUEUES.with_borrow_mut(|queues| queues.landings.take()).unwrap_or_default()
    }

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
    fn run<S: Simd>(&self, simd: S, paths: Range<u64>, queues: &mut Queues, splats: &mut Vec<Splat>) {
        let (batches, mut next) = (self.scene.aggregate.stream_batches(), paths.start);
        let (mut flights, mut joins): ([Flights<S>; BATCHES], [Joins<S>; BATCHES]) =
            ([blank(simd); _], [blank(simd); _]);
        let mut stream = [Query::new(blank(simd), Mask::splat(simd, false)); BATCHES];
        for by_class in [&mut queues.lit, &mut queues.scattering] {
            by_class.resize_with(self.scene.material_table.classes().max(1), WorkQueue::default);
        }
        loop {
            let [(lit_class, lit), (class, scattering)] = [fullest(&queues.lit), fullest(&queues.scattering)];
            let ((age, waiting), joining, is_last) =
                (fullest(&queues.flights), queues.joins.ready(), next >= paths.end);
            if joining >= batches * LANES || is_last && waiting + lit + scattering == 0 && joining > 0 {
                let taken = Query::take(&mut queues.joins, &mut joins[..batches], &mut stream);
                self.scene.reach_camera(&mut stream[..taken], &mut queues.stacks);
                for (Joins { value, odds, kept, pixel, path, .. }, query) in joins.iter().zip(&stream[..taken]) {
                    splats.extend(query.active.lanes().map(|lane| Splat {
                        value: value.get(lane),
                        odds: odds[lane],
                        kept: kept[lane],
                        pixel: pixel[lane],
                        path: path[lane],
                    }));
                }
            } else if scattering >= LANES || is_last && waiting + lit == 0 && scattering > 0 {
                self.bounce(simd, class, queues);
            } else if lit >= LANES || is_last && waiting == 0 && lit > 0 {
                self.show(simd, lit_class, queues);
            } else if waiting >= batches * LANES || is_last && waiting > 0 {
                let taken = Query::take(&mut queues.flights[age], &mut flights[..batches], &mut stream);
                self.scene.trace(&mut stream[..taken], false, &mut queues.stacks);
                for (Flights { photons, .. }, query) in flights.iter().zip(&stream[..taken]) {
                    self.arrive(photons, query, queues);
                }
            } else if is_last {
                return;
            } else {
                let active = Mask::first(simd, (paths.end - next) as usize);
                let mut new = self.emit(&|lane| next + lane as u64, active);
                new.photons.path = new.photons.path + (next - paths.start) as u32;
                queues.flights[0].push(&new, active & !new.photons.power.is_zero());
                next += LANES as u64;
            }
        }
    }

    #[inline(always)]
    fn emit<S: Simd>(&self, index_of: &impl Fn(usize) -> u64, active: Mask<S>) -> Flights<S> {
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

    /// Queues the hits of some rays.
    #[inline(never)]
    fn arrive<S: Simd>(&self, photons: &Photons<S>, Query { rays, hits, .. }: &Query<S>, queues: &mut Queues) {
        outlined!(hits.t.simd(), {
            // The join is one more segment.
            let alive = hits.found() & photons.depth.below(self.scene.max_depth());
            if !alive.any() {
                return;
            }
            let [blend, roulette] = photons.address.branch(Purpose::Blend).square(self.sampler);
            let (at, wi) = (self.scene.surface_hits(rays, hits, blend), -rays.direction);
            let (sorted, photons) =
                (self.scene.classify(&at, wi, alive), Photons { travelled: photons.travelled + hits.t, ..*photons });
            let mut most_survival = (sorted.albedo.max_element() * ALBEDO_MARGIN).clamp(0.2, 1.0);
            let (direct, mut arrivals) = (alive & photons.direct, Arrivals { density: blend, solid_angle: blend });
            if direct.any() {
                let end = [at.departures.position, wi];
                arrivals = self.paths.emitters.arrivals(&photons.source, &end, &photons.travelled, direct);
                let promise = self.promise(gain(&arrivals, blend.constant(BROAD_LOBE))).max(FEWEST_SHADED);
                most_survival = direct.select(
                    (!at.object.are(Property::Delta) & !at.object.are(Property::Sharp)).select(promise, 1.0),
                    most_survival,
                );
            }
            let mut lit = alive & !photons.direct & at.object.are(Property::Rough);
            let mut may_go_on = alive & (photons.depth + 1).below(self.scene.max_depth());
            if let Some(landings) = &mut queues.landings {
                landings.extend(
                    (lit & !at.object.are(Property::Sharp)).lanes().map(|lane| Landing::of(&photons, &at, lane)),
                );
                (lit, may_go_on) = (
                    Mask::splat(lit.simd(), false),
                    may_go_on & (at.object.are(Property::Sharp) | at.object.are(Property::Thin)),
                );
            }
            let impacts =
                Impacts { photons, at, arrivals, roulette, most_survival: may_go_on.select(most_survival, 0.0) };
            for (by_class, lanes) in [(&mut queues.lit, lit), (&mut queues.scattering, !lit & impacts.may_survive())] {
                for (class, alike) in lanes.by(sorted.class) {
                    by_class[class as usize].push(&impacts, alike);
                }
            }
        });
    }

    /// The share of the paths with this [`gain`] that is worth following, since the camera's paths will take the light of the rest.
    #[inline(always)]
    fn promise<S: Simd>(&self, gain: Floats<S>) -> Floats<S> {
        (gain * (PI * self.paths.footprint * self.paths.worth())).squared().max(FEWEST_KEPT).min(1.0)
    }

    /// Joins a batch of hits of one class to the camera, and passes on those that may scatter.
    #[inline(never)]
    fn show<S: Simd>(&self, simd: S, class: usize, queues: &mut Queues) {
        outlined!(simd, {
            let (impacts, active): (Impacts<S>, _) = queues.lit[class].pop(simd);
            self.connect(&impacts.photons, &impacts.at, active, queues);
            queues.scattering[class].push(&impacts, active & impacts.may_survive());
        });
    }

    /// Queues the rays that leave a batch of hits of one class.
    #[inline(never)]
    fn bounce<S: Simd>(&self, simd: S, class: usize, queues: &mut Queues) {
        outlined!(simd, {
            let (impacts, active) = queues.scattering[class].pop(simd);
            let (next, going) = self.scatter(&impacts, active);
            queues.flights[1].push(&next, going);
        });
    }

    #[inline(always)]
    fn connect<S: Simd>(&self, photons: &Photons<S>, at: &SurfaceHits<S>, active: Mask<S>, queues: &mut Queues) {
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
            return;
        }
        let (bsdf, footprint) =
            (scene.eval(at, [wo, wi], self.directions, in_view), scene.viewpoint.footprint(position, wo));
        let value =
            photons.power.times(bsdf.value) * ((normal.dot(wo) / normal.dot(wi)).abs() * camera.filter / footprint);
        let odds = self.paths.etendue(footprint, [normal, wo, wi], bsdf.pdf) * photons.gain;
        let rays = at.departures.spawn_within(wo, camera.reach);
        let joins = Joins { rays, value, odds, kept: photons.kept, pixel: camera.pixel, path: photons.path };
        queues.joins.push(&joins, in_view & !bsdf.value.is_zero() & !scene.is_hidden(at, wo));
    }

    /// Returns the rays that leave, and the lanes that go on.
    #[inline(always)]
    fn scatter<S: Simd>(&self, impacts: &Impacts<S>, active: Mask<S>) -> (Flights<S>, Mask<S>) {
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
