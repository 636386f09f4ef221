//! How much less than their number the states of Markov chains are worth.

use super::batch::{sum, widest};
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
    let mut screen = Screen::default();
    widest!(screen.push(values));
    if screen.passes() {
        return 1.0;
    }
    let (count, mut rest) = (values.len() as f64, values);
    let mean = widest!(sum(values, values, |x, _| x)) / count;
    let centred = |&length: &usize| Some(rest.split_off(..length)?.iter().map(|value| value - mean).collect());
    let chains: Vec<Vec<f64>> = lengths.iter().filter_map(centred).collect();
    let first = [0, 1].map(|lag| covariance(&chains, lag));
    let (total, lags) = long_run_variance(&chains, first);
    let time = total / first[0];
    // By chance each lag's correlation is about 1 / √n.
    let is_clear = first[1] / first[0] > 3.5 / count.sqrt() || time > 1.0 + 9.0 * (lags / count).sqrt();
    if is_clear && time.is_finite() { time.clamp(1.0, count) } else { 1.0 }
}

/// One quick pass over values, which clears most independent ones of being correlated.
#[derive(Default)]
pub(crate) struct Screen {
    /// A value near the mean, which is taken from all so that the sums keep their digits.
    origin: Option<f64>,
    count: f64,
    /// Of the values, their squares, the products of neighbours, and the squares of the sums of blocks.
    sums: [f64; 4],
}

impl Screen {
    const BLOCK: usize = 64;

    /// Adds the next values. Those that fill no block are passed over.
    #[inline(always)]
    pub fn push(&mut self, values: &[f64]) {
        let blocks = values.as_chunks::<{ Self::BLOCK }>().0;
        let Some(first) = blocks.first() else { return };
        let origin = *self.origin.get_or_insert_with(|| first.iter().sum::<f64>() / Self::BLOCK as f64);
        let whole = blocks.as_flattened();
        self.sums[1] += sum(whole, whole, |x, _| (x - origin) * (x - origin));
        // The last few neighbours are left out, since they would not fill the lanes.
        self.sums[2] +=
            sum(&whole[..whole.len() - 32], &whole[1..whole.len() - 31], |x, y| (x - origin) * (y - origin));
        for block in blocks {
            let (front, back) = block.split_at(Self::BLOCK / 2);
            let total = sum(front, back, |x, y| x + y) - Self::BLOCK as f64 * origin;
            self.sums[0] += total;
            self.sums[3] += total * total;
        }
        self.count += whole.len() as f64;
    }

    /// Whether neighbours are as unlike, and blocks as alike, as chance would have them. Few values never pass.
    pub fn passes(&self) -> bool {
        let ([mean, squares, products, of_blocks], block) = (self.sums.map(|sum| sum / self.count), Self::BLOCK as f64);
        let (variance, chance) = (squares - mean * mean, 2.5 / self.count.sqrt());
        self.count >= 32.0 * block
            && products - mean * mean < chance * variance
            && of_blocks - block * mean * mean < (1.0 + chance * (2.0 * block).sqrt()) * variance
    }
}

fn covariance(chains: &[Vec<f64>], lag: usize) -> f64 {
    let products = |chain: &Vec<f64>| {
        widest!(sum(&chain[..chain.len().saturating_sub(lag)], &chain[lag.min(chain.len())..], |a, b| a * b))
    };
    chains.iter().map(products).sum::<f64>() / chains.iter().map(Vec::len).sum::<usize>() as f64
}

/// The sum of the autocovariances over all lags, given the `first` two, and how many lags counted.
fn long_run_variance(chains: &[Vec<f64>], first: [f64; 2]) -> (f64, f64) {
    let (mut total, mut pair) = (-first[0], f64::INFINITY);
    for lag in (0..MAX_LAG).step_by(2) {
        let next = if lag == 0 { first[0] + first[1] } else { covariance(chains, lag) + covariance(chains, lag + 1) };
        if next <= 0.0 || next.is_nan() {
            return (total, lag as f64);
        }
        pair = pair.min(next);
        total += 2.0 * pair;
    }
    let means = |chain: &Vec<f64>| chain.chunks(GROUP).map(|group| group.iter().sum::<f64>() / GROUP as f64).collect();
    let means: Vec<Vec<f64>> = chains.iter().map(means).collect();
    let (total, lags) = long_run_variance(&means, [0, 1].map(|lag| covariance(&means, lag)));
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
    fn the_screen_clears_independent_values_and_no_others() {
        let passes = |values: &[f64]| {
            let mut screen = Screen::default();
            values.chunks(1024).for_each(|block| screen.push(block));
            screen.passes()
        };
        assert!((0..100).filter(|&seed| passes(&chain(0.0, 8000, seed))).count() >= 95);
        // Neighbours are hardly alike in a slow drift that lies under noise.
        let drift = chain(0.0, 8000, 0).into_iter().zip(chain(0.99, 8000, 1)).map(|(x, slow)| 1e6 + x + 0.14 * slow);
        assert!(!passes(&chain(0.1, 8000, 0)) && !passes(&drift.collect::<Vec<_>>()));
    }

    #[test]
    fn chains_that_disagree_are_worth_little() {
        let apart: Vec<f64> =
            [0.0, 2.0].iter().flat_map(|mean| chain(0.0, 2000, 1).into_iter().map(move |x| x + mean)).collect();
        assert!(autocorrelation_time(&apart, &[2000, 2000]) > 400.0);
    }
}
