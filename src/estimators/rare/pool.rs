//! The failures that `adaptive` has met, and what they teach.

use super::fit::fit;
use super::gaussian::{GaussianMixture, log_standard};
use super::limit_state::LimitState;
use super::subset::Levels;
use crate::estimators::TargetError;
use crate::estimators::tuning::{WeightedPoint, effective_count};
use crate::mc::{LogSum, Stream, map_in_order, stream};

/// So many samples from a descent's chains are worth an independent one.
const THINNING: usize = 4;
const BLOCK: u64 = 2048;

/// Every failure so far, weighted as if all had come from the sum of the densities tried (the balance heuristic).
#[derive(Default)]
pub(super) struct Pool {
    points: Vec<Vec<f64>>,
    rounds: Vec<(f64, GaussianMixture)>,
    /// The descent drew from the ideal density φ / P. This is the log of its count over P.
    log_descent: Option<f64>,
}

impl Pool {
    /// The failures of a descent, if it reached any.
    pub fn new(levels: &Levels, dimension: usize) -> Self {
        let Some(log_probability) = levels.log_probability() else { return Self::default() };
        let points: Vec<_> = levels.points.chunks(dimension).step_by(THINNING).map(<[f64]>::to_vec).collect();
        Self { log_descent: Some((points.len() as f64).ln() - log_probability), points, rounds: Vec::new() }
    }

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
        self.rounds.push((count as f64, proposal));
        Ok(seen)
    }

    /// Looks blindly for regions that no slope and no ray leads to, such as a small island. Returns failures that are
    /// no trifles and that the rounds so far would seldom reach, the heaviest last.
    pub fn strays(&self, g: &LimitState, count: u64, seed: u64) -> Result<Vec<Vec<f64>>, TargetError> {
        let (known, blind) =
            (LogSum::of(self.points.iter().map(|x| self.log_weight(x))), GaussianMixture::blind(g.dimension));
        let log_mass = |x: &[f64]| log_standard(x) - blind.log_pdf(x) - (count as f64).ln();
        let blocks = map_in_order(count.div_ceil(BLOCK), |block| {
            let random = &mut stream(seed, &[4, block]);
            let points: Vec<_> = (0..BLOCK.min(count - block * BLOCK)).map(|_| blind.draw(random)).collect();
            let values = g.probe(&points.concat())?;
            let failures = points.into_iter().zip(values).filter(|pair| pair.1 <= 0.0).map(|pair| pair.0);
            let is_stray =
                |x: &Vec<f64>| log_mass(x) > known - 10.0 && log_standard(x) - self.log_proposed(x) > known - 2.0;
            Ok::<_, TargetError>(failures.filter(is_stray).take(8).collect::<Vec<_>>())
        })?;
        let mut strays = blocks.concat();
        strays.sort_by(|a, b| log_mass(a).total_cmp(&log_mass(b)));
        Ok(strays)
    }

    /// The log of the probability that a failure at `x` stands for.
    fn log_weight(&self, x: &[f64]) -> f64 {
        -LogSum::of([self.log_proposed(x) - log_standard(x)].into_iter().chain(self.log_descent))
    }

    /// The log of the number of the rounds' draws that a unit of volume at `x` could expect.
    fn log_proposed(&self, x: &[f64]) -> f64 {
        LogSum::of(self.rounds.iter().map(|(count, proposal)| count.ln() + proposal.log_pdf(x)))
    }

    /// A mixture for the failures so far, and their effective number.
    pub fn learn(&self, guards: &GaussianMixture) -> (GaussianMixture, f64) {
        let failures = self.failures();
        if failures.is_empty() { Default::default() } else { (fit(&failures, guards), effective_count(&failures)) }
    }

    pub fn failures(&self) -> Vec<WeightedPoint<'_>> {
        let logs: Vec<f64> = self.points.iter().map(|x| self.log_weight(x)).collect();
        let top = logs.iter().copied().fold(f64::NEG_INFINITY, f64::max);
        self.points
            .iter()
            .zip(logs)
            .filter(|(_, log)| *log > top - 15.0)
            .map(|(x, log)| (&x[..], (log - top).exp()))
            .collect()
    }
}
