//! Expectations under a density that is known only up to a constant.

mod family;
mod integrand;
#[cfg(test)]
mod tests;
mod typed;

use std::sync::atomic::AtomicU64;

use super::function::{Target, TargetError};
use super::normal::LOG_SQRT_TAU;
use super::options::{require, require_samples, require_within};
use super::tuning::{FRINGE, Fitted, MIN_EVALUATIONS, Path, Refined, Tuning};
use super::{Exhibit, Findings, Function, Mark, MethodResult, Series};
use crate::mc::{
    Cause, Density, Estimate, LogDensity, LogSum, Proposal, Stream, Sums, Verdict, Weighted, stream, weight,
};
use integrand::{evaluate_where_weighted, leaning_to_f};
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
    pub log_target: Option<Function>,
    /// What is averaged; x1 unless given.
    pub f: Option<Function>,
    /// The number of variables; the highest in the formulas unless given.
    pub dimension: Option<usize>,
    /// The proposal, such as `t(4, 0, 2)`, or `fit`. Unless given it is fitted, or N(0, I) for the default target.
    pub proposal: Option<String>,
    /// A factor on the target.
    pub constant: Option<f64>,
    /// The number of draws; what the evaluations allow or else 100,000, and more for a poor fit, unless given.
    pub n: Option<u64>,
    /// The cap on calls of the target, tuning included.
    pub evaluations: Option<u64>,
    /// The exact E\[f\], where it is known. It is only reported.
    pub truth: Option<f64>,
}

/// A proposal, and what choosing and checking it took and showed.
struct Chosen {
    source: Source,
    name: String,
    /// The log of the target's mass where the proposal never goes.
    log_missed: f64,
    /// Whether the integral of target · |f| seems to be infinite.
    lacks_mean: bool,
}

enum Source {
    Typed(Typed),
    Tuned(Fitted, Box<Refined>),
}

