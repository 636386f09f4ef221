//! Estimates from importance weights that were made elsewhere.

use std::path::{Path, PathBuf};

use super::options::require_within;
use super::rows::Rows;
use super::{Exhibit, Findings, InvalidOption, Mark, MethodResult, Series};
use crate::io::{Column, Doubles, Table, TableError};
use crate::mc::batch::{exp, widest};
use crate::mc::{Cause, Estimate, LogSum, Moments, Quantity, Screen, Sums, Verdict, Weighted, pareto_smooth};

const NAMES: [&str; 6] = ["log_weight", "log_weights", "log_w", "lw", "weight", "weights"];
const PLAIN_NAMES: [&str; 3] = ["weight", "weights", "normalized_weight"];

/// Which columns of a file hold the weights and f. `None` stands for the usual name.
#[derive(Clone, Debug, Default)]
pub struct WeightColumns {
    /// The weights: `log_weight`, or else `weight`.
    pub weight: Option<String>,
    /// The values of f: `f`, which may be absent.
    pub f: Option<String>,
    /// A column to subtract from the log weights, such as the proposal's log density.
    pub minus: Option<String>,
    /// Whether the weights are plain and not logs. Unless given, only a column called `weight` or `normalized_weight` is.
    pub plain: Option<bool>,
}

/// Log weights, and the values of f at the same samples.
///
/// ```
/// use reweight::estimators::WeightedSamples;
/// let samples = WeightedSamples::new(vec![-1.0, 0.0, 1.0, 2.0], Some(vec![-1.0, 0.0, 1.0, 2.0]));
/// let findings = samples.estimate(None)?;
/// assert!((findings.result("snis").unwrap().estimate.value - 1.49265).abs() < 1e-5);
/// # Ok::<(), reweight::estimators::InvalidOption>(())
/// ```
#[derive(Clone, Debug)]
pub struct WeightedSamples {
    log_weights: Doubles,
    f: Option<Doubles>,
    rows: Rows,
    /// How the file was understood.
    notes: Vec<String>,
}

impl WeightedSamples {
    /// `-inf` is a weight of zero, and counts. The samples may be the states of a Markov chain, in their order.
    ///
    /// # Panics
    /// If there is not one value of `f` for each weight.
    pub fn new(log_weights: Vec<f64>, f: Option<Vec<f64>>) -> Self {
        assert!(f.as_ref().is_none_or(|f| f.len() == log_weights.len()), "one value of f for each weight");
        Self::of_chain(log_weights.into(), f.map(Into::into))
    }

    fn of_chain(log_weights: Doubles, f: Option<Doubles>) -> Self {
        Self { rows: Rows { lengths: vec![log_weights.len()] }, log_weights, f, notes: Vec::new() }
    }

    /// Takes the samples as independent, whatever their order suggests.
    #[must_use]
    pub fn independent(self) -> Self {
        Self { rows: Rows::default(), ..self }
    }

    /// Reads a table for each chain.
    pub fn open_chains(paths: &[PathBuf], columns: &WeightColumns) -> Result<Self, TableError> {
        let mut all = Self { rows: Rows::default(), ..Self::new(Vec::new(), None) };
        for path in paths {
            let chain = Self::open(path, columns)?;
            if all.log_weights.is_empty() {
                all = chain;
            } else if all.f.is_some() == chain.f.is_some() {
                all.log_weights.to_mut().extend(&*chain.log_weights);
                all.f.iter_mut().zip(chain.f).for_each(|(all, more)| all.to_mut().extend(&*more));
                all.rows.lengths.extend(chain.rows.lengths);
            } else {
                let message = "only some of the files have a column `f`; give chains of one run".into();
                return Err(TableError::Content { file: path.display().to_string(), line: None, message });
            }
        }
        Ok(all)
    }

