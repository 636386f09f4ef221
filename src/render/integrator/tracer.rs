//! A scene and a way to sample it.

use super::links::are_cheap;
use crate::bsdf::Directions;
use crate::light::{Coverage, LightSampler};
use crate::mc::hash;
use crate::render::bidirectional::{LightPaths, LightTracer};
use crate::render::learn::{Field, SUN_RADIANCE};
use crate::render::{Distances, Heuristic, Sampler, Settings, Strategy};
use crate::scene::Scene;
use crate::simd::Level;

/// A [`Strategy`] is no more than its directions, the lights that it samples, and its heuristic.
#[derive(Clone, Copy)]
pub(in crate::render) struct Tracer<'a> {
    pub scene: &'a Scene,
    /// They are mixed with a guide where one has been learned.
    pub directions: &'a Directions,
    pub lights: LightSampler<'a>,
    /// The light samples that are resampled to one.
    pub candidates: u32,
    /// Without one, light samples take all the light that they can find.
    pub heuristic: Option<Heuristic>,
    pub distances: Distances,
    /// What has been learned of the scene, if anything.
    pub field: Option<&'a Field>,
    /// Those that are traced beside it, and take their share of the light.
    pub light_paths: Option<&'a LightPaths>,
    /// Whether the paths of a batch share the light of their second vertices.
    pub reuses: bool,
    /// The most radiance of a distant light that they share whole.
    pub brightest_shared: f32,
    pub max_depth: u32,
    pub level: Level,
    pub sampler: Sampler,
    pub seed: u64,
}

impl<'a> Tracer<'a> {
    pub fn light_tracer(&self) -> Option<LightTracer<'a>> {
        self.light_paths.filter(|paths| paths.per_sample > 0).map(|paths| self.tracer_of(paths))
    }

    pub fn tracer_of(&self, paths: &'a LightPaths) -> LightTracer<'a> {
        let key = hash(self.seed, u64::MAX - 2);
        LightTracer { scene: self.scene, paths, directions: self.directions, sampler: self.sampler, key }
    }

    pub fn new(scene: &'a Scene, settings: &'a Settings, field: Option<&'a Field>) -> Self {
        let (base, options) = (settings.strategy.base(), settings.strategy.options());
        let coverage = match base {
            Strategy::Uniform | Strategy::Cosine | Strategy::Lobe => Coverage::Unreachable,
            Strategy::Light => Coverage::All,
            _ => Coverage::Uneven,
        };
        let heuristic = options.heuristic.or((*base != Strategy::Light).then_some(Heuristic::Power));
        Self {
            scene,
            directions: settings.strategy.directions(),
            lights: scene.lights.sampler(coverage, settings.strategy.lights()),
            candidates: options.candidates.map_or(1, |count| count.get().into()),
            heuristic,
            distances: options.distances.unwrap_or_default(),
            field,
            light_paths: None,
            reuses: false,
            brightest_shared: if are_cheap(scene) {
                f32::INFINITY
            } else {
                SUN_RADIANCE * scene.lights.distant_irradiance()
            },
            max_depth: scene.max_depth(),
            level: Level::new(),
            sampler: settings.sampler,
            seed: settings.seed,
        }
    }
}
