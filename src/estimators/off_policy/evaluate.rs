//! The seven estimators, and their verdicts.

use std::borrow::Cow;

use super::PolicyLog;
use super::health::{Health, last_telling_step};
use super::normalized::Normalizers;
use crate::estimators::options::{require, require_within};
use crate::estimators::{Exhibit, Findings, InvalidOption, Mark, MethodResult, Series};
use crate::mc::{Cause, Estimate, Verdict, Weighted};

/// Estimates a target policy's value from a [`PolicyLog`].
///
/// ```
/// use reweight::estimators::{OffPolicy, PolicyLog};
/// let text = "episode,reward,behavior_prob,target_prob\nA,0,0.4,0.8\nA,0,0.5,0.5\nA,2,0.3,0.9\n";
/// let log = PolicyLog::read("log", &mut text.as_bytes(), &Default::default())?;
/// let findings = OffPolicy::default().evaluate(&log)?;
/// // The ratios multiply to 6, and the return is 2.
/// assert!((findings.result("is").unwrap().estimate.value - 12.0).abs() < 1e-12);
/// # Ok::<(), Box<dyn std::error::Error>>(())
/// ```
#[derive(Clone, Copy, Debug)]
pub struct OffPolicy {
    /// The discount. The first reward is undiscounted.
    pub gamma: f64,
    /// Caps every cumulative weight.
    pub clip: Option<f64>,
    /// Where the weight exceeds this, `dr` relies on the model alone (Wang, Agarwal and Dudík 2017).
    pub switch: Option<f64>,
    /// λ: `dr` weights its corrections by λρ / (ρ² + λ) (Su et al. 2020).
    pub shrink: Option<f64>,
}

impl Default for OffPolicy {
    fn default() -> Self {
        Self { gamma: 1.0, clip: None, switch: None, shrink: None }
    }
}

impl OffPolicy {
    pub(super) fn check(&self) -> Result<(), InvalidOption> {
        require_within("--gamma", self.gamma, 0.0, 1.0)?;
        for (name, value) in [("--clip", self.clip), ("--switch", self.switch), ("--shrink", self.shrink)] {
            value.map(|value| require(value > 0.0, name, value, "above 0")).transpose()?;
        }
        Ok(())
    }

