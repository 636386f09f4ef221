//! The generalized Pareto fit to the largest weights, and smoothing by it.
//!
//! This is PSIS (Vehtari, Simpson, Gelman, Yao and Gabry 2024), with the conventions of the R package loo.

use super::batch::{exp, ln, reduce, widest};
use super::largest::{Entry, Largest, tail_length};

/// The shape of a sample's upper tail.
#[derive(Clone, Copy, Debug, PartialEq)]
pub struct Tail {
    /// Pareto k: moments of order 1/k and above are infinite.
    pub k: f64,
    /// The 20 largest values are of one size. A Pareto tail all but never does that, so a high `k` then comes from
    /// ties or from a bump in a bounded distribution.
    pub levels_off: bool,
}

/// A generalized Pareto distribution over the excesses above a cutoff, in units of the largest value.
#[derive(Clone, Copy, Debug)]
pub(super) struct ParetoFit {
    pub tail: Tail,
    sigma: f64,
    cutoff: f64,
    log_largest: f64,
    length: usize,
}

impl Largest {
    /// The fit to the `length` largest values, and those values in ascending order.
    pub fn fit(&self, length: usize) -> Option<(ParetoFit, Vec<Entry>)> {
        let mut top = self.top(length + 1);
        // A zero may be the cutoff, but smoothing must never give weight to a sample that has none.
        let zero = (top.len() == length).then_some(f64::NEG_INFINITY);
        let logs: Vec<f64> = zero.into_iter().chain(top.iter().map(|entry| entry.log)).collect();
        let fit = ParetoFit::new(&logs).filter(|_| top.len() >= length)?;
        top.drain(..top.len() - length);
        Some((fit, top))
    }
}

impl ParetoFit {
    /// Fits the ascending logs of a cutoff and the tail above it (Zhang and Stephens 2009). Short or tied tails
    /// have no fit.
    pub fn new(logs: &[f64]) -> Option<Self> {
        widest!(Self::new_inlined(logs))
    }

    #[inline(always)]
    fn new_inlined(logs: &[f64]) -> Option<Self> {
        let (&log_cutoff, tail) = logs.split_first()?;
        let (length, count, &log_largest) = (tail.len(), tail.len() as f64, tail.last()?);
        // Values that differ only by their rounding are ties.
        if length < 5 || log_largest - tail[0] <= 1e-12 * log_largest.abs().max(1.0) {
            return None;
        }
        let (cutoff, mut excess) = (exp(log_cutoff - log_largest), tail.to_vec());
        excess.iter_mut().for_each(|log| *log = exp(*log - log_largest) - cutoff);
        let (quartile, largest) = (excess[(length + 2) / 4 - 1], excess[length - 1]);

        // The posterior mean of θ = -k / σ over a grid, under its profile likelihood.
        let points = 30 + length.isqrt();
        let mut grid = Vec::with_capacity(points);
        for j in 0..points {
            let theta = 1.0 / largest + (1.0 - (points as f64 / (j as f64 + 0.5)).sqrt()) / (3.0 * quartile);
            let k = mean_log(theta, &excess);
            grid.push((theta, count * ((-theta / k).ln() - k - 1.0)));
        }
        let best = grid.iter().fold(f64::NEG_INFINITY, |best, point| best.max(point.1));
        let (moment, mass) = grid.iter().fold((0.0, 0.0), |(moment, mass), &(theta, likelihood)| {
            let share = (likelihood - best).exp();
            (moment + theta * share, mass + share)
        });
        let theta = moment / mass;
        let raw_k = mean_log(theta, &excess);

        // A weak prior, worth ten values at 0.5.
        let k = (raw_k * count + 5.0) / (count + 10.0);
        let levels_off = length >= 20 && excess[length - 20] >= 0.5 * largest;
        let fit = Self { tail: Tail { k, levels_off }, sigma: -raw_k / theta, cutoff, log_largest, length };
        (k.is_finite() && fit.sigma > 0.0).then_some(fit)
    }

    /// The logs of the quantiles that replace the tail's values, in ascending order; none is above the largest raw one.
    pub fn smoothed(&self) -> Vec<f64> {
        let Self { tail: Tail { k, .. }, sigma, cutoff, log_largest, length } = *self;
        let mut logs: Vec<f64> = (0..length).map(|rank| (length - rank) as f64 - 0.5).collect();
        widest!(for log in &mut logs {
            let rise = -k * ln(*log / length as f64);
            // exp(rise) - 1, with its digits where that is small.
            let growth = if rise.abs() < 1e-5 { rise * (1.0 + 0.5 * rise) } else { exp(rise.min(709.0)) - 1.0 };
            *log = ln((cutoff + sigma * growth / k).clamp(f64::MIN_POSITIVE, 1.0)) + log_largest;
        });
        logs
    }
}

/// The mean of ln(1 - θx). One log serves many factors wherever their product keeps its digits.
#[inline(always)]
fn mean_log(theta: f64, excess: &[f64]) -> f64 {
    let mut sum = 0.0;
    for group in excess.chunks(96) {
        let product = reduce(group, group, 1.0, |x, _| 1.0 - theta * x, |a, b| a * b);
        let is_exact = product.is_normal() && (product - 1.0).abs() > 1e-3;
        sum += if is_exact { product.ln() } else { group.iter().map(|x| (-theta * x).ln_1p()).sum() };
    }
    sum / excess.len() as f64
}

/// Replaces the largest log weights by the quantiles of their fitted tail, on the same scale.
///
/// Where no tail can be fitted the weights stay as they are.
///
/// ```
/// let mut log_weights: Vec<f64> = (1..=1000).map(|i| -0.6 * (f64::from(i) / 1001.0).ln()).collect();
/// let tail = reweight::mc::pareto_smooth(&mut log_weights).unwrap();
/// assert!((tail.k - 0.6).abs() < 0.1);
/// ```
pub fn pareto_smooth(log_weights: &mut [f64]) -> Option<Tail> {
    let (tail, changes) = pareto_changes(log_weights)?;
    changes.for_each(|(index, log)| log_weights[index] = log);
    Some(tail)
}

/// The tail, and each index and log weight that [`pareto_smooth`] would write.
pub(crate) fn pareto_changes(log_weights: &[f64]) -> Option<(Tail, impl Iterator<Item = (usize, f64)> + use<>)> {
    let (fit, tail) = Largest::of(log_weights).fit(tail_length(log_weights.len() as u64))?;
    Some((fit.tail, tail.into_iter().map(|entry| entry.index as usize).zip(fit.smoothed())))
}
