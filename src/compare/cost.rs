//! Products and ratios of measured figures, with their intervals.

use crate::mc::{Moments, t_quantile_975};

/// A positive figure, such as error × time, as its log and the variance of that.
#[derive(Clone, Copy, Debug)]
pub(super) struct Cost {
    log: f64,
    variance: f64,
    /// Σ variance² / degrees of freedom over its parts, from which Welch's degrees of freedom follow.
    roughness: f64,
}

impl Cost {
    /// The mean of independent measurements. One gives no interval.
    pub fn of_mean(values: impl IntoIterator<Item = f64>) -> Self {
        let moments: Moments = values.into_iter().collect();
        let (count, [mean]) = (moments.count as f64, moments.mean);
        let variance = moments.m2[0] / ((count - 1.0) * count * mean * mean);
        Self { log: mean.ln(), variance, roughness: variance.powi(2) / (count - 1.0) }
    }

    /// With a further relative standard error, which repeats do not show.
    pub fn doubted(self, share: f64) -> Self {
        Self { variance: self.variance + share * share, ..self }
    }

    /// The product of powers of independent figures.
    fn product(factors: impl IntoIterator<Item = (Self, f64)>) -> Self {
        factors.into_iter().fold(Self { log: 0.0, variance: 0.0, roughness: 0.0 }, |all, (cost, power)| Self {
            log: all.log + power * cost.log,
            variance: all.variance + power.powi(2) * cost.variance,
            roughness: all.roughness + power.powi(4) * cost.roughness,
        })
    }

    pub fn times(self, other: Self) -> Self {
        Self::product([(self, 1.0), (other, 1.0)])
    }

    pub fn over(self, other: Self) -> Self {
        Self::product([(self, 1.0), (other, -1.0)])
    }

    pub fn geometric_mean(costs: &[Self]) -> Self {
        Self::product(costs.iter().map(|&cost| (cost, 1.0 / costs.len() as f64)))
    }

    pub fn value(self) -> f64 {
        self.log.exp()
    }

    pub fn ci95(self) -> [f64; 2] {
        if !self.variance.is_finite() {
            return [f64::NAN; 2];
        }
        let freedom = if self.roughness > 0.0 { (self.variance.powi(2) / self.roughness).clamp(1.0, 1e3) } else { 1e3 };
        let reach = t_quantile_975(freedom) * self.variance.sqrt();
        [self.log - reach, self.log + reach].map(f64::exp)
    }
}

#[cfg(test)]
mod tests {
    use rand_distr::{Distribution, Gamma};

    use super::*;
    use crate::mc::stream;

    #[test]
    fn the_interval_of_a_ratio_covers_it_from_three_repeats() {
        let covers = |seed: &u64| {
            let mut random = stream(*seed, &[]);
            let mut mean = |mean: f64, shape: f64| {
                Cost::of_mean(Gamma::new(shape, mean / shape).unwrap().sample_iter(&mut random).take(3))
            };
            let slow = mean(6.0, 30.0).times(mean(2.0, 100.0));
            let fast = mean(1.0, 400.0).times(mean(3.0, 100.0));
            let [low, high] = slow.over(fast).ci95();
            (low..high).contains(&4.0)
        };
        let covered = (0..2000).filter(covers).count();
        assert!((1860..=1965).contains(&covered), "{covered}");
        assert!(Cost::of_mean([1.0]).ci95()[0].is_nan());
    }
}
