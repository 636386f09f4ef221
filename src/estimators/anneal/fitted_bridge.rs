//! The optimal bridge between the fitted proposal, whose normalizer is 1, and Markov chains on the target.

use crate::estimators::optimal_bridge;
use crate::estimators::target::{Target, TargetError};
use crate::estimators::tuning::{Kernel, Path, Tally, Tuning};
use crate::mc::{Cause, Estimate, Moments, Quantity, Verdict, Weighted, map_in_order, stream};

/// The samples are kept for the iteration, so there is an end to how many are useful.
pub(super) const MAX_SAMPLES: u64 = 20_000_000;
const BLOCK: u64 = 32;
const TOO_THIN: &str = "the fitted proposal is far too thin on part of the target";

/// Estimates log Z from about `samples` samples. Returns the evaluations too, which are at most 5/4 as many.
pub(super) fn bridge(
    target: Target<'_>,
    tuning: &Tuning,
    samples: u64,
    seed: u64,
) -> Result<(Estimate, u64), TargetError> {
    let path = Path { start: &tuning.fitted, target, probing: false };
    let chains = (samples / 200).clamp(2, 128).min(samples / 3);
    let length = (samples / 3 / chains).max(1);
    let (draws, burn_in) = (samples - chains * length, length * 3 / 4);

    let from_proposal = map_in_order(draws.div_ceil(1024), |block| {
        let drawn = path.draw((draws - 1024 * block).min(1024) as usize, &mut stream(seed, &[4, block]))?;
        Ok::<_, TargetError>(drawn.gaps().collect::<Vec<_>>())
    })?
    .concat();

    let step = tuning.best.stages.last().map_or(1.0, |stage| stage.kernel.step);
    let kernel = Kernel { guide: tuning.fitted.clone(), jumps: 0.6, step };
    let blocks = map_in_order(chains.div_ceil(BLOCK), |block| {
        let (pilot, own) = (&tuning.best.particles, block * BLOCK..chains.min((block + 1) * BLOCK));
        let mut particles = path.adopt(pilot, own.map(|chain| chain as usize * pilot.len() / chains as usize));
        let (mut stream, mut tally) = (stream(seed, &[5, block]), Tally::default());
        let mut gaps = vec![Vec::with_capacity(length as usize); particles.len()];
        for step in 0..burn_in + length {
            let moved = kernel.advance(&path, 1.0, &mut particles, &mut stream)?;
            if step >= burn_in {
                tally.merge(moved);
                gaps.iter_mut().zip(particles.gaps()).for_each(|(chain, gap)| chain.push(gap));
            }
        }
        Ok::<_, TargetError>((gaps.concat(), tally))
    })?;
    let (mut from_target, mut tally) = (Vec::new(), Tally::default());
    for (gaps, moved) in blocks {
        from_target.extend(gaps);
        tally.merge(moved);
    }

    let jumps_per_chain = kernel.jumps * tally.acceptance()[1] * burn_in as f64;
    let mut estimate = solve(&from_proposal, &from_target, length as usize);
    let cause =
        Cause::Other(format!("each chain on the target made only {jumps_per_chain:.1} jumps to forget its start"));
    estimate.object(Verdict::graded(jumps_per_chain >= 10.0, jumps_per_chain >= 2.0), cause, "raise --evaluations");
    Ok((estimate, samples + chains * burn_in))
}

/// The error counts each chain as one sample, since its states are not independent (Frühwirth-Schnatter 2004).
fn solve(from_proposal: &[f64], from_target: &[f64], length: usize) -> Estimate {
    let n = (from_proposal.len() + from_target.len()) as u64;
    let Some(found) = optimal_bridge(from_proposal, from_target) else { return Estimate::no_hits(f64::NAN, n) };
    let logistic = |x: f64| 1.0 / (1.0 + (-x).exp());
    let forward: Moments = from_proposal.iter().map(|gap| logistic(gap - found.offset)).collect();
    let chain_mean = |chain: &[f64]| chain.iter().map(|gap| logistic(found.offset - gap)).sum::<f64>() / length as f64;
    let reverse: Moments = from_target.chunks(length).map(chain_mean).collect();
    let variance: f64 = [forward, reverse].iter().map(|side| side.variance_of_mean()[0] / side.mean[0].powi(2)).sum();

    let plain = Weighted::of(from_proposal, None);
    let tail = plain.log_mean_weight();
    let mut estimate = Estimate {
        n,
        ess: forward.ess()[0],
        weight_ess: tail.ess,
        weight_pareto_k: tail.pareto_k,
        ..Estimate::new(found.log_ratio, variance.sqrt(), reverse.count)
    };
    estimate.check_ess(estimate.ess.min(found.shared_samples), Quantity::Terms);
    // The bridge's own terms are bounded, but weights this wild mean mass that the chains seldom visit either.
    if tail.verdict() == Verdict::Unreliable {
        let remedy = "raise --evaluations, or change variables to make it more like a normal";
        estimate.object(Verdict::Caution, Cause::Other(TOO_THIN.into()), remedy);
    }
    estimate
}

/// Whether a bridge met mass that the fitted proposal all but misses.
pub(super) fn met_long_tails(estimate: &Estimate) -> bool {
    estimate.reasons.iter().any(|reason| matches!(&reason.cause, Cause::Other(text) if text == TOO_THIN))
}
