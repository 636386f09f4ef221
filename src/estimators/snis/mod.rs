//! Expectations under a density that is known only up to a constant.

mod family;
#[cfg(test)]
mod tests;
mod typed;

use super::normal::LOG_SQRT_TAU;
use super::options::{require, require_samples, require_within};
use super::target::{Target, TargetError};
use super::tuning::{Fitted, Fringe, MIN_EVALUATIONS, Particles, Path, Tuning, effective_count, fit_mixture};
use super::{Exhibit, Findings, Mark, MethodResult, Series};
use crate::formula::Formula;
use crate::mc::{
    Cause, Density, Estimate, LogDensity, LogSum, Proposal, Stream, Sums, Verdict, Weighted, stream, weight,
};
use typed::Typed;

type Points<'a> = dyn Proposal<Point = Vec<f64>, Density = LogDensity, Source = Stream> + Sync + 'a;

const DEFAULT_SAMPLES: u64 = 100_000;
/// The share of a fitted proposal that goes where f strays from its mean.
const SHARE_FOR_F: f64 = 0.3;

/// Estimates E\[f\] by plain (`is`), self-normalized (`snis`) and Pareto-smoothed (`psis`) importance sampling, and
/// the target's normalizer (`log_z`), all from one set of draws.
///
/// ```
/// use reweight::estimators::Snis;
/// let (log_target, f) = ("if(x > 0, 2*log(x) - x, -inf)".parse()?, "x".parse()?);
/// let findings = Snis { log_target: Some(log_target), f: Some(f), ..Snis::default() }.run(0)?;
/// assert!((findings.result("snis").unwrap().estimate.value - 3.0).abs() < 0.03);
/// # Ok::<(), Box<dyn std::error::Error>>(())
/// ```
#[derive(Clone, Debug, Default)]
pub struct Snis {
    /// The log of the target; -x²/2 + x in each coordinate unless given.
    pub log_target: Option<Formula>,
    /// What is averaged; x1 unless given.
    pub f: Option<Formula>,
    /// The number of variables; the highest in the formulas unless given.
    pub dimension: Option<usize>,
    /// The proposal, such as `t(4, 0, 2)`, or `fit`. Unless given it is fitted, or N(0, I) for the default target.
    pub proposal: Option<String>,
    /// A factor on the target.
    pub constant: Option<f64>,
    /// The number of draws; 100,000 or what the evaluations allow unless given.
    pub n: Option<u64>,
    /// The cap on calls of the target, tuning included.
    pub evaluations: Option<u64>,
}

/// A proposal, and what choosing and checking it took and showed.
struct Chosen {
    proposal: Box<Points<'static>>,
    name: String,
    evaluations: u64,
    tuning: Option<Tuning>,
    /// The log of the target's mass where the proposal never goes.
    log_missed: f64,
}

impl Snis {
    /// Runs the experiment.
    pub fn run(&self, seed: u64) -> Result<Findings, TargetError> {
        let used = self.log_target.iter().chain(&self.f).map(Formula::dimension).max();
        let dimension = self.dimension.unwrap_or(used.unwrap_or(1).max(1));
        let built_in = |text: String| text.parse::<Formula>().expect("the built-in formulas are well formed");
        let f = self.f.clone().unwrap_or_else(|| built_in("x".into()));
        Target::new(&f, dimension)?;
        let shifted = || (1..=dimension).map(|i| format!("x{i} - x{i}^2/2")).collect::<Vec<_>>().join(" + ");
        let log_target = self.log_target.clone().unwrap_or_else(|| built_in(shifted()));
        let target = Target::new(&log_target, dimension)?;
        let constant = self.constant.unwrap_or(1.0);
        require(constant > 0.0 && constant.is_finite(), "--constant", constant, "a finite number above 0")?;
        require_samples(self.n.unwrap_or(2))?;
        require_within("--evaluations", self.evaluations.unwrap_or(4), 4, 100_000_000_000)?;

        let chosen = self.choose(target, &f, seed)?;
        let left = self.evaluations.map(|cap| cap - chosen.evaluations);
        let n = self.n.into_iter().chain(left).min().unwrap_or(DEFAULT_SAMPLES);
        let weighted = Weighted::sample(n, seed, 0, |stream, log_weights, values| {
            let (points, pdfs) = draw(&*chosen.proposal, dimension, log_weights.len(), stream);
            target.evaluate(&points, &mut log_weights[..pdfs.len()])?;
            log_weights[pdfs.len()..].fill(f64::NEG_INFINITY);
            for (log, pdf) in log_weights.iter_mut().zip(pdfs) {
                *log = weight(LogDensity(*log + constant.ln()), pdf).0;
            }
            evaluate_where_weighted(&f, &points, dimension, log_weights, values)
        })?;

        let is_default = self.log_target.is_none();
        let truth = (is_default && matches!(f.to_string().trim(), "x" | "x1")).then_some(1.0);
        let log_z_truth = is_default.then(|| dimension as f64 * (0.5 + LOG_SQRT_TAU) + constant.ln());
        let log_z = weighted.log_mean_weight();
        let mut results = vec![
            MethodResult::new("is", plain(&weighted, &log_z), truth),
            MethodResult::new("snis", weighted.ratio(), truth),
            MethodResult::new("psis", weighted.smoothed_ratio(), truth),
            MethodResult::new("log_z", log_z.clone(), log_z_truth),
        ];
        for result in &mut results {
            result.evaluations += chosen.evaluations;
            chosen.check(&mut result.estimate, log_z.value - constant.ln());
        }

        // Smoothing trades a little bias for less variance, which pays only where the tail is heavy.
        let passed_over: &[_] = if log_z.reasons.is_empty() { &["is", "psis", "log_z"] } else { &["is", "log_z"] };
        let mut findings =
            Findings::new(format!("E[{f}] under an unnormalized target, from {}", chosen.name), results, passed_over);
        let running = vec![Series::running("snis", &weighted, Sums::ratio)];
        findings.exhibits.extend(densities(target, &*chosen.proposal, log_z.value - constant.ln(), seed));
        findings.exhibits.push(Exhibit::running("E[f]", running, truth));
        findings.exhibits.push(Exhibit::histogram("Histogram of the terms", "|w·f|", &weighted));
        Ok(findings)
    }