    /// Reads a table, or standard input for `-`.
    pub fn open(path: &Path, columns: &WeightColumns) -> Result<Self, TableError> {
        let only_subtracts = columns.minus.is_some() && columns.weight.is_none();
        let wanted = [
            Column { required: !only_subtracts, ..Column::required(&NAMES, columns.weight.as_deref(), "--column") },
            Column::optional(&["f", "f(x)"], columns.f.as_deref(), "--f-column"),
            Column::optional(&[], columns.minus.as_deref(), "--minus-column"),
        ];
        let mut table = Table::open(path, &wanted)?;
        let (weights, f, minus) = (table.take_doubles(0), table.take_doubles(1), table.take(2));
        let mut log_weights = weights.unwrap_or_else(|| vec![0.0; minus.as_ref().map_or(0, Vec::len)].into());

        let is_plain = columns.plain.unwrap_or(table.is_called(0, &PLAIN_NAMES));
        let mut notes = Vec::new();
        if is_plain {
            table.require(
                &log_weights,
                |w| w >= 0.0,
                "a plain weight cannot be negative; if these are logs, add --log",
            )?;
            log_weights.to_mut().iter_mut().for_each(|w| *w = w.ln());
        } else if columns.plain.is_none() && !table.is_called(0, &NAMES) && minus.is_none() {
            notes.push("The weights were read as logs; if they are plain weights, add --plain.".into());
        }
        if let Some(minus) = minus {
            log_weights.to_mut().iter_mut().zip(minus).for_each(|(log_weight, minus)| *log_weight -= minus);
        }
        if !log_weights.are_finite() {
            table.require(&log_weights, |log| log < f64::INFINITY, "the weight is infinite; keep weights as logs")?;
        }
        if table.is_called(2, &["lp_approx__"]) && is_resampled(&table, &log_weights) {
            let message = "Pathfinder has already resampled these draws by their weights, so weighting them again is \
                           wrong; average them as they are, or run it again with psis_resample=0";
            return Err(table.error(None, message));
        }
        let unbounded = f.iter().filter(|f| !f.are_finite()).flat_map(|f| f.iter());
        let endless = unbounded.zip(&*log_weights).position(|(f, w)| f.is_infinite() && w.is_finite());
        if endless.is_some() {
            return Err(table.error(endless, "f is infinite, so it has no mean; correct the row"));
        }
        if let (None, Some(unused)) = (&f, table.unused()) {
            notes.push(format!("To average one of {unused}, name it with --f-column."));
        }
        Ok(Self { notes, ..Self::of_chain(log_weights, f) })
    }

    /// The values of f.
    pub fn f(&self) -> Option<&[f64]> {
        self.f.as_deref()
    }

    /// The log weights after Pareto smoothing, in their order and on their scale.
    pub fn smoothed(&self) -> Vec<f64> {
        let mut smoothed = self.log_weights.to_vec();
        pareto_smooth(&mut smoothed);
        smoothed
    }

    /// `is`, `snis`, `psis` and `log_mean_weight`, and for a `group_size` the bound `iwae`.
    ///
    /// Without f there is no `snis`, and `is` and `psis` are the mean of the raw and of the smoothed weights.
    pub fn estimate(&self, group_size: Option<u64>) -> Result<Findings, InvalidOption> {
        let n = self.log_weights.len() as u64;
        group_size.map(|size| require_within("--group-size", size, 1, n)).transpose()?;
        let raw = Weighted::of(&self.log_weights, self.f());
        let rows = self.rows.unless_sorted(&[&self.log_weights, self.f().unwrap_or_default()]);
        let [of_weights, of_terms, of_ratio] = self.times(&rows, raw.log_mean_weight().value, raw.ratio().value);
        let (plain, log_mean) = (raw.mean().correlated(of_terms), raw.log_mean_weight().correlated(of_weights));

        // Smoothing hides the tail that it was fitted to, so the raw weights are judged.
        let (judged, psis) = if self.f.is_some() {
            (raw.ratio().correlated(of_ratio), raw.smoothed_ratio().correlated(of_ratio))
        } else {
            (plain.clone(), raw.smoothed_mean().correlated(of_weights))
        };
        let Estimate { pareto_k, weight_pareto_k, .. } = judged;
        let psis = Estimate { pareto_k, weight_pareto_k, reasons: judged.reasons.clone(), ..psis };

        // Nothing in a file says that its weights are normalized, which `is` takes on trust.
        let allowance = if log_mean.verdict() == Verdict::Ok { 4.0 * log_mean.std_error + 1e-6 } else { 50.0 };
        let is_unnormalized = log_mean.value.is_finite() && log_mean.value.abs() > allowance;
        let passed_over: &[&str] = match self.f {
            None => &["is", "psis", "iwae"],
            Some(_) if is_unnormalized || plain.verdict() >= judged.verdict() => &["is", "log_mean_weight", "iwae"],
            Some(_) => &["log_mean_weight", "iwae"],
        };

        let mut results = vec![MethodResult::new("is", plain, None)];
        results.extend(self.f.is_some().then(|| MethodResult::new("snis", judged, None)));
        results.push(MethodResult::new("psis", psis, None));
        results.push(MethodResult::new("log_mean_weight", log_mean, None));
        results
            .extend(group_size.map(|size| MethodResult::new("iwae", self.iwae(size as usize, &rows), None).costing(n)));

        let what = if self.f.is_some() { "The mean of f under" } else { "The mean of" };
        let mut findings = Findings::new(format!("{what} {n} importance weights"), results, passed_over);
        findings.notes.clone_from(&self.notes);
        findings.notes.extend(self.rows.note(&rows, of_weights.max(of_terms).max(of_ratio)));
        if self.f.is_none() {
            findings.notes.push("With no f, is and psis are the mean of the raw and of the smoothed weights.".into());
        } else if is_unnormalized {
            findings.notes.push("The weights do not average 1, so is estimates Z times the mean of f.".into());
        }
        if let Some(rest) = group_size.map(|size| n % size).filter(|&rest| rest > 0) {
            findings.notes.push(format!("The last {rest} rows fill no group, so iwae leaves them out."));
        }
        findings.exhibits = self.exhibits(&raw);
        Ok(findings)
    }

