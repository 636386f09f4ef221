//! The user's function, with its calls counted.

use std::sync::atomic::{AtomicU64, Ordering};

use crate::formula::{EvaluationError, Formula};

pub(super) struct LimitState<'a> {
    formula: &'a Formula,
    pub dimension: usize,
    spent: AtomicU64,
}

impl<'a> LimitState<'a> {
    pub fn new(formula: &'a Formula) -> Self {
        Self { formula, dimension: formula.dimension().max(1), spent: AtomicU64::new(0) }
    }

    /// The calls so far.
    pub fn spent(&self) -> u64 {
        self.spent.load(Ordering::Relaxed)
    }

    /// g at points that lie one after another.
    pub fn values(&self, points: &[f64]) -> Result<Vec<f64>, EvaluationError> {
        let mut values = vec![0.0; points.len() / self.dimension];
        self.spent.fetch_add(values.len() as u64, Ordering::Relaxed);
        self.formula.evaluate(points, self.dimension, &mut values)?;
        Ok(values)
    }
}