    fn choose(&self, target: Target<'_>, f: &Formula, seed: u64) -> Result<Chosen, TargetError> {
        let default = if self.log_target.is_some() { "fit" } else { "normal(0, 1)" };
        let text = self.proposal.as_deref().unwrap_or(default).trim();
        if text.eq_ignore_ascii_case("fit") {
            target.require_proper()?;
            let cap = self.evaluations.unwrap_or(200_000 * target.dimension.min(5) as u64);
            require(
                cap >= MIN_EVALUATIONS,
                "--evaluations",
                cap,
                format_args!("at least {MIN_EVALUATIONS} to fit a proposal"),
            )?;
            let tuning = Tuning::new(target, (cap / 2).min(2_000_000), seed)?;
            let (fitted, spent) = leaning_to_f(&tuning, target, f, (cap / 10).min(10_000), seed)?;
            let name = format!("a fitted mixture of {}", fitted.components.len());
            let (evaluations, log_missed) = (tuning.evaluations + spent, f64::NEG_INFINITY);
            return Ok(Chosen { proposal: Box::new(fitted), name, evaluations, tuning: Some(tuning), log_missed });
        }
        let typed = Typed::parse(text, target.dimension)?;
        let probes = if typed.has_edges() { self.evaluations.map_or(4000, |cap| (cap / 10).min(4000)) } else { 0 };
        let (points, pdfs) = draw(&typed.opened(), target.dimension, probes as usize, &mut stream(seed, &[1]));
        let mut logs = vec![0.0; pdfs.len()];
        target.probe(&points, &mut logs);
        let probed = points.chunks(target.dimension).zip(logs.into_iter().zip(pdfs));
        let outside = probed.filter(|(x, _)| typed.pdf(&x.to_vec()) == LogDensity::ZERO);
        let log_missed =
            LogSum::of(outside.map(|(_, (log, pdf))| weight(LogDensity(log), pdf).0)) - (probes.max(1) as f64).ln();
        Ok(Chosen { proposal: Box::new(typed), name: text.into(), evaluations: probes, tuning: None, log_missed })
    }
}

impl Chosen {
    /// Adds the objections that no weight can reveal.
    fn check(&self, estimate: &mut Estimate, log_z: f64) {
        if let Some(tuning) = &self.tuning {
            tuning.check_arrival(estimate);
        }
        let missed = 1.0 / (1.0 + (log_z - self.log_missed).exp());
        let cause = format!("about {:.2}% of the target's mass lies where the proposal never goes", 100.0 * missed);
        let remedy = "use a proposal that covers it, or cut the target off as in if(x > 0, ..., -inf)";
        let harmless = missed.is_nan() || missed < 0.1 / (estimate.n as f64).sqrt();
        estimate.object(Verdict::graded(harmless, missed < 0.01), Cause::Other(cause), remedy);
    }
}

/// Plain importance sampling, which is right only for a normalized target.
fn plain(weighted: &Weighted, log_z: &Estimate) -> Estimate {
    let mut estimate = weighted.mean();
    if log_z.value.abs() > 4.0 * log_z.std_error + 1e-9 && log_z.verdict() != Verdict::Unreliable {
        let cause =
            format!("the target is not normalized (log Z = {:.3}), so this is Z times the expectation", log_z.value);
        estimate.object(Verdict::Unreliable, Cause::Other(cause), "use snis, in which the constant cancels");
    }
    estimate
}

