//! The optimal bridge between the fitted proposal, whose normalizer is 1, and Markov chains on the target.

use crate::estimators::function::{Target, TargetError};
use crate::estimators::optimal_bridge;
use crate::estimators::tuning::{Path, Refined, Tally};
use crate::mc::{Cause, Estimate, Moments, Quantity, Verdict, Weighted, map_in_order, stream};

/// The draws are kept for the iteration, so there is an end to how many are useful.
const MAX_DRAWS: u64 = 20_000_000;
/// Draws, and chains, in one parallel job.
const BLOCK: u64 = 1024;
const CHAINS: u64 = 128;
/// The standard error that a run without a cap aims for.
const WANTED_ERROR: f64 = 0.003;

/// How the evaluations are divided.
///
/// Independent draws show their own error most honestly, so a good fit leaves the chains little to do: they only
/// cap the rare huge weight. A poor fit overlaps the target little, and the chains must reach for it from their side.
pub(super) struct Plan<'a> {
    tuning: &'a Refined,
    is_poor: bool,
}

impl<'a> Plan<'a> {
    pub fn new(tuning: &'a Refined) -> Self {
        Self { tuning, is_poor: tuning.efficiency() < 0.02 }
    }

    /// The evaluations that reach [`WANTED_ERROR`]: at `least` so many, and beyond that at `most` so many.
    pub fn wanted(&self, least: u64, most: u64) -> u64 {
        let most = if self.tuning.is_restless { least } else { most };
        (((self.tuning.efficiency().recip() - 1.0) / WANTED_ERROR.powi(2)) as u64).min(most).max(least)
    }

    /// The draws for each move of a chain.
    fn ratio(&self) -> u64 {
        if self.is_poor { 1 } else { 19 }
    }

    pub fn draws_within(&self, evaluations: u64) -> u64 {
        evaluations / (self.ratio() + 1) * self.ratio()
    }

    /// Estimates log Z, and returns the evaluations too.
    pub fn run(&self, target: Target<'_>, draws: u64, seed: u64) -> Result<(Estimate, u64), TargetError> {
        let (path, draws) = (Path { start: &self.tuning.fitted, target, probing: false }, draws.min(MAX_DRAWS));
        let from_proposal = map_in_order(draws.div_ceil(BLOCK), |block| {
            let drawn = path.draw((draws - BLOCK * block).min(BLOCK) as usize, &mut stream(seed, &[4, block]))?;
            Ok::<_, TargetError>(drawn.gaps().collect::<Vec<_>>())
        })?
        .concat();

        let (moves, pilot) = (draws / self.ratio(), &self.tuning.last);
        let chains = (moves / 20).clamp(2, 2 * CHAINS);
        let (length, mut kernel) = (moves / chains, pilot.stages[pilot.stages.len() - 1].kernel.clone());
        kernel.guide = self.tuning.fitted.clone();
        // The states that count: the last, and for a poor fit every tenth after a third of the way.
        let kept = if self.is_poor { 1 + length / 15 } else { 1 };
        let blocks = map_in_order(chains.div_ceil(CHAINS), |block| {
            let own = block * CHAINS..chains.min((block + 1) * CHAINS);
            let starts = own.map(|chain| chain as usize * pilot.particles.len() / chains as usize);
            let (mut particles, mut stream) = (path.adopt(pilot.particles.select(starts)), stream(seed, &[5, block]));
            let (mut gaps, mut tally) = (vec![Vec::new(); particles.len()], Tally::default());
            for left in (0..=length).rev() {
                if left % 10 == 0 && left / 10 < kept {
                    gaps.iter_mut().zip(particles.gaps()).for_each(|(chain, gap)| chain.push(gap));
                }
                if left > 0 {
                    tally.merge(kernel.advance(&path, 1.0, &mut particles, &mut stream)?);
                }
            }
            Ok::<_, TargetError>((gaps.concat(), tally))
        })?;
        let (mut from_target, mut tally) = (Vec::new(), Tally::default());
        for (gaps, moved) in blocks {
            from_target.extend(gaps);
            tally.merge(moved);
        }

        let mut estimate = solve(&from_proposal, &from_target, kept as usize, pilot.particles.len(), self.is_poor)
            .with_remedy("raise --evaluations");
        if self.is_poor {
            let renewals = tally.mixing() * length as f64 / 3.0;
            let cause =
                Cause::Other(format!("the chains on the target forgot their start only {renewals:.1} times over"));
            estimate.object(Verdict::graded(renewals >= 10.0, renewals >= 2.0), cause, "raise --evaluations");
            let cause = Cause::Other("tuning was still meeting mass that its fit had missed".into());
            let remedy = "check that the integral is finite, and raise --evaluations";
            estimate.object(Verdict::graded(self.tuning.is_settled, true), cause, remedy);
        }
        Ok((estimate, draws + chains * length))
    }
}

/// The error counts each chain as one sample, since its states are not independent (Frühwirth-Schnatter 2004).
fn solve(from_proposal: &[f64], from_target: &[f64], length: usize, particles: usize, is_poor: bool) -> Estimate {
    let n = from_proposal.len() as u64;
    let Some(found) = optimal_bridge(from_proposal, from_target) else { return Estimate::no_hits(f64::NAN, n) };
    let logistic = |x: f64| 1.0 / (1.0 + (-x).exp());
    let forward: Moments = from_proposal.iter().map(|gap| logistic(gap - found.offset)).collect();
    let chain_mean = |chain: &[f64]| chain.iter().map(|gap| logistic(found.offset - gap)).sum::<f64>() / length as f64;
    let reverse: Moments = from_target.chunks(length).map(chain_mean).collect();
    let [of_draws, of_chains] = [forward, reverse].map(|side| side.variance_of_mean()[0] / side.mean[0].powi(2));
    // Welch's degrees of freedom.
    let freedom =
        (of_draws + of_chains).powi(2) / (of_draws.powi(2) / n as f64 + of_chains.powi(2) / (reverse.count - 1) as f64);

    // The bridge caps the weights, and a few chains cannot stand in for what it cuts off or for what no draw met.
    let weights = Weighted::of(from_proposal, None);
    let tail = weights.log_mean_weight();
    // Large weights show a thin place, and a fit knows nothing of the mass there beyond its last few particles.
    let largest = from_proposal.iter().copied().fold(f64::NEG_INFINITY, f64::max) - tail.value;
    let unfitted = (6.0 / particles as f64).min(0.5 * WANTED_ERROR) * (largest.exp() / 40.0).powi(2).min(1.0);
    let unseen = if is_poor { 0.0 } else { (tail.value - found.log_ratio).hypot(weights.unseen()[0]).hypot(unfitted) };
    let mut estimate = Estimate {
        n,
        ess: forward.ess()[0],
        weight_ess: tail.ess,
        weight_pareto_k: tail.pareto_k,
        ..Estimate::new(found.log_ratio, (of_draws + of_chains).sqrt().hypot(unseen), 1 + freedom.min(n as f64) as u64)
    };
    estimate.check_ess(estimate.ess, Quantity::Terms);
    let is_sound =
        if is_poor { tail.verdict() != Verdict::Unreliable } else { unseen < WANTED_ERROR.max(of_draws.sqrt()) };
    let cause = Cause::Other("the fitted proposal is far too thin on part of the target".into());
    let remedy = "raise --evaluations, or change variables to make it more like a normal";
    estimate.object(Verdict::graded(is_sound, unseen < 0.2), cause, remedy);
    estimate
}