impl Snis {
    /// Runs the experiment.
    pub fn run(&self, seed: u64) -> Result<Findings, TargetError> {
        let used = self.log_target.iter().chain(&self.f).map(Function::dimension).max();
        let dimension = self.dimension.unwrap_or(used.unwrap_or(1).max(1));
        let built_in = |text: String| text.parse::<Function>().expect("the built-in formulas are well formed");
        let f = self.f.clone().unwrap_or_else(|| built_in("x".into()));
        let spent = AtomicU64::new(0);
        Target::new(&f, dimension, &spent).check()?;
        let shifted = || (1..=dimension).map(|i| format!("x{i} - x{i}^2/2")).collect::<Vec<_>>().join(" + ");
        let log_target = self.log_target.clone().unwrap_or_else(|| built_in(shifted()));
        let target = Target::new(&log_target, dimension, &spent);
        target.check()?;
        let constant = self.constant.unwrap_or(1.0);
        require(constant > 0.0 && constant.is_finite(), "--constant", constant, "a finite number above 0")?;
        require_samples(self.n.unwrap_or(2))?;
        require_within("--evaluations", self.evaluations.unwrap_or(4), 4, 100_000_000_000)?;
        self.truth.map(|mean| require(mean.is_finite(), "--truth", mean, "a finite number")).transpose()?;

        let chosen = self.choose(target, &f, seed)?;
        let left = self.evaluations.map(|cap| cap - target.spent());
        let n = self.n.into_iter().chain(left).min().unwrap_or_else(|| chosen.usual_samples(target));
        let weighted = Weighted::sample(n, seed, 0, |stream, log_weights, values| {
            let (points, drawn) = chosen.weigh(target, log_weights.len(), stream)?;
            log_weights.fill(f64::NEG_INFINITY);
            log_weights.iter_mut().zip(drawn).for_each(|(log, drawn)| *log = drawn + constant.ln());
            evaluate_where_weighted(&f, &points, dimension, log_weights, values)
        })?;

        let is_default = self.log_target.is_none();
        let truth = self.truth.or((is_default && matches!(f.text.trim(), "x" | "x1")).then_some(1.0));
        let log_z_truth = is_default.then(|| dimension as f64 * (0.5 + LOG_SQRT_TAU) + constant.ln());
        // A fit is thin just where tuning saw little, so its error takes in what the draws may have missed too.
        let (is_fitted, [unseen, f_there]) = (matches!(chosen.source, Source::Tuned(..)), weighted.unseen());
        let unseen = if let Source::Tuned(_, refined) = &chosen.source { unseen.hypot(refined.unreached) } else { 0.0 };
        let (log_z, shift) = (weighted.log_mean_weight().widened(unseen), unseen * (f_there - weighted.ratio().value));
        let mut results = vec![
            MethodResult::new("is", plain(&weighted, &log_z), truth),
            MethodResult::new("snis", weighted.ratio().widened(shift), truth),
            MethodResult::new("psis", weighted.smoothed_ratio().widened(shift), truth),
            MethodResult::new("log_z", log_z.clone(), log_z_truth),
        ];
        for result in &mut results {
            result.evaluations = target.spent();
            chosen.check(&mut result.estimate, log_z.value - constant.ln());
            if chosen.lacks_mean && result.method != "log_z" {
                let cause = Cause::Other("f·target goes on for as far as it can be followed, so f has no mean".into());
                result.estimate.object(Verdict::Unreliable, cause, "average a bounded f, such as x > 0");
            }
        }

        // Smoothing trades a little bias for less variance, which pays only where the tail is heavy. Under a
        // fit, the rare large weights are mass that the fit missed, and smoothing them away would hide it.
        let passed_over: &[_] =
            if is_fitted || log_z.reasons.is_empty() { &["is", "psis", "log_z"] } else { &["is", "log_z"] };
        let mut findings =
            Findings::new(format!("E[{f}] under an unnormalized target, from {}", chosen.name), results, passed_over);
        let running = vec![Series::running("snis", &weighted, Sums::ratio)];
        findings.exhibits.extend(densities(target, chosen.proposal(), log_z.value - constant.ln(), seed)?);
        findings.exhibits.push(Exhibit::running("E[f]", running, truth));
        findings.exhibits.push(Exhibit::histogram("Histogram of the terms", "|w·f|", &weighted));
        Ok(findings)
    }

    fn choose(&self, target: Target<'_>, f: &Function, seed: u64) -> Result<Chosen, TargetError> {
        let default = if self.log_target.is_some() { "fit" } else { "normal(0, 1)" };
        let text = self.proposal.as_deref().unwrap_or(default).trim();
        if text.eq_ignore_ascii_case("fit") {
            target.require_proper()?;
            let cap = self.evaluations.unwrap_or(u64::MAX);
            require(
                cap >= MIN_EVALUATIONS,
                "--evaluations",
                cap,
                format_args!("at least {MIN_EVALUATIONS} to fit a proposal"),
            )?;
            let (origin, own_cap) = (Fitted::standard(target.dimension), self.evaluations.map(|cap| cap / 4 * 3));
            let refined = Tuning::new(&origin, target, own_cap, seed)?.refined;
            let spare = (cap / 4).min(refined.affordable(target, 3.0)).min(200_000 * target.dimension as u64);
            let leaning = leaning_to_f(&refined, target, f, spare, seed)?;
            let added = leaning.iter().flat_map(|leaning| leaning.fitted.scaled(SHARE_FOR_F));
            let fitted = Fitted::new(refined.fitted.scaled(1.0 - SHARE_FOR_F).chain(added).collect(), 2.0 * FRINGE);
            return Ok(Chosen {
                name: format!("a fitted mixture of {}", fitted.components.len()),
                source: Source::Tuned(fitted, Box::new(refined)),
                log_missed: f64::NEG_INFINITY,
                lacks_mean: leaning.is_some_and(|leaning| leaning.is_endless),
            });
        }
        let typed = Typed::parse(text, target.dimension)?;
        let opened = typed.opened();
        let probes = if opened.is_some() { self.evaluations.map_or(4000, |cap| (cap / 10).min(4000)) } else { 0 };
        let (points, pdfs) =
            draw(opened.as_ref().unwrap_or(&typed), target.dimension, probes as usize, &mut stream(seed, &[1]));
        let logs = target.probe(&points)?;
        let probed = points.chunks(target.dimension).zip(logs.into_iter().zip(pdfs));
        let outside = probed.filter(|(x, _)| typed.pdf(&x.to_vec()) == LogDensity::ZERO);
        let log_missed =
            LogSum::of(outside.map(|(_, (log, pdf))| weight(LogDensity(log), pdf).0)) - (probes.max(1) as f64).ln();
        Ok(Chosen { source: Source::Typed(typed), name: text.into(), log_missed, lacks_mean: false })
    }
}

