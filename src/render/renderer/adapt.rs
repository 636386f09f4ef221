//! How a render adapts to its scene: training, then a pilot, and how much of the budget each may take.

use std::ops::Range;
use std::sync::atomic::{AtomicBool, Ordering};
use std::thread::available_parallelism;

use super::{FEW_SAMPLES, Renderer};
use crate::bsdf::Rgb;
use crate::mc::hash;
use crate::render::allotment::Allotment;
use crate::render::bidirectional::Splats;
use crate::render::exposure::{Order, expose};
use crate::render::film::Pixel;
use crate::render::integrator::Tracer;
use crate::render::interleaving::Interleaving;
use crate::render::learn::{Learned, MOST_SHARE, Training};
use crate::render::pilot::{self, Pilot};
use crate::render::{Adaptation, Budget, Shard, Strategy};

/// The least that any pixel gets where they are shared out: one for each block.
const FEWEST_SAMPLES: u64 = 8;
/// Shards that share them out give every pixel this part of the budget, which they can draw before they have trained.
const EARLY_PART: u64 = 16;
/// The time of a path of the training, over that of one of the image, at least.
const TRAINING_COST: f64 = 1.5;
/// Among meshes, training repays its time from about 60 samples a pixel. The image's paths go 1.4 times as fast as the
/// training's are traced, so this is the share of those that must come to the least budget.
const FIRST_SWEEP_SHARE: f64 = 0.75;

impl Renderer {
    /// How much a pixel's paths matter, where that has been learned.
    pub(in crate::render) fn importance(&self, pixel: usize) -> Option<Rgb> {
        self.learned()?.importance(pixel, !self.is_even())
    }

    /// Whether all pixels are to get the same number of samples.
    pub(in crate::render) fn is_even(&self) -> bool {
        matches!(self.allotment, Allotment::Even)
    }

    /// Where a pixel shares its paths' light with the rest of its square, the pixel that stands for that.
    pub(super) fn leader(&self, pixel: usize) -> Option<usize> {
        self.learned()?.leader(pixel)
    }

    /// Whether it does so, or has done while training was still making up its mind.
    pub(super) fn has_shared(&self, pixel: usize) -> bool {
        self.leader(pixel).is_some() || self.shared_early.get(pixel) == Some(&true)
    }

    pub(super) fn order(&self, pixel: usize, samples: Range<u64>, interleaving: Option<Interleaving>) -> Order {
        Order { samples, interleaving, importance: self.importance(pixel), shares: self.leader(pixel).is_some() }
    }

    /// Whether any pixels share.
    pub(super) fn reuses(&self) -> bool {
        self.learned().is_some_and(|learned| learned.reuses)
    }

