//! Mixtures of normals that are cheap to learn in many dimensions: each has a few axes, and one spread for the rest.

use rand::RngExt;
use rand_distr::StandardNormal;

use crate::estimators::normal::LOG_SQRT_TAU;
use crate::estimators::tuning::pick;
use crate::estimators::vector::{add, dot};
use crate::mc::{LogDensity, LogSum, Proposal, Sample, Stream};

#[derive(Clone, Debug)]
pub(super) struct Axis {
    pub direction: Vec<f64>,
    pub spread: f64,
}

#[derive(Clone, Debug)]
pub(super) struct Gaussian {
    pub mean: Vec<f64>,
    /// At right angles to each other.
    pub axes: Vec<Axis>,
    /// The standard deviation in all other directions.
    pub rest: f64,
    log_height: f64,
    /// The mean's coordinate along each axis.
    centres: Vec<f64>,
    mean_squared: f64,
}

impl Gaussian {
    pub fn new(mean: Vec<f64>, axes: Vec<Axis>, rest: f64) -> Self {
        let log_volume =
            axes.iter().map(|axis| axis.spread.ln()).sum::<f64>() + (mean.len() - axes.len()) as f64 * rest.ln();
        let centres = axes.iter().map(|axis| dot(&axis.direction, &mean)).collect();
        let log_height = -log_volume - mean.len() as f64 * LOG_SQRT_TAU;
        Self { mean_squared: dot(&mean, &mean), mean, axes, rest, log_height, centres }
    }

    /// The standard normal, moved.
    pub fn shifted(mean: Vec<f64>) -> Self {
        Self::new(mean, Vec::new(), 1.0)
    }

    /// The same, but with tails no lighter than the standard normal's along any axis.
    pub fn widened(&self) -> Self {
        let widen = |axis: &Axis| Axis { spread: (1.4 * axis.spread).max(1.0), ..axis.clone() };
        let rest = self.rest * (1.0 + 0.6 / (self.mean.len() as f64).sqrt());
        Self::new(self.mean.clone(), self.axes.iter().map(widen).collect(), rest)
    }

    /// The log density at `x`, whose squared length is `x_squared`.
    pub fn log_pdf(&self, x: &[f64], x_squared: f64) -> f64 {
        let (mut across, mut along) = (x_squared - 2.0 * dot(x, &self.mean) + self.mean_squared, 0.0);
        for (axis, centre) in self.axes.iter().zip(&self.centres) {
            let offset = dot(x, &axis.direction) - centre;
            across -= offset * offset;
            along += (offset / axis.spread).powi(2);
        }
        self.log_height - 0.5 * (along + across / (self.rest * self.rest))
    }

    fn draw(&self, random: &mut Stream) -> Vec<f64> {
        let z: Vec<f64> = self.mean.iter().map(|_| random.sample(StandardNormal)).collect();
        let mut x = self.mean.clone();
        add(&mut x, self.rest, &z);
        for axis in &self.axes {
            add(&mut x, (axis.spread - self.rest) * dot(&z, &axis.direction), &axis.direction);
        }
        x
    }
}

/// The log density of the standard normal.
pub(super) fn log_standard(x: &[f64]) -> f64 {
    -0.5 * dot(x, x) - x.len() as f64 * LOG_SQRT_TAU
}

/// Normals, and their shares, which sum to 1.
#[derive(Clone, Debug, Default)]
pub(super) struct GaussianMixture {
    pub parts: Vec<(f64, Gaussian)>,
    pub log_shares: Vec<f64>,
}

impl GaussianMixture {
    /// From shares of any size. Those of 0 are left out.
    pub fn new(parts: impl IntoIterator<Item = (f64, Gaussian)>) -> Self {
        let mut parts: Vec<_> = parts.into_iter().filter(|part| part.0 > 0.0).collect();
        let total: f64 = parts.iter().map(|part| part.0).sum();
        parts.iter_mut().for_each(|part| part.0 /= total);
        Self { log_shares: parts.iter().map(|part| part.0.ln()).collect(), parts }
    }

    /// A mixture of mixtures.
    pub fn blend(mixtures: &[(f64, &Self)]) -> Self {
        let parts = mixtures
            .iter()
            .flat_map(|(share, mixture)| mixture.parts.iter().map(move |part| (share * part.0, part.1.clone())));
        Self::new(parts)
    }

    pub fn widened(&self) -> Self {
        Self::new(self.parts.iter().map(|(share, part)| (*share, part.widened())))
    }

    /// The same with more even shares. A minor region then gets the samples to be learned, and small weights.
    pub fn flattened(&self, power: f64) -> Self {
        Self::new(self.parts.iter().map(|(share, part)| (share.powf(power), part.clone())))
    }

    pub fn log_pdf(&self, x: &[f64]) -> f64 {
        let squared = dot(x, x);
        LogSum::of(self.parts.iter().zip(&self.log_shares).map(|((_, part), log)| log + part.log_pdf(x, squared)))
    }

    /// A point, for a caller who needs its density only if it turns out to fail.
    pub fn draw(&self, random: &mut Stream) -> Vec<f64> {
        self.parts[pick(self.parts.iter().map(|part| part.0), random)].1.draw(random)
    }
}

impl Proposal for GaussianMixture {
    type Point = Vec<f64>;
    type Density = LogDensity;
    type Source = Stream;

    fn sample(&self, random: &mut Stream) -> Option<Sample<Vec<f64>, LogDensity>> {
        let x = self.draw(random);
        Some(Sample { pdf: self.pdf(&x), x })
    }

    fn pdf(&self, x: &Vec<f64>) -> LogDensity {
        LogDensity(self.log_pdf(x))
    }
}
