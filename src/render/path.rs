//! The path loop: intersect, add emission, play roulette, sample a light, and scatter.
//!
//! Each step runs on a batch of paths, one in each SIMD lane, and paths wait between the steps until a batch is full.
//! A vertex makes a random number of draws of each technique, whose mean is its *rate*, and divides them by that rate.
//! A rate below 1 is Russian roulette and one above it is splitting; any positive rate leaves the mean unchanged.

use std::ops::Range;

use super::learn::{Field, NO_SITE};
use super::sequence::Purpose;
use super::vertex::Vertex;
use super::wave::{Paths, Segments, Vertices, Wave};
use super::{Sampler, Settings, Strategy};
use crate::bsdf::{Bsdf, Bsdfs, Family, Rgb, Sorted};
use crate::geometry::{Departures, Rays};
use crate::light::{LightSampler, Receivers};
use crate::mc::{hash, power_heuristic};
use crate::scene::Scene;
use crate::simd::{Floats, LANES, Level, Mask, Real, Simd, Uints, dispatch, outlined};

/// With nothing learned, roulette takes paths past their first rough surface whose throughput falls below this.
const ROULETTE_THROUGHPUT: f32 = 0.15;
/// Past this depth some paths must end, even between perfect mirrors.
const DEEP: u32 = 64;

/// A scene and a way to sample it.
#[derive(Clone, Copy)]
pub(super) struct Tracer<'a> {
    pub scene: &'a Scene,
    pub strategy: &'a Strategy,
    pub lights: LightSampler<'a>,
    /// What has been learned of the scene, if anything.
    pub field: Option<&'a Field>,
    pub level: Level,
    pub sampler: Sampler,
    pub seed: u64,
}

impl<'a> Tracer<'a> {
    pub fn new(scene: &'a Scene, settings: &'a Settings, field: Option<&'a Field>) -> Self {
        let Settings { strategy, sampler, seed, .. } = settings;
        let lights = scene.lights.sampler(strategy.coverage());
        Self { scene, strategy, lights, field, level: Level::new(), sampler: *sampler, seed: *seed }
    }

    /// Adds some samples of a pixel to a wave.
    pub fn launch(&self, wave: &mut Wave, pixel: usize, samples: Range<u64>, importance: Option<Rgb>) {
        let (width, key) = (self.scene.size()[0], hash(self.seed, pixel as u64));
        wave.add([pixel as u32 % width, pixel as u32 / width], self.sampler, key, samples, importance);
    }

    /// Follows the wave's paths to their ends.
    pub fn trace(&self, wave: &mut Wave) {
        if self.max_depth() == 0 {
            return;
        }
        wave.starts.pad();
        dispatch!(self.level, simd => self.run(simd, wave));
        if wave.rated {
            (0..).zip(&mut wave.radiance).for_each(|(sample, radiance)| *radiance /= wave.starts.importance(sample));
        }
        wave.trail.iter_mut().for_each(|trail| trail.settle());
    }

    /// Takes whichever step has a full batch, starts new paths when none has, and at last takes the fullest.
    #[inline(always)]
    fn run<S: Simd>(&self, simd: S, wave: &mut Wave) {
        let (mut started, mut general) = (0, Vec::new());
        loop {
            let family = Family::ALL.into_iter().max_by_key(|&family| wave.vertices[family as usize].ready());
            let family = family.unwrap_or(Family::Matte);
            let (rays, vertices) = (wave.segments.ready(), wave.vertices[family as usize].ready());
            if rays.max(vertices) < LANES && started < wave.radiance.len() {
                self.start(simd, wave, started, &mut general);
                started += LANES;
            } else if rays >= vertices.clamp(1, LANES) {
                let (segments, active): (Segments<S>, _) = wave.segments.pop(simd);
                let rays = Rays::new(segments.origin, segments.direction, segments.leaves);
                self.extend(&segments, &rays, active, wave, &mut general);
            } else if vertices > 0 {
                self.shade(simd, family, wave, &mut general);
            } else {
                return;
            }
        }
    }

