//! Points with weights, which proposals are fitted to.

use crate::mc::kish_ess;

/// A point and its weight.
pub(in crate::estimators) type WeightedPoint<'a> = (&'a [f64], f64);

/// Kish's effective number of the points.
pub(in crate::estimators) fn effective_count(points: &[WeightedPoint<'_>]) -> f64 {
    kish_ess(points.iter().map(|point| point.1).sum(), points.iter().map(|point| point.1 * point.1).sum())
}
