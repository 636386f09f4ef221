//! A search for modes that tempering overlooks.
//!
//! A narrow mode holds next to none of the mass on the lower rungs, so its few particles die out. A climb needs only
//! one point in its basin. Climbs go in step, so that the target sees large batches, and most end early, on arriving
//! where the mass is already known.

use std::collections::VecDeque;

use rand::RngExt;

use super::fitted::{Component, Fitted, Latent};
use super::flow::Flow;
use super::support::{Support, any_point};
use crate::estimators::function::{Target, TargetError};
use crate::estimators::vector::{add, cholesky, dot};
use crate::mc::{LogSum, Stream, map_in_order, stream};

const MAX_SUMMITS: usize = 64;
/// The fractions of a step that a climb tries.
const FRACTIONS: [f64; 6] = [4.0, 1.0, 0.4, 0.1, 0.01, 1e-4];
/// The steps whose change of slope a climb remembers.
const MEMORY: usize = 12;
/// Differences are taken over this share of a standard deviation.
const NUDGE: f64 = 0.01;

/// A mode, and Laplace's approximation about it.
#[derive(Clone, Debug)]
pub(super) struct Summit {
    x: Vec<f64>,
    height: f64,
    pub shape: Fitted,
    pub log_mass: f64,
}

impl Summit {
    /// Whether it has mass that counts beside `exp(log_z)`, and `known` gives it far too little.
    pub fn is_missed_by(&self, known: &Fitted, log_z: f64) -> bool {
        let given = log_z + known.density(&self.x, &mut Latent::new(self.x.len()));
        self.log_mass > log_z - 12.0 && self.height > given + 2.0
    }
}

/// The summits found so far, and the evaluations spent on them.
pub(super) struct Survey<'a> {
    target: Target<'a>,
    /// A fit to the target, and its log mass.
    known: Option<(&'a Fitted, f64)>,
    pub summits: Vec<Summit>,
    pub evaluations: u64,
}

