//! A scene and a way to sample it.

use crate::bsdf::{Blind, DirectionSampler};
use crate::light::{Coverage, LightSampler};
use crate::render::learn::Field;
use crate::render::settings::{Sampler, Settings, Strategy};
use crate::scene::Scene;
use crate::simd::Level;

/// Where scattered directions come from.
#[derive(Clone, Copy)]
pub(in crate::render) enum Directions<'a> {
    Blind(Blind),
    /// The material's own lobes, mixed with a guide where one has been learned.
    Lobes,
    Custom(&'a dyn DirectionSampler),
}

/// How light samples and scattered rays share a light that both can find.
#[derive(Clone, Copy)]
pub(in crate::render) enum Heuristic {
    Power,
    LightsOnly,
}

/// A [`Strategy`] is no more than its directions, the lights that it samples, and its heuristic.
#[derive(Clone, Copy)]
pub(in crate::render) struct Tracer<'a> {
    pub scene: &'a Scene,
    pub directions: Directions<'a>,
    pub lights: LightSampler<'a>,
    pub heuristic: Heuristic,
    /// What has been learned of the scene, if anything.
    pub field: Option<&'a Field>,
    pub max_depth: u32,
    pub level: Level,
    pub sampler: Sampler,
    pub seed: u64,
}

impl<'a> Tracer<'a> {
    pub fn new(scene: &'a Scene, settings: &'a Settings, field: Option<&'a Field>) -> Self {
        let (directions, coverage, heuristic) = match &settings.strategy {
            Strategy::Uniform => (Directions::Blind(Blind::Uniform), Coverage::Unreachable, Heuristic::Power),
            Strategy::Cosine => (Directions::Blind(Blind::Cosine), Coverage::Unreachable, Heuristic::Power),
            Strategy::Lobe => (Directions::Lobes, Coverage::Unreachable, Heuristic::Power),
            Strategy::Light => (Directions::Lobes, Coverage::All, Heuristic::LightsOnly),
            Strategy::Mis | Strategy::Guided | Strategy::Auto => {
                (Directions::Lobes, Coverage::Uneven, Heuristic::Power)
            }
            Strategy::Custom { sampler, .. } => {
                (Directions::Custom(&**sampler), Coverage::Unreachable, Heuristic::Power)
            }
        };
        Self {
            scene,
            directions,
            lights: scene.lights.sampler(coverage),
            heuristic,
            field,
            max_depth: scene.description().max_depth.unwrap_or(u32::MAX),
            level: Level::new(),
            sampler: settings.sampler,
            seed: settings.seed,
        }
    }
}
