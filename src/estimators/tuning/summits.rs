//! A search for modes that tempering overlooks.
//!
//! A narrow mode holds next to none of the mass on the lower rungs, so its few particles die out. A climb needs only
//! one point in its basin. Climbs go in step, so that the target sees large batches, and most end early, on arriving
//! where the mass is already known. Further points by the million, at one evaluation each, are held against
//! what is known, and only those that lie above it start a climb.

use rand::RngExt;

use super::climber::{Climber, FRACTIONS, Summit, step};
use super::fitted::{Component, Fitted, Latent};
use super::shells::{SHELLS_COST, Shells};
use super::support::{Probed, Support, any_point, inside};
use crate::estimators::function::{Target, TargetError};
use crate::estimators::vector::dot;
use crate::mc::{Proposal, Stream, map_in_order, stream};

const MAX_SUMMITS: usize = 64;
/// Scattered points of one kind, of which the most surprising may start a climb.
const BLOCK: u64 = 1024;

/// Points from either of the `starts`, or of any scale, as `kind` has it.
fn scatter(starts: [&Fitted; 2], kind: u64, count: usize, random: &mut Stream) -> Vec<f64> {
    let point = |_| match starts.get(kind as usize % 3).and_then(|start| start.sample(random)) {
        Some(sample) => sample.x,
        None => any_point(starts[0].dimension(), random),
    };
    (0..count).flat_map(point).collect()
}

/// The summits found so far, and the evaluations spent on them.
pub(super) struct Survey<'a> {
    target: Target<'a>,
    /// A fit to the target, and its log mass.
    known: Option<(&'a Fitted, f64)>,
    /// The heaviest first.
    pub summits: Vec<Summit>,
    pub evaluations: u64,
}

