//! A density that the user knows up to a constant.

use super::InvalidOption;
use super::options::{require, require_within};
use crate::formula::{EvaluationError, Formula};

/// Covariances take memory that grows as the square of this.
const MAX_DIMENSION: usize = 1000;

/// An experiment on typed formulas could not run.
#[derive(Clone, Debug, thiserror::Error)]
pub enum TargetError {
    /// An option is impossible.
    #[error(transparent)]
    Option(#[from] InvalidOption),
    /// A formula is NaN somewhere.
    #[error(transparent)]
    Evaluation(#[from] EvaluationError),
    /// A formula is infinite at a point that has weight.
    #[error("{name} is infinite at {point:?}; rewrite it so that it cannot overflow or divide by 0 there")]
    Infinite {
        /// The option that holds the formula.
        name: &'static str,
        /// The point.
        point: Vec<f64>,
    },
    /// The search for the target's mass found none.
    #[error("--log-target is -inf at all {0} points tried; shift and scale its variables so that it has mass near 0")]
    NoSupport(u64),
}

/// The log of an unnormalized density over `dimension` coordinates.
#[derive(Clone, Copy, Debug)]
pub(super) struct Target<'a> {
    pub formula: &'a Formula,
    pub dimension: usize,
}

impl<'a> Target<'a> {
    pub fn new(formula: &'a Formula, dimension: usize) -> Result<Self, TargetError> {
        require_within("--dim", dimension, 1, MAX_DIMENSION)?;
        formula.check_dimension(dimension)?;
        Ok(Self { formula, dimension })
    }

    /// Fails if the density is flat along the last coordinate, since it then has no normalizer.
    pub fn require_proper(&self) -> Result<(), InvalidOption> {
        let used = self.formula.dimension();
        let expected = format_args!("a function of x{} too, or the integral is infinite", self.dimension);
        require(used > 0, "--log-target", self.formula, "a function of x, or its integral is infinite")?;
        require(used == self.dimension, "--log-target", self.formula, expected)
    }

    /// The log density at each of `points`, which lie one after another.
    pub fn evaluate(&self, points: &[f64], logs: &mut [f64]) -> Result<(), TargetError> {
        self.formula.evaluate(points, self.dimension, logs)?;
        match points.chunks(self.dimension).zip(logs).find(|(_, log)| **log == f64::INFINITY) {
            Some((point, _)) => Err(TargetError::Infinite { name: "--log-target", point: point.to_vec() }),
            None => Ok(()),
        }
    }

    /// For searches that stray where the formula was never meant to go: what has no value there has no mass.
    pub fn probe(&self, points: &[f64], logs: &mut [f64]) {
        if self.evaluate(points, logs).is_err() {
            logs.iter_mut().filter(|log| !log.is_finite()).for_each(|log| *log = f64::NEG_INFINITY);
        }
    }
}
