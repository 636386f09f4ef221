//! The light that a pass's light paths add to its samples.
//!
//! Every pixel divides all those paths among its new samples, in order. So a sample holds its camera path and a run of
//! light paths that no other sample of its pixel has, and the pixel's variance, ESS and interval need nothing more.

use std::ops::Range;
use std::sync::atomic::{AtomicBool, Ordering};

use rayon::prelude::*;

use super::light_paths::light_share;
use super::photons::LightTracer;
use crate::bsdf::Rgb;
use crate::mc::hash;

/// The paths of a task, and the tasks whose splats are held at once. Threads have no say in the order of the sums.
const TASK_PATHS: u64 = 2048;
const HELD_TASKS: usize = 256;
/// The samples are added to in up to this many parts at once.
const BANDS: usize = 64;

/// It is kept from pass to pass for its memory.
#[derive(Default)]
pub(in crate::render) struct Splats {
    /// Where each pixel's samples begin, and then where the last one's end.
    starts: Vec<usize>,
    samples: Vec<[f32; 3]>,
}

/// The samples that a pixel gets in a pass.
#[derive(Clone, Copy, Default, PartialEq)]
pub(in crate::render) struct NewSamples {
    first: u64,
    end: u64,
    count: u64,
}

impl FromIterator<Range<u64>> for NewSamples {
    fn from_iter<T: IntoIterator<Item = Range<u64>>>(runs: T) -> Self {
        runs.into_iter().fold(Self::default(), |Self { first, count, .. }, Range { start, end }| Self {
            first: if count == 0 { start } else { first },
            end,
            count: count + end - start,
        })
    }
}

impl Splats {
    /// Takes the light of another pass. Returns whether that was done before `stop` was set.
    pub fn trace(&mut self, mut tracer: LightTracer, pixels: &[NewSamples], stop: &AtomicBool) -> bool {
        let (mut total, mut name, mut common, mut even) = (0, 0, None, true);
        self.starts.clear();
        self.starts.push(0);
        for &new in pixels {
            even &= *common.get_or_insert(new) == new;
            (total, name) = (total + new.count, hash(total, new.end).wrapping_add(name));
            self.starts.push(total as usize);
        }
        let per_sample = tracer.paths.per_sample;
        let paths = match common {
            // Each sample then has the same light paths however the render is cut into passes and shards.
            Some(NewSamples { first, end, count }) if even && count == end - first && end < 1 << 30 => {
                first * per_sample..end * per_sample
            }
            _ => {
                tracer.key = hash(tracer.key, name);
                0..(total * per_sample).div_ceil(pixels.len() as u64)
            }
        };
        let total = total as usize;
        if total > self.samples.capacity() {
            // Growing in place would have one thread copy what is no longer needed.
            self.samples = Vec::with_capacity(total + total / 8);
        }
        // Untouched zero pages would each fault twice and interrupt all other cores, since a sum reads before it writes.
        self.samples.par_extend(rayon::iter::repeat_n([0.0; 3], total.saturating_sub(self.samples.len())));
        let (firsts, band): (Vec<_>, _) =
            (paths.clone().step_by(TASK_PATHS as usize).collect(), total.div_ceil(BANDS).next_power_of_two());
        for (round, tasks) in firsts.chunks(HELD_TASKS).enumerate() {
            if stop.load(Ordering::Relaxed) {
                return false;
            }
            let held: Vec<_> =
                tasks.par_iter().with_max_len(1).map(|&first| self.task(&tracer, first, &paths, band)).collect();
            self.samples[..total].par_chunks_mut(band).enumerate().for_each(|(index, samples)| {
                if round == 0 {
                    samples.fill([0.0; 3]);
                }
                let start = index * band;
                for found in &held {
                    let own = found[found.partition_point(|&(place, _)| place < start)..].iter();
                    for (place, light) in
                        own.map_while(|&(place, light)| (place < start + band).then(|| (place - start, light)))
                    {
                        samples[place] = (Rgb::from(samples[place]) + Rgb::from(light)).into();
                    }
                }
            });
        }
        true
    }

    /// The light that the paths from `first` on add, with its place among the samples, sorted by band.
    fn task(&self, tracer: &LightTracer, first: u64, all: &Range<u64>, band: usize) -> Vec<(usize, [f32; 3])> {
        let (splats, paths) = (tracer.trace(first..all.end.min(first + TASK_PATHS)), all.end - all.start);
        let placed = splats.iter().filter_map(|splat| {
            let start = self.starts[splat.pixel as usize];
            let count = (self.starts[splat.pixel as usize + 1] - start) as u64;
            let place = start + ((first - all.start + u64::from(splat.path)) * count / paths) as usize;
            let light = splat.value * (light_share(splat.odds) * (count as f64 / paths as f64) as f32);
            (count > 0).then_some((place, light.into()))
        });
        let mut placed: Vec<_> = placed.collect();
        placed.sort_by_key(|(place, _)| place >> band.ilog2());
        placed
    }

    /// The light for the new samples of a pixel.
    pub fn of(&self, pixel: usize) -> &[[f32; 3]] {
        &self.samples[self.starts[pixel]..self.starts[pixel + 1]]
    }
}
