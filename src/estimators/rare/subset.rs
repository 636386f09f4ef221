//! Subset simulation (Au and Beck 2001), with adaptive conditional sampling (Papaioannou et al. 2015).

use rand::RngExt;
use rand::seq::SliceRandom;
use rand_distr::StandardNormal;

use super::limit_state::LimitState;
use super::scout::{DesignPoint, Search};
use crate::estimators::TargetError;
use crate::estimators::tuning::WeightedPoint;
use crate::mc::{Cause, Estimate, Moments, Stream, Verdict, kish_ess, t_quantile_975};

/// Each level keeps one sample in this many.
const KEEP_ONE_IN: usize = 10;
const BEST_ACCEPTANCE: f64 = 0.44;

/// The most coordinates that a level holds.
const MAX_COORDINATES: usize = 10_000_000;

/// The samples at or below the last threshold, and the way there.
pub(super) struct Levels {
    /// Each threshold, and the log probability of g being at or below it.
    pub thresholds: Vec<[f64; 2]>,
    pub points: Vec<f64>,
    /// The sample of the first level that each point descends from.
    roots: Vec<usize>,
    /// The samples of a level.
    pub size: usize,
}

impl Levels {
    /// The log probability of failure, if the thresholds came down to 0.
    pub fn log_probability(&self) -> Option<f64> {
        self.thresholds.last().filter(|last| last[0] == 0.0).map(|last| last[1])
    }

    /// The last samples, if they are failures. A fit takes them as independent, so a longer descent is thinned more.
    pub fn failures(&self, dimension: usize) -> impl Iterator<Item = WeightedPoint<'_>> {
        self.points
            .chunks(dimension)
            .step_by(self.thresholds.len().div_ceil(2).max(1))
            .filter(|_| self.log_probability().is_some())
            .map(|x| (x, 1.0))
    }
}

/// The calls of g for each sample of a level, on the way to a probability.
pub(super) fn cost_per_sample(log_probability: f64) -> f64 {
    1.0 + 0.9 * (-log_probability / (KEEP_ONE_IN as f64).ln()).floor()
}

/// Descends with `size` samples a level, until it reaches failure, stalls, or would pass the budget.
pub(super) fn descend(g: LimitState, size: usize, random: &mut Stream) -> Result<Levels, TargetError> {
    let (dimension, size) = (g.dimension(), size.clamp(10, MAX_COORDINATES / g.dimension()));
    let points: Vec<f64> = (0..size * dimension).map(|_| random.sample(StandardNormal)).collect();
    let mut values = g.values(&points)?;
    let mut levels = Levels { thresholds: Vec::new(), points, roots: (0..size).collect(), size };
    let (mut log_probability, mut stride) = (0.0, 0.6);
    while let Some(threshold) = next_threshold(&values) {
        let mut kept: Vec<usize> = (0..size).filter(|&i| values[i] <= threshold).collect();
        kept.shuffle(random);
        log_probability += (kept.len() as f64 / size as f64).ln();
        levels.thresholds.push([threshold, log_probability]);
        levels.points = kept.iter().flat_map(|&i| &levels.points[i * dimension..][..dimension]).copied().collect();
        (values, levels.roots) = kept.iter().map(|&i| (values[i], levels.roots[i])).unzip();
        if threshold == 0.0 || (size - kept.len()) as u64 > g.left() {
            break;
        }
        grow(g, &mut levels, &mut values, threshold, &mut stride, random)?;
    }
    Ok(levels)
}

/// The quantile, but never below 0 and always below the largest value. There is none on a plateau.
fn next_threshold(values: &[f64]) -> Option<f64> {
    let mut sorted = values.to_vec();
    sorted.sort_unstable_by(f64::total_cmp);
    let (quantile, largest) = (sorted[sorted.len().div_ceil(KEEP_ONE_IN) - 1], sorted[sorted.len() - 1]);
    if quantile <= 0.0 {
        return Some(0.0);
    }
    sorted.into_iter().rfind(|&value| value <= quantile && value < largest).map(|value| value.max(0.0))
}

