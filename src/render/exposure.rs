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
    (tracer, kept): (&Tracer, &mut Splats),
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
        if !kept.trace(lights, &new.collect::<Vec<_>>(), stop) {
            return Default::default();
        }
        splats = Some(&*kept);
    }
    let task_pixels = pixels.len().div_ceil((paths / WAVE_PATHS as u64).clamp(2, TASKS) as usize);
    let (side, width) = if tracer.reuses { (SQUARE, tracer.scene.size()[0] as usize) } else { (1, pixels.len()) };
    let tasks = rectangles(pixels, width, [task_pixels.div_ceil(side).next_multiple_of(side), side]);
    let exposed = tasks.into_par_iter().with_max_len(1).map(|(offset, mut rows)| {
        let runs = plan(&rows, |[row, column]| first + offset + row * width + column, side, splats, &order);
        // A few noisy pixels may get much of a pass, so other threads can take over some of a task's waves.
        let waves: Vec<_> = runs.chunk_by(|a, b| a.wave == b.wave).collect();
        let traced =
            waves.par_iter().with_max_len(1).map(|runs| (!stop.load(Ordering::Relaxed)).then(|| trace(tracer, runs)));
        let (mut paths, mut faults) = (0, Faults::default());
        // What follows a wave that was stopped would leave a gap.
        for (runs, (sums, found)) in waves.iter().zip(traced.collect::<Vec<_>>().into_iter().map_while(|wave| wave)) {
            for (&Run { place: [row, column], .. }, sum) in runs.iter().zip(sums) {
                paths += sum.count;
                rows[row][column].merge(sum);
            }
            faults = faults.then(found);
        }
        (paths, faults)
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
    /// Its row and column in the task, and its number in the image.
    place: [usize; 2],
    pixel: usize,
    indices: Range<u64>,
    importance: Option<Rgb>,
    /// What any light paths add to them.
    splats: &'a [[f32; 3]],
    /// The first of the runs that are traced together, and of those that are dealt out together.
    wave: usize,
    deal: usize,
    shares: bool,
}

impl Run<'_> {
    fn length(&self) -> usize {
        (self.indices.end - self.indices.start) as usize
    }
}

/// The runs that some rows lack, in squares of this side.
fn plan<'a>(
    rows: &[&mut [Pixel]],
    number: impl Fn([usize; 2]) -> usize,
    side: usize,
    splats: Option<&'a Splats>,
    order: impl Fn(usize) -> Order,
) -> Vec<Run<'a>> {
    let (columns, mut square) = (rows[0].len(), Vec::new());
    let (mut runs, mut wave, mut paths) = (Vec::with_capacity(rows.len() * columns), 0, 0);
    for left in (0..columns).step_by(side) {
        let places = (0..rows.len()).flat_map(|row| (left..columns.min(left + side)).map(move |column| [row, column]));
        square.clear();
        square.extend(places.map(|place| {
            let splats = splats.map_or(&[][..], |splats| splats.of(number(place)));
            (place, order(number(place)), rows[place[0]][place[1]].end(), splats)
        }));
        loop {
            let deal = runs.len();
            for (place, order, next, splats) in &mut square {
                let Some(indices) = order.run_from(*next, WAVE_PATHS / (side * side)) else { continue };
                let (length, importance, shares) =
                    ((indices.end - indices.start) as usize, order.importance, order.shares);
                (*next, paths) = (indices.end, paths + length);
                let splats = splats.split_off(..length).unwrap_or_default();
                runs.push(Run {
                    place: *place,
                    pixel: number(*place),
                    indices,
                    importance,
                    splats,
                    wave,
                    deal,
                    shares,
                });
            }
            if runs.len() == deal {
                break;
            }
            if paths >= WAVE_PATHS {
                (wave, paths) = (runs.len(), 0);
            }
        }
    }
    runs
}

/// The samples of each run, summed.
fn trace(tracer: &Tracer, runs: &[Run]) -> (Vec<Pixel>, Faults) {
    WAVE.with_borrow_mut(|wave| {
        wave.clear();
        for dealt in runs.chunk_by(|a, b| a.deal == b.deal) {
            dealt.iter().for_each(|run| tracer.launch(wave, run.pixel, run.indices.clone(), run.importance));
            if tracer.reuses {
                wave.deal(dealt.iter().map(|run| run.length() as u32), dealt[0].shares);
            }
        }
        tracer.trace(wave);
        let (mut rest, mut faults) = (&mut wave.sink.radiance[..], Faults::default());
        let sums = runs.iter().map(|run| {
            let samples = rest.split_off_mut(..run.length()).unwrap_or_default();
            samples.iter_mut().zip(run.splats).for_each(|(sample, &light)| *sample += Rgb::from(light));
            // A sum that is finite spares a look at each.
            let suspects = if samples.iter().sum::<Rgb>().is_finite() { 0..0 } else { run.indices.clone() };
            for (index, sample) in suspects.zip(samples.iter_mut()).filter(|(_, sample)| !sample.is_finite()) {
                faults = faults.then(Faults { count: 1, first: Some((run.pixel, index)) });
                *sample = Rgb::ZERO;
            }
            Pixel::of(run.indices.start, samples)
        });
        (sums.collect(), faults)
    })
}
