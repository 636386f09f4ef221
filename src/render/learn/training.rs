//! Training: batches of paths that sweep the image, each drawn with what the earlier ones taught.

use rayon::prelude::*;

use super::caustics::Caustics;
use super::field::Field;
use super::learned::Learned;
use super::regions::Regions;
use super::statistics::Rules;
use super::survey::{Conclusion, Survey, Tiles};
use super::task::Task;
use super::tuning::{
    ALLOWANCE, BATCH_VISITS, COSTING_BATCHES, GUIDE_COST, HARD_PATHS, HARD_VARIANCE, LEAST_LIGHT_GAIN, LEAST_REUSED,
    MOST_COST, MOST_PATHS, MOST_SHARE, RECORDS, SPLIT_RECORDS, STRATIFICATION, TASK_VISITS, VISIT,
};
use crate::mc::{hash, quantile};
use crate::render::integrator::{Tracer, Wave};
use crate::render::{Adaptation, Settings, Strategy};
use crate::scene::Scene;
use crate::simd::Level;

pub(in crate::render) struct Training {
    learned: Learned,
    regions: Regions,
    survey: Survey,
    /// Unless photons have proved needless.
    caustics: Option<Caustics>,
    tasks: Vec<Task>,
    visits: usize,
    /// Whether guiding was asked for by name, and so need not pay for itself.
    insists: bool,
    /// What a guide must save to pay for itself in an easy scene. Infinite where none is wanted.
    guide_cost: f32,
    /// Whether light samples may be guided too.
    guides_lights: bool,
    may_reuse: bool,
    /// What it must promise to take the place of light paths.
    rival_gain: f32,
    relative_variance: f64,
    /// The same in the first sweep, or more where photons show light that it has missed.
    plain_variance: f64,
    brightness: f32,
    /// That of any light paths, which the survey does not see.
    light_variance: f32,
    /// The mean work of a path of the first sweep, which does not split, and the number of batches since.
    plain_cost: f32,
    rated_batches: usize,
}

impl Training {
    pub fn new(scene: &Scene, settings: &Settings) -> Self {
        let insists = *settings.strategy.base() == Strategy::Guided;
        let cost = if insists { 0.0 } else { GUIDE_COST / scene.aggregate.bounce_cost.powf(1.5) };
        let guide_cost = if settings.without.contains(&Adaptation::Guiding) { f32::INFINITY } else { cost };
        let tiles = Tiles::new(scene.size().map(|side| side as usize));
        let may_reuse = !insists && scene.media.is_none() && !settings.without.contains(&Adaptation::Reuse);
        let estimates = Vec::new();
        Self {
            learned: Learned {
                field: Field::new(scene.aggregate.bounds),
                tiles,
                estimates,
                splits: !settings.without.contains(&Adaptation::Splitting),
                reuses: false,
                throttle: 1.0,
            },
            regions: Regions::new(),
            survey: Survey::new(tiles),
            caustics: guide_cost.is_finite().then(|| Caustics::new(scene, tiles.count() * VISIT)).flatten(),
            tasks: Vec::new(),
            visits: 0,
            insists,
            guide_cost,
            guides_lights: !insists && scene.lights.backdrop.is_some(),
            may_reuse,
            rival_gain: 0.0,
            relative_variance: f64::INFINITY,
            plain_variance: 0.0,
            brightness: 0.0,
            light_variance: 0.0,
            plain_cost: 0.0,
            rated_batches: 0,
        }
    }

    /// What it has learned so far.
    pub fn learned(&self) -> &Learned {
        &self.learned
    }

    /// Of one sample, over the image; infinite until the first sweep ends.
    pub fn relative_variance(&self) -> f64 {
        self.relative_variance
    }

    /// The paths a second that one thread traced in the latest batch; infinite before the first. It goes by the median task, since
    /// the first ones wait for memory.
    pub fn speed(&self) -> f64 {
        if self.tasks.is_empty() {
            f64::INFINITY
        } else {
            quantile(self.tasks.iter().map(|task| task.speed), 0.5).into()
        }
    }

    /// About 0.2 in a well-lit scene, up to 4 where light is hard to find; 0 until the first sweep ends.
    fn difficulty(&self) -> f64 {
        match (self.relative_variance.is_finite(), &self.caustics) {
            (false, _) => 0.0,
            (true, None) => self.relative_variance.min(4.0),
            (true, Some(_)) => 4.0,
        }
    }

    fn sweeps(&self) -> f64 {
        self.visits as f64 / self.learned.tiles.count() as f64
    }

    /// Whether to go on, where the image will have this many paths.
    pub fn is_worth_more(&self, image_paths: f64) -> bool {
        let sweep = (self.learned.tiles.count() * VISIT) as f64;
        if self.sweeps() < 1.0 {
            return self.insists || self.learned.tiles.least_budget() <= image_paths;
        }
        let allowance = ALLOWANCE[0] + ALLOWANCE[1] * self.regions.guided.max(0.15 * self.difficulty());
        let needed =
            (HARD_PATHS * (self.plain_variance / HARD_VARIANCE).min(1.0).powi(2)).min(MOST_SHARE * image_paths);
        let paths = (allowance * image_paths).max(needed).min(MOST_PATHS);
        self.rated_batches < COSTING_BATCHES || self.sweeps() * sweep < paths
    }

    /// What was learned. Part of a sweep teaches only guides, which are kept if they were asked for by name.
    pub fn finish(mut self) -> Option<Learned> {
        if self.sweeps() < 1.0 {
            return self.insists.then_some(self.learned);
        }
        self.adopt(self.survey.conclude(self.sweeps() as f32, self.light_variance));
        Some(self.learned)
    }

