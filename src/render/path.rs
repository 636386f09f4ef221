//! The path loop: intersect, add emission, sample a light, scatter, and play roulette.
//!
//! A vertex makes a random number of draws of each technique, whose mean is its *rate*, and divides them by that rate.
//! A rate below 1 is Russian roulette and one above it is splitting; any positive rate leaves the mean unchanged.

use std::ops::Range;

use fearless_simd::{Level, Simd};
use glam::Vec2;

use super::learn::{Field, Stage};
use super::sequence::Address;
use super::vertex::Vertex;
use super::wave::{Path, Wave, Yield};
use super::{Sampler, Settings, Strategy};
use crate::bsdf::Rgb;
use crate::geometry::{Hit, Ray};
use crate::light::{LightSampler, Receiver};
use crate::mc::{dispatch, hash, power_heuristic};
use crate::scene::Scene;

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
        let Settings { strategy, sampler, seed } = settings;
        let lights = scene.lights.sampler(strategy.coverage());
        Self { scene, strategy, lights, field, level: Level::new(), sampler: *sampler, seed: *seed }
    }

    /// Adds some samples of a pixel to a wave.
    pub fn launch(&self, wave: &mut Wave, pixel: usize, samples: Range<u64>, importance: Rgb) {
        let width = self.scene.size()[0];
        let place = Vec2::new((pixel as u32 % width) as f32, (pixel as u32 / width) as f32);
        let key = hash(self.seed, pixel as u64);
        dispatch!(self.level, simd => for index in samples {
            let address = Address::new(self.sampler, key, index);
            let [film, lens] = address.numbers(simd);
            let ray = self.scene.viewpoint.ray(place, film.uniforms.square, lens.uniforms.square);
            wave.launch(ray, address.branch(0), importance);
        });
    }

    /// Follows the wave's paths to their ends. Its rays are segment `first_depth` of them.
    pub fn trace(&self, wave: &mut Wave, first_depth: u32) {
        let max_depth = self.scene.description().max_depth.unwrap_or(u32::MAX);
        for depth in first_depth..=max_depth {
            if wave.out.next.rays.is_empty() {
                break;
            }
            std::mem::swap(&mut wave.current, &mut wave.out.next);
            wave.out.next.clear();
            self.scene.intersect(&wave.current.rays, depth == 1, &mut wave.hits);
            let Wave { current, hits, out } = wave;
            dispatch!(self.level, simd => for ((ray, path), hit) in current.rays.iter().zip(&current.loads).zip(&*hits) {
                self.shade(simd, ray, path, hit, [depth, max_depth], out);
            });
            self.scene.occlude(&wave.out.shadows.rays, &mut wave.hits);
            wave.settle_shadows();
        }
        wave.out.next.clear();
        wave.settle_trail();
    }

    /// One vertex of one path.
    #[inline(always)]
    fn shade<S: Simd>(
        &self,
        simd: S,
        ray: &Ray,
        path: &Path,
        hit: &Hit,
        [depth, max_depth]: [u32; 2],
        out: &mut Yield,
    ) {
        let (wo, from) = (-ray.direction, Receiver { position: ray.origin, normal: path.normal });
        if hit.is_miss() {
            if depth > 1 || !self.scene.description().hide_emitters {
                let share = |light_pdf| path.pdf.map_or(1.0, |pdf| self.scatter_share(pdf, light_pdf));
                out.gather(path, self.lights.background(simd, &from, ray.direction, share));
            }
            return;
        }
        let (at, look) = self.scene.interaction(ray, hit);
        if let Some(light) = look.first_light.map(|first| first + at.face)
            && let Some(radiance) = self.scene.lights.local[light as usize].emitted(&at, wo)
        {
            let share = match path.pdf {
                Some(pdf) => self.scatter_share(pdf, self.lights.pdf(simd, &from, light, at.position)),
                None => 1.0,
            };
            out.gather(path, radiance * share);
        }
        if depth == max_depth {
            return;
        }
        let Some(bsdf) = &self.scene.material(look).bsdf(&at.surface, wo) else { return };
        let stage = Stage::of(path.primary, depth + 1 == max_depth);
        let vertex = Vertex::new(self, path, &at, bsdf, wo, stage);

        let [light_rate, scatter_rate] = vertex.rates(depth, out.importance[path.sample as usize]);
        let mut address = path.address;
        let [mut light, mut scatter] = address.numbers(simd);
        // Rounding the rate up or down at random gives a whole number with that mean.
        let (mut lights, mut scatters) = (light_rate - light.roulette, scatter_rate - scatter.roulette);
        loop {
            if lights > 0.0 {
                vertex.sample_light(simd, light.uniforms, light_rate, out);
            }
            if scatters > 0.0 {
                vertex.scatter(simd, scatter.uniforms, scatter_rate, address.branch(0), out);
            }
            (lights, scatters) = (lights - 1.0, scatters - 1.0);
            if lights <= 0.0 && scatters <= 0.0 {
                return;
            }
            address = address.branch(1);
            [light, scatter] = address.numbers(simd);
        }
    }

    /// The part of a light that goes to a scattered ray that hits it. Light sampling gets the rest.
    #[inline(always)]
    pub fn scatter_share(&self, pdf: f32, light_pdf: f32) -> f32 {
        match self.strategy {
            Strategy::Light => f32::from(light_pdf == 0.0),
            _ => power_heuristic(pdf, light_pdf),
        }
    }
}