    /// Starts a batch of paths, from sample `first` on.
    #[inline(always)]
    pub fn start<S: Simd>(&self, simd: S, wave: &mut Wave, first: usize, general: &mut Vec<Bsdf<'a>>) {
        let ((pixel, paths), camera) = (wave.starts.batch(simd, first), &self.scene.viewpoint);
        let on_film = paths.address.branch(Purpose::Film).square();
        let on_lens = if camera.has_lens() { paths.address.branch(Purpose::Lens).square() } else { on_film };
        let rays = match &wave.starts.rays {
            Some((rays, _)) => Rays::from_slice(simd, &rays[first..]).0,
            None => camera.rays(pixel, on_film, on_lens),
        };
        let Rays { origin, direction, leaves, .. } = rays;
        let segments = Segments { paths, origin, direction, leaves, normal: direction, pdf: Floats::splat(simd, 0.0) };
        self.extend(&segments, &rays, Mask::first(simd, wave.radiance.len() - first), wave, general);
    }

    /// Follows rays to the next surface, and adds the light that they meet.
    #[inline(never)]
    fn extend<S: Simd>(
        &self,
        segments: &Segments<S>,
        rays: &Rays<S>,
        active: Mask<S>,
        wave: &mut Wave,
        general: &mut Vec<Bsdf<'a>>,
    ) {
        outlined!(active.simd(), {
            let (scene, paths, wi) = (self.scene, &segments.paths, rays.direction);
            let (from, from_camera) =
                (Receivers { position: rays.origin, normal: segments.normal }, paths.depth[0] == 1);
            let hits = scene.intersect(rays, active, from_camera, &mut wave.stacks);
            let (hit, escaped) = (hits.found(), active & !hits.found());
            if escaped.any() && !(from_camera && scene.description().hide_emitters) {
                self.lights.background(
                    &from,
                    wi,
                    escaped,
                    #[inline(always)]
                    |radiance, light_pdf| {
                        wave.gather(paths, radiance * self.scatter_share(segments.pdf, light_pdf), escaped);
                    },
                );
            }
            if !hit.any() {
                return;
            }
            let at = scene.aggregate.interactions(rays, &hits, hit);
            let seen = scene.looks.of(at.object);
            if (hit & seen.glows).any() {
                let (radiance, light_pdf) = self.lights.emitted(&from, &wi, &at, seen.lamp, hit & seen.glows);
                wave.gather(paths, radiance * self.scatter_share(segments.pdf, light_pdf), hit & seen.glows);
            }

            let (going, textured) = (hit & paths.depth.below(self.max_depth()), seen.textured.bits());
            let surface = |lane| scene.aggregate.surface(&hits, &at, lane, textured >> lane & 1 == 1);
            let sorted = scene.looks.palette.sort(seen.material, [at.normal, -wi], going, surface, general);
            let vertices = self.plan(paths, &sorted, at.departures(&hits), wave.rated);
            let alive = sorted.lit & vertices.light_rate.max(vertices.scatter_rate).above(0.0);
            keep(general, sorted.lit & sorted.family.is(Family::General as u32), alive);
            for (family, waiting) in (0..).zip(&mut wave.vertices) {
                if (alive & sorted.family.is(family)).any() {
                    waiting.push(&vertices, alive & sorted.family.is(family));
                }
            }
        });
    }

