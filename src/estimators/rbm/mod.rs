//! The partition function of a restricted Boltzmann machine, and the likelihoods that need it.

mod chains;
mod log_z;
mod model;
#[cfg(test)]
mod tests;
mod track;
mod train;

pub use model::{Rbm, RbmError};

use super::options::{require, require_within};
use super::{Exhibit, Findings, Mark, MethodResult, Series};
use crate::io::Matrix;
use crate::mc::{Cause, Estimate, Moments, Sums, Verdict, Weighted, hash, stream};
use chains::{Chains, LANES, Tempered};

/// Training keeps the model of every step, for tracking.
const MAX_TRAINING_PARAMETERS: usize = 100_000_000;

/// Finds log Z of one model (`exact`, `ais`, `log_likelihood`, `tracked`), or compares two (`log_z_ratio`,
/// `log_likelihood_difference`). With no model it trains one.
///
/// ```
/// use reweight::estimators::{PartitionFunction, Rbm};
/// let model = Rbm::new(&[vec![2.0], vec![-1.0]], vec![0.5, 0.0], vec![-1.0])?;
/// let findings = PartitionFunction { models: vec![model], ..PartitionFunction::default() }.run(0)?;
/// let ais = findings.result("ais").unwrap();
/// assert!((ais.estimate.value - ais.truth.unwrap()).abs() < 0.01);
/// # Ok::<(), reweight::estimators::RbmError>(())
/// ```
#[derive(Clone, Debug)]
pub struct PartitionFunction {
    /// None, one or two.
    pub models: Vec<Rbm>,
    /// Test rows of 0 and 1. With no model, the first four fifths are trained on; with neither, bars are generated.
    pub data: Option<Matrix>,
    /// The runs of AIS.
    pub n: u64,
    /// The rungs of each.
    pub rungs: u64,
    /// Whether to enumerate where a layer is small enough.
    pub exact: bool,
    /// Whether to follow log Z through training.
    pub track: bool,
    /// The hidden units of a trained model.
    pub hidden: usize,
    /// Its updates.
    pub steps: usize,
}

impl Default for PartitionFunction {
    fn default() -> Self {
        Self { models: Vec::new(), data: None, n: 400, rungs: 1000, exact: true, track: false, hidden: 12, steps: 1000 }
    }
}

/// What is known of one model's log Z.
struct Normalizer {
    exact: Option<f64>,
    /// The units of the smaller layer.
    units: usize,
    ais: MethodResult,
    weights: Weighted,
}

impl Normalizer {
    /// The exact value where there is one, else the estimate.
    fn best(&self) -> MethodResult {
        self.exact.map_or_else(
            || self.ais.clone(),
            |value| {
                // Summing millions of terms leaves this much rounding.
                let ci95 = [-1e-11, 1e-11].map(|rounding| value + rounding * value.abs().max(1.0));
                MethodResult::new(
                    "exact",
                    Estimate { ci95, n: 1 << self.units, ..Estimate::new(value, 0.0, 2) },
                    self.exact,
                )
            },
        )
    }
}

impl PartitionFunction {
    /// Runs the experiment.
    pub fn run(&self, seed: u64) -> Result<Findings, RbmError> {
        require_within("-n", self.n, 2, 100_000_000)?;
        require_within("--rungs", self.rungs, 1, 100_000_000)?;
        require(
            !self.track || self.models.is_empty(),
            "--track",
            "given with a model",
            "left out, as it follows training",
        )?;
        self.check_data()?;
        match &self.models[..] {
            [] => self.trained(seed),
            [model] => Ok(self.single(model, self.data.as_ref(), seed)),
            [first, second] => Ok(self.compare([first, second], seed)),
            _ => Err(RbmError::Mismatch("at most two models can be compared; give one or two".into())),
        }
    }

    fn check_data(&self) -> Result<(), RbmError> {
        let Some(Matrix { columns, values }) = &self.data else { return Ok(()) };
        let least = if self.models.is_empty() { 5 } else { 1 };
        let fault = if *columns == 0 || values.len() < least * columns || values.len() % columns != 0 {
            format!("the data has too few rows; give at least {least}")
        } else if let Some([visible, _]) = self.models.iter().map(Rbm::size).find(|size| size[0] != *columns) {
            format!("the data has {columns} columns, but a model has {visible} visible units; give one column for each")
        } else if let Some(i) = values.iter().position(|&value| value != 0.0 && value != 1.0) {
            format!(
                "data row {}, column {} is {}; threshold the data to 0 and 1",
                i / columns + 1,
                i % columns + 1,
                values[i]
            )
        } else {
            return Ok(());
        };
        Err(RbmError::Mismatch(fault))
    }

