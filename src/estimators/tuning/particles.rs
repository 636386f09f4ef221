//! Points on the geometric path from a start to the target, and the Markov moves between its rungs.

use std::cell::LazyCell;

use rand::RngExt;
use rand_distr::{Exp1, StandardNormal};

use super::fitted::{Fitted, Latent};
use super::points::WeightedPoint;
use crate::estimators::function::{Target, TargetError};
use crate::estimators::quantiles::Quantiles;
use crate::estimators::vector::add;
use crate::mc::{LogDensity, LogSum, Stream, map_in_order, stream, weight};

/// Particles in one parallel job, and so in one call of the target.
const BLOCK: usize = 512;

/// The densities start^(1-β) · target^β.
#[derive(Clone, Copy, Debug)]
pub(in crate::estimators) struct Path<'a> {
    pub start: &'a Fitted,
    pub target: Target<'a>,
    /// Whether the path is only a search. Otherwise NaN is an error at any draw from the bulk of the start.
    pub probing: bool,
}

/// Points with their densities at both ends of a path.
#[derive(Clone, Debug, Default)]
pub(in crate::estimators) struct Particles {
    dimension: usize,
    /// The coordinates, point after point.
    pub x: Vec<f64>,
    log_start: Vec<f64>,
    pub log_target: Vec<f64>,
}

impl Path<'_> {
    /// Roughly the seconds of one draw.
    pub fn cost(&self) -> f64 {
        1e-9 * (self.target.function.cost + self.start.cost())
    }

    /// Exact draws from the start.
    pub fn draw(&self, count: usize, stream: &mut Stream) -> Result<Particles, TargetError> {
        let dimension = self.target.dimension;
        let (mut x, mut latent) = (vec![0.0; count * dimension], Latent::new(dimension));
        let mut log_start: Vec<f64> =
            x.chunks_mut(dimension).map(|x| self.start.draw(stream, &mut latent, x)).collect();
        // The tails of a fit reach far beyond the mass, to where any function overflows.
        let usual = LazyCell::new(|| Quantiles::of(log_start.iter().copied()).at([0.5])[0]);
        let span = |axis: usize| Quantiles::of(x[axis..].iter().step_by(dimension).copied()).at([0.1, 0.9]);
        let spans = LazyCell::new(|| (0..dimension).map(span).collect::<Vec<_>>());
        let is_near = |(x, [low, high]): (&f64, &[f64; 2])| (x - 0.5 * (low + high)).abs() <= 2.5 * (high - low);
        let is_in_bulk = |i: usize| {
            log_start[i] > *usual - 4.0 - 2.0 * (dimension as f64).sqrt()
                && x[i * dimension..].iter().zip(&*spans).all(is_near)
        };
        let mut log_target =
            self.target.evaluate(&x, |i| !self.probing && (!self.start.has_fringe() || is_in_bulk(i)))?;
        // A draw that overflowed has no weight.
        for (start, target) in log_start.iter_mut().zip(&mut log_target).filter(|pair| !pair.0.is_finite()) {
            (*start, *target) = (0.0, f64::NEG_INFINITY);
        }
        Ok(Particles { dimension, x, log_start, log_target })
    }

    /// The same for many, in parallel.
    pub fn draw_many(&self, count: usize, seed: u64) -> Result<Particles, TargetError> {
        let block = |index: u64| self.draw(BLOCK.min(count - index as usize * BLOCK), &mut stream(seed, &[index]));
        Ok(map_in_order(count.div_ceil(BLOCK) as u64, block)?.into_iter().collect())
    }

    /// Another path's particles, as particles of this one.
    pub fn adopt(&self, particles: Particles) -> Particles {
        let mut latent = Latent::new(self.target.dimension);
        Particles { log_start: particles.points().map(|x| self.start.density(x, &mut latent)).collect(), ..particles }
    }
}

impl Particles {
    pub fn len(&self) -> usize {
        self.log_target.len()
    }

    pub fn point(&self, i: usize) -> &[f64] {
        &self.x[i * self.dimension..][..self.dimension]
    }

    pub fn points(&self) -> impl Iterator<Item = &[f64]> + Clone {
        self.x.chunks(self.dimension.max(1))
    }

    /// The points, with copies that no move has parted as one, so that they do not pass for a narrow mode.
    pub fn distinct(&self) -> Vec<WeightedPoint<'_>> {
        let key = |x: &[f64]| x.iter().fold(0, |key, x| crate::mc::hash(key, x.to_bits()));
        let mut points: Vec<_> = self.points().map(|x| (key(x), (x, 1.0))).collect();
        points.sort_by_key(|point| point.0);
        points.chunk_by(|a, b| a.0 == b.0).map(|copies| (copies[0].1.0, copies.len() as f64)).collect()
    }

    /// log(target / start): a step Δβ multiplies the particle's weight by this to the power Δβ.
    #[inline]
    pub fn gap(&self, i: usize) -> f64 {
        // Where both are 0, as past the end of the doubles, so is the weight.
        weight(LogDensity(self.log_target[i]), LogDensity(self.log_start[i])).0.max(f64::NEG_INFINITY)
    }

    pub fn gaps(&self) -> impl Iterator<Item = f64> {
        (0..self.len()).map(|i| self.gap(i))
    }

    /// The log density on the rung at `beta`, which is above 0.
    fn tempered(&self, i: usize, beta: f64) -> f64 {
        if beta == 1.0 { self.log_target[i] } else { (1.0 - beta) * self.log_start[i] + beta * self.log_target[i] }
    }

    /// Makes particle `i` a copy of particle `i` of `other`.
    pub fn take(&mut self, i: usize, other: &Self) {
        self.x[i * self.dimension..][..self.dimension].copy_from_slice(other.point(i));
        (self.log_start[i], self.log_target[i]) = (other.log_start[i], other.log_target[i]);
    }

    pub fn select(&self, indices: impl IntoIterator<Item = usize>) -> Self {
        let mut selected = Self { dimension: self.dimension, ..Self::default() };
        for i in indices {
            selected.x.extend(self.point(i));
            selected.log_start.push(self.log_start[i]);
            selected.log_target.push(self.log_target[i]);
        }
        selected
    }
}

