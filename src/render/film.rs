//! What each pixel keeps of its samples.

use std::ops::Range;
use std::sync::atomic::{AtomicBool, Ordering};

use glam::{DVec3, DVec4, Vec4};
use rayon::prelude::*;

use super::bidirectional::Splats;
use super::integrator::{Tracer, WAVE_PATHS, Wave};
use super::interleaving::Interleaving;
use crate::bsdf::{Rgb, luminance};
use crate::mc::Moments;

/// A pixel's samples are summed in this many blocks of consecutive indices, from which its error is estimated.
pub(super) const BLOCKS: usize = 8;
/// A pass is cut into about this many tasks. Their bounds decide how sums are rounded, so threads have no say in them.
const TASKS: u64 = 512;

/// Some samples of one pixel's sequence.
#[derive(Clone, Copy, Debug, Default, PartialEq)]
pub(super) struct Pixel {
    /// The indices below its end that it lacks, since other shards draw them.
    pub skipped: u64,
    pub count: u64,
    /// [`Pixel::moments`] in the fewest bytes, since these are most of a large render's memory.
    pub mean: [f64; 3],
    pub m2: [f32; 4],
    /// Block `b` sums the samples whose index over [`Pixel::block_size`] is `b`.
    pub blocks: [[f32; 3]; BLOCKS],
}

impl Pixel {
    /// Of red, green, blue and luminance.
    pub fn moments(&self) -> Moments<4> {
        let [r, g, b] = self.mean;
        let y = DVec3::from(self.mean).dot(DVec3::from([Rgb::X, Rgb::Y, Rgb::Z].map(|color| luminance(color).into())));
        Moments { count: self.count, mean: [r, g, b, y], m2: self.m2.map(f64::from) }
    }

    fn set_moments(&mut self, Moments { count, mean: [r, g, b, _], m2 }: Moments<4>) {
        (self.count, self.mean, self.m2) = (count, [r, g, b], m2.map(|m2| m2 as f32));
    }

    /// The index after its last sample.
    pub fn end(&self) -> u64 {
        self.skipped + self.count
    }

    /// A power of two, so that each block is stratified in itself.
    pub fn block_size(&self) -> u64 {
        block_size(self.end())
    }

    /// Joins blocks in pairs until there is room for the indices below `end`.
    fn widen(&mut self, end: u64) {
        for _ in self.block_size().ilog2()..block_size(end).ilog2() {
            let sum = |block: usize| self.blocks.get(block).map_or(Rgb::ZERO, |&sum| Rgb::from(sum));
            self.blocks = std::array::from_fn(|block| (sum(2 * block) + sum(2 * block + 1)).into());
        }
    }

    /// Adds samples that it lacks.
    pub fn merge(&mut self, mut next: Self) {
        let end = self.end().max(next.end());
        self.widen(end);
        next.widen(end);
        for (sum, more) in self.blocks.iter_mut().zip(next.blocks) {
            *sum = (Rgb::from(*sum) + Rgb::from(more)).into();
        }
        let mut moments = self.moments();
        moments.merge(&next.moments());
        self.set_moments(moments);
        self.skipped = end - self.count;
    }

    /// Adds the samples from the index `start` on.
    pub fn add(&mut self, start: u64, samples: &[Rgb]) {
        let count = samples.len() as u64;
        let mut next = Self { skipped: start, ..Self::default() };
        let (size, mut sum, mut rest) = (block_size(start + count), DVec3::ZERO, samples);
        while !rest.is_empty() {
            let index = start + count - rest.len() as u64;
            let (run, later) = rest.split_at((size - (index & (size - 1))).min(rest.len() as u64) as usize);
            let part = run.iter().fold(DVec4::ZERO, |sum, sample| sum + sample.extend(0.0).as_dvec4()).truncate();
            next.blocks[(index >> size.ilog2()) as usize] = part.as_vec3().into();
            (sum, rest) = (sum + part, later);
        }
        let mean = sum / count as f64;
        let gaps = samples.iter().map(|sample| *sample - mean.as_vec3a()).map(|gap| gap.extend(luminance(gap)));
        (next.count, next.mean) = (count, mean.into());
        next.m2 = gaps.fold(Vec4::ZERO, |m2, gap| m2 + gap * gap).into();
        self.merge(next);
    }
}

fn block_size(end: u64) -> u64 {
    end.div_ceil(BLOCKS as u64).next_power_of_two()
}

/// Paths whose value was NaN or infinite. They count as zeros, so the image is wrong wherever there are some.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub struct Faults {
    /// How many.
    pub count: u64,
    /// The pixel, counted along the rows, and the sample of the first.
    pub first: Option<(usize, u64)>,
}

impl Faults {
    pub(super) fn then(self, later: Self) -> Self {
        Self { count: self.count + later.count, first: self.first.or(later.first) }
    }
}

