//! A climb to one mode of a target, and Laplace's approximation there.

use std::collections::VecDeque;

use super::fitted::{Fitted, Latent};
use super::flow::Flow;
use super::particles::Path;
use crate::estimators::function::{Target, TargetError};
use crate::estimators::vector::{add, cholesky, dot, scaled};
use crate::mc::{LogSum, Moments, Stream};

/// The fractions of a step that a climb tries.
pub(super) const FRACTIONS: [f64; 6] = [4.0, 1.0, 0.4, 0.1, 0.01, 1e-4];
/// The steps whose change of slope a climb remembers.
const MEMORY: usize = 12;
/// Differences are taken over so many standard deviations, which gives even a kink the width of its mass.
const NUDGE: f64 = 1.5;
/// The draws that check a summit's mass.
const WITNESSES: u64 = 64;

/// A mode, and Laplace's approximation about it.
#[derive(Clone, Debug)]
pub(super) struct Summit {
    pub x: Vec<f64>,
    pub height: f64,
    pub shape: Fitted,
    /// For each axis, what a step along it adds to the normals of `shape`: to that axis's and to those just before.
    whitening: Vec<Vec<f64>>,
    /// The log of the factor that gives `shape` the mode's height: Laplace's figure for its mass.
    pub log_scale: f64,
    /// That, or what draws from `shape` find if it is less. On a ridge the curvature says nothing of the length.
    pub log_mass: f64,
    /// The variance of those draws' log weights: 0 for a normal, and NaN where some left the support.
    pub misfit: f64,
    /// The climbs that ended here.
    pub arrivals: u32,
}

impl Summit {
    /// The height at `x` by Laplace's approximation, several times faster than from `shape`. `z` is scratch space.
    pub fn height_at(&self, x: &[f64], z: &mut [f64]) -> f64 {
        for (axis, row) in self.whitening.iter().enumerate() {
            z[axis] = 0.0;
            add(&mut z[axis + 1 - row.len()..], x[axis] - self.x[axis], row);
        }
        self.height - 0.5 * dot(z, z)
    }

    /// Whether it has mass that counts beside `exp(log_z)`, and `known` gives it far too little.
    pub fn is_missed_by(&self, known: &Fitted, log_z: f64) -> bool {
        let given = log_z + known.density(&self.x, &mut Latent::new(self.x.len()));
        self.log_mass > log_z - 12.0 && self.height > given + 2.0
    }
}

/// Limited-memory BFGS (Nocedal 1980) on differences, scaled by the curvature along each axis.
pub(super) struct Climber {
    pub x: Vec<f64>,
    pub height: f64,
    /// The standard deviation along each axis.
    sd: Vec<f64>,
    /// The place and the slope before the last step.
    before: Option<[Vec<f64>; 2]>,
    /// Steps, and how the slope fell over them.
    memory: VecDeque<[Vec<f64>; 2]>,
    pub steps: u64,
    pub settled: bool,
    pub persistent: bool,
}

/// Takes each climber one step further, with two calls of the target for all of them.
pub(super) fn step(target: Target<'_>, climbers: &mut [Climber]) -> Result<(), TargetError> {
    let around = |climber: &Climber| (0..target.dimension).flat_map(|i| climber.nudged(i)).collect::<Vec<_>>();
    let heights = target.probe(&climbers.iter().flat_map(around).collect::<Vec<_>>())?;
    let aim = |(climber, heights): (&mut Climber, &[f64])| climber.aim(heights);
    let tried: Vec<f64> = climbers.iter_mut().zip(heights.chunks(2 * target.dimension)).flat_map(aim).collect();
    let heights = target.probe(&tried)?;
    let mut reached = tried.chunks(target.dimension).zip(heights);
    for climber in climbers {
        let start = climber.height;
        for (point, height) in reached.by_ref().take(FRACTIONS.len()) {
            if height > climber.height {
                (climber.x, climber.height) = (point.to_vec(), height);
            }
        }
        let stalled = climber.height < start + 1e-4;
        climber.settled &= stalled;
        climber.steps += 1;
        if climber.height == start {
            climber.memory.clear();
        }
    }
    Ok(())
}

impl Climber {
    pub fn new(x: Vec<f64>, height: f64, persistent: bool) -> Self {
        // Small, so that the first differences stay within a narrow basin.
        let sd = x.iter().map(|x| 1e-3 * x.abs().max(0.01)).collect();
        Self { x, height, sd, before: None, memory: VecDeque::new(), steps: 0, settled: false, persistent }
    }

