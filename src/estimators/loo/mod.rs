//! Leave-one-out cross-validation by Pareto-smoothed importance sampling (Vehtari, Gelman and Gabry 2017).

mod observations;
mod pointwise;

use std::path::PathBuf;

use super::{Exhibit, Findings, InvalidOption, Listing, Mark, MethodResult, Series};
use crate::io::{Table, TableError};
use crate::mc::{Cause, Estimate, Moments, Verdict};
pub use observations::LogLikelihoods;
use pointwise::Pointwise;

/// Estimates a model's expected log predictive density (`elpd_loo`) and its effective number of parameters (`p_loo`).
/// With a second model it adds `elpd_loo_2`, `p_loo_2`, and `elpd_diff`: second minus first.
///
/// ```
/// use reweight::estimators::{LeaveOneOut, LogLikelihoods};
/// let first = LogLikelihoods::new(vec![vec![-1.0; 100], vec![-2.0; 100]], vec![100])?;
/// let findings = LeaveOneOut { first, second: None }.estimate()?;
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

impl LeaveOneOut {
    /// Reads the columns of `variable`. The `files` are chains of one model, except that a three-dimensional array is
    /// a model of its own, and so are CmdStan files of another program. Those of `versus` are the second model.
    pub fn open(files: &[PathBuf], versus: &[PathBuf], variable: &str) -> Result<Self, TableError> {
        let mut models: Vec<(String, LogLikelihoods)> = Vec::new();
        for (index, path) in files.iter().chain(versus).enumerate() {
            let mut table = Table::open_variable(path, variable)?;
            let (chains, observations) = (table.chains(), table.take_strided());
            if let Some(column) = observations.iter().find(|column| !column.is_finite()) {
                table.require(
                    &column.clone().packed(),
                    f64::is_finite,
                    "a log likelihood must be finite at every posterior draw",
                )?;
            }
            let model = match table.setting("model") {
                _ if !versus.is_empty() => (index < files.len()).to_string(),
                Some(program) => program.into(),
                None if table.is_stacked() => index.to_string(),
                None => String::new(),
            };
            if let Some(expected) = models.first().map(|first| first.1.observations())
                && expected != observations.len()
            {
                let found = observations.len();
                let message =
                    format!("it has {found} observations, but the first file has {expected}; fit the same data");
                return Err(table.error(None, message));
            }
            let known = models.iter().position(|known| known.0 == model).unwrap_or(models.len());
            if known == 2 {
                return Err(table.error(None, "it is a third model; compare two at a time"));
            }
            models.resize_with(models.len().max(known + 1), || (model.clone(), LogLikelihoods::default()));
            models[known].1.files.push((chains.iter().sum(), observations));
            models[known].1.chains.extend(chains);
        }
        let mut models = models.into_iter().map(|model| model.1);
        Ok(Self { first: models.next().unwrap_or_default(), second: models.next() })
    }

    /// The estimates, with each observation's figures as the details.
    pub fn estimate(&self) -> Result<Findings, InvalidOption> {
        let count = self.first.observations();
        let (mut results, mut exhibits, mut models) = (Vec::new(), Vec::new(), Vec::new());
        let (mut header, mut rows) = (vec!["observation".to_string()], vec![Vec::new(); count]);
        let names = [["elpd_loo", "p_loo", "pareto_k"], ["elpd_loo_2", "p_loo_2", "pareto_k_2"]];
        for (model, names) in [&self.first].into_iter().chain(&self.second).zip(names) {
            let points = model.leave_each_out(count)?;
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