/// Runs a Markov chain from each point, all in step, until the level is full again.
fn grow(
    g: LimitState,
    levels: &mut Levels,
    values: &mut Vec<f64>,
    threshold: f64,
    stride: &mut f64,
    random: &mut Stream,
) -> Result<(), TargetError> {
    let (dimension, chains) = (g.dimension(), values.len());
    let spread = |axis: usize| {
        let moments: Moments = levels.points[axis..].iter().step_by(dimension).copied().collect();
        if moments.variance()[0] > 0.0 { moments.variance()[0].sqrt().min(1.0) } else { 1.0 }
    };
    let spreads: Vec<f64> = (0..dimension).map(spread).collect();
    while values.len() < levels.size {
        let (from, count) = (values.len() - chains, chains.min(levels.size - values.len()));
        // This move leaves the normal density as it is, so only the threshold can reject it.
        let moves: Vec<_> =
            spreads.iter().map(|spread| (*stride * spread).min(1.0)).map(|s| ((1.0 - s * s).sqrt(), s)).collect();
        let current = &levels.points[from * dimension..][..count * dimension];
        let moved = |(x, (keep, step)): (&f64, &(f64, f64))| keep * x + step * random.sample::<f64, _>(StandardNormal);
        let proposed: Vec<f64> = current.iter().zip(moves.iter().cycle()).map(moved).collect();
        let mut accepted = 0.0;
        for ((old, point), value) in (from..).zip(proposed.chunks(dimension)).zip(g.values(&proposed)?) {
            if value <= threshold {
                levels.points.extend(point);
                accepted += 1.0 / count as f64;
            } else {
                levels.points.extend_from_within(old * dimension..(old + 1) * dimension);
            }
            values.push(if value <= threshold { value } else { values[old] });
            levels.roots.push(levels.roots[old]);
        }
        *stride = (*stride * (0.7 * (accepted - BEST_ACCEPTANCE)).exp()).min(4.0);
    }
    Ok(())
}

/// The method `subset`: a pilot to count the levels, then one descent as large as the budget allows.
pub(super) fn run(g: LimitState, random: &mut Stream) -> Result<(Estimate, Levels), TargetError> {
    let (budget, opening) = (g.left(), g.within(g.left() / 4));
    let design_points = Search::new(g.within(budget / 12), random)?.design_points();
    let pilot = descend(opening, (budget as usize / 100).clamp(10, 1_000), random)?;
    let cost = match pilot.log_probability() {
        // The pilot is rough, and a descent that runs out of calls is worthless.
        Some(log_probability) => cost_per_sample(1.1 * log_probability - 1.2),
        None => 2.0 * cost_per_sample(pilot.thresholds.last().map_or(0.0, |last| last[1])),
    };
    let levels = descend(g, (g.left() as f64 / cost) as usize, random)?;
    let mut estimate = estimate(&levels);
    check_regions(&mut estimate, &levels, &design_points, g.dimension());
    Ok((estimate, levels))
}

/// The error comes from how unevenly the failures descend from the first level's independent samples, so it takes in
/// the correlation within chains and between levels (Chan and Lai 2013).
fn estimate(levels: &Levels) -> Estimate {
    let n = levels.size as u64;
    let Some(log_probability) = levels.log_probability() else {
        let remedy = "raise --evaluations, and check that g can fail and slopes toward failure";
        return Estimate::no_hits(0.0, n).with_remedy(remedy);
    };
    let mut shares = vec![0.0; levels.size];
    levels.roots.iter().for_each(|&root| shares[root] += 1.0 / levels.roots.len() as f64);
    let squares: f64 = shares.iter().map(|share| share * share).sum();
    let (families, error) = (kish_ess(1.0, squares), (squares - 1.0 / n as f64).max(0.0).sqrt());

    // A product of fractions is nearer to lognormal than to normal.
    let mut estimate = Estimate { ess: families, ..Estimate::scaled(1.0, error, log_probability, n) };
    let reach = (t_quantile_975(families) * error.max(1.0 / n as f64)).exp();
    estimate.ci95 = [estimate.value / reach, (estimate.value * reach).min(1.0)];
    let cause = Cause::Other(format!("its failures descend from only about {families:.1} independent samples"));
    // Student's quantile already widens the interval for few families, so fewer will do than of plain samples.
    estimate.object(Verdict::graded(families >= 12.0, families >= 5.0), cause, "use adaptive, or raise --evaluations");
    estimate
}

/// The chains follow the slope of g, which can lead away from a region that matters.
fn check_regions(estimate: &mut Estimate, levels: &Levels, design_points: &[DesignPoint], dimension: usize) {
    let Some(log) = estimate.log else { return };
    let is_missed = |region: &&DesignPoint| {
        let due = (region.log_probability() - log.value).exp();
        let reached = levels.points.chunks(dimension).filter(|point| region.explains(point)).count();
        due > log.std_error && (reached as f64) < 0.1 * due.min(1.0) * levels.roots.len() as f64
    };
    if let Some(missed) = design_points.iter().find(is_missed) {
        let cause = format!("its chains all but missed a failure region at distance {:.2}", missed.distance);
        estimate.object(Verdict::Unreliable, Cause::Other(cause), "use adaptive");
    }
}
