//! Mixtures of normals that are cheap to learn in many dimensions: each has one spread along its mean, and one across.

use rand::RngExt;
use rand_distr::StandardNormal;

use crate::estimators::normal::LOG_SQRT_TAU;
use crate::estimators::tuning::pick;
use crate::estimators::vector::{add, dot, length, scaled, unit};
use crate::mc::{LogDensity, LogSum, Proposal, Sample, Stream};

#[derive(Clone, Debug)]
pub(super) struct Gaussian {
    /// The mean, as a direction and a distance.
    direction: Vec<f64>,
    distance: f64,
    /// The standard deviations along that direction, and across it.
    spreads: [f64; 2],
    log_height: f64,
}

impl Gaussian {
    pub fn new(mean: &[f64], [along, across]: [f64; 2]) -> Self {
        let (direction, along) = unit(mean).map_or_else(|| (mean.to_vec(), across), |direction| (direction, along));
        let log_height = (across / along).ln() - mean.len() as f64 * (across.ln() + LOG_SQRT_TAU);
        Self { direction, distance: length(mean), spreads: [along, across], log_height }
    }

    /// The same, but with a tail no lighter than the standard normal's along the mean.
    fn widened(&self) -> Self {
        let ([along, across], dimension) = (self.spreads, self.direction.len() as f64);
        let spreads = [(1.4 * along).max(1.0), across * (1.0 + 0.6 / dimension.sqrt())];
        Self::new(&scaled(&self.direction, self.distance), spreads)
    }

    /// The log density at `x`, whose squared length is `x_squared`.
    fn log_pdf(&self, x: &[f64], x_squared: f64) -> f64 {
        let (out, [along, across]) = (dot(x, &self.direction), self.spreads);
        self.log_height - 0.5 * (((out - self.distance) / along).powi(2) + (x_squared - out * out) / (across * across))
    }

    fn draw(&self, random: &mut Stream) -> Vec<f64> {
        let [along, across] = self.spreads;
        let mut x: Vec<f64> = self.direction.iter().map(|_| across * random.sample::<f64, _>(StandardNormal)).collect();
        let out = self.distance + (along / across - 1.0) * dot(&x, &self.direction);
        add(&mut x, out, &self.direction);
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
    log_shares: Vec<f64>,
}

impl GaussianMixture {
    /// From shares of any size. Those of 0 are left out.
    pub fn new(parts: impl IntoIterator<Item = (f64, Gaussian)>) -> Self {
        let mut parts: Vec<_> = parts.into_iter().filter(|part| part.0 > 0.0).collect();
        let total: f64 = parts.iter().map(|part| part.0).sum();
        parts.iter_mut().for_each(|part| part.0 /= total);
        Self { log_shares: parts.iter().map(|part| part.0.ln()).collect(), parts }
    }

    /// Normals about the origin. A region at distance r is best hit with a variance of 1 + r² / dimension.
    pub fn blind(dimension: usize) -> Self {
        let widened = |r: f64| Gaussian::new(&vec![0.0; dimension], [(1.0 + r * r / dimension as f64).sqrt(); 2]);
        Self::new([0.0, 3.0, 4.5].map(|distance| (1.0, widened(distance))))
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

    /// Roughly the nanoseconds of one density. It is counted, not timed.
    pub fn cost(&self) -> f64 {
        self.parts.iter().map(|part| 10.0 + 0.2 * part.1.direction.len() as f64).sum()
    }

    /// What each part adds to the density at `x`, as logs.
    pub fn heights(&self, x: &[f64]) -> impl Iterator<Item = f64> {
        let squared = dot(x, x);
        self.parts.iter().zip(&self.log_shares).map(move |((_, part), log)| log + part.log_pdf(x, squared))
    }

    pub fn log_pdf(&self, x: &[f64]) -> f64 {
        LogSum::of(self.heights(x))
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
