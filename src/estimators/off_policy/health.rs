//! What the weights say about an estimate. Early rewards or a model can make its own terms look healthy long after
//! the weights have collapsed.

use super::PolicyLog;
use crate::mc::{Cause, Estimate, Quantity, Tail, Verdict, Weighted};

const REMEDY: &str = "log more episodes, shorten the horizon, or evaluate a policy closer to the logged one";

/// The episodes' weights at one step.
pub(super) struct Health {
    pub weights: Weighted,
    /// Policies over few actions have few weights. Once the largest keeps coming back, a Pareto tail is no model of
    /// them, whatever k it fits.
    is_bounded: bool,
}

impl Health {
    pub fn at(log: &PolicyLog, step: usize) -> Self {
        let log_weights = log.log_weights_at(step);
        let largest = log_weights.iter().copied().fold(f64::NEG_INFINITY, f64::max);
        let repeats = log_weights.iter().filter(|&&log| log > largest - 1e-9).count();
        let weights = Weighted::of(&log_weights, None);
        Self { is_bounded: repeats >= 3 && weights.mean().weight_ess >= 100.0, weights }
    }

    /// Adds the objections. `return_tail` is that of the unweighted returns.
    pub fn judge(&self, mut estimate: Estimate, return_tail: Option<Tail>) -> Estimate {
        let average = self.weights.mean();
        (estimate.weight_ess, estimate.weight_pareto_k) = (average.weight_ess, average.weight_pareto_k);
        let has_light_returns =
            return_tail.is_none_or(|tail| tail.levels_off || Verdict::of_pareto_k(tail.k) == Verdict::Ok);
        estimate.reasons.retain(|reason| match reason.cause {
            Cause::FewEffectiveSamples { of, .. } => of == Quantity::Terms,
            Cause::HeavyTail { of, .. } => of == Quantity::Terms && !(self.is_bounded && has_light_returns),
            _ => true,
        });
        estimate.check_ess(average.weight_ess, Quantity::Weights);
        estimate.check_tail(self.weights.weight_tail().filter(|_| !self.is_bounded), Quantity::Weights);

        let gap = (average.value - 1.0).abs();
        if gap > 4.0 * average.std_error + 1e-3 {
            let cause = Cause::Other(format!("the weights average {:.3}, where they should average 1", average.value));
            let remedy = "check the logged probabilities, and that the log covers every action that the target takes";
            estimate.object(Verdict::graded(false, gap < 0.1), cause, remedy);
        }
        estimate.with_remedy(REMEDY)
    }
}

/// The last step from which on the discounted `rewards` still make up a hundredth of the whole.
pub(super) fn last_telling_step(log: &PolicyLog, rewards: &[f64]) -> usize {
    let mut sizes = vec![0.0; log.horizon()];
    for rows in log.episodes() {
        sizes.iter_mut().zip(&rewards[rows]).for_each(|(size, reward)| *size += reward.abs());
    }
    let (total, mut later) = (sizes.iter().sum::<f64>(), 0.0);
    let tells = |size: &f64| {
        later += size;
        later >= 0.01 * total
    };
    sizes.iter().rposition(tells).unwrap_or(0)
}
