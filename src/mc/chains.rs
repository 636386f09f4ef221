//! How much less than their number the states of Markov chains are worth.

use super::{Cause, Estimate, Verdict, t_quantile_975};

/// A sum over lags that has not ended by here is taken again on the means of groups, which keeps the work linear.
const MAX_LAG: usize = 64;
const GROUP: usize = 8;

/// The integrated autocorrelation time of `values`, which are chains of these `lengths` one after another.
///
/// It is Geyer's (1992) initial monotone sum, about the mean of all chains, so that chains which disagree count as
/// correlated too. It is exactly 1 where independent values could have given the same.
///
/// ```
/// use rand::RngExt;
/// use reweight::mc::{autocorrelation_time, stream};
/// let fresh: Vec<f64> = stream(0, &[]).random_iter().take(5000).collect();
/// assert_eq!(autocorrelation_time(&fresh, &[5000]), 1.0);
/// let each_ten_times: Vec<f64> = fresh.iter().flat_map(|&value| [value; 10]).collect();
/// assert!((8.0..13.0).contains(&autocorrelation_time(&each_ten_times, &[50_000])));
/// ```
pub fn autocorrelation_time(values: &[f64], lengths: &[usize]) -> f64 {
    let (count, mut rest) = (values.len() as f64, values);
    let mean = values.iter().sum::<f64>() / count;
    let centred = |&length: &usize| Some(rest.split_off(..length)?.iter().map(|value| value - mean).collect());
    let chains: Vec<Vec<f64>> = lengths.iter().filter_map(centred).collect();
    let (variance, (total, lags)) = (covariance(&chains, 0), long_run_variance(&chains));
    let time = total / variance;
    // By chance each lag's correlation is about 1 / √n.
    let is_clear = covariance(&chains, 1) / variance > 3.5 / count.sqrt() || time > 1.0 + 9.0 * (lags / count).sqrt();
    if is_clear && time.is_finite() { time.clamp(1.0, count) } else { 1.0 }
}

fn covariance(chains: &[Vec<f64>], lag: usize) -> f64 {
    let products = |chain: &Vec<f64>| {
        super::batch::sum(&chain[..chain.len().saturating_sub(lag)], &chain[lag.min(chain.len())..], |a, b| a * b)
    };
    chains.iter().map(products).sum::<f64>() / chains.iter().map(Vec::len).sum::<usize>() as f64
}

/// The sum of the autocovariances over all lags, and how many lags counted.
fn long_run_variance(chains: &[Vec<f64>]) -> (f64, f64) {
    let (mut total, mut pair) = (-covariance(chains, 0), f64::INFINITY);
    for lag in (0..MAX_LAG).step_by(2) {
        let next = covariance(chains, lag) + covariance(chains, lag + 1);
        if next <= 0.0 || next.is_nan() {
            return (total, lag as f64);
        }
        pair = pair.min(next);
        total += 2.0 * pair;
    }
    let means = |chain: &Vec<f64>| chain.chunks(GROUP).map(|group| group.iter().sum::<f64>() / GROUP as f64).collect();
    let (total, lags) = long_run_variance(&chains.iter().map(means).collect::<Vec<_>>());
    (GROUP as f64 * total, GROUP as f64 * lags)
}

impl Estimate {
    /// The same estimate where its samples have this [`autocorrelation_time`], and were taken as independent.
    #[must_use]
    pub fn correlated(mut self, time: f64) -> Self {
        if time > 1.0 && self.std_error != 0.0 {
            let (worth, factor) = (self.n as f64 / time, time.sqrt());
            // The time is itself estimated, from about a third as many degrees of freedom.
            let widening = factor * t_quantile_975((worth / 3.0).max(1.0)) / t_quantile_975(self.n as f64 - 1.0);
            self.ci95 = self.ci95.map(|end| self.value + widening * (end - self.value));
            self.std_error *= factor;
            self.log.iter_mut().for_each(|log| log.std_error *= factor);
            (self.ess, self.weight_ess) = (self.ess / time, self.weight_ess / time);
            let worth = worth.min(self.ess);
            let cause = format!("the rows are so correlated that they are worth only {worth:.1} independent ones");
            let remedy = "run the chains for longer, and check that they agree and are past their warm-up";
            self.object(Verdict::of_ess(worth), Cause::Other(cause), remedy);
        }
        self
    }
}

#[cfg(test)]
mod tests {
    use rand::RngExt;
    use rand_distr::StandardNormal;

    use super::*;
    use crate::mc::{Moments, stream};

    fn chain(correlation: f64, length: usize, seed: u64) -> Vec<f64> {
        let mut random = stream(seed, &[]);
        let mut x: f64 = random.sample(StandardNormal);
        let mut step = |_| {
            x = correlation * x + (1.0 - correlation * correlation).sqrt() * random.sample::<f64, _>(StandardNormal);
            x
        };
        (0..length).map(&mut step).collect()
    }

    #[test]
    fn the_time_of_an_autoregression_is_known() {
        for correlation in [0.3, 0.95, 0.998] {
            let time = autocorrelation_time(&chain(correlation, 1_000_000, 0), &[400_000, 600_000]);
            assert!((time * (1.0 - correlation) / (1.0 + correlation) - 1.0).abs() < 0.2, "{correlation}: {time}");
        }
        assert!((0..300).all(|seed| autocorrelation_time(&chain(0.0, 1000, seed), &[1000]) == 1.0));
    }

    #[test]
    fn intervals_cover_on_chains_only_with_the_allowance() {
        let covered = |allow: bool| {
            let covers = |&seed: &u64| {
                let values = chain(0.95, 4000, seed);
                let moments: Moments = values.iter().copied().collect();
                let time = if allow { autocorrelation_time(&values, &[4000]) } else { 1.0 };
                Estimate::new(moments.mean[0], moments.variance_of_mean()[0].sqrt(), 4000).correlated(time).covers(0.0)
            };
            (0..400).filter(covers).count()
        };
        assert!((368..=392).contains(&covered(true)) && covered(false) < 150);
    }

    #[test]
    fn chains_that_disagree_are_worth_little() {
        let apart: Vec<f64> =
            [0.0, 2.0].iter().flat_map(|mean| chain(0.0, 2000, 1).into_iter().map(move |x| x + mean)).collect();
        assert!(autocorrelation_time(&apart, &[2000, 2000]) > 400.0);
    }
}
