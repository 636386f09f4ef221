//! The running sums of weighted samples, each on a log scale of its own.

use super::batch::{exp, max, sum};
use super::largest::Largest;
use super::{Estimate, Moments};

/// The most samples that [`Sums::of`] takes at once: few enough to stay in the first-level cache.
pub(super) const BATCH: usize = 512;

/// The moments of observations divided by `exp(log_scale)`.
#[derive(Clone, Copy, Debug)]
pub(super) struct Scaled<const N: usize> {
    pub log_scale: f64,
    pub moments: Moments<N>,
}

impl<const N: usize> Default for Scaled<N> {
    fn default() -> Self {
        Self { log_scale: f64::NEG_INFINITY, moments: Moments::default() }
    }
}

impl<const N: usize> Scaled<N> {
    /// What turns this scale into a larger one.
    fn factor(&self, log_scale: f64) -> f64 {
        if self.log_scale == log_scale { 1.0 } else { (self.log_scale - log_scale).exp() }
    }

    fn at(&self, log_scale: f64) -> Moments<N> {
        let (Moments { count, mean, m2 }, factor) = (self.moments, self.factor(log_scale));
        Moments { count, mean: mean.map(|mean| mean * factor), m2: m2.map(|m2| m2 * factor * factor) }
    }

    fn merge(&mut self, other: &Self) {
        let log_scale = self.log_scale.max(other.log_scale);
        *self = Self { log_scale, moments: self.at(log_scale) };
        self.moments.merge(&other.at(log_scale));
    }

    /// The mean of the first quantity and its standard error, on this scale.
    fn mean(&self) -> (f64, f64) {
        (self.moments.mean[0], self.moments.variance_of_mean()[0].sqrt())
    }

    /// How much of the variance of the last quantity is due to its largest value.
    pub fn share_of_variance(&self, largest: &Largest) -> f64 {
        ((largest.maximum() - self.log_scale).exp() - self.moments.mean[N - 1]).powi(2) / self.moments.m2[N - 1]
    }

    /// The sum of the squares of the first quantity, on this scale.
    pub fn squares(&self) -> f64 {
        self.moments.m2[0] + self.moments.count as f64 * self.moments.mean[0].powi(2)
    }
}

/// All that the plain and the self-normalized estimate need of the samples so far, without their tails.
#[derive(Clone, Copy, Debug, Default)]
pub struct Sums {
    /// Of w.
    pub(super) weights: Scaled<1>,
    /// Of w·f and |w·f|. In a far tail the weights where f is 0 dwarf these, hence the second scale.
    pub(super) terms: Scaled<2>,
    /// The mean of f under the weights w².
    centre: f64,
    /// Σ w² (f - centre)², from which the self-normalized error follows without cancellation.
    spread: f64,
}

impl Sums {
    /// The sums of one batch. Leaves w·f, on the scale of the result's terms, in `terms`.
    #[inline(always)]
    pub(super) fn of(log_w: &[f64], raw_f: &[f64], terms: &mut [f64]) -> Self {
        let (mut w, mut f) = ([0.0; BATCH], [0.0; BATCH]);
        let (w, f, count) = (&mut w[..log_w.len()], &mut f[..log_w.len()], log_w.len() as f64);
        let shift = |log: f64| if log == f64::NEG_INFINITY { 0.0 } else { log };

        // Outside the target's support f need not be defined.
        for ((f, &raw), &log_w) in f.iter_mut().zip(raw_f).zip(log_w) {
            *f = if log_w == f64::NEG_INFINITY { 0.0 } else { raw };
        }
        let top = max(log_w, f, |log_w, _| log_w);
        let top_hit = max(log_w, f, |log_w, f| if f == 0.0 { f64::NEG_INFINITY } else { log_w });
        for (((w, term), &log_w), &f) in w.iter_mut().zip(&mut *terms).zip(log_w).zip(&*f) {
            *w = exp(log_w - shift(top));
            *term = *w * f;
        }
        let far_apart = top_hit > f64::NEG_INFINITY && top - top_hit > 300.0;
        if far_apart {
            for ((term, &log_w), &f) in terms.iter_mut().zip(log_w).zip(&*f) {
                *term = if f == 0.0 { 0.0 } else { exp(log_w - top_hit) * f };
            }
        }
        let size = max(terms, f, |term, _| term.abs());
        let unit = 1.0 / size.max(f64::MIN_POSITIVE);
        terms.iter_mut().for_each(|term| *term *= unit);
        let terms_scale =
            if size > 0.0 { (if far_apart { top_hit } else { top }) - unit.ln() } else { f64::NEG_INFINITY };

        let mean = [sum(w, f, |w, _| w) / count];
        let weights = Moments { count: count as u64, mean, m2: [sum(w, f, |w, _| (w - mean[0]).powi(2))] };
        let weights = Scaled { log_scale: top, moments: weights };
        let mean = [sum(terms, f, |y, _| y) / count, sum(terms, f, |y, _| y.abs()) / count];
        let m2 = [sum(terms, f, |y, _| (y - mean[0]).powi(2)), sum(terms, f, |y, _| (y.abs() - mean[1]).powi(2))];
        let terms = Scaled { log_scale: terms_scale, moments: Moments { count: count as u64, mean, m2 } };
        let centre = sum(w, f, |w, f| w * w * f) / weights.squares().max(f64::MIN_POSITIVE);
        Self { weights, terms, centre, spread: sum(w, f, |w, f| (w * (f - centre)).powi(2)) }
    }

