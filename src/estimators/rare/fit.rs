//! Fits a mixture of normals to weighted failures: expectation-maximization from the design points.
//!
//! In d dimensions a mean fitted to m samples multiplies the variance of the weights by about exp(d/m). So whatever
//! does not stand out of the noise is left as the standard normal has it.

use super::gaussian::{Axis, Gaussian, GaussianMixture};
use crate::estimators::vector::{add, dot, length, scaled, unit};
use crate::mc::kish_ess;

/// Up to this dimension every direction gets an axis.
const FULL_COVARIANCE: usize = 5;
/// Above it, at most this many do besides that of the mean.
const MAX_WIDE_AXES: usize = 4;

/// A point at which g failed.
#[derive(Clone, Copy)]
pub(super) struct Failure<'a> {
    pub x: &'a [f64],
    pub weight: f64,
    /// How many independent samples it is worth: less than 1 from a Markov chain.
    pub worth: f64,
}

fn total(failures: &[Failure]) -> f64 {
    failures.iter().map(|failure| failure.weight).sum()
}

pub(super) fn effective(failures: &[Failure]) -> f64 {
    kish_ess(total(failures), failures.iter().map(|failure| failure.weight.powi(2) / failure.worth).sum())
}

/// The best of three mixtures: one normal, `start` fitted to the failures, and `start` as it is.
pub(super) fn fit(failures: &[Failure], start: &GaussianMixture) -> GaussianMixture {
    let single = GaussianMixture::new([(1.0, fit_one(failures, true))]);
    let improved = (start.parts.len() > 1).then(|| improve(failures, &improve(failures, start, false), true));
    let fitted = [single].into_iter().chain(improved).map(|mixture| (score(failures, &mixture), mixture));
    // It owes nothing to these samples, so it pays for no parameters.
    let unfitted = (mean_log_pdf(failures, start), start.clone());
    fitted.fold(unfitted, |best, next| if next.0 > best.0 { next } else { best }).1
}

/// The mean log density that fresh failures should have (Akaike 1974).
fn score(failures: &[Failure], mixture: &GaussianMixture) -> f64 {
    let parameters = |part: &Gaussian| match part.mean.len() {
        dimension @ ..=FULL_COVARIANCE => dimension * (dimension + 3) / 2 + 1,
        dimension => dimension * part.axes.len().max(1) + 3,
    };
    let count: usize = mixture.parts.iter().map(|(_, part)| parameters(part)).sum();
    mean_log_pdf(failures, mixture) - count as f64 / effective(failures)
}

fn mean_log_pdf(failures: &[Failure], mixture: &GaussianMixture) -> f64 {
    failures.iter().map(|failure| failure.weight * mixture.log_pdf(failure.x)).sum::<f64>() / total(failures)
}

/// A step of expectation-maximization. Looking for wide axes is slow.
fn improve(failures: &[Failure], mixture: &GaussianMixture, with_wide_axes: bool) -> GaussianMixture {
    let groups = divide(failures, mixture);
    GaussianMixture::new(
        groups.iter().filter(|own| total(own) > 0.0).map(|own| (total(own), fit_one(own, with_wide_axes))),
    )
}

/// Each part's share of each failure, where that is worth keeping.
fn divide<'a>(failures: &[Failure<'a>], mixture: &GaussianMixture) -> Vec<Vec<Failure<'a>>> {
    let mut groups = vec![Vec::new(); mixture.parts.len()];
    let mut claims = vec![0.0; mixture.parts.len()];
    for failure in failures {
        let squared = dot(failure.x, failure.x);
        for ((claim, log_share), (_, part)) in claims.iter_mut().zip(&mixture.log_shares).zip(&mixture.parts) {
            *claim = log_share + part.log_pdf(failure.x, squared);
        }
        let top = claims.iter().copied().fold(f64::NEG_INFINITY, f64::max);
        claims.iter_mut().for_each(|claim| *claim = if *claim > top - 4.0 { (*claim - top).exp() } else { 0.0 });
        let sum: f64 = claims.iter().sum();
        for (group, claim) in groups.iter_mut().zip(&claims).filter(|(_, claim)| **claim > 0.0) {
            group.push(Failure {
                weight: failure.weight * claim / sum,
                worth: failure.worth * claim / sum,
                ..*failure
            });
        }
    }
    groups
}

