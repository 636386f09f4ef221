//! Bridge sampling between the fitted proposal and Markov chains on the target.
//!
//! Independent draws show their own error most honestly, so the chains have little to do: they cap the rare huge weight.

use crate::estimators::function::{Target, TargetError};
use crate::estimators::optimal_bridge;
use crate::estimators::tuning::{Path, Refined};
use crate::mc::{Cause, Estimate, Quantity, Verdict, Weighted, map_in_order, stream};

/// The draws are kept for the iteration, so there is an end to how many are useful.
const MAX_DRAWS: u64 = 20_000_000;
/// The draws in one parallel job.
const BLOCK: u64 = 1024;
const MAX_CHAINS: u64 = 256;
/// The draws for each move of a chain.
const RATIO: u64 = 19;
/// The standard error that a run without a cap aims for.
const WANTED_ERROR: f64 = 0.003;
/// A fit with a smaller share of effective draws has not followed the target.
const LEAST_EFFICIENCY: f64 = 0.02;

/// The evaluations that reach [`WANTED_ERROR`]: at `least` so many, and beyond that at `most` so many.
pub(super) fn wanted(tuning: &Refined, least: u64, most: u64) -> u64 {
    let most = if tuning.is_restless { least } else { most };
    (((tuning.efficiency().recip() - 1.0) / WANTED_ERROR.powi(2)) as u64).min(most).max(least)
}

pub(super) fn draws_within(evaluations: u64) -> u64 {
    evaluations / (RATIO + 1) * RATIO
}

/// Estimates log Z.
pub(super) fn run(tuning: &Refined, target: Target<'_>, draws: u64, seed: u64) -> Result<Estimate, TargetError> {
    let (path, draws) = (Path { start: &tuning.fitted, target, probing: false }, draws.min(MAX_DRAWS));
    let from_proposal = map_in_order(draws.div_ceil(BLOCK), |block| {
        let drawn = path.draw((draws - BLOCK * block).min(BLOCK) as usize, &mut stream(seed, &[4, block]))?;
        Ok::<_, TargetError>(drawn.gaps().collect::<Vec<_>>())
    })?;

    let (chains, pilot) = ((draws / RATIO / 20).clamp(2, MAX_CHAINS), &tuning.last);
    let (length, mut kernel) = (draws / RATIO / chains, pilot.stages[pilot.stages.len() - 1].kernel.clone());
    kernel.guide = tuning.fitted.clone();
    let starts = (0..chains as usize).map(|chain| chain * pilot.particles.len() / chains as usize);
    let (mut particles, random) = (path.adopt(pilot.particles.select(starts)), &mut stream(seed, &[5]));
    for _ in 0..length {
        kernel.advance(&path, 1.0, &mut particles, random)?;
    }
    Ok(solve(&from_proposal.concat(), &particles.gaps().collect::<Vec<_>>(), tuning))
}

fn solve(from_proposal: &[f64], from_target: &[f64], tuning: &Refined) -> Estimate {
    let n = from_proposal.len() as u64;
    let Some(found) = optimal_bridge(from_proposal, from_target) else {
        return Estimate::no_hits(f64::NAN, n).with_remedy("raise --evaluations");
    };
    // The bridge caps the weights, and a few chains cannot stand in for what it cuts off or for what no draw met.
    let weights = Weighted::of(from_proposal, None);
    let tail = weights.log_mean_weight();
    // Large weights show a thin place, and a fit knows nothing of the mass there beyond its last few particles.
    let largest = from_proposal.iter().copied().fold(f64::NEG_INFINITY, f64::max) - tail.value;
    let unfitted = (6.0 / tuning.last.particles.len() as f64).min(0.5 * WANTED_ERROR);
    let unfitted = unfitted * (largest.exp() / 40.0).powi(2).min(1.0);
    let unseen = (tail.value - found.log_ratio).hypot(weights.unseen()[0]).hypot(unfitted).hypot(tuning.unreached);
    let mut estimate = Estimate {
        ess: tail.ess,
        weight_ess: tail.ess,
        weight_pareto_k: tail.pareto_k,
        ..Estimate::new(found.log_ratio, found.std_error.hypot(unseen), n)
    };
    estimate.check_ess(estimate.ess, Quantity::Terms);
    let is_sound = unseen < WANTED_ERROR.max(found.std_error) && tuning.efficiency() > LEAST_EFFICIENCY;
    let cause = Cause::Other("the fitted proposal is far too thin on part of the target".into());
    let mut estimate = estimate.with_remedy("raise --evaluations");
    let remedy = "raise --evaluations, or change variables to make it more like a normal";
    estimate.object(Verdict::graded(is_sound, unseen.max(tuning.last.unseen) < 0.2), cause, remedy);
    // Where the draws cannot speak for the target, the rounds of tuning are the independent runs to go by.
    estimate.widened(if is_sound { 0.0 } else { 0.5 * tuning.unrest })
}
