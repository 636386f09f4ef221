//! The normal distribution: as a proposal, and its far tail.

use std::convert::Infallible;
use std::f64::consts::SQRT_2;

use rand::RngExt;
use rand_distr::StandardNormal;

use crate::mc::batch::widest;
use crate::mc::{Cause, Estimate, LogDensity, Proposal, Sample, Stream, Verdict, Weighted, weight};

/// ln √(2π).
pub(crate) const LOG_SQRT_TAU: f64 = 0.918_938_533_204_672_8;

/// The standard normal density.
#[inline]
pub(crate) fn standard_normal(x: &f64) -> LogDensity {
    LogDensity(-0.5 * x * x - LOG_SQRT_TAU)
}

/// P(X < z) for a standard normal X.
pub(crate) fn normal_cdf(z: f64) -> f64 {
    0.5 * libm::erfc(-z / SQRT_2)
}

/// The inverse of [`normal_cdf`].
pub(crate) fn normal_quantile(p: f64) -> f64 {
    -SQRT_2 * statrs::function::erf::erfc_inv(2.0 * p)
}

/// ln P(X > t) for a standard normal X, at any t.
pub(crate) fn log_normal_tail(t: f64) -> f64 {
    if t < 0.0 {
        (-0.5 * libm::erfc(-t / SQRT_2)).ln_1p()
    } else if t < 20.0 {
        (0.5 * libm::erfc(t / SQRT_2)).ln()
    } else {
        // Laplace's continued fraction for φ(t) / P(X > t).
        standard_normal(&t).0 - (1..=16).rev().fold(t, |rest, k| t + f64::from(k) / rest).ln()
    }
}

/// N(mean, scale²).
#[derive(Clone, Copy, Debug)]
pub(crate) struct Normal {
    mean: f64,
    scale: f64,
    log_scale: f64,
}

impl Normal {
    pub fn new(mean: f64, scale: f64) -> Self {
        Self { mean, scale, log_scale: scale.ln() }
    }

    /// The sample that lies `z` standard deviations from the mean.
    #[inline(always)]
    fn at(&self, z: f64) -> Sample<f64, LogDensity> {
        Sample { x: self.mean + self.scale * z, pdf: LogDensity(standard_normal(&z).0 - self.log_scale) }
    }

    /// [`Weighted::draw`] for a standard normal target. Drawing a whole batch first lets the weights be found in SIMD.
    pub fn weigh(&self, n: u64, seed: u64, address: u64, f: impl Fn(&f64) -> f64 + Sync) -> Weighted {
        let Ok(weighted) = Weighted::sample(n, seed, address, |stream, log_weights, values| {
            values.fill_with(|| stream.sample(StandardNormal));
            let proposal = *self;
            widest!(for (log_weight, value) in log_weights.iter_mut().zip(values) {
                let Sample { x, pdf } = proposal.at(*value);
                (*log_weight, *value) = (weight(standard_normal(&x), pdf).0, f(&x));
            });
            Ok::<_, Infallible>(())
        });
        weighted
    }

    /// Objects to weighting a standard normal by this one where the variance is infinite. The weights then have
    /// Pareto shape 1 - scale², but it may show only after more samples than anyone draws.
    pub fn check_width(&self, estimate: &mut Estimate) {
        let verdict = Verdict::of_pareto_k(1.0 - self.scale * self.scale);
        estimate.object(verdict, Cause::InfiniteVariance, "use a --scale above 0.71, and better one of 1 or more");
    }
}

impl Proposal for Normal {
    type Point = f64;
    type Density = LogDensity;
    type Source = Stream;

    #[inline]
    fn sample(&self, stream: &mut Stream) -> Option<Sample<f64, LogDensity>> {
        Some(self.at(stream.sample(StandardNormal)))
    }

    #[inline]
    fn pdf(&self, x: &f64) -> LogDensity {
        LogDensity(standard_normal(&((x - self.mean) / self.scale)).0 - self.log_scale)
    }
}
