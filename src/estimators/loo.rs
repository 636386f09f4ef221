//! Leave-one-out cross-validation by Pareto-smoothed importance sampling (Vehtari, Gelman and Gabry 2017).

use std::path::PathBuf;

use rayon::prelude::*;

use super::options::require;
use super::{Exhibit, Findings, InvalidOption, Listing, Mark, MethodResult, Series};
use crate::io::{Table, TableError};
use crate::mc::{Cause, Estimate, Moments, Verdict, autocorrelation_time, kish_ess, pareto_smooth};

/// A model's log likelihood of each observation, at each posterior draw.
#[derive(Clone, Debug, Default)]
pub struct LogLikelihoods {
    /// For each observation, its values at the draws of all chains.
    pub observations: Vec<Vec<f64>>,
    /// The length of each chain.
    pub chains: Vec<usize>,
}

/// Estimates a model's expected log predictive density (`elpd_loo`) and its effective number of parameters (`p_loo`).
/// With a second model it adds `elpd_loo_2`, `p_loo_2`, and `elpd_diff`: second minus first.
///
/// ```
/// use reweight::estimators::{LeaveOneOut, LogLikelihoods};
/// let observations = vec![vec![-1.0; 100], vec![-2.0; 100]];
/// let findings = LeaveOneOut { first: LogLikelihoods { observations, chains: vec![100] }, second: None }.estimate()?;
/// assert!((findings.result("elpd_loo").unwrap().estimate.value + 3.0).abs() < 1e-12);
/// # Ok::<(), reweight::estimators::InvalidOption>(())
/// ```
#[derive(Clone, Debug)]
pub struct LeaveOneOut {
    /// The model.
    pub first: LogLikelihoods,
    /// Another, of the same observations.
    pub second: Option<LogLikelihoods>,
}

/// What leaving out one observation shows.
struct Pointwise {
    elpd: f64,
    p_loo: f64,
    /// NaN where no tail can be fitted.
    pareto_k: f64,
    ess: f64,
    /// The variance of `elpd` that is due to the finite number of draws.
    sampling_variance: f64,
}

impl LeaveOneOut {
    /// Reads the columns of `variable`. The `files` are chains of one model, except that a three-dimensional array is
    /// a model of its own, and so are CmdStan files of another program. Those of `versus` are the second model.
    pub fn open(files: &[PathBuf], versus: &[PathBuf], variable: &str) -> Result<Self, TableError> {
        let mut models: Vec<(String, LogLikelihoods)> = Vec::new();
        for (index, path) in files.iter().chain(versus).enumerate() {
            let mut table = Table::open_variable(path, variable)?;
            let (chains, observations) = (table.chains(), table.take_all());
            for column in &observations {
                table.require(column, f64::is_finite, "a log likelihood must be finite at every posterior draw")?;
            }
            let model = match table.setting("model") {
                _ if !versus.is_empty() => (index < files.len()).to_string(),
                Some(program) => program.into(),
                None if table.is_stacked() => index.to_string(),
                None => String::new(),
            };
            if let Some(expected) = models.first().map(|first| first.1.observations.len())
                && expected != observations.len()
            {
                let found = observations.len();
                let message =
                    format!("it has {found} observations, but the first file has {expected}; fit the same data");
                return Err(table.error(None, message));
            }
            match models.iter().position(|known| known.0 == model) {
                Some(known) => {
                    let known = &mut models[known].1;
                    known.observations.iter_mut().zip(observations).for_each(|(all, more)| all.extend(more));
                    known.chains.extend(chains);
                }
                None if models.len() == 2 => {
                    return Err(table.error(None, "it is a third model; compare two at a time"));
                }
                None => models.push((model, LogLikelihoods { observations, chains })),
            }
        }
        let mut models = models.into_iter().map(|model| model.1);
        Ok(Self { first: models.next().unwrap_or_default(), second: models.next() })
    }

