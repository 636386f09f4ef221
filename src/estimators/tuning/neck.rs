//! A search down the necks of funnels, which hold too little of the mass for particles to learn their shape.
//!
//! In a neck the density grows as the volume shrinks. A power of the target a little above 1 keeps the shape of each
//! cross-section, but moves the mass down, so that round after round of tempering follows it there.

use std::sync::Arc;

use super::cluster::fit_mixture;
use super::fitted::{Component, Fitted};
use super::particles::{Particles, Path};
use super::pilot::Pilot;
use super::structure::Structure;
use crate::estimators::Function;
use crate::estimators::function::{Target, TargetError};
use crate::mc::Stream;

const MAX_ROUNDS: usize = 14;
const MAX_SECONDS: f64 = 3.5;
/// The search goes on while the log of the power's mass grows by this much in two rounds.
const LEAST_GROWTH: f64 = 0.25;
/// It ends where the log of the target's own mass has fallen by this much.
const DEPTH: f64 = 10.0;

/// What lies down from the target's bulk.
#[derive(Default)]
pub(super) struct Neck {
    /// A fit to all of it, or none.
    pub components: Vec<Component>,
    /// Whether the target has as much mass far down as near the top, and so no finite integral.
    pub is_endless: bool,
    /// What the search took, as [`Pilot::seconds`] counts.
    pub seconds: f64,
}

/// Goes down from `start`, and returns the evaluations too, which are at most `budget`.
pub(super) fn explore(
    target: Target<'_>,
    start: &Fitted,
    structure: &Structure,
    budget: u64,
    random: &mut Stream,
) -> Result<(Neck, u64), TargetError> {
    let (fill, power) = (target.function.fill.clone(), 1.0 + 1.6 / (target.dimension.max(10) as f64).sqrt());
    let raise = move |points: &[f64], dimension, logs: &mut [f64]| {
        fill(points, dimension, logs).map(|()| logs.iter_mut().for_each(|log| *log *= power))
    };
    let target = Target { function: &Function { fill: Arc::new(raise), ..target.function.clone() }, ..target };
    let (count, mut spent, mut rounds) = (500 + 20 * target.dimension as u64, 0, Vec::<Pilot>::new());
    let (mut is_growing, mut seconds, mut fitted) = (true, 0.0, start.clone());
    let height = |round: &Pilot| round.particles.log_target.iter().sum::<f64>() / (power * count as f64);
    // The target's own mass at a round is the power's, less what the power has added.
    let log_mass = |round: &Pilot| round.log_z - (power - 1.0) * height(round);
    while is_growing && rounds.len() < MAX_ROUNDS && seconds < MAX_SECONDS && spent + 40 * count <= budget {
        if rounds.last().is_some_and(|last| rounds.iter().any(|round| log_mass(round) > log_mass(last) + DEPTH)) {
            break;
        }
        let path = Path { start: &fitted, target, probing: true };
        let round = Pilot::run(&path, structure, [count, 5 * count], (budget - spent).min(100 * count), random)?;
        seconds += round.seconds;
        spent += round.evaluations;
        is_growing = round.arrived
            && rounds.iter().rev().take(2).next_back().is_none_or(|old| round.log_z > old.log_z + LEAST_GROWTH);
        rounds.push(round);
        // One round spans too little of a neck to show its taper. A fit to all of them reaches ever further down.
        let met: Particles = rounds.iter().map(|round| round.particles.clone()).collect();
        let some: Vec<_> = met.distinct().into_iter().step_by(rounds.len().div_ceil(4)).collect();
        fitted =
            fit_mixture(&some, &rounds[rounds.len() - 1].structure).map_or(fitted, |parts| Fitted::new(parts, 0.5));
    }
    // A round or two more than the least may only have made up for a poor start.
    let Some(last) = rounds.last().filter(|_| rounds.len() > if is_growing { 1 } else { 3 }) else {
        return Ok((Neck::default(), spent));
    };
    let early = rounds.get(2).unwrap_or(last);
    let is_endless =
        height(last) - height(early) > 3.0 * target.dimension as f64 && log_mass(last) > log_mass(early) - 1.0;
    Ok((Neck { components: fitted.components, is_endless, seconds }, spent))
}
