//! The user's function, with its calls counted.

use super::gaussian::log_standard;
use crate::estimators::function::{Function, Target, TargetError};

/// No sample that counts has a coordinate beyond this, unless failure lies there.
const PLAUSIBLE: f64 = 7.0;

#[derive(Clone, Copy)]
pub(super) struct LimitState<'a>(pub Target<'a>);

impl LimitState<'_> {
    pub fn dimension(&self) -> usize {
        self.0.dimension
    }

    /// See [`Target::within`].
    pub fn within(self, budget: u64) -> Self {
        Self(self.0.within(budget))
    }

    pub fn left(&self) -> u64 {
        self.0.left()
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
        self.0.function.then(|points, dimension, logs| {
            for (log, x) in logs.iter_mut().zip(points.chunks(dimension)) {
                *log = if *log <= 0.0 { log_standard(x) } else { f64::NEG_INFINITY };
            }
            Ok(())
        })
    }

    fn evaluate(&self, points: &[f64], reach: f64) -> Result<Vec<f64>, TargetError> {
        let mut values = self.0.values(points)?;
        for (value, point) in values.iter_mut().zip(points.chunks(self.dimension())).filter(|pair| pair.0.is_nan()) {
            if point.iter().all(|x| x.abs() <= reach) {
                return Err(self.0.function.fault(point, *value));
            }
            *value = f64::INFINITY;
        }
        Ok(values)
    }
}
