//! The steps of `path` with every lane full: paths wait in queues between the steps until a batch of them is ready.

use std::ops::Range;

use super::sink::Sink;
use super::state::{Segments, Vertices};
use super::strategy::Vertex;
use super::tracer::Tracer;
use super::wave::{SegmentQueue, Wave};
use crate::bsdf::Rgb;
use crate::geometry::Rays;
use crate::mc::hash;
use crate::simd::{LANES, Mask, Simd, Uints, dispatch, outlined};

/// With this many lanes in use, the idle ones cost less than a trip through a queue.
const NEARLY_FULL: usize = 12;

impl Tracer<'_> {
    /// Adds some samples of a pixel to a wave.
    pub(in crate::render) fn launch(
        &self,
        wave: &mut Wave,
        pixel: usize,
        samples: Range<u64>,
        importance: Option<Rgb>,
    ) {
        let (width, key) = (self.scene.size()[0], hash(self.seed, pixel as u64));
        wave.add([pixel as u32 % width, pixel as u32 / width], self.sampler, key, samples, importance);
    }

    /// Readies a wave, and returns the number of paths to start.
    pub(in crate::render) fn begin(&self, wave: &mut Wave) -> usize {
        wave.starts.pad();
        wave.starts.nesting = self.scene.nesting;
        wave.vertices.resize_with(self.scene.material_table.classes(), Default::default);
        if self.max_depth == 0 { 0 } else { wave.sink.radiance.len() }
    }

    /// Follows the wave's paths to their ends.
    pub(in crate::render) fn trace(&self, wave: &mut Wave) {
        let count = self.begin(wave);
        dispatch!(self.level, simd => self.run(simd, count, wave));
        wave.finish();
    }

    /// Takes whichever step has a full batch, starts new paths when none has, and at last takes the fullest.
    #[inline(always)]
    fn run<S: Simd>(&self, simd: S, count: usize, wave: &mut Wave) {
        let mut started = 0;
        loop {
            let (rays, (class, vertices)) = (wave.segments.ready(), wave.fullest_class());
            if rays.max(vertices) < LANES && started < count {
                let (paths, rays) = wave.starts.batch(simd, started, &self.scene.viewpoint);
                self.extend_queued(&Segments::given(paths, &rays), &rays, Mask::first(simd, count - started), wave);
                started += LANES;
            } else if rays >= vertices.clamp(1, LANES) {
                let (segments, active): (Segments<S>, _) = wave.segments.pop(simd);
                self.extend_queued(&segments, &segments.rays(), active, wave);
            } else if vertices > 0 {
                let (mut at, active): (Vertices<S>, _) = wave.queue(class).pop(simd);
                self.bounce(&mut at, active, &mut wave.sink, &mut wave.segments);
                wave.enqueue(class, &at, active);
            } else {
                return;
            }
        }
    }

    #[inline(always)]
    fn extend_queued<S: Simd>(&self, segments: &Segments<S>, rays: &Rays<S>, active: Mask<S>, wave: &mut Wave) {
        let mut arrived = self.extend(segments, rays, active, &mut wave.sink);
        let Some((at, class)) = &mut arrived else { return };
        let open = at.quota.is_open();
        let mut left = open;
        while let Some(lane) = left.lanes().next() {
            let alike = left & class.is(class[lane]);
            if alike.count() >= NEARLY_FULL && alike.bits() == open.bits() {
                self.bounce(at, alike, &mut wave.sink, &mut wave.segments);
            }
            wave.enqueue(class[lane] as usize, at, alike);
            left = left & !alike;
        }
    }

    /// [`Tracer::arrive`], compiled once. Returns the vertices, and the class of each.
    #[inline(never)]
    pub(in crate::render) fn extend<S: Simd>(
        &self,
        segments: &Segments<S>,
        rays: &Rays<S>,
        active: Mask<S>,
        sink: &mut Sink,
    ) -> Option<(Vertices<S>, Uints<S>)> {
        outlined!(active.simd(), self.arrive(segments, rays, active, sink))
    }

    /// Makes a round of draws at vertices of one class, and more while most of them split. Queues the scattered rays.
    #[inline(never)]
    pub(super) fn bounce<S: Simd>(
        &self,
        at: &mut Vertices<S>,
        active: Mask<S>,
        sink: &mut Sink,
        rays: &mut SegmentQueue,
    ) {
        outlined!(active.simd(), {
            let mut quota = at.quota;
            self.shade(
                at,
                active,
                #[inline(always)]
                |vertex| loop {
                    let (vertex, [lights, scatters]) = (Vertex { round: quota.round, ..*vertex }, quota.due());
                    if (active & lights).any() {
                        vertex.sample_light(active & lights, sink);
                        vertex.sample_manifolds(active & lights, sink);
                    }
                    if (active & scatters).any() {
                        let (segments, going) = vertex.scatter(active & scatters, sink);
                        rays.push(&segments, going);
                    }
                    quota.round = quota.round + 1;
                    if (active & quota.is_open()).count() < NEARLY_FULL || rays.is_crowded() {
                        break;
                    }
                },
            );
            at.quota.round = quota.round;
        });
    }
}
