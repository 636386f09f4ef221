//! What an experiment returns: plain data, which `report` and the command line present.

use super::Exhibit;
use crate::mc::{Cause, Estimate, LogValue, Verdict, t_quantile_975};

/// How many times too small the error of a result with `caution` is taken to be.
const DOUBT: f64 = 4.0;

/// One method's answer.
#[derive(Clone, Debug)]
pub struct MethodResult {
    /// The method's name.
    pub method: &'static str,
    /// Its estimate and diagnostics.
    pub estimate: Estimate,
    /// Its calls of the target or limit state, tuning included.
    pub evaluations: u64,
    /// The exact value, where one is known.
    pub truth: Option<f64>,
    /// The log of the exact value, for a probability that may be too small for a double.
    pub log_truth: Option<f64>,
    /// Further named figures, such as `gain`.
    pub extras: Vec<(&'static str, f64)>,
}

impl MethodResult {
    /// A result that cost one evaluation a sample.
    pub fn new(method: &'static str, estimate: Estimate, truth: Option<f64>) -> Self {
        Self { method, evaluations: estimate.n, estimate, truth, log_truth: None, extras: Vec::new() }
    }

    /// Sets the cost.
    #[must_use]
    pub fn costing(self, evaluations: u64) -> Self {
        Self { evaluations, ..self }
    }

    /// Adds a named figure: a key of the JSON, and a column of the table and the CSV.
    #[must_use]
    pub fn with(mut self, name: &'static str, value: f64) -> Self {
        self.extras.push((name, value));
        self
    }

    /// Whether the interval holds the truth, where that is known.
    pub fn covers_truth(&self) -> Option<bool> {
        match (self.truth, self.log_truth, self.estimate.log) {
            (Some(truth), ..) => Some(self.estimate.covers(truth)),
            (None, Some(log_truth), Some(log)) => {
                let reach = t_quantile_975(self.estimate.n as f64 - 1.0) * log.std_error;
                Some((log_truth - log.value).exp_m1().abs() <= reach + 8.0 * f64::EPSILON * log_truth.abs())
            }
            (None, log_truth, _) => log_truth.map(|_| false),
        }
    }
}

/// A further table of numbers, such as a posterior's summary.
#[derive(Clone, Debug, Default)]
pub struct Listing {
    /// Its key in the JSON.
    pub name: &'static str,
    /// The name of the labels, if the rows have any, and then of each column of numbers.
    pub header: Vec<String>,
    /// A label for each row, or none.
    pub labels: Vec<String>,
    /// The numbers, a row each.
    pub rows: Vec<Vec<f64>>,
}

/// The results of one run of an experiment.
#[derive(Clone, Debug)]
pub struct Findings {
    /// What was estimated, in a line.
    pub title: String,
    /// One for each method.
    pub results: Vec<MethodResult>,
    /// The method to use.
    pub best: &'static str,
    /// What else a reader should know, a sentence each.
    pub notes: Vec<String>,
    /// The pictures that explain the results.
    pub exhibits: Vec<Exhibit>,
    /// A figure for each parameter or observation, where the experiment has any.
    pub details: Option<Listing>,
    /// Equally weighted draws from the target, where the experiment makes any.
    pub draws: Option<Listing>,
    /// Whether the picture starts with the methods' intervals side by side.
    pub with_forest: bool,
}

impl Findings {
    /// Recommends the result with the best verdict, and among those the least standard error.
    ///
    /// Positive quantities compare by their relative error, or the method that found the least would win.
    ///
    /// Those named in `passed_over` (they need the answer, are biased, or estimate something else) come last.
    pub fn new(title: impl Into<String>, results: Vec<MethodResult>, passed_over: &[&str]) -> Self {
        Self::ranked(title.into(), results, passed_over, |verdict| verdict)
    }

    /// The same for methods that were held against each other. One with `caution` that the others did not refute is
    /// the better choice even so, if [`DOUBT`] times its error is still the least.
    pub(super) fn of_rivals(title: impl Into<String>, results: Vec<MethodResult>, passed_over: &[&str]) -> Self {
        Self::ranked(title.into(), results, passed_over, |verdict| {
            Verdict::graded(verdict < Verdict::Unreliable, false)
        })
    }