    /// `is`, `wis`, `pdis` and `wpdis`; with `v_hat` also `dm`; with `q_hat` too, `dr` and `wdr`.
    pub fn evaluate(&self, log: &PolicyLog) -> Result<Findings, InvalidOption> {
        self.check()?;
        let has_model = log.q_hat.is_some() && log.v_hat.is_some();
        for (name, value) in [("--switch", self.switch), ("--shrink", self.shrink)] {
            value.map(|value| require(has_model, name, value, "left out without q_hat and v_hat")).transpose()?;
        }
        let (horizon, log_clip) = (log.horizon(), self.clip.map_or(f64::INFINITY, f64::ln));
        let clipped = log.log_weights.iter().filter(|&&log| log > log_clip).count();
        let log_weights: Cow<[f64]> = match clipped {
            0 => log.log_weights.as_slice().into(),
            _ => log.log_weights.iter().map(|log| log.min(log_clip)).collect(),
        };
        let discounts: Vec<f64> = (0..=horizon).map(|step| self.gamma.powf(step as f64)).collect();
        let by_row = |gain: &dyn Fn(usize, usize, bool) -> f64| {
            let mut gains = Vec::with_capacity(log.rewards.len());
            for rows in log.episodes() {
                gains.extend(rows.clone().enumerate().map(|(step, row)| gain(step, row, row + 1 < rows.end)));
            }
            gains
        };
        let rewards = by_row(&|step, row, _| discounts[step] * log.rewards[row]);
        let returns: Vec<f64> = log.episodes().map(|rows| rewards[rows].iter().sum()).collect();
        let normalizers = Normalizers::new(log, &log_weights);

        let (health, telling_step) = (Health::at(log, horizon), last_telling_step(log, &rewards));
        let telling = (telling_step + 1 < horizon).then(|| Health::at(log, telling_step));
        let (telling, return_tail) = (telling.as_ref().unwrap_or(&health), weighted_evenly(&returns).term_tail());

        let whole =
            Weighted::of(&log.episodes().map(|rows| log_weights[rows.end - 1]).collect::<Vec<_>>(), Some(&returns));
        let mut estimates =
            vec![("is", health.judge(whole.mean(), return_tail)), ("wis", health.judge(whole.ratio(), return_tail))];
        let per_decision = |starts: Option<&[f64]>, gains: &[f64], weight: &dyn Fn(f64) -> f64| {
            let sum = |rows: std::ops::Range<usize>| rows.map(|row| weight(log_weights[row]) * gains[row]).sum::<f64>();
            let terms = log.episodes().enumerate().map(|(i, rows)| starts.map_or(0.0, |starts| starts[i]) + sum(rows));
            let plain = telling.judge(weighted_evenly(&terms.collect::<Vec<_>>()).mean(), return_tail);
            let mut weighted = plain.clone();
            let Estimate { value, std_error, ci95, .. } = normalizers.estimate(&log_weights, starts, gains);
            weighted.value = value;
            // Where no term differs from 0 the error is unknown, not 0.
            if plain.ess > 0.0 {
                (weighted.std_error, weighted.ci95) = (std_error, ci95);
            }
            [plain, weighted]
        };
        estimates.extend(["pdis", "wpdis"].into_iter().zip(per_decision(None, &rewards, &f64::exp)));
        drop(rewards);

        if let Some(v_hat) = &log.v_hat {
            let starts: Vec<f64> = log.episodes().map(|rows| v_hat[rows.start]).collect();
            let mut direct = Estimate { weight_ess: f64::NAN, reasons: Vec::new(), ..weighted_evenly(&starts).mean() };
            let cause = Cause::Other("its interval leaves out the bias of the model".into());
            direct.object(Verdict::Caution, cause, "use dr or wdr, which correct the model by the logged rewards");
            estimates.push(("dm", direct));
            if let Some(q_hat) = &log.q_hat {
                let surprises = by_row(&|step, row, goes_on| {
                    let onward = if goes_on { discounts[step + 1] * v_hat[row + 1] } else { 0.0 };
                    discounts[step] * (log.rewards[row] - q_hat[row]) + onward
                });
                let robust = per_decision(Some(&starts), &surprises, &|log_weight| self.damped(log_weight));
                estimates.extend(["dr", "wdr"].into_iter().zip(robust));
            }
        }

        let damped = |&&log: &&f64| self.damped(log) != log.exp();
        let damped = self.switch.or(self.shrink).map_or(0, |_| log_weights.iter().filter(damped).count());
        let results = estimates.into_iter().map(|(method, mut estimate)| {
            let changed = if method == "dr" { clipped.max(damped) } else { clipped };
            if changed > 0 && method != "dm" {
                let cause = format!("{changed} weights were cut down, and its interval leaves out the bias from that");
                estimate.object(Verdict::Caution, Cause::Other(cause), "compare with a run that leaves them whole");
            }
            MethodResult::new(method, Estimate { log: None, ..estimate }, None)
        });
        let (n, gamma) = (log.ends.len(), self.gamma);
        let title = match horizon {
            1 => format!("The target policy's mean reward, from {n} logged rounds"),
            _ => format!("The target policy's return, from {n} episodes of up to {horizon} steps, at gamma {gamma}"),
        };
        let mut findings = Findings::new(title, results.collect(), &["dm"]);
        let own = returns.iter().sum::<f64>() / n as f64;
        findings.notes.push(format!("The logging policy itself earned {own:.4} on average."));
        findings.notes.extend(log.notes.iter().cloned());
        findings.exhibits.push(Exhibit::histogram(
            "The episodes' weights that are not 0",
            "the weight",
            &health.weights,
        ));
        if horizon > 1 {
            let ess = (1..).zip(normalizers.ess(&log_weights)).map(|(step, ess)| [f64::from(step), ess]);
            let series = vec![Series::new("ESS of the weights", Mark::Line, ess.step_by(horizon / 1000 + 1))];
            let decay = Exhibit::new("What each further step costs", "steps", "effective episodes", series);
            findings.exhibits.push(Exhibit { log: [false, true], ..decay });
        }
        Ok(Findings { with_forest: true, ..findings })
    }

    /// The weight of a correction in `dr`.
    fn damped(&self, log_weight: f64) -> f64 {
        let weight = log_weight.exp();
        // The allowance keeps a ratio that equals the threshold from being lost to rounding.
        if self.switch.is_some_and(|threshold| weight > threshold * (1.0 + 1e-13)) {
            return 0.0;
        }
        self.shrink.map_or(weight, |lambda| weight / (1.0 + weight * weight / lambda))
    }
}

fn weighted_evenly(terms: &[f64]) -> Weighted {
    Weighted::of(&vec![0.0; terms.len()], Some(terms))
}