    pub(super) fn merge(&mut self, other: &Self) {
        let log_scale = self.weights.log_scale.max(other.weights.log_scale);
        let [(own_mass, own_spread), (mass, spread)] = [&*self, other].map(|sums| {
            let factor = sums.weights.factor(log_scale).powi(2);
            (factor * sums.weights.squares(), factor * sums.spread)
        });
        let (share, step) = (mass / (own_mass + mass).max(f64::MIN_POSITIVE), other.centre - self.centre);
        self.centre += step * share;
        self.spread = own_spread + spread + step * step * own_mass * share;
        self.weights.merge(&other.weights);
        self.terms.merge(&other.terms);
    }

    /// The number of samples, zeros included.
    pub fn n(&self) -> u64 {
        self.weights.moments.count
    }

    /// Plain importance sampling: the mean of w·f. Its ESS and its tail are not judged.
    pub fn mean(&self) -> Estimate {
        let (mean, std_error) = self.terms.mean();
        self.finish(self.terms.moments.mean[1], 0.0, Estimate::scaled(mean, std_error, self.terms.log_scale, self.n()))
    }

    /// Self-normalized importance sampling: Σ w·f / Σ w, with the delta method's error. Not judged either.
    pub fn ratio(&self) -> Estimate {
        let (mean_weight, gap) = (self.weights.moments.mean[0], self.terms.log_scale - self.weights.log_scale);
        let value = self.terms.moments.mean[0] / mean_weight * gap.exp();
        let std_error = self.residual(value).sqrt() / (mean_weight * self.n() as f64);
        let empty = if mean_weight == 0.0 { f64::NAN } else { 0.0 };
        self.finish(self.terms.moments.mean[1], empty, Estimate::new(value, std_error, self.n()))
    }

    /// The log of the mean weight, which estimates a log normalizer. Not judged either.
    pub fn log_mean_weight(&self) -> Estimate {
        let (mean, std_error) = self.weights.mean();
        let estimate = Estimate::new(mean.ln() + self.weights.log_scale, std_error / mean, self.n());
        let estimate = self.finish(mean, f64::NEG_INFINITY, estimate);
        Estimate { ess: estimate.weight_ess, ..estimate }
    }

    /// Σ w² (f - value)², on the scale of the weights.
    pub(super) fn residual(&self, value: f64) -> f64 {
        self.spread + self.weights.squares() * (self.centre - value).powi(2)
    }

    /// Adds both ESS figures; where the terms have no `size`, the answer is `empty` and unknown.
    fn finish(&self, size: f64, empty: f64, estimate: Estimate) -> Estimate {
        let estimate = if size == 0.0 { Estimate::no_hits(empty, self.n()) } else { estimate };
        Estimate { ess: self.terms.moments.ess()[1], weight_ess: self.weights.moments.ess()[0], ..estimate }
    }
}