    /// Decides how many draws each vertex gets.
    #[inline(always)]
    fn plan<S: Simd>(
        &self,
        paths: &Paths<S>,
        sorted: &Sorted<S>,
        departures: Departures<S>,
        rated: bool,
    ) -> Vertices<S> {
        let (one, rough, none) =
            (Floats::splat(sorted.lit.simd(), 1.0), sorted.rough, Uints::splat(sorted.lit.simd(), 0));
        let strength = paths.throughput.times(sorted.points.color).max_element() * (1.0 / ROULETTE_THROUGHPUT);
        let (mut light, mut scatter) = (one, paths.primary.select(one, strength.max(0.05).min(1.0)));
        let (mut site, mut guided) = (none + NO_SITE, one.constant(0.0));
        if let Some(field) = self.field {
            let last = (paths.depth + 1).is(self.max_depth());
            let advice = field.advise(departures.position, sorted, [paths.primary, last], paths.throughput);
            (site, guided) = (rough.select(advice.site, NO_SITE), rough.select(advice.guided, 0.0));
            if rated {
                [light, scatter] = advice.rates;
            }
        }
        // A mirror has nothing to choose from, and no light sample can reach it.
        light = (rough & Mask::splat(one.simd(), !self.lights.is_empty())).select(light, 0.0);
        scatter = rough.select(scatter, 1.0);
        if (sorted.lit & paths.depth.above(DEEP)).any() {
            scatter = paths.depth.above(DEEP).select(scatter.min(1.0 - 2.0 / paths.depth.to_floats()), scatter);
        }
        if (sorted.lit & (scatter.below(1.0) | light.below(1.0) & light.above(0.0))).any() {
            // This is the scattered ray's own first number, so that the rays that survive are still stratified.
            let [u, _] = paths.address.split(one, none).branch(Purpose::Scatter).square();
            (light, scatter) = (u.below(light).select(light, 0.0), u.below(scatter).select(scatter, 0.0));
        }
        Vertices {
            paths: *paths,
            points: sorted.points,
            departures,
            site,
            guided,
            light_rate: light,
            scatter_rate: scatter,
            round: none,
        }
    }

    /// Makes one draw of each technique at a batch of vertices. Those that have more to make wait again.
    #[inline(never)]
    fn shade<S: Simd>(&self, simd: S, family: Family, wave: &mut Wave, general: &mut Vec<Bsdf<'a>>) {
        outlined!(simd, {
            let (at, active): (Vertices<S>, _) = wave.vertices[family as usize].pop(simd);
            let bsdfs = Bsdfs::new(&self.scene.looks.palette, family, &at.points, active, general);
            let (vertex, round) = (Vertex::new(self, &at, &bsdfs), at.round.to_floats());
            if (active & at.light_rate.above(round)).any() {
                vertex.sample_light(active & at.light_rate.above(round), wave);
            }
            if (active & at.scatter_rate.above(round)).any() {
                vertex.scatter(active & at.scatter_rate.above(round), wave);
            }
            let again = active & at.light_rate.max(at.scatter_rate).above(round + 1.0);
            if family == Family::General {
                keep(general, active, again);
            }
            if again.any() {
                wave.vertices[family as usize].push(&Vertices { round: at.round + 1, ..at }, again);
            }
        });
    }

    #[inline(always)]
    fn max_depth(&self) -> u32 {
        self.scene.description().max_depth.unwrap_or(u32::MAX)
    }

    /// The part of a light that goes to a scattered ray that hits it. Light sampling gets the rest.
    #[inline(always)]
    fn scatter_share<S: Simd>(&self, pdf: Floats<S>, light_pdf: Floats<S>) -> Floats<S> {
        let shared =
            if let Strategy::Light = self.strategy { pdf.constant(0.0) } else { power_heuristic(pdf, light_pdf) };
        (pdf.above(0.0) & light_pdf.above(0.0)).select(shared, 1.0)
    }
}

/// The last of `general` belong to the lanes of `owners`. Drops those that are not `kept`, as their stack does.
#[inline(always)]
fn keep<S: Simd>(general: &mut Vec<Bsdf>, owners: Mask<S>, kept: Mask<S>) {
    let first = general.len() - owners.count();
    let mut end = first;
    for (place, lane) in (first..).zip(owners.lanes()) {
        if kept.has(lane) {
            general.swap(end, place);
            end += 1;
        }
    }
    general.truncate(end);
}
