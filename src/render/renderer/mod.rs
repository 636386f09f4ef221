//! A render in progress: training first, where the strategy learns, then passes until the budget is spent.

mod adapt;
mod light_pilot;
mod passes;

pub use light_pilot::MissingLight;

use std::sync::OnceLock;
use std::sync::atomic::AtomicBool;
use std::time::{Duration, Instant};

use self::passes::Pass;
use super::allotment::Allotment;
use super::bidirectional::{LightPaths, Splats};
use super::error_bars::develop;
use super::film::{Faults, Pixel};
use super::integrator::Tracer;
use super::interleaving::Interleaving;
use super::learn::{Learned, Training};
use super::pilot::Pilot;
use super::{Budget, Picture, PixelEstimate, Sampler, Settings, Shard, Strategy};

use crate::io::{MemoryError, require_memory};
use crate::mc::hash;
use crate::scene::Scene;

/// With fewer samples a pixel there are too few to share out, or to judge the error by.
const FEW_SAMPLES: f64 = 32.0;

/// Renders a scene to the end of its budget.
pub fn render(scene: &Scene, settings: &Settings, budget: Budget) -> Picture {
    let mut renderer = Renderer::new(scene, settings.clone(), budget);
    while renderer.step() {}
    renderer.picture()
}

/// How far a render has come.
#[derive(Clone, Copy, Debug, Default)]
pub struct Progress {
    /// The mean number of paths in a pixel.
    pub spp: f64,
    /// The paths that this renderer has traced, those for training too.
    pub paths: u64,
    /// The time that it has worked.
    pub elapsed: Duration,
    /// A guess at the time left, once there is one.
    pub remaining: Option<Duration>,
    /// Whether it is still learning.
    pub training: bool,
}

/// A progressive render.
pub struct Renderer {
    pub(super) scene: Scene,
    pub(super) settings: Settings,
    pub(super) budget: Budget,
    pub(super) shard: Shard,
    /// For a shard that must learn how many samples each pixel gets.
    pub(super) interleaving: Option<Interleaving>,
    /// Whether the budget is spent.
    pub(super) finished: bool,
    /// The time that the samples of a resumed render took, if its file says.
    pub(super) earlier_seconds: Option<f64>,
    /// Empty until the first pass, so that short training has its memory to itself.
    pub(super) pixels: Vec<Pixel>,
    /// The paths in the pixels.
    kept: u64,
    /// Chosen before the first path is traced.
    light_paths: OnceLock<Option<LightPaths>>,
    splats: Splats,
    training: Option<Training>,
    learned: Option<Learned>,
    allotment: Allotment,
    /// Until it has refined the allotment.
    pilot: Option<Pilot>,
    /// See [`Renderer::has_shared`].
    shared_early: Vec<bool>,
    /// Whether its pixels held samples before it began.
    resumed: bool,
    /// The mean samples a pixel that the passes so far have asked for, and that they are heading for.
    reached: f64,
    goal: f64,
    unfinished: Option<Pass>,
    paths: u64,
    /// Those of the paths that went to training, or to a pilot outside the image.
    preparation: u64,
    elapsed: Duration,
    /// The part of it that went to choosing the light paths, which says nothing of the speed.
    setup: Duration,
    /// The latest measure of speed, and the paths and the time when it was taken.
    paths_a_second: f64,
    clocked: (u64, Duration),
    faults: Faults,
}

impl Renderer {
    /// A render that has not begun.
    pub fn new(scene: &Scene, settings: Settings, budget: Budget) -> Self {
        Self::for_shard(scene, settings, budget, Shard::WHOLE)
    }