    /// The estimates, with each observation's figures as the details.
    pub fn estimate(&self) -> Result<Findings, InvalidOption> {
        let count = self.first.observations.len();
        let (mut results, mut exhibits, mut models) = (Vec::new(), Vec::new(), Vec::new());
        let (mut header, mut rows) = (vec!["observation".to_string()], vec![Vec::new(); count]);
        let names = [["elpd_loo", "p_loo", "pareto_k"], ["elpd_loo_2", "p_loo_2", "pareto_k_2"]];
        for (model, names) in [&self.first].into_iter().chain(&self.second).zip(names) {
            model.check(count)?;
            let points: Vec<_> = model.observations.par_iter().map(|logs| leave_out(logs, &model.chains)).collect();
            let draws = model.chains.iter().sum::<usize>() as u64;
            let judged = |name, of: fn(&Pointwise) -> f64| {
                MethodResult::new(name, judge(total(points.iter().map(of)), &points, draws), None).costing(draws)
            };
            let sampling_error = points.iter().map(|point| point.sampling_variance).sum::<f64>().sqrt();
            results.push(judged(names[0], |point| point.elpd).with("mc_error", sampling_error));
            results.push(judged(names[1], |point| point.p_loo));
            header.extend(names.map(String::from));
            rows.iter_mut().zip(&points).for_each(|(row, point)| row.extend([point.elpd, point.p_loo, point.pareto_k]));
            exhibits.push(shapes(names[0], &points, draws));
            models.push(points);
        }
        let mut notes =
            vec!["The standard errors are over observations; mc_error is what more draws would remove.".into()];
        if let [first, second] = &models[..] {
            let differences = || second.iter().zip(first).map(|(second, first)| second.elpd - first.elpd);
            let mut estimate = total(differences());
            let worst = results[0].estimate.verdict().max(results[2].estimate.verdict());
            estimate.object(worst, Cause::Other("it rests on an elpd that is not ok".into()), "see that one's remedy");
            results.push(
                MethodResult::new("elpd_diff", estimate, None).costing(results[0].evaluations + results[2].evaluations),
            );
            let series = vec![Series::new("", Mark::Points, (1..).zip(differences()).map(|(i, y)| [f64::from(i), y]))];
            exhibits.push(Exhibit::new("Second model minus first", "observation", "elpd", series));
            notes.push("elpd_diff is the second model minus the first: above 0, the second predicts better.".into());
        }
        let labels = (1..=count).map(|number| number.to_string()).collect();
        Ok(Findings {
            best: if self.second.is_some() { "elpd_diff" } else { "elpd_loo" },
            details: Some(Listing { name: "pointwise", header, labels, rows }),
            notes,
            exhibits,
            ..Findings::new(format!("Leave-one-out cross-validation on {count} observations"), results, &[])
        })
    }
}

impl LogLikelihoods {
    fn check(&self, count: usize) -> Result<(), InvalidOption> {
        let (own, draws) = (self.observations.len(), self.chains.iter().sum::<usize>());
        require(own == count && own > 0, "the number of observations", own, "above 0, and the same for both models")?;
        require(draws >= 2, "the number of draws", draws, "at least 2, with a row for each")?;
        let odd = self.observations.iter().find(|logs| logs.len() != draws).map(Vec::len);
        require(
            odd.is_none(),
            "an observation's number of draws",
            odd.unwrap_or(0),
            format_args!("the chains' {draws}"),
        )
    }
}

