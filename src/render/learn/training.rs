//! Training: batches of paths that sweep the image, each drawn with what the earlier ones taught.

use rayon::prelude::*;

use super::field::{Field, ROOTS};
use super::student::{Observation, Rules, Student};
use super::survey::{Finding, Plots, Survey, VISIT, Visits};
use crate::bsdf::Rgb;
use crate::mc::hash;
use crate::render::integrator::{NO_DRAW, Tracer, Wave};
use crate::render::{Adaptation, Settings, Strategy};
use crate::scene::Scene;
use crate::simd::dispatch;

/// The most visits in a batch, whose observations then still fit in the cache.
const BATCH_VISITS: usize = 4096;
const TASK_VISITS: usize = 128;
/// Cells are updated in this many groups at once.
const SHELVES: usize = 32;
const MOST_CELLS: usize = 8192;
/// The most records in one cell, and in all. The allocator seldom gives their memory back for the film to use.
const RECORDS: [usize; 2] = [2048, 1 << 21];
/// At first, an octant with this many records becomes a cell.
const SPLIT_RECORDS: f32 = 500.0;
/// What guiding adds to the cheapest bounces, in time and in lost stratification.
const GUIDE_COST: f32 = 3.0;
/// The part of the budget that training gets, and what is added where all rays are guided. Rates and shares are soon
/// learned; guides repay more.
const ALLOWANCE: [f64; 2] = [0.025, 0.22];
/// However long the render, training ends after this many paths.
const MOST_PATHS: f64 = (1 << 26) as f64;
/// Visits step through the plots by this prime, so that every batch is spread over the image.
const STRIDE: u64 = 2_654_435_761;

/// What training leaves.
pub(in crate::render) struct Lesson {
    pub field: Field,
    plots: Plots,
    /// Empty until the first sweep ends.
    findings: Vec<Finding>,
    /// Whether rates are to go by what was learned.
    splits: bool,
}

impl Lesson {
    /// A pixel's share of the paths, about 1.
    pub fn share(&self, pixel: usize) -> f32 {
        self.findings[self.plots.of_pixel(pixel)].share
    }

    /// The work of one of a pixel's paths.
    pub fn cost(&self, pixel: usize) -> f32 {
        self.findings[self.plots.of_pixel(pixel)].cost
    }

    /// How much one of a pixel's paths matters, where pixels get their `shares` or else equal numbers.
    pub fn importance(&self, pixel: usize, shares: bool) -> Option<Rgb> {
        let finding = self.findings.get(self.plots.of_pixel(pixel)).filter(|_| self.splits)?;
        // A pixel that gets more paths needs fewer draws in each.
        Some(finding.importance / if shares { finding.share.powf(0.75) } else { 1.0 })
    }
}

/// One task's paths in a batch. It is kept for its memory.
#[derive(Default)]
struct Task {
    visits: Vec<Visits>,
    shelves: [Vec<Observation>; SHELVES],
}

pub(in crate::render) struct Training {
    lesson: Lesson,
    students: Vec<Student>,
    survey: Survey,
    tasks: Vec<Task>,
    visits: usize,
    /// Whether guiding was asked for by name, and so need not pay for itself.
    insists: bool,
    /// What a guide must save to pay for itself in an easy scene. Infinite where none is wanted.
    guide_cost: f32,
    /// The share of the latest scattered rays that left guided cells.
    guided: f64,
    relative_variance: f64,
}

impl Training {
    pub fn new(scene: &Scene, settings: &Settings) -> Self {
        let insists = *settings.strategy.base() == Strategy::Guided;
        let cost = if insists { 0.0 } else { GUIDE_COST / scene.aggregate.bounce_cost.powf(1.5) };
        let guide_cost = if settings.without.contains(&Adaptation::Guiding) { f32::INFINITY } else { cost };
        let plots = Plots::new(scene.size().map(|side| side as usize));
        let findings = Vec::new();
        Self {
            lesson: Lesson {
                field: Field::new(scene.aggregate.bounds),
                plots,
                findings,
                splits: !settings.without.contains(&Adaptation::Splitting),
            },
            students: vec![Student::default(); ROOTS],
            survey: Survey::new(plots),
            tasks: Vec::new(),
            visits: 0,
            insists,
            guide_cost,
            guided: 0.0,
            relative_variance: f64::INFINITY,
        }
    }

    /// What it has learned so far.
    pub fn lesson(&self) -> &Lesson {
        &self.lesson
    }

    /// Of one sample, over the image; infinite until the first sweep ends.
    pub fn relative_variance(&self) -> f64 {
        self.relative_variance
    }

    /// About 0.2 in a well-lit scene, up to 4 where light is hard to find; 0 until the first sweep ends.
    fn difficulty(&self) -> f64 {
        if self.relative_variance.is_finite() { self.relative_variance.min(4.0) } else { 0.0 }
    }

    fn sweeps(&self) -> f64 {
        self.visits as f64 / self.lesson.plots.count() as f64
    }

    /// Whether to go on, where the image will have this many paths.
    pub fn is_worth_more(&self, image_paths: f64) -> bool {
        let sweep = (self.lesson.plots.count() * VISIT) as f64;
        if self.sweeps() < 1.0 {
            return self.insists || sweep <= 0.25 * image_paths;
        }
        // In a hard scene, guides need some sweeps before they begin to pay.
        let allowance = ALLOWANCE[0] + ALLOWANCE[1] * self.guided.max(0.15 * self.difficulty());
        self.sweeps() * sweep < (allowance * image_paths).min(MOST_PATHS)
    }

