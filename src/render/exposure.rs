//! One pass over the film: its tasks, and the waves that they trace.

use std::ops::Range;
use std::sync::atomic::{AtomicBool, Ordering};

use rayon::prelude::*;

use super::bidirectional::Splats;
use super::film::{Faults, Pixel};
use super::integrator::{Tracer, WAVE_PATHS, Wave};
use super::interleaving::Interleaving;
use super::learn::SQUARE;
use crate::bsdf::Rgb;

/// A pass is cut into about this many tasks. Their bounds decide how sums are rounded, so threads have no say in them.
const TASKS: u64 = 512;

/// What a pass asks of one pixel.
pub(super) struct Order {
    /// The samples that it should have afterwards.
    pub samples: Range<u64>,
    /// Which of those are this shard's, unless all are.
    pub interleaving: Option<Interleaving>,
    pub importance: Option<Rgb>,
    /// Whether the paths of its square share their light.
    pub shares: bool,
}

impl Order {
    /// The samples that a pixel lacks.
    fn runs(&self, pixel: &Pixel) -> impl Iterator<Item = Range<u64>> + use<'_> {
        std::iter::successors(self.run_from(pixel.end(), WAVE_PATHS), |run| self.run_from(run.end, WAVE_PATHS))
    }

    /// The next of its samples from `index` on, up to `most` of them.
    fn run_from(&self, index: u64, most: usize) -> Option<Range<u64>> {
        let index = index.max(self.samples.start);
        let Range { start, end } = self.interleaving.map_or(index..u64::MAX, |own| own.run_from(index));
        (start < self.samples.end).then(|| start..end.min(self.samples.end).min(start + most as u64))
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
        let new = pixels.par_iter().enumerate().map(|(index, pixel)| order(index).runs(pixel).collect());
        let Some(traced) = Splats::trace(lights, &new.collect::<Vec<_>>(), stop) else { return Default::default() };
        splats = Some(traced);
    }
    let task_pixels = pixels.len().div_ceil((paths / WAVE_PATHS as u64).clamp(2, TASKS) as usize);
    let (side, width) = if tracer.reuses { (SQUARE, tracer.scene.size()[0] as usize) } else { (1, pixels.len()) };
    let tasks = rectangles(pixels, width, [task_pixels.div_ceil(side).next_multiple_of(side), side]);
    let exposed = tasks.into_par_iter().with_max_len(1).map(|(offset, rows)| {
        WAVE.with_borrow_mut(|wave| {
            let mut exposure = Exposure {
                rows,
                corner: (first + offset, width),
                wave,
                splats: splats.as_ref(),
                runs: Vec::new(),
                paths: 0,
                faults: Faults::default(),
            };
            exposure.fill(tracer, side, stop, &order);
            (exposure.paths, exposure.faults)
        })
    });
    exposed.reduce(Default::default, |a, b| (a.0 + b.0, a.1.then(b.1)))
}

/// Cuts an image of this width into parts of at most this size: the number of each one's first pixel, and its rows.
fn rectangles(pixels: &mut [Pixel], width: usize, [columns, rows]: [usize; 2]) -> Vec<(usize, Vec<&mut [Pixel]>)> {
    let mut parts = Vec::new();
    for (band, pixels) in pixels.chunks_mut(rows * width).enumerate() {
        let start = parts.len();
        parts.extend((0..width).step_by(columns).map(|column| (band * rows * width + column, Vec::new())));
        for row in pixels.chunks_mut(width) {
            parts[start..].iter_mut().zip(row.chunks_mut(columns)).for_each(|((_, rows), row)| rows.push(row));
        }
    }
    parts
}

thread_local! {
    static WAVE: std::cell::RefCell<Wave> = std::cell::RefCell::default();
}

/// Successive samples of a pixel.
struct Run<'a> {
    /// Its row and column in the task.
    place: [usize; 2],
    indices: Range<u64>,
    /// What any light paths add to them.
    splats: &'a [[f32; 3]],
}

/// One task's share of a pass.
struct Exposure<'a> {
    rows: Vec<&'a mut [Pixel]>,
    /// The number of its first pixel, and the step from one row to the next.
    corner: (usize, usize),
    wave: &'a mut Wave,
    splats: Option<&'a Splats>,
    /// Those in the wave.
    runs: Vec<Run<'a>>,
    paths: u64,
    faults: Faults,
}

impl Exposure<'_> {
    /// Goes through its pixels in squares of this side.
    fn fill(&mut self, tracer: &Tracer, side: usize, stop: &AtomicBool, order: impl Fn(usize) -> Order) {
        let (rows, columns, mut square) = (self.rows.len(), self.rows[0].len(), Vec::new());
        for left in (0..columns).step_by(side).take_while(|_| !stop.load(Ordering::Relaxed)) {
            let places = (0..rows).flat_map(|row| (left..columns.min(left + side)).map(move |column| [row, column]));
            square.clear();
            square.extend(places.map(|place| {
                let splats = self.splats.map_or(&[][..], |splats| splats.of(self.pixel(place)));
                (place, order(self.pixel(place)), self.rows[place[0]][place[1]].end(), splats)
            }));
            loop {
                let first = self.runs.len();
                for (place, order, next, splats) in &mut square {
                    let Some(run) = order.run_from(*next, WAVE_PATHS / (side * side)) else { continue };
                    tracer.launch(self.wave, self.pixel(*place), run.clone(), order.importance);
                    *next = run.end;
                    let splats = splats.split_off(..(run.end - run.start) as usize).unwrap_or_default();
                    self.runs.push(Run { place: *place, indices: run, splats });
                }
                if self.runs.len() == first {
                    break;
                }
                if tracer.reuses {
                    self.wave.deal(
                        self.runs[first..].iter().map(|run| (run.indices.end - run.indices.start) as u32),
                        square[0].1.shares,
                    );
                }
                if self.wave.sink.radiance.len() >= WAVE_PATHS {
                    self.flush(tracer);
                }
            }
        }
        self.flush(tracer);
    }

    fn pixel(&self, [row, column]: [usize; 2]) -> usize {
        self.corner.0 + row * self.corner.1 + column
    }

    fn flush(&mut self, tracer: &Tracer) {
        tracer.trace(self.wave);
        let mut samples = &mut self.wave.sink.radiance[..];
        self.paths += samples.len() as u64;
        let (corner, width) = self.corner;
        for Run { place: [row, column], indices, splats } in self.runs.drain(..) {
            let (run, rest) = samples.split_at_mut((indices.end - indices.start) as usize);
            run.iter_mut().zip(splats).for_each(|(sample, &light)| *sample += Rgb::from(light));
            // A sum that is finite spares a look at each.
            let suspects = if run.iter().sum::<Rgb>().is_finite() { 0..0 } else { indices.clone() };
            for (index, sample) in suspects.zip(run.iter_mut()).filter(|(_, sample)| !sample.is_finite()) {
                self.faults =
                    self.faults.then(Faults { count: 1, first: Some((corner + row * width + column, index)) });
                *sample = Rgb::ZERO;
            }
            self.rows[row][column].add(indices.start, run);
            samples = rest;
        }
        self.wave.clear();
    }
}