    /// The tracer of the image's own samples.
    pub(super) fn image_tracer(&self) -> Tracer<'_> {
        Tracer { reuses: self.reuses(), ..self.sharing_tracer() }
    }

    pub(super) fn learned(&self) -> Option<&Learned> {
        self.learned.as_ref().or(self.training.as_ref().map(Training::learned))
    }

    /// Long training leaves a fifth of the paths to the image, so that there is soon something to save, and a render
    /// that is often stopped still advances.
    pub(super) fn image_lags(&self) -> bool {
        let apart = self.training.is_some() || !self.holds_pilot();
        let (image, preparation) = ((self.paths - self.preparation) as f64, self.preparation as f64);
        let has_room = match self.early_goal() {
            Some(goal) => self.reached.max(self.kept as f64 / self.area() * f64::from(self.shard.count)) < goal,
            None if self.split() == Shard::WHOLE => true,
            // Without interleaving, a shard's samples start at a place that depends on the allotment.
            None => *self.settings.strategy.base() != Strategy::Auto,
        };
        apart && has_room && 4.0 * image < preparation - 0.25 * self.pass_paths()
    }

    /// The samples that every pixel has from all interleaved shards together, whatever they learn.
    fn early_samples(&self) -> Option<u64> {
        let least = |spp: u64| (1 << (spp / EARLY_PART).max(1).ilog2()).max(u64::from(self.shard.count));
        self.interleaving.map(|own| least(own.spp))
    }

    /// How far an interleaved shard may go while it does not know the allotment.
    pub(super) fn early_goal(&self) -> Option<f64> {
        self.early_samples().filter(|_| self.training.is_some() || self.pilot.is_some()).map(|spp| spp as f64)
    }

    /// The paths that the whole budget is expected to buy.
    fn expected_paths(&self, training: &Training) -> f64 {
        match self.budget {
            // Every shard repeats the training, which must not outweigh its own part.
            Budget::Samples(spp) => spp as f64 * self.area() * (4.0 / f64::from(self.shard.count)).min(1.0),
            // The first batches are too short for the clock, since they wait for memory and for threads.
            Budget::Time(limit) if training.relative_variance().is_infinite() => {
                let threads = rayon::current_num_threads().min(available_parallelism().map_or(usize::MAX, usize::from));
                training.speed() * threads as f64 * limit.as_secs_f64() * FIRST_SWEEP_SHARE
            }
            Budget::Time(limit) => {
                let times = limit.saturating_sub(self.setup).div_duration_f64(self.elapsed - self.setup);
                self.paths as f64 * times * if self.reached == 0.0 { TRAINING_COST } else { 1.0 }
            }
            Budget::Error(error) => training.relative_variance() / self.squared_target(error) * self.area(),
        }
    }

    pub(super) fn train(&mut self) {
        let Some(mut training) = self.training.take() else { return };
        let expected = self.expected_paths(&training);
        let late = matches!(self.budget, Budget::Time(limit) if self.elapsed > limit.mul_f64(MOST_SHARE));
        if training.is_worth_more(expected) && !late {
            self.paths += training.batch(&self.sharing_tracer(), expected);
            self.training = Some(training);
            return;
        }
        self.learned = training.finish();
        let spp = if let Budget::Samples(spp) = self.budget { spp as f64 } else { expected / self.area() };
        let fewest = FEWEST_SAMPLES.max(self.split().count.into());
        if let (Some(learned), Strategy::Auto) = (&self.learned, self.settings.strategy.base())
            && spp >= FEW_SAMPLES.max(4.0 * fewest as f64)
            && !self.settings.without.contains(&Adaptation::Allotment)
        {
            // Where the pilot is the start of a timed image, the clock can end it.
            let timed = matches!(self.budget, Budget::Time(_)) && !self.resumed;
            self.pilot = Pilot::new(if timed { f64::INFINITY } else { expected / self.area() }, self.area() as usize);
            let drawn = match self.early_samples() {
                Some(early) if self.pilot.is_none() => early,
                _ if self.holds_pilot() => self.reached as u64,
                _ => 0,
            };
            self.allotment =
                self.allot((0..self.area() as usize).map(|pixel| (learned.share_and_cost(pixel)[0], drawn)));
        }
    }

    /// Takes each pixel's share, and the samples that it has for certain.
    pub(super) fn allot(&self, pixels: impl Iterator<Item = (f32, u64)>) -> Allotment {
        let shards = u64::from(self.split().count);
        match self.light_paths() {
            Some(_) => Allotment::proportional(pixels.map(|(share, drawn)| (share, drawn.max(shards)))),
            None => Allotment::ranked(
                pixels.map(|(share, drawn)| (share, drawn.max(shards).max(FEWEST_SAMPLES))),
                |pixel| self.leader(pixel).unwrap_or(pixel),
            ),
        }
    }

    /// A shard, or a render that was resumed, has to trace the pilot's samples apart from its image.
    pub(super) fn holds_pilot(&self) -> bool {
        self.split() == Shard::WHOLE && !self.resumed
    }

    pub(super) fn pilot_is_due(&self) -> bool {
        let late = matches!(self.budget, Budget::Time(limit) if self.elapsed > limit.mul_f64(pilot::BUDGET_SHARE));
        let ready = |pilot: &Pilot| self.reached >= pilot.spp || late && Pilot::suffices(self.reached);
        self.pilot.as_ref().is_some_and(|pilot| !self.holds_pilot() || ready(pilot))
    }

    /// Shows the pilot all pixels, or traces the next band of them for it. When it has seen all, allots again.
    pub(super) fn fly_pilot(&mut self, stop: &AtomicBool) {
        let (Some(mut pilot), Some(learned), area) = (self.pilot.take(), &self.learned, self.area() as usize) else {
            return;
        };
        let level = self.allotment.level(if self.holds_pilot() { self.reached } else { pilot.spp });
        if self.holds_pilot() {
            pilot.observe(&self.pixels);
        } else {
            let length = self.band((self.pass_paths() / pilot.spp) as usize);
            let mut band = vec![Pixel::default(); length.min(area - pilot.seen())];
            let order = |pixel| self.order(pixel, 0..self.allotment.samples(pixel, level), None);
            let paths = (band.len() as f64 * pilot.spp) as u64;
            // An earlier run may have shared the image's own samples in other squares.
            let tracer = Tracer { seed: hash(self.settings.seed, u64::MAX - 3), ..self.image_tracer() };
            self.paths += expose(pilot.seen(), &mut band, (&tracer, &mut Splats::default()), paths, stop, order).0;
            pilot.observe(if stop.load(Ordering::Relaxed) { &[] } else { &band });
        }
        if pilot.seen() < area {
            self.pilot = Some(pilot);
            return;
        }
        let shares = pilot
            .shares(self.scene.size()[0] as usize, learned, |pixel| self.has_shared(pixel))
            .into_iter()
            .enumerate();
        let fewest = |pixel| self.allotment.samples(pixel, level).max(self.early_samples().unwrap_or(0));
        self.allotment = self.allot(shares.map(|(pixel, share)| (share, fewest(pixel))));
    }
}