    /// The points a nudge back and a nudge ahead along an axis.
    fn nudged(&self, axis: usize) -> Vec<f64> {
        let mut pair = self.x.repeat(2);
        pair[axis] -= NUDGE * self.sd[axis];
        pair[self.x.len() + axis] += NUDGE * self.sd[axis];
        pair
    }

    /// The points to try next, given the heights around.
    fn aim(&mut self, around: &[f64]) -> Vec<f64> {
        self.settled = true;
        let mut slope = Vec::new();
        for (sd, &[below, above]) in self.sd.iter_mut().zip(around.as_chunks::<2>().0) {
            let (rise, bend) = (0.5 * (above - below), 2.0 * self.height - above - below);
            slope.push(if rise.is_finite() { rise / (NUDGE * *sd) } else { 0.0 });
            // At an edge the nudge shrinks, and where no curvature shows above the rounding it grows.
            let factor = match bend.abs() {
                f64::INFINITY => 0.6,
                bend if bend > 1e-14 * self.height.abs() => (NUDGE / bend.sqrt()).min(100.0),
                _ if rise == 0.0 => 1.0,
                _ => 10.0,
            };
            self.settled &= (0.5..2.0).contains(&factor);
            *sd *= factor;
        }
        if let Some([x, old_slope]) = self.before.replace([self.x.clone(), slope.clone()]) {
            let (mut moved, mut fall) = (self.x.clone(), old_slope);
            add(&mut moved, -1.0, &x);
            add(&mut fall, -1.0, &slope);
            if dot(&moved, &fall) > 0.0 {
                self.memory.truncate(MEMORY - 1);
                self.memory.push_front([moved, fall]);
            }
        }
        let (mut step, mut parts) = (slope, Vec::new());
        for [moved, fall] in &self.memory {
            parts.push(dot(moved, &step) / dot(moved, fall));
            add(&mut step, -parts[parts.len() - 1], fall);
        }
        step.iter_mut().zip(&self.sd).for_each(|(step, sd)| *step *= sd * sd);
        for ([moved, fall], part) in self.memory.iter().zip(parts).rev() {
            let correction = part - dot(fall, &step) / dot(moved, fall);
            add(&mut step, correction, moved);
        }
        FRACTIONS.iter().flat_map(|part| self.x.iter().zip(&step).map(move |(x, step)| x + part * step)).collect()
    }

    /// The summit where it stands, unless its log mass is below `least`. Correlations are measured if the budget allows.
    pub fn summit(self, target: Target<'_>, least: f64, random: &mut Stream) -> Result<Option<Summit>, TargetError> {
        // Far down a neck, rounding alone makes peaks.
        if self.x.iter().zip(&self.sd).any(|(x, sd)| *sd < 1e-13 * x.abs()) {
            return Ok(None);
        }
        let dimension = self.x.len();
        let summit = |factor: &[Vec<f64>]| {
            let shape = Fitted::exactly(Flow::normal(&self.x, &self.sd, factor));
            let log_mass = self.height - shape.density(&self.x, &mut Latent::new(dimension));
            let row = |axis: usize| {
                let own = factor.get(axis).map_or(&[1.0][..], Vec::as_slice);
                own.iter().skip_while(|entry| entry.abs() < 1e-9).map(|entry| entry / self.sd[axis]).collect()
            };
            let whitening = (0..dimension).map(row).collect();
            Summit {
                x: self.x.clone(),
                height: self.height,
                shape,
                whitening,
                log_scale: log_mass,
                log_mass,
                misfit: f64::NAN,
                arrivals: 1,
            }
        };
        let mut found = summit(&[]);
        // Correlations only add mass, and seldom this much.
        if found.log_mass + 4.0 * dimension as f64 > least && target.bends_cost() <= target.left() {
            let bends = target.bends(&self.x, &scaled(&self.sd, NUDGE))?;
            let factor = cholesky(&bends.iter().map(|row| scaled(row, NUDGE.powi(-2))).collect::<Vec<_>>());
            if factor.iter().flatten().all(|entry| entry.is_finite()) {
                found = summit(&factor);
            }
        }
        if found.log_mass > least && WITNESSES <= target.left() {
            let drawn = Path { start: &found.shape, target, probing: true }.draw(WITNESSES as usize, random)?;
            found.log_mass = found.log_mass.min(LogSum::of(drawn.gaps()) - (WITNESSES as f64).ln());
            found.misfit = drawn.gaps().collect::<Moments>().variance()[0];
        }
        Ok(Some(found).filter(|summit| summit.log_mass > least && summit.log_mass.is_finite()))
    }
}
