//! A multivariate normal, fitted to weighted points.

use rand::RngExt;
use rand_distr::StandardNormal;

use crate::estimators::normal::LOG_SQRT_TAU;
use crate::estimators::vector::{add, dot};
use crate::mc::{Stream, kish_ess};

/// A point and its weight.
pub(in crate::estimators) type WeightedPoint<'a> = (&'a [f64], f64);

/// Kish's effective number of the points.
pub(in crate::estimators) fn effective_count(points: &[WeightedPoint<'_>]) -> f64 {
    kish_ess(points.iter().map(|point| point.1).sum(), points.iter().map(|point| point.1 * point.1).sum())
}

/// The weighted mean and variance of each coordinate.
pub(super) fn mean_and_variance(points: &[WeightedPoint<'_>]) -> [Vec<f64>; 2] {
    let (dimension, mass) = (points.first().map_or(0, |point| point.0.len()), points.iter().map(|p| p.1).sum::<f64>());
    let (mut mean, mut variance) = (vec![0.0; dimension], vec![0.0; dimension]);
    for &(x, weight) in points {
        add(&mut mean, weight, x);
    }
    mean.iter_mut().for_each(|mean| *mean /= mass);
    for &(x, weight) in points {
        variance.iter_mut().zip(x.iter().zip(&mean)).for_each(|(sum, (x, mean))| *sum += weight * (x - mean).powi(2));
    }
    variance.iter_mut().for_each(|variance| *variance /= mass);
    [mean, variance]
}

/// Row `i` of a lower triangle that is stored row after row.
fn row(triangle: &[f64], i: usize) -> &[f64] {
    &triangle[i * (i + 1) / 2..][..=i]
}

#[derive(Clone, Debug)]
pub(in crate::estimators) struct Gaussian {
    pub mean: Vec<f64>,
    pub sd: Vec<f64>,
    /// The Cholesky factor of the correlations; `None` where the points showed none.
    factor: Option<Vec<f64>>,
    /// What takes x - mean to independent standard normals: a lower triangle, or without correlations its diagonal.
    whitening: Vec<f64>,
    /// The log density at the mean.
    pub log_peak: f64,
}

impl Gaussian {
    pub fn uncorrelated(mean: Vec<f64>, sd: Vec<f64>) -> Self {
        Self::new(mean, sd, None)
    }

    /// This to the power β times N(0, I) to the power 1 - β, leaving out the correlations.
    pub fn tempered(&self, beta: f64) -> Self {
        let variance = |sd: f64| sd * sd / (beta + (1.0 - beta) * sd * sd);
        let mean = self.mean.iter().zip(&self.sd).map(|(mean, &sd)| beta * mean * variance(sd) / (sd * sd));
        Self::uncorrelated(mean.collect(), self.sd.iter().map(|&sd| variance(sd).sqrt()).collect())
    }

    fn new(mean: Vec<f64>, sd: Vec<f64>, factor: Option<Vec<f64>>) -> Self {
        let diagonal = |i: usize| sd[i] * factor.as_ref().map_or(1.0, |factor| row(factor, i)[i]);
        let log_peak = -(0..sd.len()).map(|i| diagonal(i).ln() + LOG_SQRT_TAU).sum::<f64>();
        let mut whitening = Vec::new();
        for i in 0..sd.len() {
            if let Some(own) = factor.as_ref().map(|factor| row(factor, i)) {
                for j in 0..i {
                    whitening.push(-(j..i).map(|k| own[k] * row(&whitening, k)[j]).sum::<f64>() / own[i]);
                }
            }
            whitening.push(1.0 / diagonal(i));
        }
        Self { mean, sd, factor, whitening, log_peak }
    }

    /// Matches the points' moments. `None` where they are too few or too alike to have a spread.
    pub fn fit(points: &[WeightedPoint<'_>]) -> Option<Self> {
        let count = effective_count(points);
        let [mean, variance] = mean_and_variance(points);
        let sd: Vec<f64> = variance.iter().map(|variance| (variance * count / (count - 1.0)).sqrt()).collect();
        let spread = count >= 5.0 && sd.iter().zip(&mean).all(|(sd, mean)| sd.is_normal() && *sd > 1e-13 * mean.abs());
        spread.then(|| {
            let factor = correlation_factor(points, &mean, &variance, count);
            Self::new(mean, sd, factor)
        })
    }

    /// The number of its free parameters.
    pub fn parameters(&self) -> usize {
        self.mean.len() + self.whitening.len()
    }

    /// The squared Mahalanobis distance of `x` from the mean.
    #[inline]
    pub fn distance(&self, x: &[f64]) -> f64 {
        let whitened = |weights: &[f64]| -> f64 {
            weights.iter().zip(x.iter().zip(&self.mean)).map(|(weight, (x, mean))| weight * (x - mean)).sum()
        };
        if self.factor.is_some() {
            (0..x.len()).map(|i| whitened(row(&self.whitening, i)).powi(2)).sum()
        } else {
            x.iter().zip(self.mean.iter().zip(&self.whitening)).map(|(x, (mean, w))| ((x - mean) * w).powi(2)).sum()
        }
    }

    /// Draws `centre` plus `scale` times a deviation of this shape.
    #[inline]
    pub fn draw_about(&self, centre: &[f64], scale: f64, stream: &mut Stream, x: &mut [f64]) {
        x.iter_mut().for_each(|z| *z = stream.sample(StandardNormal));
        for i in (0..x.len()).rev() {
            let correlated = self.factor.as_ref().map_or(x[i], |factor| dot(row(factor, i), &x[..=i]));
            x[i] = centre[i] + scale * self.sd[i] * correlated;
        }
    }
}

/// The Cholesky factor of the correlations, unless they are no larger than the noise in so few points.
fn correlation_factor(points: &[WeightedPoint<'_>], mean: &[f64], variance: &[f64], count: f64) -> Option<Vec<f64>> {
    let (dimension, mass) = (mean.len(), points.iter().map(|point| point.1).sum::<f64>());
    if dimension == 1 || count < 1.5 * dimension as f64 {
        return None;
    }
    let unit: Vec<f64> = variance.iter().map(|variance| 1.0 / (variance * mass).sqrt()).collect();
    let (mut matrix, mut z) = (vec![0.0; dimension * (dimension + 1) / 2], vec![0.0; dimension]);
    for &(x, weight) in points {
        for i in 0..dimension {
            z[i] = (x[i] - mean[i]) * unit[i];
            let scaled = weight * z[i];
            matrix[i * (i + 1) / 2..].iter_mut().zip(&z[..=i]).for_each(|(sum, z)| *sum += scaled * z);
        }
    }
    // In place: the factor's earlier entries are all that each next one needs.
    let mut log_determinant = 0.0;
    for i in 0..dimension {
        for j in 0..=i {
            let rest = row(&matrix, i)[j] - dot(&row(&matrix, i)[..j], &row(&matrix, j)[..j]);
            matrix[i * (i + 1) / 2 + j] = if i == j { rest.max(1e-12).sqrt() } else { rest / row(&matrix, j)[j] };
        }
        log_determinant += 2.0 * row(&matrix, i)[i].ln();
    }
    // Without correlations this is chi-square with one degree of freedom a pair; points from a chain double it.
    let pairs = (dimension * (dimension - 1) / 2) as f64;
    (-(count - dimension as f64 / 2.0) * log_determinant > 3.0 * pairs + 6.0).then_some(matrix)
}