/// The indices that systematic resampling picks. Some weight must be above zero.
pub(in crate::estimators) fn resample(log_weights: &[f64], count: usize, stream: &mut Stream) -> Vec<usize> {
    let log_mean = LogSum::of(log_weights.iter().copied()) - (count as f64).ln();
    let (mut indices, mut reached) = (Vec::with_capacity(count), stream.random::<f64>());
    for (i, log_weight) in log_weights.iter().enumerate() {
        reached += (log_weight - log_mean).exp();
        indices.resize((reached as usize).min(count), i);
    }
    // Rounding may leave the count one short.
    indices.resize(count, indices.last().copied().unwrap_or(0));
    indices
}

impl FromIterator<Particles> for Particles {
    fn from_iter<I: IntoIterator<Item = Self>>(parts: I) -> Self {
        parts.into_iter().fold(Self::default(), |mut all, part| {
            all.dimension = part.dimension;
            all.x.extend(part.x);
            all.log_start.extend(part.log_start);
            all.log_target.extend(part.log_target);
            all
        })
    }
}

/// A reversible Metropolis-Hastings move whose proposals leave `guide` invariant, so that only the guide's misfit
/// can reject them. It needs no gradient: in the guide's normals, a funnel or a ridge is round.
#[derive(Clone, Debug)]
pub(in crate::estimators) struct Kernel {
    pub guide: Fitted,
    /// Half of the moves jump to a fresh draw. This is the length of the others: 1 renews all of a point's normals.
    step: f64,
}

/// The moves that were tried, the local ones that were accepted, and the shares of their past that all forgot.
#[derive(Clone, Copy, Debug, Default)]
pub(in crate::estimators) struct Tally([f64; 3]);

impl Tally {
    pub fn merge(&mut self, other: Self) {
        add(&mut self.0, 1.0, &other.0);
    }

    /// About what share of its past a particle forgets in one move.
    pub fn mixing(&self) -> f64 {
        (self.0[2] + 0.01) / (self.0[0] + 1.0)
    }
}

impl Kernel {
    pub fn new(guide: Fitted) -> Self {
        Self { guide, step: 0.6 }
    }

    /// Moves each particle once, leaving the rung at `beta` invariant.
    pub fn advance(
        &self,
        path: &Path<'_>,
        beta: f64,
        particles: &mut Particles,
        stream: &mut Stream,
    ) -> Result<Tally, TargetError> {
        let dimension = particles.dimension;
        let (mut x, mut latent) = (vec![0.0; particles.x.len()], Latent::new(dimension));
        let propose = |(to, from): (&mut [f64], &[f64])| {
            if stream.random() {
                return (self.guide.density(from, &mut latent) - self.guide.draw(stream, &mut latent, to), None);
            }
            let before = self.guide.locate(from, &mut latent, stream);
            // The normals turn toward fresh ones (Cotter et al. 2013): at times only a little, for narrow places.
            let step = self.step * 0.1_f64.powf(stream.random::<f64>().powi(2));
            let kept = (1.0 - step * step).sqrt();
            latent.z.iter_mut().for_each(|z| *z = kept * *z + step * stream.sample::<f64, _>(StandardNormal));
            (before - self.guide.place(&mut latent, to), Some(1.0 - kept))
        };
        let moves: Vec<_> = x.chunks_mut(dimension).zip(particles.points()).map(propose).collect();
        let log_start = vec![0.0; moves.len()];
        let proposed = path.adopt(Particles { dimension, log_target: path.target.probe(&x)?, x, log_start });
        let mut tally = Tally([moves.len() as f64, 0.0, 0.0]);
        for (i, (hastings, local)) in moves.into_iter().enumerate() {
            let log_odds = proposed.tempered(i, beta) - particles.tempered(i, beta) + hastings;
            if -stream.sample::<f64, _>(Exp1) < log_odds && hastings.is_finite() {
                tally.merge(Tally([0.0, f64::from(local.is_some()), local.unwrap_or(1.0)]));
                particles.take(i, &proposed);
            }
        }
        Ok(tally)
    }

    /// [`Kernel::advance`] for many particles, in parallel.
    pub fn advance_many(
        &self,
        path: &Path<'_>,
        beta: f64,
        particles: &mut Particles,
        seed: u64,
    ) -> Result<Tally, TargetError> {
        let blocks = map_in_order(particles.len().div_ceil(BLOCK) as u64, |index| {
            let first = index as usize * BLOCK;
            let mut block = particles.select(first..particles.len().min(first + BLOCK));
            self.advance(path, beta, &mut block, &mut stream(seed, &[index])).map(|tally| (block, tally))
        })?;
        let mut total = Tally::default();
        *particles = blocks.into_iter().inspect(|block| total.merge(block.1)).map(|block| block.0).collect();
        Ok(total)
    }

    /// Learns from past moves. Only a pilot run may do this, since it would bias an estimate.
    pub fn adapt(&mut self, Tally([tried, accepted, _]): Tally) {
        let rate = (accepted + 0.45) / (0.5 * tried + 1.0);
        self.step = (self.step * (2.0 * (rate - 0.45)).exp()).clamp(1e-6, 1.0);
    }
}
