//! What an experiment returns: plain data, which `report` and the command line present.

use super::Exhibit;
use crate::mc::{Estimate, t_quantile_975};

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
    /// Whether the picture starts with the methods' intervals side by side.
    pub with_forest: bool,
}

impl Findings {
    /// Recommends the result with the best verdict, and among those the least standard error.
    ///
    /// Those named in `passed_over` (they need the answer, are biased, or estimate something else) come last.
    pub fn new(title: impl Into<String>, results: Vec<MethodResult>, passed_over: &[&str]) -> Self {
        let rank = |result: &MethodResult| {
            let Estimate { std_error, log, .. } = result.estimate;
            let log_error = log.map_or(std_error.ln(), |log| log.value + log.std_error.ln());
            let known = if log_error.is_nan() { f64::INFINITY } else { log_error };
            ((passed_over.contains(&result.method), result.estimate.verdict()), known)
        };
        let best = results.iter().min_by(|a, b| rank(a).0.cmp(&rank(b).0).then(rank(a).1.total_cmp(&rank(b).1)));
        let best = best.map_or("", |result| result.method);
        Self { title: title.into(), results, best, notes: Vec::new(), exhibits: Vec::new(), with_forest: false }
    }

    /// The result of the named method.
    pub fn result(&self, method: &str) -> Option<&MethodResult> {
        self.results.iter().find(|result| result.method == method)
    }
}

/// By how many standard errors a second opinion may differ before it casts doubt on an estimate.
///
/// A false alarm costs most where it would set aside the more precise of the two.
pub(super) fn tolerated_gap(own_error: f64, second_error: f64) -> f64 {
    if second_error < own_error { 2.6 } else { 3.5 }
}
