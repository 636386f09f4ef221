//! The failures that `adaptive` has met in all its searches, and what they teach.

use super::fit::{Failure, effective, fit};
use super::gaussian::{GaussianMixture, log_standard};
use super::limit_state::LimitState;
use super::{subset, sweep};
use crate::estimators::TargetError;
use crate::mc::{LogSum, Stream};

/// The independent samples that one from the descent's chains is worth.
const CHAIN_WORTH: f64 = 0.15;

/// Every failure so far, weighted as if all had come from the sum of the densities tried (the balance heuristic).
#[derive(Default)]
pub(super) struct Pool {
    points: Vec<Vec<f64>>,
    worths: Vec<f64>,
    rounds: Vec<(f64, GaussianMixture)>,
    /// The descent drew from the ideal density φ / P. This is the log of its worth over P.
    log_descent: Option<f64>,
    /// How many of the points, the first ones, are the descent's.
    descended: usize,
}

impl Pool {
    /// Draws a round, and says of each point whether it failed.
    pub fn draw(
        &mut self,
        g: &LimitState,
        proposal: GaussianMixture,
        count: u64,
        random: &mut Stream,
    ) -> Result<Vec<(Vec<f64>, bool)>, TargetError> {
        let points: Vec<_> = (0..count).map(|_| proposal.draw(random)).collect();
        let failed = g.values(&points.concat())?.into_iter().map(|value| value <= 0.0);
        let seen: Vec<_> = points.into_iter().zip(failed).collect();
        self.points.extend(seen.iter().filter(|(_, failed)| *failed).map(|(x, _)| x.clone()));
        self.worths.resize(self.points.len(), 1.0);
        self.rounds.push((count as f64, proposal));
        Ok(seen)
    }

    /// Looks blindly for failures that the draws so far would seldom reach. They join the pool, and come back.
    pub fn sweep(&mut self, g: &LimitState, count: u64, seed: u64) -> Result<Vec<Vec<f64>>, TargetError> {
        let known = LogSum::of(self.points.iter().map(|x| log_standard(x) - self.log_drawn(x)));
        let strays = sweep::strays(g, count, known, |x| self.log_proposed(x), seed)?;
        // The descent then missed a region, and was no sample of the ideal density.
        if LogSum::of(strays.iter().map(|stray| stray.0)) > known - 3.0 && self.log_descent.take().is_some() {
            self.points.drain(..self.descended);
            self.worths.drain(..self.descended);
        }
        self.points.extend(strays.iter().map(|stray| stray.1.clone()));
        self.worths.resize(self.points.len(), 1.0);
        self.rounds.push((count as f64, sweep::proposal(g.dimension)));
        Ok(strays.into_iter().map(|stray| stray.1).collect())
    }

    /// The log of the number of draws so far that a unit of volume at `x` could expect.
    fn log_drawn(&self, x: &[f64]) -> f64 {
        LogSum::of([self.log_proposed(x)].into_iter().chain(self.log_descent.map(|log| log + log_standard(x))))
    }

    /// The same without the descent.
    fn log_proposed(&self, x: &[f64]) -> f64 {
        LogSum::of(self.rounds.iter().map(|(count, proposal)| count.ln() + proposal.log_pdf(x)))
    }

    /// A mixture for the failures so far, and their effective number.
    pub fn learn(&self, guards: &GaussianMixture) -> (GaussianMixture, f64) {
        let failures = self.failures();
        if failures.is_empty() { Default::default() } else { (fit(&failures, guards), effective(&failures)) }
    }

    pub fn failures(&self) -> Vec<Failure<'_>> {
        let logs: Vec<f64> = self.points.iter().map(|x| log_standard(x) - self.log_drawn(x)).collect();
        let top = logs.iter().copied().fold(f64::NEG_INFINITY, f64::max);
        let weighted = self.points.iter().zip(&self.worths).zip(logs).filter(|(_, log)| *log > top - 15.0);
        weighted.map(|((x, &worth), log)| Failure { x, weight: worth * (log - top).exp(), worth }).collect()
    }
}

/// The failures that a subset simulation of about `budget` calls reaches before `limit` calls are spent in all, and
/// its log probability. `guess` is that of the nearest design point.
pub(super) fn descend(
    g: &LimitState,
    budget: u64,
    limit: u64,
    guess: Option<f64>,
    random: &mut Stream,
) -> Result<(Pool, Option<f64>), TargetError> {
    let cost = subset::cost_per_sample(guess.unwrap_or(-8.0)).min(5.5);
    // With a design point in hand the descent is a second opinion, and not worth much more than was planned.
    let limit = if guess.is_some() { limit.min(g.spent() + 2 * budget) } else { limit };
    let levels = subset::descend(g, ((budget as f64 / cost) as usize).max(10), limit, random)?;
    let Some(log_probability) = levels.log_probability() else { return Ok((Pool::default(), None)) };
    let points: Vec<_> = levels.points.chunks(g.dimension).map(<[f64]>::to_vec).collect();
    let worth = if levels.thresholds.len() == 1 { 1.0 } else { CHAIN_WORTH };
    let log_descent = Some((worth * points.len() as f64).ln() - log_probability);
    Ok((
        Pool { worths: vec![worth; points.len()], descended: points.len(), points, rounds: Vec::new(), log_descent },
        Some(log_probability),
    ))
}
