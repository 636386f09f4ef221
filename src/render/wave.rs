//! A few hundred paths that advance together, so that rays are traced in batches.

use glam::Vec3A;

use super::sequence::Address;
use crate::bsdf::Rgb;
use crate::geometry::{Hit, Ray};

/// Enough to fill the SIMD lanes after most paths have ended, and few enough to stay in the first caches.
pub(super) const WAVE_PATHS: usize = 256;
/// The parent of a draw at a camera ray's hit.
pub(super) const NO_DRAW: u32 = u32::MAX;

/// A path up to its latest ray.
#[derive(Clone, Copy, Debug)]
pub(super) struct Path {
    /// The product of f / pdf so far, roulette and splitting included.
    pub throughput: Rgb,
    /// The normal by which lights were chosen where the ray left.
    pub normal: Vec3A,
    pub address: Address,
    /// The density of the ray's direction, unless it left the camera or a delta lobe.
    pub pdf: Option<f32>,
    /// The part of the throughput that refraction will give back when the path leaves the glass.
    pub eta_scale: f32,
    /// Whether only delta lobes lie between it and the camera.
    pub primary: bool,
    /// The camera sample that it adds to.
    pub sample: u32,
    /// Its place in the trail.
    pub draw: u32,
}

/// Light that counts if its shadow ray is clear.
#[derive(Clone, Copy, Debug)]
pub(super) struct Pending {
    pub contribution: Rgb,
    pub sample: u32,
    pub draw: u32,
}

/// How a direction was found.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(super) enum Technique {
    Light,
    Scatter,
}

/// One direction drawn at a vertex, kept for learning and for the inspector.
#[derive(Clone, Copy, Debug)]
pub(super) struct Draw {
    pub position: Vec3A,
    pub wi: Vec3A,
    /// f / pdf, with the MIS weight of a light sample.
    pub weight: Rgb,
    /// The radiance found along `wi`.
    pub incoming: Rgb,
    /// The density of `wi`; 0 for a delta lobe or light, and for a draw that failed.
    pub pdf: f32,
    /// The density that the material's own lobes give it.
    pub lobe_pdf: f32,
    /// The expected number of such draws at the vertex.
    pub rate: f32,
    /// The work of this draw and all that followed from it, in scattered rays.
    pub cost: f32,
    pub parent: u32,
    pub sample: u32,
    pub site: Option<super::learn::Site>,
    pub primary: bool,
    pub technique: Technique,
}

impl Draw {
    /// Its one-sample estimate of the reflected radiance.
    pub fn value(&self) -> Rgb {
        self.weight * self.incoming
    }
}

/// Rays, each with what it carries.
pub(super) struct Queue<T> {
    pub rays: Vec<Ray>,
    pub loads: Vec<T>,
}

impl<T> Queue<T> {
    #[inline(always)]
    pub fn push(&mut self, ray: Ray, load: T) {
        self.rays.push(ray);
        self.loads.push(load);
    }

    pub fn clear(&mut self) {
        self.rays.clear();
        self.loads.clear();
    }
}

impl<T> Default for Queue<T> {
    fn default() -> Self {
        Self { rays: Vec::new(), loads: Vec::new() }
    }
}

/// What a wave's vertices produce.
#[derive(Default)]
pub(super) struct Yield {
    /// Each camera sample's estimate.
    pub radiance: Vec<Rgb>,
    /// How much a unit of each camera sample's radiance matters to the image's error.
    pub importance: Vec<Rgb>,
    pub next: Queue<Path>,
    pub shadows: Queue<Pending>,
    /// Every draw, parents first, where they are wanted.
    pub trail: Option<Vec<Draw>>,
}

impl Yield {
    /// Adds light that a path's latest ray has found.
    #[inline(always)]
    pub fn gather(&mut self, path: &Path, radiance: Rgb) {
        self.radiance[path.sample as usize] += path.throughput * radiance;
        if let Some(draw) = self.trail.as_mut().and_then(|trail| trail.get_mut(path.draw as usize)) {
            draw.incoming += radiance;
        }
    }
}

/// Working memory for [`Tracer::trace`](super::path::Tracer::trace), reused from wave to wave.
#[derive(Default)]
pub(super) struct Wave {
    pub current: Queue<Path>,
    pub hits: Vec<Hit>,
    pub out: Yield,
}

impl Wave {
    /// A wave that keeps its trail.
    pub fn recording() -> Self {
        Self { out: Yield { trail: Some(Vec::new()), ..Yield::default() }, ..Self::default() }
    }

    pub fn clear(&mut self) {
        self.out.radiance.clear();
        self.out.importance.clear();
        self.out.trail.iter_mut().for_each(Vec::clear);
    }

    /// Starts a sample along `ray`.
    #[inline(always)]
    pub fn launch(&mut self, ray: Ray, address: Address, importance: Rgb) {
        let sample = self.out.radiance.len() as u32;
        let (throughput, normal) = (Rgb::ONE, Vec3A::ZERO);
        let path =
            Path { throughput, normal, address, pdf: None, eta_scale: 1.0, primary: true, sample, draw: NO_DRAW };
        self.out.radiance.push(Rgb::ZERO);
        self.out.importance.push(importance);
        self.out.next.push(ray, path);
    }

    /// Adds the pending light that `hits` shows to be unblocked.
    pub fn settle_shadows(&mut self) {
        let Yield { radiance, shadows, trail, .. } = &mut self.out;
        for (pending, hit) in shadows.loads.iter().zip(&self.hits) {
            radiance[pending.sample as usize] +=
                Rgb::select(glam::BVec3A::splat(hit.is_miss()), pending.contribution, Rgb::ZERO);
        }
        if let Some(trail) = trail {
            for (pending, _) in shadows.loads.iter().zip(&self.hits).filter(|(_, hit)| !hit.is_miss()) {
                trail[pending.draw as usize].incoming = Rgb::ZERO;
            }
        }
        shadows.clear();
    }

    /// Carries radiance and cost from the ends of the paths back to the draws that led there.
    pub fn settle_trail(&mut self) {
        let Some(trail) = &mut self.out.trail else { return };
        for index in (0..trail.len()).rev() {
            let Draw { parent, rate, cost, .. } = trail[index];
            let estimate = trail[index].value() / rate;
            if let Some(parent) = trail.get_mut(parent as usize) {
                parent.incoming += estimate;
                parent.cost += cost;
            }
        }
    }
}