impl<'a> Survey<'a> {
    /// Spends evaluations on climbs from anywhere, on scattered points and the climbs from them, and on shells.
    pub fn new(
        target: Target<'a>,
        support: &Support,
        starts: [&Fitted; 2],
        known: Option<(&'a Fitted, f64)>,
        [climbing, scattered, on_shells]: [u64; 3],
        random: &mut Stream,
    ) -> Result<Self, TargetError> {
        let (mut survey, dimension) = (Self { target, known, summits: Vec::new(), evaluations: 0 }, target.dimension);
        let centre = |part: &Component| part.flow.centre();
        let mut first: Vec<_> = known.iter().flat_map(|known| &known.0.components).map(centre).collect();
        let mut latent = Latent::new(dimension);
        // A piece of the support that is cut off from the rest has no slope that leads to it.
        let is_apart = |(x, height): &&Probed| {
            *height > support.points[0].1 - 15.0
                && known.is_some_and(|(fitted, log_z)| *height > log_z + fitted.density(x, &mut latent) + 5.0)
        };
        let apart: Vec<_> = support.points.iter().filter(is_apart).collect();
        first.splice(..0, apart.iter().step_by(apart.len() / 24 + 1).map(|point| point.0.clone()));
        first.push(support.points[0].0.clone());
        let start = |random: &mut Stream| {
            let x = match random.random_range(0..7) {
                _ if !first.is_empty() => return first.pop().map(|x| (x, true)),
                0 => support.points[random.random_range(0..support.points.len())].0.clone(),
                kind => scatter(starts, kind, 1, random),
            };
            // A few go all the way, for a spike that stands on a known slab.
            Some((x, random.random::<f64>() < 0.1))
        };
        survey.climb(start, climbing, random)?;

        let waves = (scattered / (4 * BLOCK)).min(4);
        for _ in 0..waves {
            if (1..MAX_SUMMITS).contains(&survey.summits.len()) {
                let blocks = [scattered * 3 / 4 / BLOCK, on_shells / SHELLS_COST].map(|blocks| blocks / waves);
                let mut surprises = survey.surprises(starts, blocks, random)?;
                let limit = survey.evaluations + scattered / 4 / waves;
                survey.climb(|_| surprises.pop().map(|x| (x, false)), limit, random)?;
            }
        }
        survey.summits.sort_by(|a, b| b.log_mass.total_cmp(&a.log_mass));
        Ok(survey)
    }

    /// That of the largest find so far.
    fn log_mass(&self) -> f64 {
        let masses = self.summits.iter().map(|summit| summit.log_mass).chain(self.known.map(|known| known.1));
        masses.fold(f64::NEG_INFINITY, f64::max)
    }

    /// The points that lie highest above what is known, the best last, from blocks of scattered ones and of shells.
    ///
    /// Laplace's approximation shows even the rim of another basin, but only where the tails are a normal's. The fit
    /// follows any tail, but its fringe hides all but the middle of a basin. So each names its own.
    fn surprises(
        &mut self,
        starts: [&Fitted; 2],
        [scattered, on_shells]: [u64; 2],
        random: &mut Stream,
    ) -> Result<Vec<Vec<f64>>, TargetError> {
        let (dimension, seed) = (self.target.dimension, random.random());
        let top = self.summits.iter().map(|summit| summit.height).fold(f64::NEG_INFINITY, f64::max) + 5.0;
        // Another known mode may be the peak of a shell, and most of all in few dimensions.
        let watched = if self.summits.len() > 1 { 50_000 / dimension.pow(3) } else { 0 };
        let blocks = map_in_order(scattered + on_shells, |block| {
            let random = &mut stream(seed, &[block]);
            let (mut probed, spent) = if block < scattered {
                (inside(self.target, scatter(starts, block, BLOCK as usize, random))?, BLOCK)
            } else {
                Shells::new(&self.summits, random).peaks(self.target, watched)?
            };
            probed.sort_by(|a, b| b.1.total_cmp(&a.1));
            let (mut best, latent) = ([(1.002, None), (2.0, None)], &mut Latent::new(dimension));
            let mut summits: Vec<_> = self.summits.iter().collect();
            for (rank, &(ref x, height)) in probed.iter().enumerate() {
                let mut depth = |summit: &Summit| {
                    (top - summit.log_scale - summit.shape.density(x, latent)) / (top - height).max(1.0)
                };
                // The summit that explains one point is the first to be asked about the next.
                match summits.iter().position(|summit| depth(summit) <= best[0].0) {
                    Some(index) => summits.swap(0, index),
                    None => best[0] = (summits.iter().map(|summit| depth(summit)).fold(f64::MAX, f64::min), Some(x)),
                }
                if let Some((fit, log_z)) = self.known.filter(|_| rank < 16) {
                    let excess = height - log_z - fit.density(x, latent);
                    best[1] = if excess > best[1].0 && height > top - 30.0 { (excess, Some(x)) } else { best[1] };
                }
            }
            Ok::<_, TargetError>((best.map(|(score, x)| x.map(|x| (score, x.to_vec()))), spent))
        })?;
        self.evaluations += blocks.iter().map(|block| block.1).sum::<u64>();
        let mut ranked = Vec::new();
        for judge in 0..2 {
            let mut named: Vec<_> = blocks.iter().filter_map(|block| block.0[judge].clone()).collect();
            named.sort_by(|a, b| b.0.total_cmp(&a.0));
            ranked.extend(named.into_iter().enumerate());
        }
        ranked.sort_by_key(|(rank, _)| std::cmp::Reverse(*rank));
        Ok(ranked.into_iter().map(|(_, (_, x))| x).collect())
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
                let is_repeat = self.summits.iter().any(|summit| explains((&summit.shape, summit.log_scale)));
                if !climber.settled {
                    let goes_on = climber.persistent || !(is_repeat || self.known.is_some_and(explains));
                    climbers.extend((goes_on && climber.steps < most_steps).then_some(climber));
                } else if !is_repeat {
                    let least = self.log_mass() - 12.0;
                    self.summits.extend(climber.summit(self.target, least, limit, &mut self.evaluations, random)?);
                }
            }
        }
        Ok(())
    }
}