fn fit_one(failures: &[Failure], with_wide_axes: bool) -> Gaussian {
    let (dimension, mass, samples) = (failures[0].x.len(), total(failures), effective(failures));
    let mut mean = vec![0.0; dimension];
    failures.iter().for_each(|failure| add(&mut mean, failure.weight / mass, failure.x));
    // A prior worth `weight` samples of the standard normal keeps a spread from collapsing onto a few points.
    let tempered = |variance: f64, weight: f64| ((samples * variance + weight) / (samples + weight)).sqrt();

    let mut axes: Vec<Axis> = Vec::new();
    let rest = if dimension <= FULL_COVARIANCE {
        while let Some(axis) = widest_axis(failures, &mean, &axes).filter(|_| axes.len() < dimension) {
            axes.push(axis);
        }
        1.0
    } else {
        let mean_square: f64 = failures.iter().map(|failure| failure.weight / mass * dot(failure.x, failure.x)).sum();
        let spread_in_all = mean_square - dot(&mean, &mean) + dimension as f64 / samples.max(1.0);
        shrink(&mut mean, 1.0 / samples);
        axes.extend(unit(&mean).filter(|_| length(&mean) > 0.5).map(|direction| along(failures, &mean, direction)));
        let rest = |axes: &[Axis]| {
            let taken: f64 = axes.iter().map(|axis| axis.spread.powi(2)).sum();
            (spread_in_all - taken).max(0.0) / (dimension - axes.len()) as f64
        };
        // Noise alone makes an axis this much wider (Marchenko and Pastur 1967).
        let noise = 1.0 + (dimension as f64 / samples).sqrt();
        for _ in 0..if with_wide_axes { MAX_WIDE_AXES } else { 0 } {
            let least = 1.08 * noise * rest(&axes).sqrt();
            let Some(axis) = widest_axis(failures, &mean, &axes).filter(|axis| axis.spread > least) else { break };
            axes.push(axis);
        }
        tempered(rest(&axes), 2.0)
    };
    axes.iter_mut().for_each(|axis| axis.spread = tempered(axis.spread.powi(2), 1.5));
    Gaussian::new(mean, axes, rest)
}

/// Draws the coordinates that do not stand out toward their common mean (James and Stein 1961; Lindley 1962).
fn shrink(mean: &mut [f64], noise: f64) {
    let mut sorted = mean.to_vec();
    let median = *sorted.select_nth_unstable_by(mean.len() / 2, f64::total_cmp).1;
    let mut ordinary: Vec<&mut f64> = mean.iter_mut().filter(|x| (**x - median).powi(2) < 12.0 * noise).collect();
    let count = ordinary.len() as f64;
    let centre = ordinary.iter().map(|x| **x).sum::<f64>() / count;
    let scatter: f64 = ordinary.iter().map(|x| (**x - centre).powi(2)).sum();
    let kept = (1.0 - (count - 3.0) * noise / scatter).clamp(0.0, 1.0);
    if count > 3.0 {
        ordinary.iter_mut().for_each(|x| **x = centre + kept * (**x - centre));
    }
}

fn along(failures: &[Failure], mean: &[f64], direction: Vec<f64>) -> Axis {
    let centre = dot(mean, &direction);
    let sum: f64 = failures.iter().map(|failure| failure.weight * (dot(failure.x, &direction) - centre).powi(2)).sum();
    Axis { direction, spread: (sum / total(failures)).sqrt() }
}

/// The direction of greatest spread at right angles to the `known` axes, by power iteration.
fn widest_axis(failures: &[Failure], mean: &[f64], known: &[Axis]) -> Option<Axis> {
    let square_up = |mut vector: Vec<f64>| {
        let before = length(&vector);
        for axis in known {
            let overlap = dot(&vector, &axis.direction);
            add(&mut vector, -overlap, &axis.direction);
        }
        // What is left of a vector that lay along the known axes is rounding, at no angle in particular.
        unit(&vector).filter(|_| length(&vector) > 1e-6 * before)
    };
    let mut direction = square_up((1..=mean.len()).map(|i| ((i * i + known.len() * i) as f64).sin()).collect())?;
    let iterations = if known.len() + 1 == mean.len() { 0 } else { 8 };
    for _ in 0..iterations {
        let (centre, mut image, mut sum) = (dot(mean, &direction), scaled(mean, 0.0), 0.0);
        for failure in failures {
            let pull = failure.weight * (dot(failure.x, &direction) - centre);
            add(&mut image, pull, failure.x);
            sum += pull;
        }
        add(&mut image, -sum, mean);
        direction = square_up(image).unwrap_or(direction);
    }
    Some(along(failures, mean, direction))
}
