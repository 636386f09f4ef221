//! Bridge sampling and its two one-sided rivals, on samples that were drawn elsewhere.

use std::path::{Path, PathBuf};

use rayon::prelude::*;

use super::{OptimalBridge, optimal_bridge};
use crate::estimators::quantiles::Quantiles;
use crate::estimators::rows::Rows;
use crate::estimators::{Exhibit, Findings, Mark, MethodResult, Series};
use crate::io::{Column, Table, TableError};
use crate::mc::{Cause, Estimate, Verdict, Weighted, log_add_exp};

const CLOSE_THE_GAP: &str = "add densities between the two, and bridge each neighbouring pair";

/// Which columns of a file to read. `None` stands for the field's own name.
#[derive(Clone, Debug, Default)]
pub struct BridgeColumns {
    /// 0 or 1: the density that the row was drawn from.
    pub source: Option<String>,
    /// The unnormalized log density 0 at the row's sample.
    pub log_p0: Option<String>,
    /// The same of density 1.
    pub log_p1: Option<String>,
}

/// log p₁ - log p₀ at samples of each density, which may be the states of Markov chains in their order.
///
/// ```
/// use reweight::estimators::BridgeSamples;
/// let findings = BridgeSamples::new(vec![2.9, 3.0, 2.7], vec![3.1, 3.0, 3.3]).estimate();
/// assert!((findings.result("bridge").unwrap().estimate.value - 3.0).abs() < 1e-9);
/// ```
#[derive(Clone, Debug)]
pub struct BridgeSamples {
    from_0: Vec<f64>,
    from_1: Vec<f64>,
    rows: [Rows; 2],
}

impl BridgeSamples {
    /// From the differences at the samples of p₀, and at those of p₁.
    pub fn new(from_0: Vec<f64>, from_1: Vec<f64>) -> Self {
        Self { rows: [&from_0, &from_1].map(|set| Rows { lengths: vec![set.len()] }), from_0, from_1 }
    }

    /// Takes the samples as independent, whatever their order suggests.
    #[must_use]
    pub fn independent(self) -> Self {
        Self { rows: Default::default(), ..self }
    }

    /// Reads a table, or standard input for `-`.
    pub fn open(path: &Path, columns: &BridgeColumns) -> Result<Self, TableError> {
        Self::open_chains(&[path.into()], columns)
    }

    /// Reads several tables, each with a chain on either density or on both.
    pub fn open_chains(paths: &[PathBuf], columns: &BridgeColumns) -> Result<Self, TableError> {
        let mut all = Self::new(Vec::new(), Vec::new()).independent();
        for path in paths {
            let sets = Self::read(path, columns)?;
            for ((all, rows), set) in [&mut all.from_0, &mut all.from_1].into_iter().zip(&mut all.rows).zip(sets) {
                rows.lengths.push(set.len());
                all.extend(set);
            }
        }
        if let Some(absent) = [&all.from_0, &all.from_1].iter().position(|set| set.is_empty()) {
            let file = paths.iter().map(|path| path.display().to_string()).collect::<Vec<_>>().join(", ");
            let message = format!("no row has source {absent}; add some, or use `estimate weights` on one sample");
            return Err(TableError::Content { file, line: None, message });
        }
        Ok(all)
    }

    fn read(path: &Path, columns: &BridgeColumns) -> Result<[Vec<f64>; 2], TableError> {
        let wanted = [
            Column::required(&["source"], columns.source.as_deref(), "--source-column"),
            Column::required(&["log_p0"], columns.log_p0.as_deref(), "--log-p0-column"),
            Column::required(&["log_p1"], columns.log_p1.as_deref(), "--log-p1-column"),
        ];
        let mut table = Table::open(path, &wanted)?;
        let [source, log_p0, log_p1] = [0, 1, 2].map(|column| table.take(column).unwrap_or_default());
        table.require(&source, |s| s == 0.0 || s == 1.0, "the source must be 0 or 1; name the density it came from")?;
        let mut sets = [Vec::new(), Vec::new()];
        for (row, ((&source, &log_p0), &log_p1)) in source.iter().zip(&log_p0).zip(&log_p1).enumerate() {
            let (own, set) = if source == 0.0 { (log_p0, &mut sets[0]) } else { (log_p1, &mut sets[1]) };
            if log_p0.max(log_p1) == f64::INFINITY {
                return Err(table.error(Some(row), "a log density is +inf; correct the row"));
            }
            if own == f64::NEG_INFINITY {
                let message = format!("density {source} is zero here, so it cannot be the source; correct the row");
                return Err(table.error(Some(row), message));
            }
            set.push(log_p1 - log_p0);
        }
        Ok(sets)
    }

    /// log(Z₁/Z₀) by the optimal `bridge`, by weighting the samples of p₀ (`forward`), and those of p₁ (`reverse`).
    pub fn estimate(&self) -> Findings {
        let (n0, n1) = (self.from_0.len(), self.from_1.len());
        let solution = optimal_bridge(&self.from_0, &self.from_1);
        let rows = [self.rows[0].unless_sorted(&[&self.from_0]), self.rows[1].unless_sorted(&[&self.from_1])];
        let (bridge, time) = match &solution {
            Some(solution) => self.judge(solution, &rows),
            None => (Estimate::no_hits(f64::NAN, (n0 + n1) as u64).with_remedy(CLOSE_THE_GAP), 1.0),
        };
        let forward = one_sided(&self.from_0, &self.from_1, 1.0, &rows[0], &bridge);
        let reverse = one_sided(&self.from_1, &self.from_0, -1.0, &rows[1], &bridge);
        let results = vec![
            MethodResult::new("bridge", bridge, None).with("overlap", solution.map_or(0.0, |found| found.overlap)),
            MethodResult::new("forward", forward, None),
            MethodResult::new("reverse", reverse, None),
        ];
        let title = format!("log(Z1/Z0) from {n0} samples of density 0 and {n1} of density 1");
        let mut findings = Findings::new(title, results, &["forward", "reverse"]);
        findings.notes.extend(self.rows.iter().zip(&rows).find_map(|(given, judged)| given.note(judged, time)));
        findings.exhibits.push(self.histograms(solution.map(|found| found.log_ratio)));
        Findings { with_forest: true, ..findings }
    }

