//! The steps of `path` with every lane full: paths wait in queues between the steps until a batch of them is ready.

use std::ops::Range;
use std::slice::from_ref;

use super::state::{Segments, Shadows, Vertices};
use super::strategy::Vertex;
use super::tracer::Tracer;
use super::wave::Wave;
use crate::bsdf::Rgb;
use crate::geometry::Query;
use crate::mc::hash;
use crate::simd::{BATCHES, LANES, Mask, Simd, blank, dispatch, outlined};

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
        (wave.starts.nesting, wave.starts.sampler) = (self.scene.nesting, self.sampler);
        wave.vertices.resize_with(self.scene.material_table.classes(), Default::default);
        if self.max_depth == 0 { 0 } else { wave.sink.radiance.len().max(wave.starts.order.len()) }
    }

    /// Follows the wave's paths to their ends.
    pub(in crate::render) fn trace(&self, wave: &mut Wave) {
        let count = self.begin(wave);
        dispatch!(self.level, simd => self.run(simd, count, wave));
        wave.finish();
    }

    /// Takes whichever step has enough lanes, starts new paths when none has, and at last takes what is left. Among meshes,
    /// rays wait for several batches, whose steps through the hierarchy can then overlap.
    #[inline(always)]
    fn run<S: Simd>(&self, simd: S, count: usize, wave: &mut Wave) {
        let (batches, mut started, mut at) = (self.scene.aggregate.stream_batches(), 0, blank(simd));
        let (mut segments, mut lit): ([Segments<S>; BATCHES], [Shadows<S>; BATCHES]) =
            ([blank(simd); _], [blank(simd); _]);
        let samples = wave.sink.radiance.len() as u32;
        let mut stream = [Query::new(blank(simd), Mask::splat(simd, false)); BATCHES];
        loop {
            let ([waiting, shadows], (class, vertices)) =
                ([wave.segments.ready(), wave.shadows.ready()], wave.fullest_class());
            let (is_last, mut taken) = (started >= count, 0);
            if shadows >= batches * LANES || is_last && waiting + vertices == 0 && shadows > 0 {
                let taken = Query::take(&mut wave.shadows, &mut lit[..batches], &mut stream);
                self.cast(&lit[..taken], &mut stream[..taken], &mut wave.sink);
            } else if waiting >= batches * LANES || is_last && vertices == 0 && waiting > 0 {
                taken = Query::take(&mut wave.segments, &mut segments[..batches], &mut stream);
            } else if vertices >= LANES || is_last && vertices > 0 {
                let active = wave.queue(class).pop_into(simd, &mut at);
                self.bounce(&mut at, active, wave);
                wave.queue(class).push(&at, active & at.quota.is_open());
            } else if is_last {
                break;
            } else {
                while taken < batches && started < count {
                    let (paths, rays) = wave.starts.batch(simd, started, &self.scene.viewpoint);
                    segments[taken] = Segments::given(paths, &rays);
                    stream[taken] = Query::new(rays, paths.sample.below(samples));
                    (taken, started) = (taken + 1, started + LANES);
                }
            }
            if taken > 0 {
                self.scene.trace(&mut stream[..taken], segments[0].paths.depth[0] == 1, &mut wave.sink.stacks);
                for (segments, query) in segments.iter().zip(&mut stream[..taken]) {
                    self.extend(segments, query, &mut at, wave);
                }
            }
        }
        if self.reuses {
            self.reuse(simd, wave);
        }
    }

    /// Takes rays to their hits, and queues the vertices there, for which it needs room `at`.
    #[inline(never)]
    pub(in crate::render) fn extend<S: Simd>(
        &self,
        segments: &Segments<S>,
        query: &mut Query<S>,
        at: &mut Vertices<S>,
        wave: &mut Wave,
    ) {
        outlined!(query.active.simd(), {
            let Some(class) = self.arrive(segments, query, (at, &mut wave.sink)) else { return };
            let mut classes = at.quota.is_open().by(class);
            while let Some((class, mut alike)) = classes.next() {
                if alike.count() >= NEARLY_FULL && !classes.left.any() && !wave.is_crowded() {
                    self.bounce(at, alike, wave);
                    alike = alike & at.quota.is_open();
                }
                wave.queue(class as usize).push(at, alike);
            }
        });
    }

    /// Makes a round of draws at vertices of one class, and more while most of them split. Queues their rays.
    #[inline(never)]
    pub(super) fn bounce<S: Simd>(&self, at: &mut Vertices<S>, active: Mask<S>, wave: &mut Wave) {
        outlined!(active.simd(), {
            let mut quota = at.quota;
            self.shade(
                at,
                active,
                #[inline(always)]
                |vertex| loop {
                    let (vertex, [lights, scatters]) = (Vertex { round: quota.round, ..*vertex }, quota.due());
                    if (active & lights).any() {
                        let (shadows, aimed) = vertex.sample_light(active & lights, &mut wave.sink);
                        vertex.sample_manifolds(active & lights, &mut wave.sink);
                        if aimed.count() >= NEARLY_FULL && self.scene.aggregate.stream_batches() == 1 {
                            self.cast(from_ref(&shadows), &mut [Query::new(shadows.rays, aimed)], &mut wave.sink);
                        } else {
                            wave.shadows.push(&shadows, aimed);
                        }
                    }
                    if (active & scatters).any() {
                        let (segments, going) = vertex.scatter(active & scatters, &mut wave.sink);
                        wave.segments.push(&segments, going);
                    }
                    quota.round = quota.round + 1;
                    if (active & quota.is_open()).count() < NEARLY_FULL || wave.is_crowded() {
                        break;
                    }
                },
            );
            at.quota.round = quota.round;
        });
    }
}