    fn normalizer(&self, model: &Rbm, seed: u64) -> Normalizer {
        let (exact, (weights, sweeps)) =
            (self.exact.then(|| model.exact_log_z()).flatten(), model.anneal(self.n, self.rungs, seed));
        let mut estimate = weights.log_mean_weight().with_remedy("add --rungs, or raise -n");
        check_against_exact(&mut estimate, exact, "add --rungs, since the runs miss a mode");
        Normalizer {
            exact,
            units: model.size()[0].min(model.size()[1]),
            ais: MethodResult::new("ais", estimate, exact).costing(sweeps),
            weights,
        }
    }

    fn single(&self, model: &Rbm, data: Option<&Matrix>, seed: u64) -> Findings {
        let (log_z, [visible, hidden]) = (self.normalizer(model, seed), model.size());
        let exact = log_z.exact.map(|_| log_z.best());
        let likelihood = data.map(|data| likelihood("log_likelihood", log_densities(model, data), &log_z.best()));
        let results = exact.into_iter().chain([log_z.ais.clone()]).chain(likelihood).collect();
        let title = format!("log Z of an RBM with {visible} visible and {hidden} hidden units");
        let mut findings = Findings::new(title, results, &["log_likelihood"]);
        findings.notes.extend(data.map(|_| LIKELIHOOD_NOTE.into()));
        findings.exhibits = vec![
            Exhibit::running("log Z", vec![Series::running("ais", &log_z.weights, Sums::log_mean_weight)], log_z.exact),
            Exhibit::histogram("Histogram of the weights (ais)", "w", &log_z.weights),
        ];
        findings
    }

    /// Second minus first. The likelihoods differ by unnormalized terms and the ratio of the two Z alone.
    fn compare(&self, models: [&Rbm; 2], seed: u64) -> Findings {
        let sides = [0, 1].map(|side| self.normalizer(models[side], hash(seed, side as u64)));
        let annealed = difference(&sides[0].ais, &sides[1].ais).estimate;
        let ratio = difference(&sides[0].best(), &sides[1].best());
        let gain = self.data.as_ref().map(|data| {
            let rows = log_densities(models[1], data).zip(log_densities(models[0], data));
            likelihood("log_likelihood_difference", rows.map(|(second, first)| second - first), &ratio)
        });
        let ratio = ratio.with("by_ais", annealed.value).with("by_ais_std_error", annealed.std_error);
        let results = [ratio].into_iter().chain(gain).collect();
        let mut findings = Findings::new("The second RBM minus the first", results, &["log_likelihood_difference"]);
        for (name, side) in ["first", "second"].into_iter().zip(&sides) {
            let best = side.best();
            findings.notes.push(format!("The {name} has log Z = {:.4} ({}).", best.estimate.value, best.method));
            let running = vec![Series::running("ais", &side.weights, Sums::log_mean_weight)];
            findings.exhibits.push(Exhibit::running(&format!("log Z of the {name}"), running, side.exact));
        }
        findings.notes.extend(self.data.as_ref().map(|_| LIKELIHOOD_NOTE.into()));
        findings
    }

    fn trained(&self, seed: u64) -> Result<Findings, RbmError> {
        let mut random = stream(seed, &[3]);
        let mut training = self.data.clone().unwrap_or_else(|| train::bars(2500, &mut random));
        let (columns, rows) = (training.columns, training.values.len() / training.columns);
        let test = Matrix { columns, values: training.values.split_off(rows * 4 / 5 * columns) };
        require_within("--hidden", self.hidden, 1, 10_000)?;
        require_within("--steps", self.steps, 1, MAX_TRAINING_PARAMETERS / ((columns + 4) * (self.hidden + 4)))?;
        let path = train::train(&training, self.hidden, self.steps, &mut random);

        let mut findings = self.single(&path[self.steps], Some(&test), seed);
        findings.title +=
            if self.data.is_some() { ", trained on the first 80% of the data" } else { ", trained on bars" };
        if self.track {
            let (curve, sweeps) = track::track(&path, seed);
            let stride = self.steps.div_ceil(if self.hidden.min(columns) <= 16 { 40 } else { 8 });
            let checked = (0..self.steps).step_by(stride).chain([self.steps]).filter(|_| self.exact);
            let exact: Vec<_> = checked.filter_map(|step| Some((step, path[step].exact_log_z()?))).collect();
            let (mut last, truth) = (curve[self.steps].clone(), exact.last().map(|point| point.1));
            check_against_exact(&mut last, truth, "use ais, since the chains lag behind the training");
            let squares: f64 = exact.iter().map(|&(step, log_z)| (curve[step].value - log_z).powi(2)).sum();
            let result = MethodResult::new("tracked", last, truth).costing(sweeps);
            findings.results.push(result.with("curve_rmse", (squares / exact.len() as f64).sqrt()));
            findings.exhibits.splice(0..0, tracking_exhibits(&curve, &exact));
        }
        Ok(findings)
    }
}

