//! Quantiles of values that may have weights.

/// Pairs of a value and its share of the weight, in order.
pub(super) struct Quantiles(pub Vec<[f64; 2]>);

impl Quantiles {
    /// Of all the values, or of about `most` of them.
    pub fn weighted(values: &[f64], weights: &[f64], most: usize) -> Self {
        let pairs = values.iter().zip(weights).step_by(values.len() / most + 1);
        let total: f64 = pairs.clone().map(|pair| pair.1).sum();
        let mut pairs: Vec<_> = pairs.map(|(&value, weight)| [value, weight / total]).collect();
        pairs.sort_unstable_by(|a, b| a[0].total_cmp(&b[0]));
        Self(pairs)
    }

    /// Of values that count alike.
    pub fn of(values: impl IntoIterator<Item = f64>) -> Self {
        let values: Vec<f64> = values.into_iter().collect();
        Self::weighted(&values, &vec![1.0; values.len()], usize::MAX)
    }

    /// The values below which these rising shares of the weight lie, or 0 where there are no values.
    pub fn at<const N: usize>(&self, shares: [f64; N]) -> [f64; N] {
        let mut rest = self.0.iter();
        let [mut value, mut reached] = rest.next().copied().unwrap_or_default();
        shares.map(|share| {
            while reached < share
                && let Some(&[next, weight]) = rest.next()
            {
                (value, reached) = (next, reached + weight);
            }
            value
        })
    }
}