    /// One shard's part of a render. A sample or error budget is that of the whole; a time budget is the shard's own.
    pub fn for_shard(scene: &Scene, settings: Settings, budget: Budget, shard: Shard) -> Self {
        let settings =
            Settings { sampler: settings.strategy.options().sampler.unwrap_or(settings.sampler), ..settings };
        let training = settings.strategy.learns().then(|| Training::new(scene, &settings));
        let interleaving = match budget {
            Budget::Samples(spp) if shard != Shard::WHOLE && *settings.strategy.base() == Strategy::Auto => {
                Some(Interleaving { shard, spp })
            }
            _ => None,
        };
        let goal = match budget {
            Budget::Samples(spp) => spp as f64,
            Budget::Time(_) => f64::INFINITY,
            Budget::Error(_) => FEW_SAMPLES,
        };
        Self {
            scene: scene.clone(),
            settings,
            budget,
            shard,
            interleaving,
            finished: false,
            earlier_seconds: Some(0.0),
            pixels: Vec::new(),
            kept: 0,
            light_paths: OnceLock::new(),
            splats: Splats::default(),
            training,
            learned: None,
            allotment: Allotment::Even,
            pilot: None,
            shared_early: Vec::new(),
            resumed: false,
            reached: 0.0,
            goal,
            unfinished: None,
            paths: 0,
            preparation: 0,
            elapsed: Duration::ZERO,
            setup: Duration::ZERO,
            paths_a_second: 0.0,
            clocked: (0, Duration::ZERO),
            faults: Faults::default(),
        }
    }

    /// Fails where an image of this size cannot be rendered and developed in the memory at hand.
    pub fn require_memory([width, height]: [u32; 2]) -> Result<(), MemoryError> {
        /// The allotment, the pilot, and the error bars' classes and rare paths.
        const OTHER_BYTES: usize = 16 + 4 + 4 + 12;
        let each = size_of::<Pixel>() + size_of::<PixelEstimate>() + OTHER_BYTES;
        require_memory((width as usize).saturating_mul(height as usize).saturating_mul(each))
    }

    /// Takes up the pixels of an earlier render. If that was `even`, they differ only by a pass that was broken off.
    pub(super) fn restore(&mut self, pixels: Vec<Pixel>, even: bool) {
        self.kept = pixels.iter().fold(0, |kept, pixel| kept.saturating_add(pixel.count));
        let differ = !even && pixels.iter().any(|pixel| pixel.count != pixels[0].count);
        if differ && self.split() == Shard::WHOLE && *self.settings.strategy.base() == Strategy::Auto {
            // Until it has trained again, the earlier shares are the best that it knows.
            let spp = (self.kept as f64 / self.area()) as f32;
            self.allotment =
                self.allot(pixels.iter().map(|pixel| (pixel.count as f32 / spp, pixel.count.min(1 << 62))));
        }
        (self.pixels, self.resumed) = (pixels, true);
    }

    /// Does a fraction of a second's work. Returns whether any is left.
    pub fn step(&mut self) -> bool {
        self.step_unless(&AtomicBool::new(false))
    }

    /// As [`Renderer::step`], but it breaks off soon after `stop` is set, once every pixel has a sample.
    pub fn step_unless(&mut self, stop: &AtomicBool) -> bool {
        // On a thread of the pool, which then need not be woken for each part of the step.
        rayon::scope(|_| self.advance(stop))
    }

    fn advance(&mut self, stop: &AtomicBool) -> bool {
        if self.finished {
            return false;
        }
        if self.light_paths.get().is_none() {
            let start = Instant::now();
            self.light_paths();
            self.setup = start.elapsed();
            self.elapsed += self.setup;
            self.clocked.1 += self.setup;
        }
        let (start, before) = (Instant::now(), self.paths);
        if let Some(pass) = self.unfinished {
            self.pass(pass, false, stop);
        } else if (self.training.is_some() || self.pilot_is_due()) && !self.image_lags() {
            if self.training.is_some() {
                self.train()
            } else {
                self.fly_pilot(stop)
            }
            self.preparation += self.paths - before;
        } else if let Some(spp) = self.next_pass() {
            let (never, first) = (AtomicBool::new(false), self.kept == 0);
            self.pass(Pass { spp, next_pixel: 0 }, first, if first { &never } else { stop });
        } else {
            (self.finished, self.splats) = (true, Splats::default());
            return false;
        }
        self.clock(start);
        true
    }

    /// Adds one path to every pixel, whatever the budget: the least work that improves the picture. Training that is
    /// not finished goes on between the passes.
    pub fn step_preview(&mut self) {
        self.step_preview_unless(&AtomicBool::new(false));
    }