    /// The lesson, unless training stopped before it had one.
    pub fn finish(mut self) -> Option<Lesson> {
        (self.sweeps() >= 1.0).then(|| {
            self.conclude();
            self.lesson
        })
    }

    fn conclude(&mut self) {
        let (findings, relative_variance) = self.survey.conclude(self.sweeps() as f32);
        (self.lesson.findings, self.relative_variance) = (findings, relative_variance.into());
    }

    /// Traces a batch and learns from it. Returns its number of paths.
    pub fn batch(&mut self, tracer: &Tracer) -> u64 {
        // Early batches are small, since each teaches much.
        let count = (self.visits / 4).clamp(BATCH_VISITS / 8, BATCH_VISITS).min(self.lesson.plots.count());
        let (first, tasks) = (self.visits, count.div_ceil(TASK_VISITS));
        self.tasks.resize_with(tasks, Task::default);
        let tracer = Tracer { field: Some(&self.lesson.field), seed: hash(tracer.seed, u64::MAX), ..*tracer };
        let shelf = self.students.len().div_ceil(SHELVES);
        self.tasks.par_iter_mut().with_max_len(1).enumerate().for_each(|(index, task)| {
            let start = first + index * TASK_VISITS;
            WAVE.with_borrow_mut(|wave| {
                task.run(&tracer, &self.lesson, wave, start..(start + TASK_VISITS).min(first + count), shelf)
            });
        });
        let level = tracer.level;
        for (visit, &found) in (first..).zip(self.tasks.iter().flat_map(|task| &task.visits)) {
            let (plot, sweep) = self.lesson.visit(visit);
            self.survey.add(plot, found, sweep);
        }
        self.visits += count;
        self.study(level, shelf, first as f32 / self.visits as f32);
        // Concluding costs as much as a small sweep, so it gets rarer.
        let [before, after] = [first, self.visits].map(|visits| visits / self.lesson.plots.count());
        if after > before && (after <= 4 || after.is_multiple_of(after.next_power_of_two() / 8)) {
            self.conclude();
        }
        (count * VISIT) as u64
    }

    fn study(&mut self, level: fearless_simd::Level, shelf: usize, growth: f32) {
        let (difficulty, field) = (self.difficulty() as f32, &mut self.lesson.field);
        let rules = Rules {
            grid: field.grid,
            memory: growth.powf(1.5),
            split_at: (SPLIT_RECORDS * (1.0 + (self.visits * VISIT) as f32 / 1e6).sqrt()) as u32,
            records: RECORDS[0].min(RECORDS[1] / self.students.len()),
            // The noisier a scene, the less stratification it has to lose.
            hurdle: 1.0 + self.guide_cost / (2.0 * difficulty).max(1.0),
        };
        let shelves = self.students.par_chunks_mut(shelf).zip(field.cells.par_chunks_mut(shelf)).with_max_len(1);
        shelves.enumerate().for_each(|(index, (students, cells))| {
            students.iter_mut().for_each(|student| student.begin_batch(&rules));
            dispatch!(level, simd => {
                for task in &self.tasks {
                    for seen in &task.shelves[index] {
                        let place = usize::from(seen.cell) - index * shelf;
                        students[place].observe(simd, seen, &cells[place], &rules);
                    }
                }
                for (student, cell) in students.iter_mut().zip(cells) {
                    student.publish(simd, cell, &rules);
                }
            });
        });

        let counts = self
            .students
            .iter()
            .zip(&field.cells)
            .map(|(student, cell)| (f64::from(student.scattered), cell.guided_share > 0.0));
        let (guided, all) = counts
            .fold((0.0, 1.0), |(guided, all), (count, is_guided)| (guided + count * f64::from(is_guided), all + count));
        self.guided = guided / all;
        let mut parent = 0;
        while parent < self.students.len() && self.students.len() < MOST_CELLS {
            let Some((octant, child)) = self.students[parent].split(&rules) else {
                parent += 1;
                continue;
            };
            field.children[parent][octant] = self.students.len() as u16;
            field.children.push([0; 8]);
            field.cells.push(field.cells[parent].clone());
            self.students.push(child);
        }
        field.publish();
    }
}

impl Lesson {
    /// The plot and the sweep of a visit.
    fn visit(&self, visit: usize) -> (usize, usize) {
        let plots = self.plots.count();
        (((visit % plots) as u64 * STRIDE % plots as u64) as usize, visit / plots)
    }
}

thread_local! {
    static WAVE: std::cell::RefCell<Wave> = Wave::recording().into();
}

impl Task {
    fn run(&mut self, tracer: &Tracer, lesson: &Lesson, wave: &mut Wave, visits: std::ops::Range<usize>, shelf: usize) {
        wave.clear();
        for visit in visits {
            let (plot, sweep) = lesson.visit(visit);
            let (pixel, first) = (lesson.plots.pixel(plot, hash(visit as u64, 0)), (sweep * VISIT) as u64);
            tracer.launch(wave, pixel, first..first + VISIT as u64, lesson.importance(pixel, false));
        }
        tracer.trace(wave);
        let mut costs = [VISIT as f32; TASK_VISITS];
        self.shelves.iter_mut().for_each(Vec::clear);
        for draw in wave.sink.log.iter().flat_map(|log| &log.draws) {
            if draw.parent == NO_DRAW {
                costs[draw.sample as usize / VISIT] += draw.cost;
            }
            if let Some(seen) = Observation::of(draw) {
                self.shelves[(u32::from(seen.cell) / shelf as u32) as usize].push(seen);
            }
        }
        self.visits.clear();
        self.visits
            .extend(wave.sink.radiance.chunks(VISIT).zip(costs).map(|(samples, cost)| Visits::of(samples, cost)));
    }
}
