//! What `anneal` and `snis` learn about a target before they estimate anything.
//!
//! All of it is then frozen and the estimates use fresh samples, so the learning biases nothing.

mod cluster;
mod fitted;
mod gaussian;
mod particles;
mod pilot;
mod summits;

pub(super) use cluster::fit_mixture;
pub(super) use fitted::{Component, Fitted, Fringe};
pub(super) use gaussian::effective_count;
pub(super) use particles::{Kernel, Particles, Path, Tally};
pub(super) use pilot::{Pilot, Stage};

use super::target::{Target, TargetError};
use crate::mc::{Cause, Estimate, Stream, Verdict, Weighted, stream};

/// Fewer evaluations than this cannot tune anything.
pub(super) const MIN_EVALUATIONS: u64 = 2000;
/// Rounds of importance sampling that correct the fit, and the most draws of one.
const ROUNDS: u64 = 6;
const MAX_ROUND: u64 = 20_000;
/// Beyond this many components the fit is patched no further.
const MAX_COMPONENTS: usize = 48;

#[derive(Clone, Debug)]
pub(super) struct Tuning {
    /// The pilot run from N(0, I), which laid the ladder.
    pub ladder: Pilot,
    /// The pilot run that found the most mass.
    pub best: Pilot,
    /// The proposal fitted to the target.
    pub fitted: Fitted,
    /// The last draws that were made for it, whose gaps are their log weights.
    pub draws: Particles,
    /// Their estimate of log Z, against which others can be checked.
    pub log_z: Estimate,
    pub evaluations: u64,
}

impl Tuning {
    /// Spends at most `budget` evaluations.
    pub fn new(target: Target<'_>, budget: u64, seed: u64) -> Result<Self, TargetError> {
        let normal = Fitted::centred(target.dimension, 1.0, Fringe::NONE);
        // Tempering from N(0, I) misses a mode behind a nearer one, and crawls to a distant one. This start does not.
        let wide = Fitted::centred(target.dimension, 3.0, Fringe::CAUCHY);
        let run = |start, probing, budget| {
            Pilot::run(&Path { start, target, probing }, budget, &mut stream(seed, &[u64::MAX, u64::from(probing)]))
        };
        let (near, far) = rayon::join(|| run(&normal, false, budget * 9 / 20), || run(&wide, true, budget * 3 / 10));
        let (mut ladder, far) = (near?, far?);
        let evaluations = ladder.evaluations + far.evaluations;

        let far_is_better = if far.arrived == ladder.arrived { far.log_z > ladder.log_z + 1.0 } else { far.arrived };
        let (best, other) = if far_is_better { (&far, &ladder) } else { (&ladder, &far) };
        let last = best.stages.last().ok_or(TargetError::NoSupport(evaluations))?;
        let (known, mut stream) = (&last.kernel.guide, stream(seed, &[u64::MAX, 2]));
        let mut added = overlooked(best, other);
        let (summits, spent) = summits::new_summits(
            target,
            &[&known.components[..], &added].concat(),
            best.log_z,
            budget / 10,
            &mut stream,
        )?;
        added.extend(summits);
        let (fitted, best) = (known.joined(added.clone(), 0.5), best.clone());
        for Stage { beta, kernel, .. } in ladder.stages.iter_mut().filter(|_| !added.is_empty()) {
            let tempered = added.iter().map(|part| Component { shape: part.shape.tempered(*beta), ..*part });
            kernel.guide = kernel.guide.joined(tempered.collect(), 0.25);
        }

        let (draws, log_z, evaluations) = (Particles::default(), Estimate::no_hits(f64::NAN, 0), evaluations + spent);
        let mut tuning = Self { ladder, best, fitted, draws, log_z, evaluations };
        let count = ((budget - evaluations) / ROUNDS).min(budget / 15).min(MAX_ROUND);
        for round in 0..ROUNDS {
            tuning.refine(target, count, round, &mut stream)?;
            if round > 0 && tuning.log_z.ess > 0.9 * count as f64 {
                break;
            }
        }
        Ok(tuning)
    }

    /// Corrects the fit by importance sampling from it, which finds each mode's true share and where the fit is thin.
    fn refine(&mut self, target: Target<'_>, count: u64, round: u64, stream: &mut Stream) -> Result<(), TargetError> {
        self.draws = Path { start: &self.fitted, target, probing: false }.draw(count as usize, stream)?;
        self.evaluations += count;
        let log_weights: Vec<f64> = self.draws.gaps().collect();
        self.log_z = Weighted::of(&log_weights, None).log_mean_weight();
        let heavy = self.has_heavy_weights();
        let still_poor = heavy && round > 1 && self.log_z.ess < 0.5 * count as f64;
        let fringe = if still_poor { Fringe::HEAVY } else { self.fitted.fringe };

        let mut points = pilot::distinct(&self.draws, &log_weights);
        // Capping the weights keeps one draw from deciding the fit (Koblents and Míguez 2015).
        points.sort_by(|a, b| b.1.total_cmp(&a.1));
        let Some(&(_, cap)) = points.get(points.len().isqrt() / 4) else { return Ok(()) };
        points.iter_mut().for_each(|point| point.1 = point.1.min(cap));
        let least = 30.0 + 10.0 * target.dimension as f64;
        self.fitted = Fitted::new(cluster::refit(&self.fitted.components, &points, least).0, fringe);
        if heavy && round > 0 && self.fitted.components.len() < MAX_COMPONENTS {
            let heaviest = &points[..(points.len() / 50).max(points.len().min(20))];
            self.fitted = self.fitted.joined(fit_mixture(heaviest).unwrap_or_default(), 0.15);
        }
        Ok(())
    }

    fn has_heavy_weights(&self) -> bool {
        self.log_z.reasons.iter().any(|reason| matches!(reason.cause, Cause::HeavyTail { .. }))
    }

    /// Whether the target's tails outlast those of normals, even fitted ones.
    pub fn found_long_tails(&self) -> bool {
        self.fitted.fringe == Fringe::HEAVY || self.has_heavy_weights()
    }

    /// Objects if no pilot run reached the target, since then nobody knows where its mass is.
    pub fn check_arrival(&self, estimate: &mut Estimate) {
        let cause = Cause::Other("tuning ran out of evaluations before it reached the target".into());
        let remedy =
            "raise --evaluations, rescale the variables to be near 0 and 1, and check that the integral is finite";
        estimate.object(if self.best.arrived { Verdict::Ok } else { Verdict::Unreliable }, cause, remedy);
    }
}

/// Components for those of `other`'s particles that lie where the target has mass and `best`'s fit has next to none.
fn overlooked(best: &Pilot, other: &Pilot) -> Vec<Component> {
    let (Some(known), Some(found)) = (best.stages.last(), other.stages.last()) else { return Vec::new() };
    let core = Fitted::new(known.kernel.guide.components.clone(), Fringe::NONE);
    let is_new = |part: &&Component| {
        let nearest = other.particles.points().enumerate().map(|(i, x)| (i, part.shape.distance(x)));
        let nearest = nearest.min_by(|a, b| a.1.total_cmp(&b.1)).map_or(0, |(i, _)| i);
        summits::is_unexplained(&core, best.log_z, other.particles.point(nearest), other.particles.log_target[nearest])
    };
    found.kernel.guide.components.iter().filter(is_new).cloned().collect()
}