/// What a pass asks of one pixel.
pub(super) struct Order {
    /// The samples that it should have afterwards.
    pub samples: Range<u64>,
    /// Which of those are this shard's, unless all are.
    pub interleaving: Option<Interleaving>,
    pub importance: Option<Rgb>,
}

impl Order {
    /// The samples that a pixel lacks.
    fn runs(&self, pixel: &Pixel) -> impl Iterator<Item = Range<u64>> + use<'_> {
        std::iter::successors(self.run_from(pixel.end()), |run| self.run_from(run.end))
    }

    /// The next of its samples from `index` on, as many as a wave holds.
    fn run_from(&self, index: u64) -> Option<Range<u64>> {
        let index = index.max(self.samples.start);
        let Range { start, end } = self.interleaving.map_or(index..u64::MAX, |own| own.run_from(index));
        (start < self.samples.end).then(|| start..end.min(self.samples.end).min(start + WAVE_PATHS as u64))
    }
}

/// Brings pixels, counted from `first`, up to their orders, which adds about `paths`, unless `stop` is set first.
/// Returns the paths traced, and those that were not finite.
pub(super) fn expose(
    first: usize,
    pixels: &mut [Pixel],
    tracer: &Tracer,
    paths: u64,
    stop: &AtomicBool,
    order: impl Fn(usize) -> Order + Sync,
) -> (u64, Faults) {
    let mut splats = None;
    // A band of the image is only traced to judge the noise of the camera's paths.
    if let Some(lights) =
        tracer.light_tracer().filter(|_| pixels.len() as u32 == tracer.scene.size().iter().product::<u32>())
    {
        let new = pixels.iter().enumerate().map(|(index, pixel)| order(index).runs(pixel).collect());
        let Some(traced) = Splats::trace(lights, new, stop) else { return Default::default() };
        splats = Some(traced);
    }
    let task_pixels = pixels.len().div_ceil((paths / (2 * WAVE_PATHS as u64)).clamp(2, TASKS) as usize);
    let tasks = pixels.par_chunks_mut(task_pixels).with_max_len(1).enumerate();
    let exposed = tasks.map(|(task, pixels)| {
        WAVE.with_borrow_mut(|wave| {
            let mut exposure = Exposure {
                pixels,
                offset: first + task * task_pixels,
                wave,
                splats: splats.as_ref().map_or(&[][..], |splats| splats.onward(task * task_pixels)).iter(),
                runs: Vec::new(),
                paths: 0,
                faults: Faults::default(),
            };
            exposure.fill(tracer, stop, &order);
            (exposure.paths, exposure.faults)
        })
    });
    exposed.reduce(Default::default, |a, b| (a.0 + b.0, a.1.then(b.1)))
}

thread_local! {
    static WAVE: std::cell::RefCell<Wave> = std::cell::RefCell::default();
}

/// One task's share of a pass.
struct Exposure<'a> {
    pixels: &'a mut [Pixel],
    offset: usize,
    wave: &'a mut Wave,
    /// What light paths add to its samples, in order, if there are any.
    splats: std::slice::Iter<'a, [f32; 3]>,
    /// The pixel and indices of each run of samples in the wave.
    runs: Vec<(usize, Range<u64>)>,
    paths: u64,
    faults: Faults,
}

impl Exposure<'_> {
    fn fill(&mut self, tracer: &Tracer, stop: &AtomicBool, order: impl Fn(usize) -> Order) {
        for place in (0..self.pixels.len()).take_while(|_| !stop.load(Ordering::Relaxed)) {
            let order = order(self.offset + place);
            for run in order.runs(&self.pixels[place]) {
                tracer.launch(self.wave, self.offset + place, run.clone(), order.importance);
                self.runs.push((place, run));
                if self.wave.sink.radiance.len() >= WAVE_PATHS {
                    self.flush(tracer);
                }
            }
        }
        self.flush(tracer);
    }

    fn flush(&mut self, tracer: &Tracer) {
        tracer.trace(self.wave);
        let mut samples = &mut self.wave.sink.radiance[..];
        samples.iter_mut().zip(&mut self.splats).for_each(|(sample, &light)| *sample += Rgb::from(light));
        self.paths += samples.len() as u64;
        for (place, indices) in self.runs.drain(..) {
            let (run, rest) = samples.split_at_mut((indices.end - indices.start) as usize);
            // A sum that is finite spares a look at each.
            let suspects = if run.iter().sum::<Rgb>().is_finite() { 0..0 } else { indices.clone() };
            for (index, sample) in suspects.zip(run.iter_mut()).filter(|(_, sample)| !sample.is_finite()) {
                self.faults = self.faults.then(Faults { count: 1, first: Some((self.offset + place, index)) });
                *sample = Rgb::ZERO;
            }
            self.pixels[place].add(indices.start, run);
            samples = rest;
        }
        self.wave.clear();
    }
}
