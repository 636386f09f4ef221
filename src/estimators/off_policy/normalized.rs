//! Weights divided by their sum over the episodes, step by step.

use super::PolicyLog;
use crate::mc::{Estimate, log_add_exp};

/// The normalizer of each step. A finished episode stays in the later ones, with its last weight and no gain.
pub(super) struct Normalizers<'a> {
    log: &'a PolicyLog,
    /// Each row's weight as a share of its step's sum.
    shares: Vec<f64>,
    /// The log of that sum, and of the finished episodes' part of it.
    log_all: Vec<f64>,
    log_finished: Vec<f64>,
}

/// `exp(part - whole)`, where a part of nothing is nothing.
fn share(log_part: f64, log_whole: f64) -> f64 {
    if log_part == f64::NEG_INFINITY { 0.0 } else { (log_part - log_whole).exp() }
}

impl<'a> Normalizers<'a> {
    pub fn new(log: &'a PolicyLog, log_weights: &[f64]) -> Self {
        let horizon = log.horizon();
        let steps = || log.episodes().flat_map(|rows| 0..rows.len());
        let mut top = vec![f64::NEG_INFINITY; horizon];
        steps().zip(log_weights).for_each(|(step, &log)| top[step] = top[step].max(log));
        let mut shares: Vec<f64> = steps().zip(log_weights).map(|(step, &log)| share(log, top[step])).collect();
        let mut active = vec![0.0; horizon];
        steps().zip(&shares).for_each(|(step, share)| active[step] += share);

        let mut log_finished = vec![f64::NEG_INFINITY; horizon];
        for rows in log.episodes().filter(|rows| rows.len() < horizon) {
            log_finished[rows.len()] = log_add_exp(log_finished[rows.len()], log_weights[rows.end - 1]);
        }
        (1..horizon).for_each(|step| log_finished[step] = log_add_exp(log_finished[step], log_finished[step - 1]));
        let log_all: Vec<f64> = (0..horizon).map(|t| log_add_exp(top[t] + active[t].ln(), log_finished[t])).collect();
        let factors: Vec<f64> = top.iter().zip(&log_all).map(|(&top, &all)| share(top, all)).collect();
        steps().zip(&mut shares).for_each(|(step, share)| *share *= factors[step]);
        Self { log, shares, log_all, log_finished }
    }

    /// The mean of `starts` plus each step's weighted mean of `gains`, with the delta method's error.
    pub fn estimate(&self, log_weights: &[f64], starts: Option<&[f64]>, gains: &[f64]) -> Estimate {
        let (horizon, n) = (self.log_all.len(), self.log.ends.len() as f64);
        let mut means = vec![0.0; horizon];
        for rows in self.log.episodes() {
            means.iter_mut().zip(rows).for_each(|(mean, row)| *mean += self.shares[row] * gains[row]);
        }
        // How far the finished episodes, by staying in the normalizers, hold down the means from each step on.
        let mut drag = vec![0.0; horizon];
        for t in (0..horizon).rev() {
            let later = drag.get(t + 1).map(|drag| drag * share(self.log_finished[t], self.log_finished[t + 1]));
            drag[t] = means[t] * share(self.log_finished[t], self.log_all[t]) + later.unwrap_or(0.0);
        }

        let mean_start = starts.map_or(0.0, |starts| starts.iter().sum::<f64>() / n);
        let influence = |(episode, rows): (usize, std::ops::Range<usize>)| {
            let (length, last) = (rows.len(), log_weights[rows.end - 1]);
            let start = starts.map_or(0.0, |starts| (starts[episode] - mean_start) / n);
            let own: f64 = rows.zip(&means).map(|(row, mean)| self.shares[row] * (gains[row] - mean)).sum();
            start + own - drag.get(length).map_or(0.0, |drag| drag * share(last, self.log_finished[length]))
        };
        let variance: f64 = self.log.episodes().enumerate().map(|episode| influence(episode).powi(2)).sum();
        Estimate::new(mean_start + means.iter().sum::<f64>(), variance.sqrt(), n as u64)
    }

    /// Kish's effective sample size of the weights at each step.
    pub fn ess(&self, log_weights: &[f64]) -> Vec<f64> {
        let horizon = self.log_all.len();
        let (mut squares, mut log_ended) = (vec![0.0; horizon], vec![f64::NEG_INFINITY; horizon]);
        for rows in self.log.episodes() {
            if let Some(ended) = log_ended.get_mut(rows.len()) {
                *ended = log_add_exp(*ended, 2.0 * log_weights[rows.end - 1]);
            }
            squares.iter_mut().zip(&self.shares[rows]).for_each(|(sum, share)| *sum += share * share);
        }
        let mut log_finished = f64::NEG_INFINITY;
        let ess = |step: usize| {
            log_finished = log_add_exp(log_finished, log_ended[step]);
            crate::mc::kish_ess(1.0, squares[step] + share(log_finished, 2.0 * self.log_all[step]))
        };
        (0..horizon).map(ess).collect()
    }
}
