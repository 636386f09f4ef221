//! Running means and variances that merge.

use statrs::distribution::{ContinuousCDF, StudentsT};

/// The count, means and summed squared deviations of `N` quantities that are observed together.
///
/// Merging in a fixed order gives the same bits however the work was split over threads.
///
/// ```
/// use reweight::mc::Moments;
/// let mut all: Moments = [1.0, 2.0].into_iter().collect();
/// all.merge(&[3.0, 4.0, 5.0].into_iter().collect());
/// assert_eq!((all.mean[0], all.variance()[0]), (3.0, 2.5));
/// ```
#[derive(Clone, Copy, Debug, PartialEq)]
pub struct Moments<const N: usize = 1> {
    /// The number of observations.
    pub count: u64,
    /// Their means.
    pub mean: [f64; N],
    /// The sums of their squared deviations from the means.
    pub m2: [f64; N],
}

impl<const N: usize> Default for Moments<N> {
    fn default() -> Self {
        Self { count: 0, mean: [0.0; N], m2: [0.0; N] }
    }
}

impl<const N: usize> Moments<N> {
    /// Adds one observation (Welford 1962).
    #[inline]
    pub fn push(&mut self, observation: [f64; N]) {
        self.count += 1;
        let share = 1.0 / self.count as f64;
        for (i, y) in observation.into_iter().enumerate() {
            let step = y - self.mean[i];
            self.mean[i] += step * share;
            self.m2[i] += step * (y - self.mean[i]);
        }
    }

    /// Adds all the observations of `other` (Chan, Golub and LeVeque 1979).
    #[inline]
    pub fn merge(&mut self, other: &Self) {
        if other.count == 0 {
            return;
        }
        let share = other.count as f64 / (self.count + other.count) as f64;
        for i in 0..N {
            let step = other.mean[i] - self.mean[i];
            self.mean[i] += step * share;
            self.m2[i] += other.m2[i] + step * step * self.count as f64 * share;
        }
        self.count += other.count;
    }

    /// The unbiased variance of one observation; NaN below two of them.
    pub fn variance(&self) -> [f64; N] {
        self.m2.map(|m2| if self.count > 1 { m2 / (self.count - 1) as f64 } else { f64::NAN })
    }

    /// The squared standard error of the mean, for independent observations.
    pub fn variance_of_mean(&self) -> [f64; N] {
        self.variance().map(|variance| variance / self.count as f64)
    }

    /// Kish's effective sample size of each quantity, zeros included.
    pub fn ess(&self) -> [f64; N] {
        std::array::from_fn(|i| {
            let sum = self.mean[i] * self.count as f64;
            kish_ess(sum, self.m2[i] + sum * self.mean[i])
        })
    }
}

impl FromIterator<f64> for Moments {
    fn from_iter<I: IntoIterator<Item = f64>>(observations: I) -> Self {
        let mut moments = Self::default();
        observations.into_iter().for_each(|y| moments.push([y]));
        moments
    }
}

/// Kish's effective sample size (Σy)² / Σy², or 0 where every y is 0.
pub fn kish_ess(sum: f64, sum_of_squares: f64) -> f64 {
    if sum_of_squares > 0.0 { sum * sum / sum_of_squares } else { 0.0 }
}

/// How many standard errors reach the ends of a 95% interval: Student's t quantile. Infinite with no freedom.
pub fn t_quantile_975(degrees_of_freedom: f64) -> f64 {
    const Z: f64 = 1.959_963_984_540_054;
    if degrees_of_freedom >= 100.0 {
        // Fisher's expansion about the normal, since statrs goes wrong at very many degrees of freedom.
        let (z2, inverse) = (Z * Z, 1.0 / degrees_of_freedom);
        let third = (((3.0 * z2 + 19.0) * z2 + 17.0) * z2 - 15.0) / 384.0;
        let second = ((5.0 * z2 + 16.0) * z2 + 3.0) / 96.0;
        return Z * (1.0 + inverse * ((z2 + 1.0) / 4.0 + inverse * (second + inverse * third)));
    }
    StudentsT::new(0.0, 1.0, degrees_of_freedom).map_or(f64::INFINITY, |t| t.inverse_cdf(0.975))
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn variance_survives_a_large_offset() {
        let mut moments: Moments = [4.0, 7.0].into_iter().map(|y| 1e9 + y).collect();
        moments.merge(&[13.0, 16.0].into_iter().map(|y| 1e9 + y).collect());
        assert!((moments.variance()[0] - 30.0).abs() < 1e-6);
    }

    #[test]
    fn ess_counts_the_samples_that_carry_the_sum() {
        let ess = |values: &[f64]| values.iter().copied().collect::<Moments>().ess()[0];
        assert!((ess(&[2.0, 0.0, 2.0, 0.0]) - 2.0).abs() < 1e-12);
        assert_eq!(ess(&[0.0, 0.0]), 0.0);
    }

    #[test]
    fn t_quantiles_match_the_tables() {
        for (freedom, expected) in [(1.0, 12.7062), (7.0, 2.36462), (100.0, 1.98397), (1e7, 1.95996)] {
            assert!((t_quantile_975(freedom) - expected).abs() < 1e-4, "{freedom}");
        }
    }
}
