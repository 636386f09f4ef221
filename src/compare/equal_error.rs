//! How many samples a strategy needs to reach an error.
//!
//! Pilot renders find the count, so that the renders which are reported do not stop on their own luck.

use super::accuracy::Errors;
use super::plan::repeats_for;
use super::watch::render;
use super::{CompareError, Plan, Watch};
use crate::mc::hash;
use crate::render::{Budget, Picture, Strategy};
use crate::scene::Scene;

/// The squared error of a stratified sequence falls about as this power of the samples.
const RATE: f64 = 1.1;
const MOST_ROUNDS: u64 = 12;

/// The samples a pixel at which the root of the trimmed relative MSE is `error`, or at which it stops falling.
pub(super) fn samples_for(
    error: f64,
    strategy: &Strategy,
    (scene, plan, reference): (&Scene, &Plan, &Picture),
    watch: Watch,
) -> Result<u64, CompareError> {
    let (name, target, mut spp) = (format!("{}, pilot", strategy.name()), error * error, 16);
    for round in 0..MOST_ROUNDS {
        let renders = (repeats_for(Budget::Samples(spp), reference.pixels.len()) / 3) as u64;
        let (mut measured, mut predicted) = (0.0, 0.0);
        for pilot in 0..renders {
            let seed = hash(hash(!plan.seed, round), pilot);
            let picture = render(plan.renderer(scene, strategy, Budget::Samples(spp), seed), &name, watch)?;
            let errors = Errors::new(&picture, reference);
            measured += errors.trimmed_rel_mse() / renders as f64;
            predicted += errors.predicted() / renders as f64;
        }
        // What is left is bias, or a fault of the reference, and no count of samples removes it.
        if spp >= 1024 && measured > target && predicted < target / 16.0 {
            break;
        }
        let factor = (measured / target).powf(1.0 / RATE);
        let next = (spp as f64 * factor.clamp(0.25, 8.0)).round().max(1.0) as u64;
        if std::mem::replace(&mut spp, next) == next || (0.7..1.4).contains(&factor) {
            break;
        }
    }
    Ok(spp)
}
