//! Where paths leave their light.

use super::branches::Branches;
use super::log::DrawLog;
use super::state::{Paths, VertexQueue};
use crate::bsdf::Rgb;
use crate::geometry::Stacks;
use crate::simd::{Mask, Simd, Uints, Vectors};

#[derive(Default)]
pub(in crate::render) struct Sink {
    /// Each sample's estimate, and then the light of any branches.
    pub radiance: Vec<Rgb>,
    /// Whether the samples have an importance, by which learned rates can go.
    pub rated: bool,
    pub log: Option<DrawLog>,
    pub stacks: Stacks,
    pub branches: Branches,
    /// Vertices in media, which rays have left on their way.
    pub(super) collisions: VertexQueue,
}

impl Sink {
    /// Adds light to some camera samples.
    #[inline(always)]
    pub(super) fn deposit<S: Simd>(&mut self, samples: Uints<S>, light: Vectors<S>, active: Mask<S>) {
        for lane in active.lanes() {
            self.radiance[samples[lane] as usize] += light.get(lane);
        }
    }

    /// Notes that the paths' latest rays have left the scene.
    #[inline(always)]
    pub(super) fn escape<S: Simd>(&mut self, paths: &Paths<S>, active: Mask<S>, to_sky: Mask<S>) {
        if let Some(log) = &mut self.log {
            log.escape(&paths.draw, active, to_sky);
        }
    }

    /// Adds light that the paths' latest rays have found.
    #[inline(always)]
    pub(super) fn gather<S: Simd>(&mut self, paths: &Paths<S>, radiance: Vectors<S>, active: Mask<S>) {
        self.deposit(paths.sample, paths.throughput.times(radiance), active);
        if let Some(log) = &mut self.log {
            log.credit(&paths.draw, &radiance, active);
        }
    }
}
