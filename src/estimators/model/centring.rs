//! Which levels of a hierarchy to centre (Papaspiliopoulos, Roberts and Sköld 2007).
//!
//! Where the data pin a variable down, the normal behind it must follow every change of its mean and sd, along a thin
//! and curved ridge. Its own value is then the better coordinate.

use super::Variables;
use crate::estimators::function::{Function, Target, TargetError};
use crate::estimators::quantiles::Quantiles;
use crate::estimators::tuning::{Fitted, Path, Pilot, Structure};
use crate::mc::stream;

/// A variable is centred where the likelihood is this many times as precise as its prior.
const LEAST_PRECISION: f64 = 3.0;
/// The rough draws from the posterior at which that is measured.
const WITNESSES: usize = 9;

impl Variables {
    /// The same, with those normal variables centred that `log_likelihood` pins down. `joint` is their density with it.
    pub(in crate::estimators) fn centred_for(
        &self,
        log_likelihood: &Function,
        joint: Target<'_>,
        cap: Option<u64>,
        seed: u64,
    ) -> Result<Self, TargetError> {
        let (dimension, mut centred) = (joint.dimension, self.clone());
        let is_lower = |&index: &usize| {
            self.variables[index].family == "normal"
                && self.variables[index].arguments.iter().any(|argument| argument.dimension() > 0)
        };
        let lower: Vec<_> = (0..dimension).filter(is_lower).collect();
        let budget = cap.map_or(joint.affordable(0.5), |cap| cap / 20);
        if lower.is_empty() || (3 * WITNESSES * lower.len()) as u64 > budget {
            return Ok(centred);
        }
        let path = Path { start: &Fitted::standard(dimension), target: joint.within(budget), probing: true };
        let counts = [(budget / 300).clamp(8, 400); 2];
        let pilot = Pilot::run(&path, &Structure::unknown(dimension), counts, &mut stream(seed, &[7]))?;
        let values = self.values(&pilot.particles.x);
        for index in lower {
            let (mut precisions, mut sd) = (Vec::new(), [0.0]);
            for point in values.chunks(dimension).step_by(pilot.particles.len() / WITNESSES + 1) {
                self.variables[index].arguments[1].fill(point, dimension, &mut sd);
                let mut around = point.repeat(3);
                around[index] -= 0.1 * sd[0];
                around[2 * dimension + index] += 0.1 * sd[0];
                let heights = joint.of(log_likelihood).values(&around)?;
                precisions.push(100.0 * (2.0 * heights[1] - heights[0] - heights[2]));
            }
            let [low, middle, high] = Quantiles::of(values.chunks(dimension).map(|x| x[index])).at([0.16, 0.5, 0.84]);
            let [precision] = Quantiles::of(precisions).at([0.5]);
            centred.centres[index] =
                (precision > LEAST_PRECISION && high > low).then_some([middle, 0.5 * (high - low)]);
        }
        Ok(centred)
    }
}
