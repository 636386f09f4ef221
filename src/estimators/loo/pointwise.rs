//! What leaving out one observation shows.

use crate::mc::batch::{exp, max, sum, widest};
use crate::mc::{autocorrelation_time, kish_ess, pareto_changes};

pub(super) struct Pointwise {
    pub elpd: f64,
    pub p_loo: f64,
    /// NaN where no tail can be fitted.
    pub pareto_k: f64,
    pub ess: f64,
    /// The variance of `elpd` that is due to the finite number of draws.
    pub sampling_variance: f64,
}

/// From the observation's log likelihood at each draw of the `chains`, which are overwritten.
pub(super) fn leave_out(values: &mut [f64], chains: &[usize]) -> Pointwise {
    widest!(leave_out_inlined(values, chains))
}

#[inline(always)]
fn leave_out_inlined(values: &mut [f64], chains: &[usize]) -> Pointwise {
    let (count, highest) = (values.len() as f64, max(values, values, |log, _| log));
    values.iter_mut().for_each(|log| *log = -*log);
    // Unless the weights may underflow, dividing by them gives the likelihoods faster.
    let is_wide = highest + max(values, values, |log, _| log) > 300.0;
    let log_likelihood = if is_wide { highest + sum(values, values, |log, _| exp(-log - highest)).ln() } else { 0.0 };

    // A raw weight times its likelihood is 1, so only the smoothed tail has other terms.
    let (mut pareto_k, mut places, mut terms) = (f64::NAN, Vec::new(), Vec::new());
    if let Some((tail, changes)) = pareto_changes(values) {
        pareto_k = tail.k;
        (places, terms) = changes.map(|(index, log)| (index, log - std::mem::replace(&mut values[index], log))).unzip();
    }
    let (top_weight, top_term) = (max(values, values, |log, _| log), max(&terms, &terms, |log, _| log).max(0.0));
    values.iter_mut().for_each(|log| *log = exp(*log - top_weight));
    terms.iter_mut().for_each(|log| *log = exp(*log - top_term));
    let (usual, mass) = (exp(-top_term), sum(values, values, |w, _| w));
    let total = usual * (count - terms.len() as f64) + sum(&terms, &terms, |term, _| term);
    let (elpd, ess) = (top_term - top_weight + (total / mass).ln(), kish_ess(mass, sum(values, values, |w, _| w * w)));
    let of_tail: f64 = places.iter().zip(&terms).map(|(&index, term)| (term / usual - 1.0) / values[index]).sum();
    let log_likelihood =
        if is_wide { log_likelihood } else { (sum(values, values, |w, _| w.recip()) + of_tail).ln() - top_weight };

    // Each draw's share of the terms, less its share of the weights, is its influence on the estimate.
    let (share, unit) = (usual / total, mass.recip());
    values.iter_mut().for_each(|w| *w = share - *w * unit);
    places.iter().zip(terms).for_each(|(&index, term)| values[index] += term / total - share);
    let (time, squares) = (autocorrelation_time(values, chains), sum(values, values, |x, _| x * x));
    let p_loo = log_likelihood - count.ln() - elpd;
    Pointwise { elpd, p_loo, pareto_k, ess: ess / time, sampling_variance: time * squares }
}

#[cfg(test)]
mod tests {
    use rand::RngExt;

    use super::*;
    use crate::mc::{LogSum, pareto_smooth, stream};

    #[test]
    fn it_agrees_with_the_definitions_at_any_spread() {
        for spread in [0.01, 0.6, 50.0, 3000.0] {
            let draw = |u: f64| spread * u.ln() - 5.0;
            let logs: Vec<f64> = stream(0, &[]).random_iter().take(3001).map(draw).collect();
            let mut log_weights: Vec<f64> = logs.iter().map(|log| -log).collect();
            pareto_smooth(&mut log_weights);
            let terms = log_weights.iter().zip(&logs).map(|(log_weight, log)| log_weight + log);
            let elpd = LogSum::of(terms) - LogSum::of(log_weights.iter().copied());
            let p_loo = LogSum::of(logs.iter().copied()) - 3001_f64.ln() - elpd;
            let found = leave_out(&mut logs.clone(), &[3001]);
            assert!((found.elpd - elpd).abs() < 1e-9 && (found.p_loo - p_loo).abs() < 1e-9, "{spread}");
        }
    }
}
