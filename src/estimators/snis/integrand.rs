//! The function f that is averaged: its values, and a proposal that leans toward where it matters.

use crate::estimators::function::{Function, Target, TargetError};
use crate::estimators::tuning::{FRINGE, Fitted, Particles, Path, Tuning, effective_count, fit_mixture};
use crate::mc::{LogSum, Weighted, stream};

/// The share of a fitted proposal that goes where f strays from its mean.
const SHARE_FOR_F: f64 = 0.3;

/// Outside the target's support f need not be defined, so it is not asked there.
pub(super) fn evaluate_where_weighted(
    f: &Function,
    points: &[f64],
    dimension: usize,
    log_weights: &[f64],
    values: &mut [f64],
) -> Result<(), TargetError> {
    let weighted = || (0..log_weights.len()).filter(|&i| log_weights[i] > f64::NEG_INFINITY);
    let point = |i: usize| &points[i * dimension..][..dimension];
    let inside: Vec<f64> = weighted().flat_map(point).copied().collect();
    let found = f.values(&inside, dimension)?;
    let top = log_weights.iter().copied().fold(f64::NEG_INFINITY, f64::max);
    for (i, value) in weighted().zip(found) {
        // Far out in a heavy-tailed proposal f may overflow, where the weight is smaller still.
        let negligible = log_weights[i] < top - 1500.0;
        if value.is_nan() || (value.is_infinite() && !negligible) {
            return Err(f.fault(point(i), value));
        }
        values[i] = value.clamp(f64::MIN, f64::MAX);
    }
    Ok(())
}

/// Adds components that follow target · |f - E f|, the best proposal for a self-normalized estimate.
///
/// Where f matters mostly in the target's tail, wider draws look there. It spends at most `spare`.
pub(super) fn leaning_to_f(
    tuning: &Tuning,
    target: Target<'_>,
    f: &Function,
    spare: u64,
    seed: u64,
) -> Result<(Fitted, u64), TargetError> {
    let lean = |draws: &Particles| {
        let log_sum = LogSum::of(draws.gaps());
        // Where the weight underflows, f may well overflow.
        let flush = |log: f64| if log > -700.0 { log } else { f64::NEG_INFINITY };
        let log_weights: Vec<_> = draws.gaps().map(|log| flush(log - log_sum)).collect();
        let mut values = vec![0.0; log_weights.len()];
        evaluate_where_weighted(f, &draws.x, target.dimension, &log_weights, &mut values)?;
        let mean = Weighted::of(&log_weights, Some(&values)).ratio().value;
        let pull = log_weights.iter().zip(&values).map(|(log, value)| log.exp() * (value - mean).abs());
        let pulled: Vec<_> = draws.points().zip(pull).filter(|point| point.1 > 0.0).take(10_000).collect();
        let added = fit_mixture(&pulled, &tuning.structure).map(|added| Fitted::new(added, 0.0));
        let added = added.iter().flat_map(|added| added.scaled(SHARE_FOR_F));
        let components: Vec<_> = tuning.refined.fitted.scaled(1.0 - SHARE_FOR_F).chain(added).collect();
        Ok::<_, TargetError>((components, effective_count(&pulled)))
    };
    let (mut best, mut support, mut spent) = (tuning.refined.fitted.components.clone(), 0.0, 0);
    for (round, fringe) in (3..).zip([FRINGE, 0.9, 0.9]) {
        if support < 50.0 && f.dimension() > 0 {
            let (start, count) =
                (&Fitted::new(best.clone(), fringe), (spare / 3).min(target.affordable(0.2).max(1000)));
            let found =
                lean(&Path { start, target, probing: true }.draw(count as usize, &mut stream(seed, &[round]))?)?;
            (best, support) = if found.1 > support { found } else { (best, support) };
            spent += count;
        }
    }
    Ok((Fitted::new(best, 2.0 * FRINGE), spent))
}