    /// The autocorrelation times of w, of w·f, and of w·(f - `mean`), on which a ratio's error depends.
    fn times(&self, rows: &Rows, log_mean_weight: f64, mean: f64) -> [f64; 3] {
        const BLOCK: usize = 1024;
        let weight = |log: f64| exp(log - log_mean_weight);
        let term = |w: f64, f: f64, centre: f64| if w > 0.0 { w * (f - centre) } else { 0.0 };
        // Most rows are independent, and to find that out no series need be kept.
        let (mut screens, mut buffers) = (<[Screen; 3]>::default(), [[0.0; BLOCK]; 2]);
        widest!(for (block, logs) in self.log_weights.chunks(BLOCK).enumerate() {
            let [weights, terms] = buffers.each_mut().map(|buffer| &mut buffer[..logs.len()]);
            weights.iter_mut().zip(logs).for_each(|(w, &log)| *w = weight(log));
            screens[0].push(weights);
            let Some(f) = self.f() else { continue };
            for (screen, centre) in screens[1..].iter_mut().zip([0.0, mean]) {
                terms
                    .iter_mut()
                    .zip(&*weights)
                    .zip(&f[block * BLOCK..])
                    .for_each(|((y, &w), &f)| *y = term(w, f, centre));
                screen.push(terms);
            }
        });
        let weights = || self.log_weights.iter().map(|&log| weight(log));
        let of_weights = if screens[0].passes() { 1.0 } else { rows.time(weights()) };
        let Some(f) = self.f() else { return [of_weights; 3] };
        let about = |screen: &Screen, centre: f64| {
            if screen.passes() { 1.0 } else { rows.time(weights().zip(f).map(|(w, &f)| term(w, f, centre))) }
        };
        [of_weights, about(&screens[1], 0.0), about(&screens[2], mean)]
    }

    /// The importance-weighted bound on log Z (Burda et al. 2016): the mean over groups of their log mean weight.
    fn iwae(&self, size: usize, rows: &Rows) -> Estimate {
        let log_mean = |group: &[f64]| LogSum::of(group.iter().copied()) - (size as f64).ln();
        let each = self.log_weights.chunks_exact(size).map(log_mean);
        let bounds: Moments = each.clone().collect();
        let groups = Rows { lengths: rows.lengths.iter().take(1).map(|_| bounds.count as usize).collect() };
        let mut estimate = Estimate::new(bounds.mean[0], bounds.variance_of_mean()[0].sqrt(), bounds.count)
            .correlated(groups.time(each));
        if !bounds.mean[0].is_finite() {
            (estimate.value, estimate.reasons) = (f64::NEG_INFINITY, Vec::new());
            let cause = Cause::Other("a group has only weights of zero, so the bound is -inf".into());
            estimate.object(Verdict::Unreliable, cause, "raise --group-size");
        } else {
            let cause = Cause::Other(format!("the rows make only {} groups", bounds.count));
            estimate.object(Verdict::of_ess(bounds.count as f64), cause, "lower --group-size, or add rows");
        }
        estimate
    }

    fn exhibits(&self, raw: &Weighted) -> Vec<Exhibit> {
        let running = if self.f.is_some() {
            Exhibit::running("mean of f", vec![Series::running("snis", raw, Sums::ratio)], None)
        } else {
            Exhibit::running(
                "log mean weight",
                vec![Series::running("log_mean_weight", raw, Sums::log_mean_weight)],
                None,
            )
        };
        let sketch = raw.sketch_of(Quantity::Weights);
        let log_total = raw.log_mean_weight().value + (self.log_weights.len() as f64).ln();
        let ranked = sketch.iter().rev().take_while(|(_, count)| *count == 1.0).zip(1..=1000);
        let shares = ranked.map(|((log, _), rank)| [f64::from(rank), (log - log_total).exp()]);
        let title = "The largest weights: a Pareto tail falls with slope -k";
        let tail =
            Exhibit::new(title, "rank", "share of the sum", vec![Series::new("raw weights", Mark::Points, shares)]);
        vec![
            running,
            Exhibit::histogram_of("The weights that are not 0", "w", &sketch),
            Exhibit { log: [true; 2], ..tail },
        ]
    }
}

/// Whether Pathfinder's file says that it resampled or, where it is silent, repeats draws as only resampling does.
fn is_resampled(table: &Table, log_weights: &[f64]) -> bool {
    if table.setting("psis_resample").is_some_and(|value| matches!(value, "0" | "false")) {
        return false;
    }
    let mut sorted = log_weights.to_vec();
    sorted.sort_unstable_by(f64::total_cmp);
    sorted.dedup();
    (table.setting("method") == Some("pathfinder") && table.setting("num_paths") != Some("1"))
        || 5 * sorted.len() < 4 * log_weights.len()
}