    fn adopt(&mut self, Conclusion { estimates, reuse_gain, relative_variance, brightness }: Conclusion) {
        if self.learned.estimates.is_empty() {
            self.plain_variance = relative_variance.into();
        }
        self.may_reuse &= reuse_gain > self.rival_gain;
        self.learned.reuses = self.may_reuse
            && estimates.iter().filter(|tile| tile.reuses).count() as f32 > LEAST_REUSED * estimates.len() as f32;
        (self.learned.estimates, self.relative_variance, self.brightness) =
            (estimates, relative_variance.into(), brightness);
    }

    /// Traces a batch and learns from it, where the image will have this many paths. Returns its own number of them.
    pub fn batch(&mut self, tracer: &Tracer, image_paths: f64) -> u64 {
        // Reuse must be judged on the light that it would have to carry.
        let rival_gain = tracer.light_paths.and_then(|paths| paths.rival_gain).filter(|_| self.may_reuse);
        let tracer = &Tracer { light_paths: tracer.light_paths.filter(|_| rival_gain.is_none()), ..*tracer };
        self.rival_gain = rival_gain.unwrap_or(0.0);
        self.light_variance = tracer.light_paths.map_or(0.0, |paths| paths.variance);
        let seed = hash(tracer.seed, u64::MAX);
        if self.visits == self.learned.tiles.count() {
            self.caustics
                .take_if(|caustics| !caustics.matter(&Tracer { seed, ..*tracer }, self.brightness, image_paths));
            self.plain_variance = self.plain_variance.max(if self.caustics.is_some() { HARD_VARIANCE } else { 0.0 });
        }
        // Early batches are small, since each teaches much.
        let count = (self.visits / 4).clamp(BATCH_VISITS / 8, BATCH_VISITS).min(self.learned.tiles.count());
        let count = match self.learned.tiles.count().checked_sub(self.visits) {
            Some(left @ 1..) => count.min(left),
            _ if self.rated_batches < COSTING_BATCHES => count.div_ceil(8),
            _ => count,
        };
        let (first, tasks) = (self.visits, count.div_ceil(TASK_VISITS));
        self.tasks.resize_with(tasks, Task::default);
        let tracer = Tracer { field: Some(&self.learned.field), seed, ..*tracer };
        let group = self.regions.group();
        self.tasks.par_iter_mut().with_max_len(1).enumerate().for_each(|(index, task)| {
            let start = first + index * TASK_VISITS;
            let visits = start..(start + TASK_VISITS).min(first + count);
            WAVE.with_borrow_mut(|wave| {
                task.run(&tracer, (&self.learned, self.caustics.as_ref()), wave, visits, group)
            });
        });
        if let Some(caustics) = &mut self.caustics {
            self.tasks.iter().flat_map(|task| &task.probes).for_each(|&probe| caustics.add(probe));
        }
        let level = tracer.level;
        let cost = self.tasks.iter().flat_map(|task| &task.visits).map(|visit| visit.cost.alone).sum::<f32>();
        if self.learned.estimates.is_empty() {
            self.plain_cost += cost / self.learned.tiles.count() as f32;
        } else {
            let room = MOST_COST * self.plain_cost / (cost / count as f32).max(1.0);
            // It rises slowly, since most batches miss the few costliest paths.
            self.learned.throttle = (self.learned.throttle * room.clamp(0.1, 1.2)).clamp(1e-3, 1.0);
            self.rated_batches += 1;
        }
        self.visits += count;
        self.learn(level, first);
        (count * VISIT) as u64
    }

    /// From the latest batch, which began with this visit. The cells and the survey each leave threads idle, so they go together.
    fn learn(&mut self, level: Level, first: usize) {
        let (rules, sweeps, tiles) =
            (self.rules(first as f32 / self.visits as f32), self.sweeps() as f32, self.learned.tiles);
        // Concluding costs as much as a small sweep, so it gets rarer.
        let [before, after] = [first, self.visits].map(|visits| visits / tiles.count());
        let is_due = after > before && (after <= 4 || after.is_multiple_of(after.next_power_of_two() / 8));
        let survey = || {
            for (visit, &found) in (first..).zip(self.tasks.iter().flat_map(|task| &task.visits)) {
                let (tile, sweep) = tiles.visit(visit);
                self.survey.add(tile, found, sweep);
            }
            is_due.then(|| self.survey.conclude(sweeps, self.light_variance))
        };
        if let (_, Some(conclusion)) =
            rayon::join(|| self.regions.learn(level, &self.tasks, &rules, &mut self.learned.field), survey)
        {
            self.adopt(conclusion);
        }
    }

    /// Where the visits before the latest batch are this share of all.
    fn rules(&self, earlier: f32) -> Rules {
        let is_judged = !self.insists && !self.learned.estimates.is_empty();
        let stratification = if is_judged { (STRATIFICATION / self.plain_variance as f32).powi(2) } else { 0.0 };
        // The noisier a scene, the less stratification it has to lose.
        let hurdle = 1.0 + stratification + self.guide_cost / (4.0 * self.difficulty() as f32).max(1.0);
        Rules {
            grid: self.learned.field.grid,
            memory: earlier.powf(1.5),
            split_at: (SPLIT_RECORDS * (1.0 + (self.visits * VISIT) as f32 / 1e6).sqrt()) as u32,
            records: RECORDS[0].min(RECORDS[1] / self.regions.count()),
            hurdles: [if self.guides_lights { hurdle.max(LEAST_LIGHT_GAIN) } else { f32::INFINITY }, hurdle],
        }
    }
}

thread_local! {
    static WAVE: std::cell::RefCell<Wave> = Wave::recording().into();
}
