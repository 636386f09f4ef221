//! The textbook loop: one path at a time, in the first lane, over the same steps as the wavefront.

use super::state::{Segments, Shadows};
use super::tracer::Tracer;
use super::wave::Wave;
use crate::geometry::{Query, WithRays};
use crate::simd::{Mask, Simd, blank, dispatch};

impl Tracer<'_> {
    /// As [`Tracer::trace`], several times slower.
    pub(in crate::render) fn trace_one_by_one(&self, wave: &mut Wave) {
        for sample in 0..self.begin(wave) {
            dispatch!(self.level, simd => self.follow(simd, sample, wave));
        }
        wave.finish();
    }

    #[inline(always)]
    fn follow<S: Simd>(&self, simd: S, sample: usize, wave: &mut Wave) {
        let (lane, (path, mut ray)) = (Mask::first(simd, 1), wave.starts.batch(simd, sample, &self.scene.viewpoint));
        let mut segment = Segments::given(path, &ray);
        loop {
            let hits = self.scene.intersect(&ray, lane, segment.paths.depth[0] == 1, &mut wave.sink.stacks);
            // Add emission, and play roulette.
            self.extend(&segment, &mut Query { rays: ray, active: lane, hits }, &mut blank(simd), wave);
            while let Some(mut vertex) = wave.pop_vertex(simd) {
                // Sample a light and scatter: once, unless the path splits.
                while (lane & vertex.quota.is_open()).any() {
                    self.bounce(&mut vertex, lane, wave);
                    if let Some(shadow) = wave.shadows.pop_one::<S, Shadows<S>>(simd) {
                        self.cast(&[shadow], &mut [Query::new(shadow.rays, lane)], &mut wave.sink);
                    }
                }
            }
            let Some(next): Option<Segments<S>> = wave.segments.pop_one(simd) else { return };
            (segment, ray) = (next, next.rays());
        }
    }
}
