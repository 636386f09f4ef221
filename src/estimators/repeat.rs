//! How methods behave over many seeds: the check on their error bars.

use super::{Findings, MethodResult};
use crate::mc::{Moments, Verdict, fold_in_order, hash};

/// One method's record over independent runs. What needs an unknown truth is NaN.
#[derive(Clone, Debug, Default)]
pub struct Record {
    /// The method.
    pub method: &'static str,
    /// The number of runs.
    pub runs: u64,
    /// Of the estimate, its error and its stated standard error, in `unit`s, over the runs that gave an estimate.
    moments: Moments<3>,
    /// The size of the truth, since the squares of tiny probabilities underflow. Where no double holds that, 1 stands
    /// for it and the figures are relative.
    unit: f64,
    /// Runs whose interval held the truth; runs that said ok; runs that said ok and missed.
    counts: [u64; 3],
    truth_known: bool,
}

impl Record {
    fn push(&mut self, result: &MethodResult) {
        let (estimate, covers) = (&result.estimate, result.covers_truth());
        if self.runs == 0 {
            let size = result.truth.unwrap_or(estimate.value).abs();
            self.unit = if size.is_normal() { size } else { 1.0 };
        }
        let observed = match (result.truth, result.log_truth) {
            (None, Some(log_truth)) => estimate.log.map_or([0.0, -1.0, f64::NAN], |log| {
                let ratio = (log.value - log_truth).exp();
                [ratio, ratio - 1.0, ratio * log.std_error]
            }),
            (truth, _) => {
                [estimate.value, estimate.value - truth.unwrap_or(f64::NAN), estimate.std_error].map(|x| x / self.unit)
            }
        };
        if observed[0].is_finite() {
            self.moments.push(observed);
        }
        let ok = estimate.verdict() == Verdict::Ok;
        for (count, happened) in self.counts.iter_mut().zip([covers == Some(true), ok, ok && covers == Some(false)]) {
            *count += u64::from(happened);
        }
        self.truth_known = covers.is_some();
        self.runs += 1;
    }

    /// The observed figures, by name.
    pub fn figures(&self) -> [(&'static str, f64); 10] {
        let Moments { count, mean, m2 } = self.moments;
        let unit = if count > 0 { self.unit } else { f64::NAN };
        let [covered, ok, ok_and_missed] = self.counts.map(|count| count as f64 / self.runs as f64);
        let if_known = |share| if self.truth_known { share } else { f64::NAN };
        [
            ("runs", self.runs as f64),
            ("answered", count as f64),
            ("mean", mean[0] * unit),
            ("bias", mean[1] * unit),
            ("spread", self.moments.variance()[0].sqrt() * unit),
            ("mean_std_error", mean[2] * unit),
            ("rmse", (mean[1].powi(2) + m2[1] / count as f64).sqrt() * unit),
            ("coverage", if_known(covered)),
            ("ok", ok),
            ("ok_and_missed", if_known(ok_and_missed)),
        ]
    }

    /// One of [`Record::figures`]; NaN if there is none of that name.
    pub fn figure(&self, name: &str) -> f64 {
        self.figures().into_iter().find(|figure| figure.0 == name).map_or(f64::NAN, |figure| figure.1)
    }
}

/// The first of several runs, and each method's record over all of them.
#[derive(Clone, Debug)]
pub struct Repeated {
    /// The run under the seed itself.
    pub first: Findings,
    /// The records, in the order of the results.
    pub records: Vec<Record>,
}

impl Repeated {
    /// The record of the named method.
    pub fn record(&self, method: &str) -> Option<&Record> {
        self.records.iter().find(|record| record.method == method)
    }

    fn add(&mut self, results: &[MethodResult]) {
        for result in results {
            if let Some(record) = self.records.iter_mut().find(|record| record.method == result.method) {
                record.push(result);
            }
        }
    }
}

/// Runs an experiment under `seed` and then under independent ones, `runs` times in all.
///
/// ```
/// use reweight::estimators::{TailProbability, repeat};
/// let experiment = TailProbability { n: 2000, ..TailProbability::default() };
/// let repeated = repeat(200, 0, &|seed| experiment.run(seed))?;
/// assert!(repeated.record("is").unwrap().figure("coverage") > 0.9);
/// # Ok::<(), reweight::estimators::InvalidOption>(())
/// ```
pub fn repeat<E: Send>(runs: u64, seed: u64, run: &(dyn Fn(u64) -> Result<Findings, E> + Sync)) -> Result<Repeated, E> {
    let first = run(seed)?;
    let results = first.results.clone();
    let records = results.iter().map(|result| Record { method: result.method, ..Record::default() }).collect();
    let mut repeated = Repeated { first, records };
    repeated.add(&results);
    let work = |_: &Repeated, index| run(hash(seed, index)).map(|findings| findings.results);
    fold_in_order(runs.saturating_sub(1), repeated, work, |repeated, results| repeated.add(&results))
}
