//! The pilot run: adaptive tempering that finds the target's mass, a ladder to it and moves for each rung.

use super::cluster::fit_mixture;
use super::fitted::{Fitted, Fringe};
use super::gaussian::WeightedPoint;
use super::particles::{Kernel, Particles, Path, Tally};
use crate::estimators::target::TargetError;
use crate::mc::{LogSum, Stream, kish_ess, map_in_order, stream};
use rand::RngExt;

/// Each stage goes as far as keeps this share of the effective sample size.
const KEPT_ESS: f64 = 0.6;
/// Particles in one parallel job.
const BLOCK: usize = 256;
/// More would cost more in fitting than they find.
const MAX_PARTICLES: u64 = 16_384;
const MAX_STAGES: usize = 2000;

/// A rung that the pilot reached.
#[derive(Clone, Debug)]
pub(in crate::estimators) struct Stage {
    pub beta: f64,
    /// The standard deviation of the log weights of the step that led here: its thermodynamic length.
    pub length: f64,
    pub kernel: Kernel,
    /// See [`Kernel::mixing`].
    pub mixing: f64,
}

#[derive(Clone, Debug, Default)]
pub(in crate::estimators) struct Pilot {
    /// The last has β = 1. There is none if no particle found the target's support.
    pub stages: Vec<Stage>,
    /// Roughly draws from the target.
    pub particles: Particles,
    /// A rough estimate, biased by the adaptation.
    pub log_z: f64,
    /// False if the evaluations ran out, and the last stage is a leap.
    pub arrived: bool,
    pub evaluations: u64,
}

impl Pilot {
    /// Spends at most `budget`: a few particles count the stages, and then as many as it allows go through them.
    pub fn run(path: &Path<'_>, budget: u64, stream: &mut Stream) -> Result<Self, TargetError> {
        let dimension = path.target.dimension as u64;
        let few = (40 + 2 * dimension).min(budget / 40).max(8);
        let scout = Self::temper(path, few, 6, budget, stream)?;
        let left = budget - scout.evaluations;
        let stages = if scout.stages.is_empty() { 20 } else { scout.stages.len() as u64 * 5 / 4 + 2 };
        let mixing = scout.stages.iter().map(|stage| stage.mixing).sum::<f64>() / scout.stages.len() as f64;
        let each = left / stages;
        let moves = ((2.0 / mixing) as u64).min(each / (3 * few)).clamp(5, 100);
        let count = (each / moves).min(MAX_PARTICLES);
        if count <= few {
            return Ok(scout);
        }
        let main = Self::temper(path, count, moves, left, stream)?;
        let evaluations = scout.evaluations + main.evaluations;
        let keep_scout = main.stages.is_empty() || (scout.arrived && !main.arrived);
        Ok(Self { evaluations, ..if keep_scout { scout } else { main } })
    }

    /// Draws from the start until `count` particles lie in the target's support; copies make up for any that lack.
    fn enter(path: &Path<'_>, count: u64, budget: u64, random: &mut Stream) -> Result<Self, TargetError> {
        let (mut inside, mut evaluations) = (Particles::default(), 0);
        while evaluations == 0 || (inside.len() < count as usize && evaluations + count <= budget) {
            let drawn = path.draw(count as usize, random)?;
            inside.append(drawn.select((0..drawn.len()).filter(|&i| drawn.gap(i).is_finite())));
            evaluations += count;
        }
        let particles = inside.select((0..inside.len()).cycle().take(count as usize));
        Ok(Self { particles, log_z: (inside.len() as f64 / evaluations as f64).ln(), evaluations, ..Self::default() })
    }