fn leave_out(log_likelihoods: &[f64], chains: &[usize]) -> Pointwise {
    let mut log_weights: Vec<f64> = log_likelihoods.iter().map(|log| -log).collect();
    let pareto_k = pareto_smooth(&mut log_weights).map_or(f64::NAN, |tail| tail.k);
    let terms = log_weights.iter().zip(log_likelihoods).map(|(log_weight, log)| log_weight + log);
    let (mut influences, log_terms) = shares(terms.collect());
    let (weights, log_total) = shares(log_weights);
    influences.iter_mut().zip(&weights).for_each(|(influence, weight)| *influence -= weight);
    let elpd = log_terms - log_total;
    let in_sample = shares(log_likelihoods.to_vec()).1 - (log_likelihoods.len() as f64).ln();
    let time = autocorrelation_time(&influences, chains);
    Pointwise {
        elpd,
        p_loo: in_sample - elpd,
        pareto_k,
        ess: kish_ess(1.0, weights.iter().map(|weight| weight * weight).sum()) / time,
        sampling_variance: time * influences.iter().map(|influence| influence * influence).sum::<f64>(),
    }
}

/// From logs, each value's share of their sum, and the log of that sum.
fn shares(mut values: Vec<f64>) -> (Vec<f64>, f64) {
    let top = values.iter().copied().fold(f64::NEG_INFINITY, f64::max);
    // A raw weight times its likelihood is the same at every draw, so most of those terms repeat the one before.
    let (mut log, mut plain, mut sum) = (top, 1.0, 0.0);
    for value in &mut values {
        if *value != log {
            (log, plain) = (*value, (*value - top).exp());
        }
        *value = plain;
        sum += plain;
    }
    values.iter_mut().for_each(|value| *value /= sum);
    (values, top + sum.ln())
}

/// A sum over the observations, which are themselves a sample.
fn total(terms: impl Iterator<Item = f64>) -> Estimate {
    let moments: Moments = terms.collect();
    let count = moments.count as f64;
    Estimate::new(count * moments.mean[0], (count * moments.variance()[0]).sqrt(), moments.count)
}

/// The Pareto k up to which so many draws give a sound estimate (Vehtari et al. 2024).
fn highest_k(draws: u64) -> f64 {
    (1.0 - (draws as f64).log10().recip()).min(0.7)
}

fn judge(mut estimate: Estimate, points: &[Pointwise], draws: u64) -> Estimate {
    estimate.pareto_k = points.iter().map(|point| point.pareto_k).filter(|k| !k.is_nan()).max_by(f64::total_cmp);
    estimate.ess = points.iter().map(|point| point.ess).fold(f64::INFINITY, f64::min);
    (estimate.weight_pareto_k, estimate.weight_ess) = (estimate.pareto_k, estimate.ess);
    let limit = highest_k(draws);
    let heavy: Vec<_> =
        (1..).zip(points).filter(|(_, point)| point.pareto_k > limit).map(|(i, _)| i.to_string()).collect();
    let named = heavy[..heavy.len().min(10)].join(", ") + if heavy.len() > 10 { ", ..." } else { "" };
    let cause = format!("Pareto k is above {limit:.2} for {} of the observations ({named})", heavy.len());
    let is_usable = heavy.len() <= points.len().div_ceil(20) && estimate.pareto_k < Some(1.0);
    let remedy = "refit the model without each of them, or use K-fold cross-validation";
    estimate.object(Verdict::graded(heavy.is_empty(), is_usable), Cause::Other(cause), remedy);
    let cause = format!("for some observation the draws are worth only {:.1} independent ones", estimate.ess);
    let remedy = "draw more, and check that the chains agree; give a second model's files after --versus";
    estimate.object(Verdict::of_ess(estimate.ess), Cause::Other(cause), remedy);
    estimate
}

fn shapes(name: &str, points: &[Pointwise], draws: u64) -> Exhibit {
    let (limit, last) = (highest_k(draws), points.len() as f64);
    let shapes =
        (1..).zip(points).map(|(i, point)| [f64::from(i), point.pareto_k]).filter(|point| point[1].is_finite());
    let series = vec![
        Series::new(name, Mark::Points, shapes),
        Series::new(format!("limit for {draws} draws"), Mark::Dashed, [[0.5, limit], [last + 0.5, limit]]),
    ];
    Exhibit::new("Pareto k of each observation", "observation", "Pareto k", series)
}