    /// The estimate, and the autocorrelation time that it allows for.
    fn judge(&self, solution: &OptimalBridge, rows: &[Rows; 2]) -> (Estimate, f64) {
        let &OptimalBridge { log_ratio, std_error, overlap, shared_samples, offset } = solution;
        let sides = [(&self.from_0, 1.0, &rows[0]), (&self.from_1, -1.0, &rows[1])];
        let [(first, first_time), (second, second_time)] = sides.map(|(differences, sign, rows)| {
            let log_terms: Vec<_> = differences.par_iter().map(|l| -log_add_exp(0.0, sign * (offset - l))).collect();
            let mean = Weighted::of(&log_terms, None).log_mean_weight();
            let time = rows.time(log_terms.iter().map(|log| (log - mean.value).exp()));
            (mean, time)
        });
        // Each side's time counts by its part in the variance.
        let share = 1.0 / (1.0 + (second.std_error / first.std_error).powi(2));
        let time = (second_time + share * (first_time - second_time)).max(1.0);
        let weaker = if first.ess < second.ess { &first } else { &second };
        let mut estimate = Estimate {
            ess: weaker.ess,
            weight_ess: weaker.ess,
            pareto_k: weaker.pareto_k,
            weight_pareto_k: weaker.pareto_k,
            ..Estimate::new(log_ratio, std_error, first.n + second.n)
        };
        let cause = format!("only about {shared_samples:.1} samples lie where the densities overlap");
        let (cause, remedy) = if overlap < 0.2 {
            (format!("the overlap is poor ({overlap:.2e}): {cause}"), CLOSE_THE_GAP)
        } else {
            (cause, "draw more samples of each")
        };
        estimate.object(Verdict::of_ess(shared_samples), Cause::Other(cause), remedy);

        // Either side's sum has the expectation of `shared_samples`, and a variance below it, if the labels are true.
        let own_sum = first.value.exp() * first.n as f64;
        if (own_sum - shared_samples).abs() > 5.0 * (time * (shared_samples + 1.0)).sqrt() {
            let cause = Cause::Other("the samples do not follow the densities that they are said to come from".into());
            let remedy = "check that source, log_p0 and log_p1 are not swapped, and that each sampler had converged";
            estimate.object(Verdict::Unreliable, cause, remedy);
        }
        (estimate.correlated(time), time)
    }

    /// The two histograms of the log ratio cross at the answer (Crooks 1999).
    fn histograms(&self, log_ratio: Option<f64>) -> Exhibit {
        let thinned = |set: &[f64]| -> Vec<f64> { set.iter().copied().step_by(set.len() / 50_000 + 1).collect() };
        let sets = [thinned(&self.from_0), thinned(&self.from_1)];
        let [low, high] = Quantiles::of(sets.iter().flatten().copied().filter(|l| l.is_finite())).at([0.01, 0.995]);
        let density =
            |(name, set): (&str, &Vec<f64>)| Series::density(name, Mark::Line, set, [low, high.max(low + 1e-3)], 60);
        let mut series: Vec<_> =
            ["samples of density 0", "samples of density 1"].into_iter().zip(&sets).map(density).collect();
        let top = series.iter().flat_map(|series| &series.points).fold(0.0, |top, point| point[1].max(top));
        series.extend(log_ratio.map(|x| Series::new("estimate", Mark::Dashed, [[x, 0.0], [x, top]])));
        Exhibit::new("The overlap: the curves cross at log(Z1/Z0)", "log p1 - log p0", "density", series)
    }
}

/// Importance sampling from `own` samples alone. The `others` only serve to expose it.
fn one_sided(own: &[f64], others: &[f64], sign: f64, rows: &Rows, bridge: &Estimate) -> Estimate {
    const REMEDY: &str = "use bridge";
    let log_weights: Vec<f64> = own.iter().map(|l| sign * l).collect();
    let mean = Weighted::of(&log_weights, None).log_mean_weight().with_remedy(REMEDY);
    let time = rows.time(log_weights.iter().map(|log| (log - mean.value).exp()));
    let mut estimate = mean.correlated(time);
    if sign < 0.0 {
        (estimate.value, estimate.ci95) = (-estimate.value, [-estimate.ci95[1], -estimate.ci95[0]]);
    }
    let unreachable = others.iter().filter(|&l| sign * l == f64::INFINITY).count();
    if unreachable > 0 {
        let cause =
            format!("{unreachable} samples of the other density lie where this one never draws, so it is biased");
        estimate.object(Verdict::Unreliable, Cause::Other(cause), REMEDY);
    } else if (estimate.value - bridge.value).abs() > 3.5 * estimate.std_error.hypot(bridge.std_error) + 1e-9 {
        let cause = Cause::Other("it is further from bridge than its error allows, so it misses large weights".into());
        estimate.object(Verdict::Unreliable, cause, REMEDY);
    }
    estimate
}