    /// As [`Renderer::step_preview`], but it breaks off soon after `stop` is set, and the next step does the rest.
    pub fn step_preview_unless(&mut self, stop: &AtomicBool) {
        let start = Instant::now();
        if self.reached > 0.0 && self.training.is_some() {
            self.train();
        }
        self.pass(Pass { spp: self.reached.floor() + f64::from(self.split().count), next_pixel: 0 }, true, stop);
        self.clock(start);
    }

    fn clock(&mut self, start: Instant) {
        self.elapsed += start.elapsed();
        // Part of an image may be all sky.
        if self.unfinished.is_some() {
            return;
        }
        let (paths, time) = std::mem::replace(&mut self.clocked, (self.paths, self.elapsed));
        // A small pass is mostly overhead, or a few unusual pixels.
        let (paths, seconds) = ((self.paths - paths) as f64, (self.elapsed - time).as_secs_f64().max(1e-9));
        let memory = if self.paths_a_second == 0.0 { 0.0 } else { 0.02 };
        self.paths_a_second = (self.paths_a_second * memory + paths) / (memory + seconds);
    }

    /// The picture so far.
    pub fn picture(&self) -> Picture {
        let [width, height] = self.scene.size().map(|side| side as usize);
        if self.pixels.is_empty() {
            return Picture::new(width, height, vec![Default::default(); width * height]);
        }
        develop(&self.pixels, self.scene.size(), self.settings.sampler)
    }

    /// How far it has come.
    pub fn progress(&self) -> Progress {
        let paths_left = (self.goal / f64::from(self.split().count) * self.area() - self.kept as f64).max(0.0);
        let remaining = match self.budget {
            Budget::Time(limit) => Some(limit.saturating_sub(self.elapsed)),
            _ if self.training.is_some() => None,
            _ => Duration::try_from_secs_f64(paths_left / self.paths_a_second).ok(),
        };
        let (spp, training) =
            (self.kept as f64 / self.area(), self.training.is_some() || self.pilot.is_some() && !self.holds_pilot());
        Progress { spp, paths: self.paths, elapsed: self.elapsed, remaining, training }
    }

    /// Where its random numbers come from. [`Renderer::resume`] may change that.
    pub fn sampler(&self) -> Sampler {
        self.settings.sampler
    }

    /// The paths that were not finite.
    pub fn faults(&self) -> Faults {
        self.faults
    }

    fn area(&self) -> f64 {
        self.scene.size().map(f64::from).iter().product()
    }

    /// Shards of a sample budget divide each pixel's sequence. Others cannot know its length, and take one each.
    pub(super) fn split(&self) -> Shard {
        if matches!(self.budget, Budget::Samples(_)) { self.shard } else { Shard::WHOLE }
    }

    /// The paths that it traces from the lights for each path from the camera: 0 if it has none.
    pub fn light_path_rate(&self) -> f64 {
        self.light_paths().map_or(0.0, |paths| paths.per_sample as f64 / self.area())
    }

    /// The share of the pixels that reuse their neighbours' paths, and whose errors so go together in squares of 4 × 4.
    pub fn reuse_share(&self) -> f64 {
        (0..self.area() as usize).filter(|&pixel| self.leader(pixel).is_some()).count() as f64 / self.area()
    }

    fn light_paths(&self) -> Option<&LightPaths> {
        let chosen = self.light_paths.get_or_init(|| light_pilot::choose(&self.scene, &self.settings, self.budget));
        chosen.as_ref().filter(|paths| !(paths.rival_gain.is_some() && self.reuses()))
    }

    /// Its paths leave their share of the light to any light paths.
    fn sharing_tracer(&self) -> Tracer<'_> {
        Tracer { light_paths: self.light_paths(), ..self.tracer() }
    }

    pub(super) fn tracer(&self) -> Tracer<'_> {
        let tracer = Tracer::new(&self.scene, &self.settings, self.learned().map(|learned| &learned.field));
        if self.split() == self.shard {
            tracer
        } else {
            Tracer { seed: hash(tracer.seed, self.shard.index.into()), ..tracer }
        }
    }

    pub(super) fn squared_target(&self, error: f64) -> f64 {
        error * error * f64::from(self.shard.count)
    }
}
