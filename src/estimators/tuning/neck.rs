//! A search down the necks of funnels, which hold too little of the mass for particles to learn their shape.
//!
//! In a neck the density grows as the volume shrinks. A power of the target a little above 1 keeps the shape of each
//! cross-section, but moves the mass down, so that round after round of tempering follows it there.

use super::cluster::fit_mixture;
use super::fitted::{Component, Fitted};
use super::particles::{Particles, Path};
use super::pilot::Pilot;
use super::structure::Structure;
use crate::estimators::function::{Target, TargetError};
use crate::mc::Stream;

const MAX_ROUNDS: usize = 20;
const MAX_SECONDS: f64 = 5.0;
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
    /// About what share of the mass lies below where the search had to end. No fit reaches far past that.
    pub unreached: f64,
    /// What the search took, as [`Pilot::seconds`] counts.
    pub seconds: f64,
}

/// Goes down from `start`. Only a neck that `is_suspected` is worth a search with fewer particles than usual.
pub(super) fn explore(
    target: Target<'_>,
    start: &Fitted,
    structure: &Structure,
    is_suspected: bool,
    random: &mut Stream,
) -> Result<Neck, TargetError> {
    let power = 1.0 + 1.6 / (target.dimension.max(10) as f64).sqrt();
    let raised = target.function.then(move |_, _, logs| {
        logs.iter_mut().for_each(|log| *log *= power);
        Ok(())
    });
    let (target, usual) = (target.of(&raised), 500 + 20 * target.dimension as u64);
    let count = if is_suspected { (target.left() / 200).clamp(60, usual) } else { usual };
    let (mut is_growing, mut seconds, mut fitted, mut rounds) = (true, 0.0, start.clone(), Vec::<Pilot>::new());
    let height = |round: &Pilot| round.particles.log_target.iter().sum::<f64>() / (power * count as f64);
    // The target's own mass at a round is the power's, less what the power has added.
    let log_mass = |round: &Pilot| round.log_z - (power - 1.0) * height(round);
    let depth = |rounds: &[Pilot]| {
        let last = rounds.last().map_or(0.0, log_mass);
        rounds.iter().map(log_mass).fold(last, f64::max) - last
    };
    let can_pay = || 40 * count <= target.left();
    while is_growing && rounds.len() < MAX_ROUNDS && seconds < MAX_SECONDS && can_pay() && depth(&rounds) < DEPTH {
        let path = Path { start: &fitted, target: target.within(100 * count), probing: true };
        let round = Pilot::run(&path, structure, [count, 5 * count], random)?;
        seconds += round.seconds;
        is_growing = round.arrived
            && rounds.iter().rev().take(2).next_back().is_none_or(|old| round.log_z > old.log_z + LEAST_GROWTH);
        rounds.push(round);
        // One round spans too little of a neck to show its taper. A fit to all of them reaches ever further down.
        let met: Particles = rounds.iter().map(|round| round.particles.clone()).collect();
        let some: Vec<_> = met.distinct().into_iter().step_by(rounds.len().div_ceil(4)).collect();
        fitted =
            fit_mixture(&some, &rounds[rounds.len() - 1].structure).map_or(fitted, |parts| Fitted::new(parts, 0.5));
    }
    // Few particles may stall by chance.
    let is_open = is_suspected && (is_growing || 4 * count < usual);
    let unreached = if is_open { (-depth(&rounds)).exp() } else { 0.0 };
    // A round or two more than the least may only have made up for a poor start.
    let Some(last) = rounds.last().filter(|_| rounds.len() > if is_growing { 1 } else { 3 }) else {
        return Ok(Neck { unreached, ..Neck::default() });
    };
    let early = rounds.get(2).unwrap_or(last);
    let is_endless =
        height(last) - height(early) > 3.0 * target.dimension as f64 && log_mass(last) > log_mass(early) - 1.0;
    Ok(Neck { components: fitted.components, is_endless, unreached, seconds })
}
