//! The textbook loop: one path at a time, in the first lane, over the same steps as the wavefront.

use super::state::Segments;
use super::tracer::Tracer;
use super::wave::Wave;
use crate::simd::{Mask, Simd, dispatch};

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
            // Intersect, add emission, and play roulette.
            let mut surface = self.extend(&segment, &ray, lane, &mut wave.sink).map(|(vertex, _)| vertex);
            while let Some(mut vertex) = surface.take().or_else(|| wave.sink.collisions.pop_one(simd)) {
                // Sample a light and scatter: once, unless the path has ended or splits.
                while vertex.quota.is_open().any() {
                    self.bounce(&mut vertex, lane, &mut wave.sink, &mut wave.segments);
                }
            }
            let Some(next): Option<Segments<S>> = wave.segments.pop_one(simd) else { return };
            (segment, ray) = (next, next.rays());
        }
    }
}
