//! Points on the geometric path from a start to the target, and the Markov moves between its rungs.

use rand::RngExt;
use rand_distr::Exp1;

use super::fitted::Fitted;
use crate::estimators::target::{Target, TargetError};
use crate::mc::{LogDensity, LogSum, Stream, weight};

/// The densities start^(1-β) · target^β.
#[derive(Clone, Copy, Debug)]
pub(in crate::estimators) struct Path<'a> {
    pub start: &'a Fitted,
    pub target: Target<'a>,
    /// Whether the path is only a search, on which NaN is no error.
    pub probing: bool,
}

/// Points with their densities at both ends of a path.
#[derive(Clone, Debug, Default)]
pub(in crate::estimators) struct Particles {
    dimension: usize,
    /// The coordinates, point after point.
    x: Vec<f64>,
    log_start: Vec<f64>,
    pub log_target: Vec<f64>,
}

impl Path<'_> {
    /// Exact draws from the start.
    pub fn draw(&self, count: usize, stream: &mut Stream) -> Result<Particles, TargetError> {
        let mut x = vec![0.0; count * self.target.dimension];
        x.chunks_mut(self.target.dimension).for_each(|x| self.start.draw(stream, x));
        self.place(x)
    }

    /// One evaluation of the target for each point.
    fn place(&self, x: Vec<f64>) -> Result<Particles, TargetError> {
        let dimension = self.target.dimension;
        let mut log_target = vec![0.0; x.len() / dimension];
        if self.probing {
            self.target.probe(&x, &mut log_target);
        } else {
            self.target.evaluate(&x, &mut log_target)?;
        }
        let log_start = x.chunks(dimension).map(|x| self.start.density(x).0).collect();
        Ok(Particles { dimension, x, log_start, log_target })
    }

    /// Those of another path's particles that `indices` name, as particles of this one.
    pub fn adopt(&self, particles: &Particles, indices: impl IntoIterator<Item = usize>) -> Particles {
        let mut adopted = particles.select(indices);
        adopted.log_start = adopted.points().map(|x| self.start.density(x).0).collect();
        adopted
    }
}

impl Particles {
    pub fn len(&self) -> usize {
        self.log_target.len()
    }

    pub fn point(&self, i: usize) -> &[f64] {
        &self.x[i * self.dimension..][..self.dimension]
    }

    pub fn points(&self) -> impl Iterator<Item = &[f64]> {
        self.x.chunks(self.dimension.max(1))
    }

    /// log(target / start): a step Δβ multiplies the particle's weight by this to the power Δβ.
    #[inline]
    pub fn gap(&self, i: usize) -> f64 {
        weight(LogDensity(self.log_target[i]), LogDensity(self.log_start[i])).0
    }

    pub fn gaps(&self) -> impl Iterator<Item = f64> {
        (0..self.len()).map(|i| self.gap(i))
    }

    /// The log density on the rung at `beta`, which is above 0.
    fn tempered(&self, i: usize, beta: f64) -> f64 {
        (1.0 - beta) * self.log_start[i] + beta * self.log_target[i]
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

    pub fn append(&mut self, other: Self) {
        self.dimension = other.dimension;
        self.x.extend(other.x);
        self.log_start.extend(other.log_start);
        self.log_target.extend(other.log_target);
    }

    /// Systematic resampling. Some weight must be above zero.
    pub fn resample(&self, log_weights: &[f64], stream: &mut Stream) -> Self {
        let log_mean = LogSum::of(log_weights.iter().copied()) - (self.len() as f64).ln();
        let (mut indices, mut reached) = (Vec::with_capacity(self.len()), stream.random::<f64>());
        for (i, log_weight) in log_weights.iter().enumerate() {
            reached += (log_weight - log_mean).exp();
            indices.resize(reached as usize, i);
        }
        // Rounding may leave the count one short or one over.
        indices.resize(self.len(), indices.last().copied().unwrap_or(0));
        self.select(indices)
    }
}

/// A reversible Metropolis-Hastings move: either a jump to a fresh draw of `guide`, or a step shaped like it.
#[derive(Clone, Debug)]
pub(in crate::estimators) struct Kernel {
    pub guide: Fitted,
    /// The share of jumps.
    pub jumps: f64,
    /// The length of a step, in standard deviations of a component.
    pub step: f64,
}

/// Moves tried and accepted, for steps and then for jumps.
#[derive(Clone, Copy, Debug, Default)]
pub(in crate::estimators) struct Tally {
    counts: [[u64; 2]; 2],
}

impl Tally {
    pub fn merge(&mut self, other: Self) {
        self.counts.as_flattened_mut().iter_mut().zip(other.counts.as_flattened()).for_each(|(sum, n)| *sum += n);
    }

    /// The shares of steps and of jumps that were accepted.
    pub fn acceptance(&self) -> [f64; 2] {
        self.counts.map(|[tried, accepted]| (accepted as f64 + 0.3) / (tried as f64 + 1.0))
    }
}

impl Kernel {
    /// Moves each particle once, leaving the rung at `beta` invariant.
    pub fn advance(
        &self,
        path: &Path<'_>,
        beta: f64,
        particles: &mut Particles,
        stream: &mut Stream,
    ) -> Result<Tally, TargetError> {
        let mut x = vec![0.0; particles.x.len()];
        let propose = |(to, from): (&mut [f64], &[f64])| {
            if stream.random::<f64>() < self.jumps {
                self.guide.draw(stream, to);
                return Some(self.guide.density(from).0 - self.guide.density(to).0);
            }
            // Some steps are short, for modes that are narrower than the guide knows.
            let length = if stream.random::<f64>() < 0.25 { 0.25 * self.step } else { self.step };
            self.guide.pick(stream).draw_about(from, length, stream, to);
            None
        };
        let hastings: Vec<_> = x.chunks_mut(particles.dimension).zip(particles.points()).map(propose).collect();
        let (proposed, mut tally) = (path.place(x)?, Tally::default());
        for (i, hastings) in hastings.into_iter().enumerate() {
            let log_odds = proposed.tempered(i, beta) - particles.tempered(i, beta) + hastings.unwrap_or(0.0);
            let counts = &mut tally.counts[usize::from(hastings.is_some())];
            counts[0] += 1;
            if -stream.sample::<f64, _>(Exp1) < log_odds {
                counts[1] += 1;
                particles.take(i, &proposed);
            }
        }
        Ok(tally)
    }

    /// Learns from past moves. Only a pilot run may do this, since it would bias an estimate.
    pub fn adapt(&mut self, tally: Tally) {
        let [steps, jumps] = tally.acceptance();
        self.step = (self.step * (2.0 * (steps - 0.35)).exp()).clamp(1e-6, 4.0);
        // A step forgets a particle's past about 1 / dimension as well as an accepted jump does.
        let dimension = self.guide.components[0].shape.mean.len() as f64;
        self.jumps = (jumps / (jumps + 0.5 / dimension)).clamp(0.1, 0.7);
    }

    /// About what share of its past a particle forgets in one move.
    pub fn mixing(&self, tally: Tally) -> f64 {
        let [steps, jumps] = tally.acceptance();
        self.jumps * jumps + (1.0 - self.jumps) * (0.5 * steps * self.step * self.step).min(0.3)
    }
}