const LIKELIHOOD_NOTE: &str =
    "A likelihood is a mean over the test rows. Its std error is that of log Z; row_std_error is that of the rows.";

/// The unnormalized log probability of each row.
fn log_densities<'a>(model: &'a Rbm, data: &'a Matrix) -> impl Iterator<Item = f64> + 'a {
    let (rows, whole) = (data.values.len() / data.columns, Tempered { model, base: &model.visible_bias, beta: 1.0 });
    let block = move |first: usize| train::states(data, std::array::from_fn(|lane| (first + lane).min(rows - 1)));
    (0..rows).step_by(LANES).flat_map(move |first| whole.log_density(&Chains::at(model, block(first)))).take(rows)
}

/// The mean of the rows' unnormalized terms, less `log_z`, whose error and verdict it takes over.
fn likelihood(method: &'static str, rows: impl Iterator<Item = f64>, log_z: &MethodResult) -> MethodResult {
    let rows: Moments = rows.collect();
    let ([mean], [low, high]) = (rows.mean, log_z.estimate.ci95);
    let estimate = Estimate {
        value: mean - log_z.estimate.value,
        ci95: [mean - high, mean - low],
        n: rows.count,
        ..log_z.estimate.clone()
    };
    let result = MethodResult::new(method, estimate, log_z.truth.map(|log_z| mean - log_z));
    result.costing(rows.count + log_z.evaluations).with("row_std_error", rows.variance_of_mean()[0].sqrt())
}

/// Of independent estimates, with the diagnostics of the worse.
fn difference(first: &MethodResult, second: &MethodResult) -> MethodResult {
    let (a, b) = (&first.estimate, &second.estimate);
    let (value, half) = (b.value - a.value, (a.ci95[1] - a.value).hypot(b.ci95[1] - b.value));
    let worst_k = a.pareto_k.into_iter().chain(b.pareto_k).reduce(f64::max);
    let estimate = Estimate {
        ci95: [value - half, value + half],
        n: a.n + b.n,
        ess: a.ess.min(b.ess),
        weight_ess: a.ess.min(b.ess),
        pareto_k: worst_k,
        weight_pareto_k: worst_k,
        reasons: [a.reasons.clone(), b.reasons.clone()].concat(),
        ..Estimate::new(value, a.std_error.hypot(b.std_error), 2)
    };
    let truth = first.truth.zip(second.truth).map(|(first, second)| second - first);
    MethodResult::new("log_z_ratio", estimate, truth).costing(first.evaluations + second.evaluations)
}

fn check_against_exact(estimate: &mut Estimate, exact: Option<f64>, remedy: &'static str) {
    if exact.is_some_and(|exact| (estimate.value - exact).abs() > 5.0 * estimate.std_error + 1e-9) {
        estimate.object(
            Verdict::Unreliable,
            Cause::Other("it is more than 5 standard errors from the exact value".into()),
            remedy,
        );
    }
}

fn tracking_exhibits(curve: &[Estimate], exact: &[(usize, f64)]) -> Vec<Exhibit> {
    let tracked =
        curve.iter().enumerate().step_by(curve.len().div_ceil(500)).map(|(step, at)| (step as f64, at.clone()));
    let mut series = vec![Series::estimates("tracked", Mark::Line, tracked)];
    series.extend(
        (!exact.is_empty()).then(|| Series::new("exact", Mark::Points, exact.iter().map(|&(x, y)| [x as f64, y]))),
    );
    let error = |&(step, log_z): &(usize, f64)| {
        (step as f64, Estimate::new(curve[step].value - log_z, curve[step].std_error, curve[step].n))
    };
    let errors = vec![Series::estimates("tracked", Mark::Points, exact.iter().map(error))];
    let errors =
        Exhibit { truth: Some(0.0), ..Exhibit::new("The error of tracking", "update", "tracked - exact", errors) };
    [Exhibit::new("log Z through training", "update", "log Z", series)]
        .into_iter()
        .chain((!exact.is_empty()).then_some(errors))
        .collect()
}
