//! A search for modes that tempering overlooks.
//!
//! A narrow mode holds next to none of the mass on the lower rungs, so its few particles die out. A climb needs only
//! one point in its basin. Climbs go in step, so that the target sees large batches, and most end early, on arriving
//! where the mass is already known.

use rand::RngExt;

use super::climber::{Climber, FRACTIONS, Summit, step};
use super::fitted::{Component, Fitted, Latent};
use super::support::{Support, any_point};
use crate::estimators::function::{Target, TargetError};
use crate::estimators::vector::dot;
use crate::mc::{LogSum, Stream, map_in_order, stream};

const MAX_SUMMITS: usize = 64;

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