    /// Results compete by their errors where their verdicts have the same `class`.
    fn ranked(title: String, results: Vec<MethodResult>, passed_over: &[&str], class: fn(Verdict) -> Verdict) -> Self {
        let is_relative = |verdict: Verdict| {
            let mut rivals = results.iter().filter(|result| !passed_over.contains(&result.method));
            rivals.all(|rival| {
                class(rival.estimate.verdict()) != class(verdict)
                    || rival.estimate.log.is_some()
                    || rival.estimate.value == 0.0
            })
        };
        let rank = |result: &MethodResult| {
            let Estimate { std_error, log, .. } = result.estimate;
            let log_error = match log {
                Some(log) if is_relative(result.estimate.verdict()) => log.std_error.ln(),
                Some(log) => log.value + log.std_error.ln(),
                None => std_error.ln(),
            };
            let known = if log_error.is_nan() { f64::INFINITY } else { log_error };
            let doubt = if result.estimate.verdict() == Verdict::Caution { DOUBT.ln() } else { 0.0 };
            ((passed_over.contains(&result.method), class(result.estimate.verdict())), known + doubt)
        };
        let best = results.iter().min_by(|a, b| rank(a).0.cmp(&rank(b).0).then(rank(a).1.total_cmp(&rank(b).1)));
        let best = best.map_or("", |result| result.method);
        let (notes, exhibits, details, draws, with_forest) = Default::default();
        Self { title, results, best, notes, exhibits, details, draws, with_forest }
    }

    /// The result of the named method.
    pub fn result(&self, method: &str) -> Option<&MethodResult> {
        self.results.iter().find(|result| result.method == method)
    }
}

/// Holds estimates of one mass against each other. `on_log_scale` reads one, if it has a value.
///
/// A method that misses part of the mass comes out too low and cannot tell, but another that found it can.
pub(super) fn cross_check(results: &mut [MethodResult], on_log_scale: impl Fn(&Estimate) -> Option<LogValue>) {
    let witness =
        |result: &MethodResult| Some((result.method, on_log_scale(&result.estimate)?, result.estimate.verdict()));
    let all: Vec<_> = results.iter().filter_map(witness).collect();
    // One that two others refute has nothing to say against them.
    let is_refuted = |own: LogValue| {
        let finds_more = |other: LogValue| other.value - own.value > 5.0 * other.std_error.hypot(own.std_error);
        all.iter().filter(|other| other.2 < Verdict::Unreliable && finds_more(other.1)).count() >= 2
    };
    let witnesses: Vec<_> = all
        .iter()
        .map(|&(name, log, verdict)| (name, log, if is_refuted(log) { verdict.max(Verdict::Caution) } else { verdict }))
        .collect();
    for estimate in results.iter_mut().map(|result| &mut result.estimate) {
        let Some(own) = on_log_scale(estimate) else { continue };
        let objection = |&(name, other, verdict): &(&str, LogValue, Verdict)| {
            let (excess, is_sharper) = (other.value - own.value, other.std_error < own.std_error);
            let gap = excess / other.std_error.hypot(own.std_error).max(1e-12 * own.value.abs().max(1.0));
            // A false alarm costs most where it would set aside the more precise of the two.
            if verdict < Verdict::Unreliable && gap > if is_sharper { 2.6 } else { 3.5 } {
                Some((gap < 5.0, format!("{name} finds more, by {gap:.1} standard errors, so this misses some mass")))
            } else if excess > 7.0 {
                // However wild, an unbiased estimate is a thousand times too high only once in a thousand runs.
                Some((false, format!("{name} finds over a thousand times as much, so this misses some mass")))
            } else if verdict == Verdict::Ok && is_sharper && gap < -3.5 {
                Some((true, format!("{name} is more precise, and finds less by {:.1} standard errors", -gap)))
            } else {
                None
            }
        };
        if let Some((usable, cause)) = witnesses.iter().filter_map(objection).min_by_key(|objection| objection.0) {
            estimate.object(Verdict::graded(false, usable), Cause::Other(cause), "raise --evaluations");
        }
    }
}
