//! The passes of a render: how far the next one goes under each budget, and what it asks of each pixel.

use std::mem::take;
use std::sync::atomic::{AtomicBool, Ordering};

use super::Renderer;
use crate::render::allotment::Allotment;
use crate::render::exposure::expose;
use crate::render::film::Pixel;
use crate::render::learn::SQUARE;
use crate::render::{Budget, Shard};

/// A step is about this long at first, in paths of the cheapest scenes, so that progress shows.
const PASS_PATHS: f64 = (1 << 23) as f64;
/// Threads wait for each other at the end of a step. So it may grow to this share of the paths so far, up to that many times.
const GROWTH: [f64; 2] = [0.25, 3.0];
/// The samples of one pixel meet the same triangles and texels. So a pass gives it up to this many, even if that takes a large
/// image several steps.
const COHERENT_SAMPLES: f64 = 16.0;
/// Light paths need a place for each sample of a pass. Short passes keep those in the cache, and in memory that is reused, but
/// each should give samples to all pixels.
const SPLAT_PATHS: f64 = (1 << 21) as f64;
const SPLAT_SAMPLES: f64 = 8.0;
/// An error budget aims this far under the squared target, since the estimate of the error is itself noisy.
const ERROR_MARGIN: f64 = 0.9;

/// A pass that has come part of the way through the image.
#[derive(Clone, Copy)]
pub(super) struct Pass {
    /// The mean samples a pixel at its end.
    pub spp: f64,
    pub next_pixel: usize,
}

impl Renderer {
    pub(super) fn pass_paths(&self) -> f64 {
        let first = PASS_PATHS / f64::from(self.scene.aggregate.bounce_cost);
        (GROWTH[0] * self.kept as f64).clamp(first, GROWTH[1] * first)
    }

    /// About this many pixels, in whole rows of squares.
    pub(super) fn band(&self, pixels: usize) -> usize {
        pixels.max(1).next_multiple_of(SQUARE * self.scene.size()[0] as usize)
    }

    /// The mean samples a pixel after the next pass, if there is to be one.
    pub(super) fn next_pass(&mut self) -> Option<f64> {
        // A resumed render starts with pixels that no pass of its own asked for.
        let parts = f64::from(self.split().count);
        if self.reached == 0.0 && self.kept > 0 {
            self.reached = (self.kept as f64 / self.area() * parts).floor().min(self.goal - 1.0).max(1.0);
        }
        // Passes depend on counts alone unless the budget is time, so that sums are always rounded alike.
        let mut longest = self.pass_paths() * parts / self.area();
        let mut growth = 1.0;
        if self.light_paths().is_some() {
            longest = longest.min((SPLAT_PATHS / self.area()).max(SPLAT_SAMPLES) * parts);
        } else if longest < COHERENT_SAMPLES * parts && self.training.is_none() && self.early_goal().is_none() {
            (longest, growth) = (COHERENT_SAMPLES * parts, 3.0);
        }
        let mut more = (growth * self.reached).clamp(parts, longest.floor().max(parts));
        match self.budget {
            Budget::Time(limit) if self.kept > 0 && self.paths > 0 => {
                let affordable = limit.saturating_sub(self.elapsed).as_secs_f64() * self.paths_a_second / self.area();
                let least = if self.is_even() { 1.0 } else { 0.01 * self.reached };
                if affordable < 0.5 * least {
                    return None;
                }
                more = more.min((0.6 * affordable / least).floor().max(1.0) * least);
            }
            Budget::Error(error) if self.reached >= self.goal => {
                // Each goal is set before its samples are drawn, and by the whole image, so no pixel stops on its luck.
                let excess = self.picture().rel_mse() / self.squared_target(error);
                if excess <= 1.0 - 0.5 * (1.0 - ERROR_MARGIN) {
                    return None;
                }
                // A firefly's squared error falls as 1 / n², so a longer stride might overshoot.
                self.goal = (self.reached * (excess / ERROR_MARGIN).sqrt().min(4.0)).ceil();
            }
            _ => {}
        }
        let end =
            self.pilot.as_ref().filter(|_| self.holds_pilot()).map_or(self.goal, |pilot| pilot.spp.min(self.goal));
        let end = self.early_goal().unwrap_or(end);
        (self.reached < end).then(|| (self.reached + more).min(end))
    }

    /// Takes a pass a step further, or to its end if it must be `whole`.
    pub(super) fn pass(&mut self, Pass { spp, next_pixel }: Pass, whole: bool, stop: &AtomicBool) {
        let (mut pixels, mut splats) = (take(&mut self.pixels), take(&mut self.splats));
        pixels.resize(self.area() as usize, Pixel::default());
        if self.training.is_some() && self.reuses() {
            self.shared_early = (0..pixels.len()).map(|pixel| self.has_shared(pixel)).collect();
        }
        let (allotment, goal) = self.early_goal().map_or((&self.allotment, self.goal), |goal| (&Allotment::Even, goal));
        let (split, level, interleaving) = (self.split(), allotment.level(spp), self.interleaving);
        let last_level = if split == Shard::WHOLE { level } else { allotment.level(goal) };

        let (each, area) = ((spp - self.reached) / f64::from(split.count), pixels.len());
        let steps =
            if whole || self.light_paths().is_some() { 1.0 } else { (each * self.area() / self.pass_paths()).round() };
        let band = next_pixel..area.min(next_pixel + self.band(area.div_ceil(steps.max(1.0) as usize)));
        let more = (each * band.len() as f64) as u64;
        let (paths, faults) =
            expose(next_pixel, &mut pixels[band.clone()], (&self.image_tracer(), &mut splats), more, stop, |pixel| {
                let all = allotment.samples(pixel, last_level);
                let so_far = allotment.samples(pixel, level).div_ceil(split.count.into());
                let samples = match interleaving {
                    Some(_) if spp >= goal => 0..all,
                    Some(own) => 0..all.min(own.end_after(so_far)),
                    None => {
                        let part = split.part(all);
                        part.start..part.end.min(part.start + so_far)
                    }
                };
                self.order(pixel, samples, interleaving)
            });
        let stopped = stop.load(Ordering::Relaxed);
        self.unfinished = (band.end < area && !stopped).then_some(Pass { spp, next_pixel: band.end });
        let reached = if stopped || band.end < area { self.reached } else { spp };
        (self.pixels, self.reached, self.faults) = (pixels, reached, self.faults.then(faults));
        (self.kept, self.paths, self.splats) = (self.kept + paths, self.paths + paths, splats);
    }
}
