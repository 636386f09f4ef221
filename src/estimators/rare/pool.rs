//! The failures that `adaptive` has met in its rounds.

use super::gaussian::{GaussianMixture, log_standard};
use super::limit_state::LimitState;
use crate::estimators::TargetError;
use crate::estimators::tuning::WeightedPoint;
use crate::mc::{LogSum, Stream, map_in_order, stream};

const BLOCK: u64 = 2048;

/// Every failure so far, weighted as if all had come from the sum of the densities tried (the balance heuristic).
#[derive(Default)]
pub(super) struct Pool {
    points: Vec<Vec<f64>>,
    rounds: Vec<(f64, GaussianMixture)>,
}

impl Pool {
    /// Draws a round, and says of each point whether it failed.
    pub fn draw(
        &mut self,
        g: LimitState,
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
    pub fn strays(&self, g: LimitState, count: u64, seed: u64) -> Result<Vec<Vec<f64>>, TargetError> {
        let (known, blind) =
            (LogSum::of(self.points.iter().map(|x| self.log_weight(x))), GaussianMixture::blind(g.dimension()));
        let log_mass = |x: &[f64]| log_standard(x) - blind.log_pdf(x) - (count as f64).ln();
        let blocks = map_in_order(count.div_ceil(BLOCK), |block| {
            let random = &mut stream(seed, &[4, block]);
            let points: Vec<_> = (0..BLOCK.min(count - block * BLOCK)).map(|_| blind.draw(random)).collect();
            let values = g.probe(&points.concat())?;
            let failures = points.into_iter().zip(values).filter(|pair| pair.1 <= 0.0).map(|pair| pair.0);
            let is_stray = |x: &Vec<f64>| log_mass(x) > known - 10.0 && self.log_weight(x) > known - 2.0;
            Ok::<_, TargetError>(failures.filter(is_stray).take(8).collect::<Vec<_>>())
        })?;
        let mut strays = blocks.concat();
        strays.sort_by(|a, b| log_mass(a).total_cmp(&log_mass(b)));
        Ok(strays)
    }

    /// The log of the probability that a failure at `x` stands for.
    fn log_weight(&self, x: &[f64]) -> f64 {
        log_standard(x) - LogSum::of(self.rounds.iter().map(|(count, proposal)| count.ln() + proposal.log_pdf(x)))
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