    fn temper(path: &Path<'_>, count: u64, moves: u64, budget: u64, random: &mut Stream) -> Result<Self, TargetError> {
        let mut pilot = Self::enter(path, count, budget / 3, random)?;
        if pilot.particles.len() == 0 {
            return Ok(pilot);
        }
        let mut kernel =
            Kernel { guide: path.start.clone(), jumps: 0.5, step: 2.4 / (path.target.dimension as f64).sqrt() };
        let mut beta = 0.0;
        while beta < 1.0 {
            let gaps: Vec<f64> = pilot.particles.gaps().collect();
            let affordable = (budget - pilot.evaluations) / count;
            let stride = longest_stride(&gaps, 1.0 - beta);
            pilot.arrived = stride == 1.0 - beta;
            let stuck = affordable < 2 || pilot.stages.len() >= MAX_STAGES || beta + stride == beta;
            let next = if pilot.arrived || stuck { 1.0 } else { beta + stride };
            let log_weights: Vec<f64> = gaps.iter().map(|gap| (next - beta) * gap).collect();
            pilot.log_z += LogSum::of(log_weights.iter().copied()) - (count as f64).ln();
            let length = (-kept_share(&gaps, next - beta).ln()).max(1e-6).sqrt();
            beta = next;

            if let Some(components) = fit_mixture(&distinct(&pilot.particles, &log_weights)) {
                kernel.guide = Fitted::new(components, Fringe::USUAL);
            }
            pilot.particles = pilot.particles.resample(&log_weights, random);
            // A run that is longer than planned economizes, so that it may still arrive.
            let moves = moves.min(if beta < 1.0 { affordable.div_ceil(3) } else { affordable });
            let tally = pilot.advance(path, &kernel, beta, moves, random.random())?;
            let mixing = kernel.mixing(tally);
            kernel.adapt(tally);
            pilot.stages.push(Stage { beta, length, kernel: kernel.clone(), mixing });
        }
        Ok(pilot)
    }

    fn advance(
        &mut self,
        path: &Path<'_>,
        kernel: &Kernel,
        beta: f64,
        moves: u64,
        seed: u64,
    ) -> Result<Tally, TargetError> {
        let count = self.particles.len();
        let blocks = map_in_order(count.div_ceil(BLOCK) as u64, |block| {
            let first = block as usize * BLOCK;
            let mut particles = self.particles.select(first..count.min(first + BLOCK));
            let (mut stream, mut tally) = (stream(seed, &[block]), Tally::default());
            for _ in 0..moves {
                tally.merge(kernel.advance(path, beta, &mut particles, &mut stream)?);
            }
            Ok::<_, TargetError>((particles, tally))
        })?;
        let mut total = Tally::default();
        self.particles = Particles::default();
        for (particles, tally) in blocks {
            self.particles.append(particles);
            total.merge(tally);
        }
        self.evaluations += moves * count as u64;
        Ok(total)
    }
}

/// The weighted particles, with copies that no move has parted as one, so that they do not pass for a narrow mode.
pub(super) fn distinct<'a>(particles: &'a Particles, log_weights: &[f64]) -> Vec<WeightedPoint<'a>> {
    let top = log_weights.iter().copied().fold(f64::NEG_INFINITY, f64::max);
    let mut points: Vec<_> = particles.points().zip(log_weights).map(|(x, log)| (x, (log - top).exp())).collect();
    points.retain(|point| point.1 > 1e-30);
    points.sort_by(|a, b| a.0[0].total_cmp(&b.0[0]));
    points.dedup_by(|copy, kept| {
        let same = copy.0 == kept.0;
        kept.1 += if same { copy.1 } else { 0.0 };
        same
    });
    points
}

/// ESS / n after a step of `stride` in β.
fn kept_share(gaps: &[f64], stride: f64) -> f64 {
    let top = gaps.iter().copied().fold(f64::NEG_INFINITY, f64::max);
    let weights = gaps.iter().map(|gap| (stride * (gap - top)).exp());
    let [sum, squares] = weights.fold([0.0; 2], |[sum, squares], w| [sum + w, squares + w * w]);
    kish_ess(sum, squares) / gaps.len() as f64
}

/// Bisects the stride's logarithm, since the first may be 1e-20.
fn longest_stride(gaps: &[f64], most: f64) -> f64 {
    if kept_share(gaps, most) >= KEPT_ESS {
        return most;
    }
    let [mut low, mut high] = [-600.0, most.ln()];
    for _ in 0..15 {
        let middle = 0.5 * (low + high);
        *(if kept_share(gaps, f64::exp(middle)) >= KEPT_ESS { &mut low } else { &mut high }) = middle;
    }
    f64::exp(low)
}