impl<'a> Survey<'a> {
    /// Spends `usual` evaluations, and up to `most` where the target turns out to have several modes.
    pub fn new(
        target: Target<'a>,
        support: &Support,
        starts: [&Fitted; 2],
        known: Option<(&'a Fitted, f64)>,
        [usual, most]: [u64; 2],
        random: &mut Stream,
    ) -> Result<Self, TargetError> {
        let (mut survey, dimension) = (Self { target, known, summits: Vec::new(), evaluations: 0 }, target.dimension);
        let centre = |part: &Component| part.flow.centre();
        let mut first: Vec<_> = known.iter().flat_map(|known| &known.0.components).map(centre).collect();
        let mut latent = Latent::new(dimension);
        // A piece of the support that is cut off from the rest has no slope that leads to it.
        let is_apart = |(x, height): &(&Vec<f64>, &f64)| {
            **height > support.heights[0] - 15.0
                && known.is_some_and(|(fitted, log_z)| **height > log_z + fitted.density(x, &mut latent) + 5.0)
        };
        let apart: Vec<_> = support.points.iter().zip(&support.heights).filter(is_apart).collect();
        first.splice(..0, apart.iter().step_by(apart.len() / 24 + 1).map(|point| point.0.clone()));
        first.push(support.points[0].clone());
        let start = |random: &mut Stream| {
            let mut x = vec![0.0; dimension];
            match random.random_range(0..8) {
                _ if !first.is_empty() => return first.pop().map(|x| (x, true)),
                kind @ 0..4 => drop(starts[kind % 2].draw(random, &mut latent, &mut x)),
                4 => x.clone_from(&support.points[random.random_range(0..support.points.len())]),
                _ => x = any_point(dimension, random),
            }
            // A few go all the way, for a spike that stands on a known slab.
            Some((x, random.random::<f64>() < 0.1))
        };
        survey.climb(start, usual, random)?;

        // Where there are a few modes there are often more, among them and in basins that few starts hit.
        let mut barren = 0;
        let top = survey.log_mass();
        let several = survey.summits.iter().filter(|summit| summit.log_mass > top - 4.0).count() >= 3;
        while several
            && survey.summits.len() < MAX_SUMMITS
            && barren < (dimension / 2).min(6)
            && survey.evaluations + 2 * usual <= most
        {
            let (before, mut starts) = (survey.summits.len(), survey.surprises(usual, random)?);
            survey.climb(|_| starts.pop().map(|x| (x, false)), survey.evaluations + usual, random)?;
            barren = if survey.summits.len() == before { barren + 1 } else { 0 };
        }
        Ok(survey)
    }

    /// That of the largest find so far.
    fn log_mass(&self) -> f64 {
        let masses = self.summits.iter().map(|summit| summit.log_mass).chain(self.known.map(|known| known.1));
        masses.fold(f64::NEG_INFINITY, f64::max)
    }

    /// Of `count` points about the summits, those that lie highest above what the summits explain, the best last.
    fn surprises(&mut self, count: u64, random: &mut Stream) -> Result<Vec<Vec<f64>>, TargetError> {
        const BLOCK: u64 = 1024;
        let (dimension, seed) = (self.target.dimension, random.random());
        let top = self.summits.iter().map(|summit| summit.height).fold(f64::NEG_INFINITY, f64::max) + 5.0;
        let range = |axis: usize| {
            let ends = |[low, high]: [f64; 2], summit: &Summit| [summit.x[axis].min(low), summit.x[axis].max(high)];
            self.summits.iter().fold([f64::NAN; 2], ends)
        };
        let ranges: Vec<_> = (0..dimension).map(range).collect();
        let mut ranked = map_in_order(count / BLOCK, |block| {
            let (random, latent) = (&mut stream(seed, &[block]), &mut Latent::new(dimension));
            let within = |&[low, high]: &[f64; 2]| low + (high - low) * random.random_range(-0.15..1.15);
            let points: Vec<f64> = ranges.iter().cycle().take(BLOCK as usize * dimension).map(within).collect();
            let rank = |(x, height): (&[f64], f64)| {
                let given =
                    LogSum::of(self.summits.iter().map(|known| known.log_mass + known.shape.density(x, latent)));
                ((top - given) / (top - height).max(1.0), x.to_vec())
            };
            let ranked = points.chunks(dimension).zip(self.target.probe(&points)?).map(rank);
            Ok::<_, TargetError>(Vec::from_iter(ranked.max_by(|a, b| a.0.total_cmp(&b.0))))
        })?
        .concat();
        self.evaluations += count / BLOCK * BLOCK;
        ranked.sort_by(|a, b| a.0.total_cmp(&b.0));
        Ok(ranked.into_iter().map(|best| best.1).collect())
    }

    /// Climbs from each `start`, until `limit` evaluations are spent in all. A start says whether to go all the way.
    fn climb(
        &mut self,
        mut start: impl FnMut(&mut Stream) -> Option<(Vec<f64>, bool)>,
        limit: u64,
        random: &mut Stream,
    ) -> Result<(), TargetError> {
        let dimension = self.target.dimension;
        let (step_cost, most_steps) = ((2 * dimension + FRACTIONS.len()) as u64, 30 + 3 * dimension.min(100) as u64);
        let company = (limit.saturating_sub(self.evaluations) / (step_cost * most_steps)).clamp(1, 64) as usize;
        let (mut climbers, mut latent) = (Vec::new(), Latent::new(dimension));
        while self.evaluations + company as u64 * (step_cost + 1) <= limit && self.summits.len() < MAX_SUMMITS {
            let fresh: Vec<_> = (climbers.len()..company).map_while(|_| start(random)).collect();
            if fresh.is_empty() && climbers.is_empty() {
                break;
            }
            let heights = self.target.probe(&fresh.iter().flat_map(|start| &start.0).copied().collect::<Vec<_>>())?;
            self.evaluations += fresh.len() as u64;
            let inside = fresh.into_iter().zip(heights).filter(|start| start.1.is_finite());
            climbers.extend(inside.map(|((x, persistent), height)| Climber::new(x, height, persistent)));

            self.evaluations += climbers.len() as u64 * step_cost;
            step(self.target, &mut climbers)?;
            for climber in std::mem::take(&mut climbers) {
                let mut explains = |(fit, log_mass): (&Fitted, f64)| {
                    log_mass + fit.locate(&climber.x, &mut latent, random) > climber.height - 2.0
                        && dot(&latent.z, &latent.z) < 2.0 + 1.5 * dimension as f64
                };
                let is_repeat = self.summits.iter().any(|summit| explains((&summit.shape, summit.log_mass)));
                if !climber.settled {
                    let goes_on = climber.persistent || !(is_repeat || self.known.is_some_and(explains));
                    climbers.extend((goes_on && climber.steps < most_steps).then_some(climber));
                } else if !is_repeat {
                    let least = self.log_mass() - 12.0;
                    self.summits.extend(climber.summit(self.target, least, limit, &mut self.evaluations)?);
                }
            }
        }
        Ok(())
    }
}

/// Limited-memory BFGS (Nocedal 1980) on differences, scaled by the curvature along each axis.
struct Climber {
    x: Vec<f64>,
    height: f64,
    /// The standard deviation along each axis.
    sd: Vec<f64>,
    /// The place and the slope before the last step.
    before: Option<[Vec<f64>; 2]>,
    /// Steps, and how the slope fell over them.
    memory: VecDeque<[Vec<f64>; 2]>,
    steps: u64,
    settled: bool,
    persistent: bool,
}

fn step(target: Target<'_>, climbers: &mut [Climber]) -> Result<(), TargetError> {
    let around = |climber: &Climber| (0..target.dimension).flat_map(|i| climber.nudged(&[i])).collect::<Vec<_>>();
    let heights = target.probe(&climbers.iter().flat_map(around).collect::<Vec<_>>())?;
    let aim = |(climber, heights): (&mut Climber, &[f64])| climber.aim(heights);
    let tried: Vec<f64> = climbers.iter_mut().zip(heights.chunks(2 * target.dimension)).flat_map(aim).collect();
    let heights = target.probe(&tried)?;
    let mut reached = tried.chunks(target.dimension).zip(heights);
    for climber in climbers {
        let start = climber.height;
        for (point, height) in reached.by_ref().take(FRACTIONS.len()) {
            if height > climber.height {
                (climber.x, climber.height) = (point.to_vec(), height);
            }
        }
        let stalled = climber.height < start + 1e-4;
        climber.settled &= stalled;
        climber.steps += 1;
        if climber.height == start {
            climber.memory.clear();
        }
    }
    Ok(())
}

impl Climber {
    fn new(x: Vec<f64>, height: f64, persistent: bool) -> Self {
        let sd = x.iter().map(|x| 0.1 * x.abs().max(0.01)).collect();
        Self { x, height, sd, before: None, memory: VecDeque::new(), steps: 0, settled: false, persistent }
    }