impl Chosen {
    fn proposal(&self) -> &Points<'static> {
        match &self.source {
            Source::Typed(typed) => typed,
            Source::Tuned(fitted, _) => fitted,
        }
    }

    /// Enough that a fit's draws are worth half of [`DEFAULT_SAMPLES`] exact ones, if some seconds buy them.
    fn usual_samples(&self, target: Target<'_>) -> u64 {
        let Source::Tuned(_, refined) = &self.source else { return DEFAULT_SAMPLES };
        let wanted = (0.5 * DEFAULT_SAMPLES as f64 / refined.efficiency()) as u64;
        wanted.max(DEFAULT_SAMPLES).min(refined.affordable(target, 3.0).max(20_000))
    }

    /// The points of `count` draws, one after another, and their log weights. Failed draws are left out.
    fn weigh(
        &self,
        target: Target<'_>,
        count: usize,
        stream: &mut Stream,
    ) -> Result<(Vec<f64>, Vec<f64>), TargetError> {
        if let Source::Tuned(start, _) = &self.source {
            let drawn = Path { start, target, probing: false }.draw(count, stream)?;
            let log_weights = drawn.gaps().collect();
            return Ok((drawn.x, log_weights));
        }
        let (points, pdfs) = draw(self.proposal(), target.dimension, count, stream);
        let logs = target.evaluate(&points, |_| true)?.into_iter().zip(pdfs);
        Ok((points, logs.map(|(log, pdf)| weight(LogDensity(log), pdf).0).collect()))
    }

    /// Adds the objections that no weight can reveal.
    fn check(&self, estimate: &mut Estimate, log_z: f64) {
        if let Source::Tuned(_, refined) = &self.source {
            refined.check(log_z, estimate);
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

/// The normalized target over the proposal, where there is one variable to draw them against.
fn densities(target: Target<'_>, proposal: &Points<'_>, log_z: f64, seed: u64) -> Result<Option<Exhibit>, TargetError> {
    let (mut x, _) = draw(proposal, 1, if target.dimension == 1 { 1000 } else { 0 }, &mut stream(seed, &[2]));
    x.sort_by(f64::total_cmp);
    let Some((low, high)) = x.get(10).zip(x.iter().nth_back(10)) else { return Ok(None) };
    let span = [low - 0.4 * (high - low), high + 0.4 * (high - low)];
    let drawn = Series::curve("proposal", Mark::Dashed, span, |x| proposal.pdf(&vec![x]).value());
    let grid: Vec<f64> = drawn.points.iter().map(|point| point[0]).collect();
    let normalized = grid.iter().zip(target.probe(&grid)?).map(|(&x, log)| [x, (log - log_z).exp()]);
    let series = vec![Series::new("target / Z, for snis", Mark::Line, normalized), drawn];
    Ok(Some(Exhibit::new("The target and the proposal", "x", "density", series)))
}
