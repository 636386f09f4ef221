//! A number with its error bar and its diagnostics.

use super::{Cause, Quantity, Reason, Tail, Verdict, t_quantile_975};

/// A value, its standard error and interval, and how far to trust them. What is unknown is NaN.
///
/// ```
/// use reweight::mc::{Estimate, Quantity, Verdict};
/// let mut estimate = Estimate::new(2.0, 0.1, 1000);
/// assert!(estimate.covers(2.15) && estimate.verdict() == Verdict::Ok);
/// estimate.check_ess(3.0, Quantity::Terms);
/// assert_eq!(estimate.verdict(), Verdict::Unreliable);
/// ```
#[derive(Clone, Debug, PartialEq)]
pub struct Estimate {
    /// The estimate; NaN where it is too small or too large for a double, and only `log` holds it.
    pub value: f64,
    /// Its standard error.
    pub std_error: f64,
    /// Its 95% interval.
    pub ci95: [f64; 2],
    /// A positive value once more, in a form that neither underflows nor overflows.
    pub log: Option<LogValue>,
    /// The number of samples.
    pub n: u64,
    /// Kish's effective sample size of |w·f|.
    pub ess: f64,
    /// That of w alone.
    pub weight_ess: f64,
    /// The tail shape of |w·f|, where one can be fitted.
    pub pareto_k: Option<f64>,
    /// That of w alone.
    pub weight_pareto_k: Option<f64>,
    /// Every objection to the estimate.
    pub reasons: Vec<Reason>,
}

/// A positive estimate on the log scale.
#[derive(Clone, Copy, Debug, PartialEq)]
pub struct LogValue {
    /// The natural log of the estimate.
    pub value: f64,
    /// The standard error of that log, which is the relative error of the estimate.
    pub std_error: f64,
}

impl Estimate {
    /// An estimate from `n` independent samples, with Student's interval. Only its finiteness is judged so far.
    pub fn new(value: f64, std_error: f64, n: u64) -> Self {
        // An exact estimator still rounds.
        let half = t_quantile_975(n as f64 - 1.0) * std_error + 64.0 * f64::EPSILON * value.abs();
        let mut estimate = Self {
            value,
            std_error,
            ci95: [value - half, value + half],
            log: None,
            n,
            ess: f64::NAN,
            weight_ess: f64::NAN,
            pareto_k: None,
            weight_pareto_k: None,
            reasons: Vec::new(),
        };
        if !(value.is_finite() && std_error.is_finite()) {
            let remedy = "use at least two samples, and check the function for overflow";
            estimate.object(Verdict::Unreliable, Cause::NotFinite, remedy);
        }
        estimate
    }

    /// As [`Estimate::new`] for `exp(log_scale)` times the value and its error, which may be past where doubles end.
    pub fn scaled(value: f64, std_error: f64, log_scale: f64, n: u64) -> Self {
        let mut estimate = Self::new(value, std_error, n);
        let scale = |x: f64| (x.abs().ln() + log_scale).exp().copysign(x);
        let rounding = 8.0 * f64::EPSILON * (log_scale * value).abs();
        estimate.log = (value > 0.0).then(|| LogValue { value: value.ln() + log_scale, std_error: std_error / value });
        (estimate.value, estimate.std_error) = (scale(value), scale(std_error));
        estimate.ci95 = [scale(estimate.ci95[0] - rounding), scale(estimate.ci95[1] + rounding)];
        if value != 0.0 && !estimate.value.is_normal() {
            (estimate.value, estimate.std_error, estimate.ci95) = (f64::NAN, f64::NAN, [f64::NAN; 2]);
        }
        estimate
    }

    /// What `n` samples give when every term is zero: `value`, with no error bar and no trust.
    pub fn no_hits(value: f64, n: u64) -> Self {
        let mut estimate = Self { value, std_error: f64::NAN, ci95: [f64::NAN; 2], ess: 0.0, ..Self::new(0.0, 0.0, n) };
        let remedy = "move the proposal onto that region, or draw many more samples";
        estimate.object(Verdict::Unreliable, Cause::NoHits, remedy);
        estimate
    }

    /// Adds an independent `error` to its standard error and its interval.
    #[must_use]
    pub(crate) fn widened(mut self, error: f64) -> Self {
        let factor = 1_f64.hypot(error / self.std_error);
        if factor.is_finite() {
            self.ci95 = self.ci95.map(|end| self.value + factor * (end - self.value));
            self.std_error *= factor;
            self.log.iter_mut().for_each(|log| log.std_error *= factor);
        } else if self.std_error == 0.0 && self.log.is_none() && error.is_finite() {
            (self.std_error, self.ci95) = (error.abs(), [-1.96, 1.96].map(|side| self.value + side * error.abs()));
        }
        self
    }

    /// The gravest of the reasons.
    pub fn verdict(&self) -> Verdict {
        self.reasons.iter().map(|reason| reason.verdict).max().unwrap_or_default()
    }

    /// Whether the interval holds `truth`.
    pub fn covers(&self, truth: f64) -> bool {
        (self.ci95[0]..=self.ci95[1]).contains(&truth)
    }

    /// Records an objection, unless `verdict` is [`Verdict::Ok`].
    pub fn object(&mut self, verdict: Verdict, cause: Cause, remedy: &'static str) {
        if verdict != Verdict::Ok {
            self.reasons.push(Reason { verdict, cause, remedy });
        }
    }

    /// Objects if few samples carry the sum.
    pub fn check_ess(&mut self, ess: f64, of: Quantity) {
        let remedy = "draw more samples, or use a proposal closer to the target";
        self.object(Verdict::of_ess(ess), Cause::FewEffectiveSamples { ess, of }, remedy);
    }

    /// Objects if the tail is heavy.
    pub fn check_tail(&mut self, tail: Option<Tail>, of: Quantity) {
        if let Some(Tail { k, levels_off: false }) = tail {
            let remedy = "use a wider proposal, or one with heavier tails";
            self.object(Verdict::of_pareto_k(k), Cause::HeavyTail { k, of }, remedy);
        }
    }

    /// Replaces the general advice on poor weights by what suits one experiment, such as "add rungs".
    #[must_use]
    pub fn with_remedy(mut self, remedy: &'static str) -> Self {
        for reason in &mut self.reasons {
            if matches!(reason.cause, Cause::NoHits | Cause::FewEffectiveSamples { .. } | Cause::HeavyTail { .. }) {
                reason.remedy = remedy;
            }
        }
        self
    }
}
