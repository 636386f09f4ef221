//! Guides that learn from photons (Vorba et al. 2014).
//!
//! A camera path finds a small light behind glass once in thousands of draws, too seldom to learn from. Photons find the way
//! at once. Each counts as the draws that the camera's paths would make toward it, judged by how many of those pass nearby.
//! The guides then lead real draws there. No photon's light reaches the image.

use std::f32::consts::PI;
use std::ops::Range;

use glam::Vec3A;
use rayon::prelude::*;

use super::field::Field;
use super::statistics::Observation;
use super::tuning::{
    BROAD_PDF, DRAWS_IN_A_VOXEL, HARD_PATHS, HARD_RADIANCE, LEAST_CAUSTICS, LEAST_PHOTONS, PHOTONS_A_PATH,
    TRIAL_PHOTONS, VOXELS,
};
use crate::mc::hash;
use crate::render::bidirectional::{Landing, LightPaths};
use crate::render::integrator::{Draw, NO_DRAW, Tracer};
use crate::render::technique::Technique;
use crate::scene::Scene;

const TASK_PHOTONS: u64 = 256;

pub(super) struct Caustics {
    paths: LightPaths,
    /// The side of a voxel.
    side: f32,
    /// By a hash of the voxel: the draws there in the first sweep, each counted by its albedo.
    draws: Vec<f32>,
    /// The paths of that sweep.
    sweep: f32,
}

/// Where a draw of the first sweep was made.
#[derive(Clone, Copy)]
pub(super) struct Probe {
    voxel: u32,
    albedo: f32,
}

impl Caustics {
    /// For a first sweep of this many paths. `None` if nothing could cast a caustic.
    pub fn new(scene: &Scene, sweep: usize) -> Option<Self> {
        let (paths, sweep) = (LightPaths::for_caustics(scene)?, sweep as f32);
        let pixels = scene.size().map(|side| side as f32).iter().product::<f32>();
        let side = (paths.footprint * pixels * DRAWS_IN_A_VOXEL / sweep).sqrt();
        Some(Self { paths, side, draws: vec![0.0; VOXELS], sweep })
    }

    fn voxel(&self, position: Vec3A) -> usize {
        let place = (position / self.side).floor().as_ivec3().as_uvec3().as_u64vec3();
        hash(place.x << 32 | place.y, place.z) as usize % VOXELS
    }

    /// Unless the draw would gain nothing from a guide. At the camera's first hit, any light paths bring the caustics.
    pub fn probe(&self, tracer: &Tracer, draw: &Draw) -> Option<Probe> {
        let is_covered = draw.parent == NO_DRAW && tracer.light_paths.is_some();
        let is_matte = draw.technique == Technique::Scatter && draw.pdf > 0.0 && draw.pdf < BROAD_PDF;
        let albedo = (draw.weight.element_sum() / 3.0).min(1.0);
        (is_matte && !is_covered).then(|| Probe { voxel: self.voxel(draw.position) as u32, albedo })
    }

    pub fn add(&mut self, Probe { voxel, albedo }: Probe) {
        self.draws[voxel as usize] += albedo;
    }

    /// Some photons, each with the light that it says the draws of one camera path get.
    fn trace(&self, tracer: &Tracer, photons: Range<u64>) -> impl Iterator<Item = (Landing, f32)> {
        let area = PI * self.side * self.side * self.sweep;
        let light = move |landing: &Landing| landing.power * self.draws[self.voxel(landing.position)] / area;
        let landings = tracer.tracer_of(&self.paths).landings(photons).into_iter();
        landings
            .map(move |landing| (landing, light(&landing)))
            .filter(|(landing, light)| (landing.radiance * light).is_normal())
    }

    /// Whether enough light is hard to find to be worth the training, in an image of this brightness and this many paths.
    pub fn matter(&self, tracer: &Tracer, brightness: f32, image_paths: f64) -> bool {
        let hard = |first: u64| {
            let found = self.trace(tracer, first..first + TASK_PHOTONS);
            found.filter(|(landing, _)| landing.radiance > HARD_RADIANCE * brightness).map(|(_, light)| light)
        };
        let firsts = (0..TRIAL_PHOTONS as usize).into_par_iter().step_by(TASK_PHOTONS as usize);
        let lights: Vec<f32> = firsts.flat_map_iter(|first| hard(first as u64)).collect();
        let share = lights.iter().sum::<f32>() / TRIAL_PHOTONS as f32 / brightness;
        lights.len() >= LEAST_PHOTONS
            && f64::from(share) > LEAST_CAUSTICS[0].max(LEAST_CAUSTICS[1] * HARD_PATHS / image_paths)
    }

    /// The photons that go with some paths of the training.
    pub fn observe(&self, tracer: &Tracer, field: &Field, paths: Range<usize>) -> impl Iterator<Item = Observation> {
        self.trace(tracer, paths.start as u64 * PHOTONS_A_PATH..paths.end as u64 * PHOTONS_A_PATH).map(
            move |(landing, light)| {
                Observation::of_photon(
                    field.matte_cell(landing.position, landing.normal),
                    &landing,
                    light / PHOTONS_A_PATH as f32,
                )
            },
        )
    }
}
