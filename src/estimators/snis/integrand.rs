//! The function f that is averaged: its values, and a proposal that leans toward where it matters.

use crate::estimators::function::{Function, Target, TargetError};
use crate::estimators::tuning::{MIN_EVALUATIONS, Refined, Tuning};

/// The values of f, by the index of their point. Outside the target's support it need not be defined, and is not asked.
fn where_weighted(
    f: &Function,
    points: &[f64],
    dimension: usize,
    logs: &[f64],
) -> Result<Vec<(usize, f64)>, TargetError> {
    let weighted = || (0..logs.len()).filter(|&i| logs[i] > f64::NEG_INFINITY);
    let inside: Vec<f64> = weighted().flat_map(|i| &points[i * dimension..][..dimension]).copied().collect();
    Ok(weighted().zip(f.values(&inside, dimension)?).collect())
}

/// Writes the values of f at the points that have weight.
pub(super) fn evaluate_where_weighted(
    f: &Function,
    points: &[f64],
    dimension: usize,
    log_weights: &[f64],
    values: &mut [f64],
) -> Result<(), TargetError> {
    let top = log_weights.iter().copied().fold(f64::NEG_INFINITY, f64::max);
    for (i, value) in where_weighted(f, points, dimension, log_weights)? {
        // Far out in a heavy-tailed proposal f may overflow, where the weight is smaller still.
        let negligible = log_weights[i] < top - 1500.0;
        if value.is_nan() || (value.is_infinite() && !negligible) {
            return Err(f.fault(&points[i * dimension..][..dimension], value));
        }
        values[i] = value.clamp(f64::MIN, f64::MAX);
    }
    Ok(())
}

/// A fit to target · |f - E f|, the best proposal for a self-normalized estimate, unless f is constant or `cap` small.
///
/// That is a density like any other, so the tuner finds its mass even far out in the target's tail.
pub(super) fn leaning_to_f(
    refined: &Refined,
    target: Target<'_>,
    f: &Function,
    cap: u64,
    seed: u64,
) -> Result<Option<Refined>, TargetError> {
    if cap < MIN_EVALUATIONS || f.dimension() == 0 {
        return Ok(None);
    }
    let particles = &refined.last.particles;
    let (mut values, count) = (vec![0.0; particles.len()], particles.len() as f64);
    evaluate_where_weighted(f, &particles.x, target.dimension, &particles.log_target, &mut values)?;
    let mean = values.iter().sum::<f64>() / count;
    // Without it, the density would have a valley where f meets its mean.
    let (floor, f) = (values.iter().map(|value| (value - mean).abs()).sum::<f64>() / count, f.clone());
    let leaning = target.function.then(move |points, dimension, logs| {
        for (i, value) in where_weighted(&f, points, dimension, logs)? {
            // The draws that count are the ones to report a fault of f.
            logs[i] += if value.is_finite() { (value - mean).hypot(floor).ln() } else { f64::NEG_INFINITY };
        }
        Ok(())
    });
    match Tuning::new(&refined.fitted, target.of(&leaning), Some(cap), !seed) {
        Err(TargetError::NoSupport(_)) => Ok(None),
        tuning => Ok(Some(tuning?.refined)),
    }
}
