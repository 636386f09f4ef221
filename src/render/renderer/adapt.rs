//! How a render adapts to its scene: training, then a pilot, and how much of the budget each may take.

use std::sync::atomic::AtomicBool;

use super::{FEW_SAMPLES, Renderer};
use crate::bsdf::Rgb;
use crate::render::allotment::Allotment;
use crate::render::film::{Order, Pixel, expose};
use crate::render::learn::{Lesson, Training};
use crate::render::pilot::{self, Pilot};
use crate::render::{Adaptation, Budget, Shard, Strategy};

/// The least that any pixel gets where they are shared out: one for each block.
const FEWEST_SAMPLES: u64 = 8;

impl Renderer {
    /// How much a pixel's paths matter, where that has been learned.
    pub(in crate::render) fn importance(&self, pixel: usize) -> Option<Rgb> {
        let adapts = matches!(self.allotment, Allotment::Ranked { .. });
        self.learned()?.importance(pixel, adapts)
    }

    pub(super) fn learned(&self) -> Option<&Lesson> {
        self.lesson.as_ref().or(self.training.as_ref().map(Training::lesson))
    }

    /// Long training leaves a fifth of the paths to the image, so that there is soon something to save, and a render
    /// that is often stopped still advances. A shard does not yet know which samples are its own.
    pub(super) fn image_lags(&self) -> bool {
        let apart = self.training.is_some() || !self.holds_pilot();
        let (image, preparation) = ((self.paths - self.preparation) as f64, self.preparation as f64);
        apart && self.split() == Shard::WHOLE && 4.0 * image < preparation - 0.25 * self.pass_paths()
    }

    /// The paths that the whole budget is expected to buy.
    fn expected_paths(&self, training: &Training) -> f64 {
        match self.budget {
            // Every shard repeats the training, which must not outweigh its own part.
            Budget::Samples(spp) => spp as f64 * self.area() * (4.0 / f64::from(self.shard.count)).min(1.0),
            _ if self.paths == 0 => f64::INFINITY,
            // The first batches are too short to judge the speed by.
            Budget::Time(limit) if self.elapsed < limit / 16 && training.relative_variance().is_infinite() => {
                f64::INFINITY
            }
            Budget::Time(limit) => self.paths as f64 * limit.as_secs_f64() / self.elapsed.as_secs_f64(),
            Budget::Error(error) => training.relative_variance() / self.squared_target(error) * self.area(),
        }
    }

    pub(super) fn train(&mut self) {
        let Some(mut training) = self.training.take() else { return };
        let expected = self.expected_paths(&training);
        if training.is_worth_more(expected) {
            self.paths += training.batch(&self.tracer());
            self.training = Some(training);
            return;
        }
        self.lesson = training.finish();
        let spp = if let Budget::Samples(spp) = self.budget { spp as f64 } else { expected / self.area() };
        let fewest = FEWEST_SAMPLES.max(self.split().count.into());
        if let (Some(lesson), Strategy::Auto) = (&self.lesson, self.settings.strategy.base())
            && spp >= FEW_SAMPLES.max(4.0 * fewest as f64)
            && !self.settings.without.contains(&Adaptation::Allotment)
        {
            let fewest = if self.resumed { fewest } else { fewest.max(self.reached as u64) };
            self.allotment = Allotment::ranked((0..self.area() as usize).map(|pixel| (lesson.share(pixel), fewest)));
            // Where the pilot is the start of a timed image, the clock can end it.
            let timed = matches!(self.budget, Budget::Time(_)) && !self.resumed;
            self.pilot = Pilot::new(if timed { f64::INFINITY } else { expected / self.area() }, self.area() as usize);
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
    pub(super) fn fly_pilot(&mut self) {
        let (Some(mut pilot), Some(lesson), area) = (self.pilot.take(), &self.lesson, self.area() as usize) else {
            return;
        };
        let level = self.allotment.level(if self.holds_pilot() { self.reached } else { pilot.spp });
        if self.holds_pilot() {
            pilot.observe(&self.pixels);
        } else {
            let mut band =
                vec![Pixel::default(); ((self.pass_paths() / pilot.spp) as usize).clamp(1, area - pilot.seen())];
            let order =
                |pixel| Order { samples: 0..self.allotment.samples(pixel, level), importance: self.importance(pixel) };
            let paths = (band.len() as f64 * pilot.spp) as u64;
            self.paths += expose(pilot.seen(), &mut band, &self.tracer(), paths, &AtomicBool::new(false), order).0;
            pilot.observe(&band);
        }
        if pilot.seen() < area {
            self.pilot = Some(pilot);
            return;
        }
        let shares = pilot.shares(self.scene.size()[0] as usize, lesson).into_iter().enumerate();
        self.allotment = Allotment::ranked(shares.map(|(pixel, share)| (share, self.allotment.samples(pixel, level))));
    }
}