/// The points of `count` draws, one after another, and their densities. Failed draws are left out.
fn draw(proposal: &Points<'_>, dimension: usize, count: usize, stream: &mut Stream) -> (Vec<f64>, Vec<LogDensity>) {
    let (mut points, mut pdfs) = (Vec::with_capacity(count * dimension), Vec::with_capacity(count));
    for sample in (0..count).filter_map(|_| proposal.sample(stream)) {
        points.extend(sample.x);
        pdfs.push(sample.pdf);
    }
    (points, pdfs)
}

/// Outside the target's support f need not be defined, so it is not asked there.
fn evaluate_where_weighted(
    f: &Formula,
    points: &[f64],
    dimension: usize,
    log_weights: &[f64],
    values: &mut [f64],
) -> Result<(), TargetError> {
    let weighted = || (0..log_weights.len()).filter(|&i| log_weights[i] > f64::NEG_INFINITY);
    let point = |i: usize| &points[i * dimension..][..dimension];
    let inside: Vec<f64> = weighted().flat_map(point).copied().collect();
    let mut found = vec![0.0; inside.len() / dimension];
    f.evaluate(&inside, dimension, &mut found)?;
    let top = log_weights.iter().copied().fold(f64::NEG_INFINITY, f64::max);
    for (i, value) in weighted().zip(found) {
        // Far out in a heavy-tailed proposal f may overflow, where the weight is smaller still.
        let negligible = log_weights[i] < top - 1500.0;
        if value.is_infinite() && !negligible {
            return Err(TargetError::Infinite { name: "--f", point: point(i).to_vec() });
        }
        values[i] = value.clamp(f64::MIN, f64::MAX);
    }
    Ok(())
}

/// Adds components that follow target · |f - E f|, the best proposal for a self-normalized estimate.
///
/// Where f matters mostly in the target's tail, `spare` further evaluations look there. Returns how many were spent.
fn leaning_to_f(
    tuning: &Tuning,
    target: Target<'_>,
    f: &Formula,
    spare: u64,
    seed: u64,
) -> Result<(Fitted, u64), TargetError> {
    let lean = |draws: &Particles| {
        let points: Vec<_> = draws.points().flatten().copied().collect();
        let log_sum = LogSum::of(draws.gaps());
        // Where the weight underflows, f may well overflow.
        let flush = |log: f64| if log > -700.0 { log } else { f64::NEG_INFINITY };
        let log_weights: Vec<_> = draws.gaps().map(|log| flush(log - log_sum)).collect();
        let mut values = vec![0.0; log_weights.len()];
        evaluate_where_weighted(f, &points, target.dimension, &log_weights, &mut values)?;
        let mean = Weighted::of(&log_weights, Some(&values)).ratio().value;
        let pull = log_weights.iter().zip(&values).map(|(log, value)| log.exp() * (value - mean).abs());
        let pulled: Vec<_> = draws.points().zip(pull).filter(|point| point.1 > 0.0).take(10_000).collect();
        let fitted = tuning.fitted.joined(fit_mixture(&pulled).unwrap_or_default(), SHARE_FOR_F);
        Ok::<_, TargetError>((fitted, effective_count(&pulled)))
    };
    let (fitted, support) = lean(&tuning.draws)?;
    if support >= 50.0 || f.dimension() == 0 {
        return Ok((fitted, 0));
    }
    let start = &Fitted::new(fitted.components.clone(), Fringe::CAUCHY);
    let (wider, wider_support) =
        lean(&Path { start, target, probing: true }.draw(spare as usize, &mut stream(seed, &[3]))?)?;
    Ok((if wider_support > support { wider } else { fitted }, spare))
}

/// The normalized target over the proposal, where there is one variable to draw them against.
fn densities(target: Target<'_>, proposal: &Points<'_>, log_z: f64, seed: u64) -> Option<Exhibit> {
    let (mut x, _) = (target.dimension == 1).then(|| draw(proposal, 1, 1000, &mut stream(seed, &[2])))?;
    x.sort_by(f64::total_cmp);
    let (low, high) = (*x.get(10)?, *x.iter().nth_back(10)?);
    let span = [low - 0.4 * (high - low), high + 0.4 * (high - low)];
    let normalized = |x| target.formula.at(&[x]).map_or(0.0, |log| (log - log_z).exp());
    let series = vec![
        Series::curve("target / Z, for snis", Mark::Line, span, normalized),
        Series::curve("proposal", Mark::Dashed, span, |x| proposal.pdf(&vec![x]).value()),
    ];
    Some(Exhibit::new("The target and the proposal", "x", "density", series))
}
