//! A pilot run: adaptive tempering that carries a population to the target, and fits a guide for each rung.

use rand::RngExt;

use super::cluster::{fit_mixture, fitting_seconds};
use super::fitted::Fitted;
use super::particles::{Kernel, Particles, Path, Tally, resample};
use super::structure::Structure;
use crate::estimators::function::TargetError;
use crate::mc::{Estimate, LogSum, Stream, Weighted, kish_ess};

/// Each stage goes as far as keeps this share of the effective sample size.
const KEPT_ESS: f64 = 0.5;
/// A stage moves its particles until they have forgotten their past this many times over, or so many times.
const FORGETTING: f64 = 1.3;
const MAX_MOVES: u64 = 24;
const MAX_STAGES: usize = 300;
/// The share of a guide's draws that come from its fringe.
pub(in crate::estimators) const FRINGE: f64 = 0.07;

/// A rung that the pilot reached.
#[derive(Clone, Debug)]
pub(in crate::estimators) struct Stage {
    pub beta: f64,
    /// The standard deviation of the log weights of the step that led here: its thermodynamic length.
    pub length: f64,
    /// Its guide is fitted to this rung.
    pub kernel: Kernel,
    /// See [`Tally::mixing`].
    pub mixing: f64,
}

#[derive(Clone, Debug)]
pub(in crate::estimators) struct Pilot {
    pub start: Fitted,
    /// The last has β = 1. There is none if no particle found the target's support.
    pub stages: Vec<Stage>,
    /// Roughly draws from the target.
    pub particles: Particles,
    /// A rough estimate, biased by the adaptation.
    pub log_z: f64,
    /// What the first draws say alone, by plain importance sampling.
    pub direct: Estimate,
    /// The share of the mass that they seem to have missed.
    pub unseen: f64,
    /// False if the evaluations ran out, and the last stage is a leap.
    pub arrived: bool,
    /// With the links that showed among the first draws.
    pub structure: Structure,
    /// Roughly what it took, fits included. They are counted, not timed.
    pub seconds: f64,
}

impl Pilot {
    /// Takes `count` particles along `path`, picked from `draws` of its start, within its target's budget.
    pub fn run(
        path: &Path<'_>,
        structure: &Structure,
        [count, draws]: [u64; 2],
        random: &mut Stream,
    ) -> Result<Self, TargetError> {
        let budget = path.target.left();
        let mut pilot = Self::enter(path, count, draws, (budget / 4).min(20 * count), random)?;
        pilot.structure = structure.linked(path.target.within(budget / 6), &pilot.particles.distinct(), random)?;
        let (mut kernel, mut beta) = (Kernel::new(path.start.clone()), 0.0);
        while beta < 1.0 && pilot.particles.len() > 0 {
            let gaps: Vec<f64> = pilot.particles.gaps().collect();
            let affordable = path.target.left() / count;
            let stride = longest_stride(&gaps, 1.0 - beta);
            pilot.arrived = stride == 1.0 - beta;
            let stuck = affordable < 2 || pilot.stages.len() >= MAX_STAGES || beta + stride == beta;
            let next = if pilot.arrived || stuck { 1.0 } else { beta + stride };
            let log_weights: Vec<f64> = gaps.iter().map(|gap| (next - beta) * gap).collect();
            pilot.log_z += LogSum::of(log_weights.iter().copied()) - (gaps.len() as f64).ln();
            let length = (-kept_share(&gaps, next - beta).ln()).max(1e-6).sqrt();
            (beta, pilot.particles) = (next, pilot.particles.select(resample(&log_weights, count as usize, random)));

            // A run that is longer than planned economizes, so that it may still arrive.
            let most = MAX_MOVES.min(if beta < 1.0 { affordable.div_ceil(8) } else { affordable });
            let (mut moves, mut tally) = (0, Tally::default());
            while moves < most && (moves as f64) * tally.mixing() < FORGETTING {
                let moved = kernel.advance_many(path, beta, &mut pilot.particles, random.random())?;
                kernel.adapt(moved);
                tally.merge(moved);
                moves += 1;
            }
            pilot.seconds += (moves * count) as f64 * (path.cost() + 2e-9 * kernel.guide.cost());
            if let Some(components) = fit_mixture(&pilot.particles.distinct(), &pilot.structure) {
                pilot.seconds += fitting_seconds(count, path.target.dimension, components.len());
                kernel.guide = Fitted::new(components, FRINGE);
            }
            pilot.stages.push(Stage { beta, length, kernel: kernel.clone(), mixing: tally.mixing() });
        }
        Ok(pilot)
    }

    /// Draws from the start until half of `count` particles lie in the target's support, and keeps those.
    fn enter(path: &Path<'_>, count: u64, draws: u64, budget: u64, random: &mut Stream) -> Result<Self, TargetError> {
        let (mut inside, mut log_weights) = (Particles::default(), Vec::new());
        let can_draw = |drawn: u64, inside: u64| drawn == 0 || (2 * inside < count && drawn + draws <= budget);
        while can_draw(log_weights.len() as u64, inside.len() as u64) {
            let drawn = path.draw_many(draws as usize, random.random())?;
            log_weights.extend(drawn.gaps());
            inside =
                [inside, drawn.select((0..drawn.len()).filter(|&i| drawn.gap(i).is_finite()))].into_iter().collect();
        }
        let weights = Weighted::of(&log_weights, None);
        Ok(Self {
            start: path.start.clone(),
            stages: Vec::new(),
            log_z: (inside.len() as f64 / log_weights.len() as f64).ln(),
            direct: weights.log_mean_weight(),
            unseen: weights.unseen()[0],
            particles: inside,
            arrived: false,
            structure: Structure::unknown(path.target.dimension),
            seconds: log_weights.len() as f64 * path.cost(),
        })
    }

    /// The guide that was fitted to the target.
    pub fn fitted(&self) -> Option<&Fitted> {
        self.stages.last().map(|stage| &stage.kernel.guide)
    }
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
    let [mut low, mut high] = [-700.0, most.ln()];
    for _ in 0..15 {
        let middle = 0.5 * (low + high);
        *(if kept_share(gaps, f64::exp(middle)) >= KEPT_ESS { &mut low } else { &mut high }) = middle;
    }
    f64::exp(low)
}
