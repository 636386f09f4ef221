//! The user's function, with its calls counted.

use std::sync::atomic::AtomicU64;

use super::gaussian::log_standard;
use crate::estimators::function::{Function, Target, TargetError};

/// No sample that counts has a coordinate beyond this, unless failure lies there.
const PLAUSIBLE: f64 = 7.0;

pub(super) struct LimitState<'a> {
    function: &'a Function,
    pub dimension: usize,
    spent: AtomicU64,
}

impl<'a> LimitState<'a> {
    pub fn new(function: &'a Function) -> Self {
        Self { function, dimension: function.dimension().max(1), spent: AtomicU64::new(0) }
    }

    /// What counts the calls.
    pub fn target(&self) -> Target<'_> {
        Target::new(self.function, self.dimension, &self.spent)
    }

    /// The calls so far.
    pub fn spent(&self) -> u64 {
        self.target().spent()
    }

    /// g at points that lie one after another.
    pub fn values(&self, points: &[f64]) -> Result<Vec<f64>, TargetError> {
        self.evaluate(points, f64::INFINITY)
    }

    /// The same for searches, to which a NaN far out is no mistake but a safe point.
    pub fn probe(&self, points: &[f64]) -> Result<Vec<f64>, TargetError> {
        self.evaluate(points, PLAUSIBLE)
    }

    /// The log of the standard normal density, cut to where g fails.
    pub fn density_of_failures(&self) -> Function {
        self.function.then(|points, dimension, logs| {
            for (log, x) in logs.iter_mut().zip(points.chunks(dimension)) {
                *log = if *log <= 0.0 { log_standard(x) } else { f64::NEG_INFINITY };
            }
            Ok(())
        })
    }

    fn evaluate(&self, points: &[f64], reach: f64) -> Result<Vec<f64>, TargetError> {
        let mut values = self.target().values(points)?;
        for (value, point) in values.iter_mut().zip(points.chunks(self.dimension)).filter(|pair| pair.0.is_nan()) {
            if point.iter().all(|x| x.abs() <= reach) {
                return Err(self.function.fault(point, *value));
            }
            *value = f64::INFINITY;
        }
        Ok(values)
    }
}