    /// The points a nudge back and a nudge ahead along these axes together.
    fn nudged(&self, axes: &[usize]) -> Vec<f64> {
        let mut pair = self.x.repeat(2);
        for &axis in axes {
            pair[axis] -= NUDGE * self.sd[axis];
            pair[self.x.len() + axis] += NUDGE * self.sd[axis];
        }
        pair
    }

    /// The points to try next, given the heights around.
    fn aim(&mut self, around: &[f64]) -> Vec<f64> {
        self.settled = true;
        let mut slope = Vec::new();
        for (sd, &[below, above]) in self.sd.iter_mut().zip(around.as_chunks::<2>().0) {
            let (rise, bend) = (0.5 * (above - below), 2.0 * self.height - above - below);
            slope.push(if rise.is_finite() { rise / (NUDGE * *sd) } else { 0.0 });
            // At an edge the nudge shrinks, and where no curvature shows above the rounding it grows.
            let factor = match bend.abs() {
                f64::INFINITY => 0.6,
                bend if bend > 1e-14 * self.height.abs() => (NUDGE / bend.sqrt()).min(10.0),
                _ if rise == 0.0 => 1.0,
                _ => 10.0,
            };
            self.settled &= (0.5..2.0).contains(&factor);
            *sd *= factor;
        }
        if let Some([x, old_slope]) = self.before.replace([self.x.clone(), slope.clone()]) {
            let (mut moved, mut fall) = (self.x.clone(), old_slope);
            add(&mut moved, -1.0, &x);
            add(&mut fall, -1.0, &slope);
            if dot(&moved, &fall) > 0.0 {
                self.memory.truncate(MEMORY - 1);
                self.memory.push_front([moved, fall]);
            }
        }
        let (mut step, mut parts) = (slope, Vec::new());
        for [moved, fall] in &self.memory {
            parts.push(dot(moved, &step) / dot(moved, fall));
            add(&mut step, -parts[parts.len() - 1], fall);
        }
        step.iter_mut().zip(&self.sd).for_each(|(step, sd)| *step *= sd * sd);
        for ([moved, fall], part) in self.memory.iter().zip(parts).rev() {
            let correction = part - dot(fall, &step) / dot(moved, fall);
            add(&mut step, correction, moved);
        }
        FRACTIONS.iter().flat_map(|part| self.x.iter().zip(&step).map(move |(x, step)| x + part * step)).collect()
    }

    /// The summit where it stands, unless its log mass is below `least`. Correlations are measured if `budget` allows.
    fn summit(
        self,
        target: Target<'_>,
        least: f64,
        budget: u64,
        spent: &mut u64,
    ) -> Result<Option<Summit>, TargetError> {
        let dimension = self.x.len();
        let summit = |factor: &[Vec<f64>]| {
            let shape = Fitted::exactly(Flow::normal(&self.x, &self.sd, factor));
            let log_mass = self.height - shape.density(&self.x, &mut Latent::new(dimension));
            Summit { x: self.x.clone(), height: self.height, shape, log_mass }
        };
        let (mut found, cost) = (summit(&[]), (dimension * (dimension + 1)) as u64);
        // Correlations only add mass, and seldom this much.
        if found.log_mass + 4.0 * dimension as f64 > least && *spent + cost <= budget {
            *spent += cost;
            let pairs = (0..dimension).flat_map(|i| (0..=i).map(move |j| [i, j]));
            let points = pairs.flat_map(|pair| self.nudged(&pair[usize::from(pair[0] == pair[1])..]));
            let heights = target.probe(&points.collect::<Vec<_>>())?;
            let bend = |i: usize, j: usize| {
                (2.0 * self.height - heights[i * (i + 1) + 2 * j..][..2].iter().sum::<f64>()) / (NUDGE * NUDGE)
            };
            let entry = |i, j| if i == j { bend(i, i) } else { 0.5 * (bend(i, j) - bend(i, i) - bend(j, j)) };
            let factor = cholesky(&(0..dimension).map(|i| (0..=i).map(|j| entry(i, j)).collect()).collect::<Vec<_>>());
            if factor.iter().flatten().all(|entry| entry.is_finite()) {
                found = summit(&factor);
            }
        }
        Ok(Some(found).filter(|summit| summit.log_mass > least && summit.log_mass.is_finite()))
    }
}
