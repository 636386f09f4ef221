//! The log normalizer of a density, by five methods that tune themselves.

mod exhibits;
mod fitted_bridge;
mod ladder;
mod posterior;
mod problems;
#[cfg(test)]
mod tests;

pub use problems::Problem;

use super::findings::cross_check;
use super::function::{Target, TargetError};
use super::options::{chosen_methods, require, require_within};
use super::tuning::{Fitted, MIN_EVALUATIONS, Path, Pilot, Refined, Tuning};
use super::{Findings, Function, MethodResult, Variables};
use crate::mc::{Cause, Estimate, LogValue, Verdict, Weighted};
use ladder::{Ladder, moves_needed};

const METHODS: [&str; 5] = ["is", "ais", "smc", "bridge", "linked"];
const MAX_EVALUATIONS: u64 = 100_000_000_000;
/// Runs that are fewer say little of their own spread, however good each one is.
const USUAL_RUNS: u64 = 300;
const MAX_RUNGS: u64 = 1_000_000;

/// Estimates log Z, or a model's evidence, by plain importance sampling (`is`), annealing (`ais`), annealing with
/// resampling (`smc`), the optimal bridge from a fitted proposal (`bridge`) and linked importance sampling (`linked`).
///
/// ```
/// use reweight::estimators::Anneal;
/// let findings = Anneal::new("-(x - 7)^2 / 0.02".parse()?).run(0)?;
/// let best = &findings.result(findings.best).unwrap().estimate;
/// assert!((best.value - (0.02 * std::f64::consts::PI).sqrt().ln()).abs() < 0.01);
/// # Ok::<(), Box<dyn std::error::Error>>(())
/// ```
#[derive(Clone, Debug)]
pub struct Anneal {
    /// The log of the unnormalized density or, with a `prior`, of the likelihood.
    pub log_target: Function,
    /// The named parameters of a model, and their distributions.
    pub prior: Option<Variables>,
    /// The number of its variables.
    pub dimension: usize,
    /// The exact log Z, where it is known. It is only reported.
    pub truth: Option<f64>,
    /// The cap on each method's calls of the target, tuning included. Without one, each takes what it needs.
    pub evaluations: Option<u64>,
    /// Each method's samples, runs or particles; as many as the evaluations allow unless given.
    pub n: Option<u64>,
    /// The steps from the start to the target; tuned unless given.
    pub rungs: Option<u64>,
    /// The Markov moves on each rung; 2 unless given, and 8 for `linked`.
    pub moves: Option<u64>,
    /// The methods to run; all if empty.
    pub methods: Vec<String>,
}

/// A method's result, and the weights behind it where there are any.
struct Run {
    result: MethodResult,
    weights: Option<Weighted>,
    betas: Vec<f64>,
}

/// A ladder that starts at the fit is blind where that is, and `bridge`, with far more draws, is the one to notice.
fn share_the_bridges_doubts(runs: &mut [Run]) {
    let bridge = runs.iter().find(|run| run.result.method == "bridge").map(|run| &run.result.estimate);
    let Some(error) = bridge.filter(|bridge| !bridge.reasons.is_empty()).map(|bridge| bridge.std_error) else { return };
    for estimate in runs.iter_mut().filter(|run| !run.betas.is_empty()).map(|run| &mut run.result.estimate) {
        *estimate = estimate.clone().widened(error);
        let cause = Cause::Other("it starts from the same fit as bridge, which is not ok".into());
        estimate.object(Verdict::Caution, cause, "see that one's remedy");
    }
}

impl From<Problem> for Anneal {
    fn from(problem: Problem) -> Self {
        Self { truth: Some(problem.log_z()), ..Self::new(problem.formula()) }
    }
}

impl Anneal {
    /// All methods on a target, with everything tuned.
    pub fn new(log_target: Function) -> Self {
        let (prior, truth, evaluations, n, rungs, moves, methods) = Default::default();
        let dimension = log_target.dimension().max(1);
        Self { log_target, prior, dimension, truth, evaluations, n, rungs, moves, methods }
    }

    /// The same for a model, whose likelihood is a function of the prior's variables.
    ///
    /// ```
    /// use reweight::estimators::{Anneal, Variables};
    /// let prior: Variables = "p ~ uniform(0, 1)".parse()?;
    /// let likelihood = prior.sum_over("log(if(heads, p, 1 - p))", vec![("heads".into(), vec![1.0, 1.0, 0.0])])?;
    /// let findings = Anneal { evaluations: Some(20_000), ..Anneal::model(prior, likelihood) }.run(0)?;
    /// assert!((findings.result("bridge").unwrap().estimate.value + 12_f64.ln()).abs() < 0.01);
    /// # Ok::<(), Box<dyn std::error::Error>>(())
    /// ```
    pub fn model(prior: Variables, log_likelihood: Function) -> Self {
        Self { dimension: prior.names().len(), prior: Some(prior), ..Self::new(log_likelihood) }
    }

    /// Runs the experiment.
    pub fn run(&self, seed: u64) -> Result<Findings, TargetError> {
        let joint = self.prior.as_ref().map(|prior| prior.joint_density(&self.log_target)).transpose()?;
        let dimension = joint.as_ref().map_or(self.dimension, Function::dimension);
        let target = Target::new(joint.as_ref().unwrap_or(&self.log_target), dimension)?;
        target.require_proper()?;
        let methods = chosen_methods(&self.methods, &METHODS)?;
        require_within("--evaluations", self.evaluations.unwrap_or(MIN_EVALUATIONS), MIN_EVALUATIONS, MAX_EVALUATIONS)?;
        require_within("-n", self.n.unwrap_or(8), 8, 1_000_000_000)?;
        require_within("--rungs", self.rungs.unwrap_or(1), 1, MAX_RUNGS)?;
        require_within("--moves", self.moves.unwrap_or(0), 0, 1000)?;
        self.truth.map(|log_z| require(log_z.is_finite(), "--truth", log_z, "a finite number")).transpose()?;

        let tuning = (methods != ["is"]).then(|| Tuning::new(target, self.evaluations, seed)).transpose()?;
        let mut runs = Vec::new();
        for method in methods {
            let mut run = match &tuning {
                Some(tuning) if method == "bridge" => self.bridge(target, tuning, seed)?,
                Some(tuning) if method != "is" => self.climb(method, target, tuning, seed)?,
                _ => self.plain(target, seed)?,
            };
            tuning.iter().for_each(|tuning| {
                tuning
                    .refined
                    .check(run.result.estimate.value - 3.0 * run.result.estimate.std_error, &mut run.result.estimate)
            });
            runs.push(run);
        }
        if tuning.as_ref().is_some_and(|tuning| self.pilot(target, tuning).1) {
            share_the_bridges_doubts(&mut runs);
        }
        let mut results: Vec<_> = runs.iter().map(|run| run.result.clone()).collect();
        // The last round of tuning is a witness too, which matters where few methods were asked for.
        results.extend(
            tuning.as_ref().map(|tuning| MethodResult::new("tuning", tuning.refined.last.direct.clone(), None)),
        );
        cross_check(&mut results, |&Estimate { value, std_error, .. }| {
            value.is_finite().then_some(LogValue { value, std_error })
        });
        results.truncate(runs.len());

        let plural = if dimension == 1 { "" } else { "s" };
        let title = match self.prior {
            Some(_) => format!("The log evidence of a model with {dimension} parameter{plural}"),
            None => format!("log Z of a density in {dimension} dimension{plural}"),
        };
        let mut findings = Findings::of_rivals(title, results, &["is"]);
        findings.exhibits = exhibits::exhibits(&runs, self.truth);
        if let Some(tuning) = &tuning {
            self.describe(target, tuning, &mut findings);
        }
        Ok(findings)
    }

    fn describe(&self, target: Target<'_>, tuning: &Tuning, findings: &mut Findings) {
        let draws = posterior::draws(&tuning.refined.last.particles, self.prior.as_ref());
        let (pilot, is_refitted) = self.pilot(target, tuning);
        match self.prior {
            Some(_) => drop(findings.exhibits.splice(..0, exhibits::marginals(&draws))),
            None => findings.exhibits.insert(0, exhibits::densities(pilot, &tuning.refined.fitted)),
        }
        findings.details = Some(posterior::summary(&draws));
        findings.draws = Some(draws);
        findings.notes.push(format!(
            "Tuning took {} of the evaluations, and fitted a mixture of {} to the target. \
             No verdict can speak for a mode that it never saw.",
            tuning.refined.evaluations,
            tuning.refined.fitted.components.len()
        ));
        if is_refitted && findings.results.iter().any(|result| !["is", "bridge"].contains(&result.method)) {
            let usual = if self.prior.is_some() { "the prior" } else { "N(0, I)" };
            let note = format!("The ladder starts at that mixture, since one from {usual} misses mass or is too long.");
            findings.notes.push(note);
        }
    }

    /// The evaluations that a method has after any tuning.
    fn left(&self, target: Target<'_>, tuned: Option<&Refined>) -> u64 {
        let cheap = target.affordable(0.25).min(tuned.map_or(u64::MAX, |tuned| tuned.affordable(target, 0.3)));
        let usual = cheap.clamp(5000, 100_000 * target.dimension.min(5) as u64);
        self.evaluations.map_or(usual, |cap| cap.saturating_sub(tuned.map_or(0, |tuned| tuned.evaluations)))
    }

    /// How many samples of a given `cost` to take. Without an explicit cap, `-n` may exceed the default budget.
    fn samples(&self, left: u64, cost: u64) -> u64 {
        match (self.n, self.evaluations) {
            (Some(n), None) => n,
            (None, None) => (left / cost).max(64),
            (n, Some(_)) => n.unwrap_or(u64::MAX).min(left / cost),
        }
    }

    fn plain(&self, target: Target<'_>, seed: u64) -> Result<Run, TargetError> {
        let path = Path { start: &Fitted::standard(target.dimension), target, probing: false };
        let weights = Weighted::sample(self.samples(self.left(target, None), 1), seed, 0, |stream, log_weights, _| {
            let drawn = path.draw(log_weights.len(), stream)?;
            log_weights.iter_mut().zip(drawn.gaps()).for_each(|(log_weight, gap)| *log_weight = gap);
            Ok::<_, TargetError>(())
        })?;
        let estimate =
            weights.log_mean_weight().with_remedy("the start is too far from the target, so use ais or bridge");
        Ok(Run { result: MethodResult::new("is", estimate, self.truth), weights: Some(weights), betas: Vec::new() })
    }

    fn bridge(&self, target: Target<'_>, tuning: &Tuning, seed: u64) -> Result<Run, TargetError> {
        let plan = fitted_bridge::Plan::new(&tuning.refined);
        let left = self.left(target, Some(&tuning.refined));
        let left = if self.evaluations.is_some() {
            left
        } else {
            plan.wanted(2 * left, tuning.refined.affordable(target, 3.0))
        };
        let draws = self.samples(plan.draws_within(left), 1);
        let (estimate, spent) = plan.run(target, draws, seed)?;
        let result = MethodResult::new("bridge", estimate, self.truth).costing(tuning.refined.evaluations + spent);
        Ok(Run { result, weights: None, betas: Vec::new() })
    }

    /// The pilot run that lays the ladder, and whether it had to start from a fit to the target.
    fn pilot<'a>(&self, target: Target<'_>, tuning: &'a Tuning) -> (&'a Pilot, bool) {
        let (standard, moves) = (&tuning.standard, self.left(target, Some(&tuning.refined)) / USUAL_RUNS);
        let serves = standard.arrived
            && (standard.log_z - tuning.refined.last.log_z).abs() < 0.5
            && moves_needed(&standard.stages) < 2.0 * moves as f64;
        if serves || (self.rungs.is_some() && !standard.stages.is_empty()) {
            (standard, false)
        } else {
            (&tuning.refined.last, true)
        }
    }

    fn climb(&self, method: &'static str, target: Target<'_>, tuning: &Tuning, seed: u64) -> Result<Run, TargetError> {
        let (Pilot { start, stages, .. }, left) =
            (self.pilot(target, tuning).0, self.left(target, Some(&tuning.refined)));
        let moves = self.moves.unwrap_or(if method == "linked" { 8 } else { 2 });
        let each = left / self.n.filter(|_| self.evaluations.is_some()).unwrap_or(USUAL_RUNS);
        let wanted = (moves_needed(stages) as u64).max(16).min(each) / moves.max(1);
        let rungs = self.rungs.unwrap_or(wanted.clamp(1, MAX_RUNGS));
        let cost = if method == "linked" { 1 + (rungs + 1) * moves } else { 1 + (rungs - 1) * moves };
        let n = self.samples(left, cost);
        let enough = format_args!("at least {} for {rungs} rungs", 2 * (8 * cost).max(MIN_EVALUATIONS));
        require(n >= 8, "--evaluations", self.evaluations.unwrap_or(left), enough)?;

        let ladder = Ladder::new(Path { start, target, probing: false }, stages, rungs, moves);
        let (weights, particle_ess, n) = match method {
            "ais" => (ladder.ais(n, seed)?, None, n),
            "smc" => ladder.smc(n, seed).map(|(islands, ess, n)| (islands, Some(ess), n))?,
            _ => (ladder.linked(n, seed)?, None, n),
        };
        let remedy = if self.rungs.is_some() { "add --rungs" } else { "raise --evaluations, which buys more rungs" };
        let mut estimate = weights.log_mean_weight().with_remedy(remedy);
        if let Some(ess) = particle_ess {
            (estimate.n, estimate.ess, estimate.weight_ess) = (n, ess, ess);
        }
        let result = MethodResult::new(method, estimate, self.truth).costing(tuning.refined.evaluations + n * cost);
        Ok(Run {
            result: result.with("rungs", rungs as f64),
            weights: particle_ess.is_none().then_some(weights),
            betas: ladder.rungs.iter().map(|rung| rung.beta).collect(),
        })
    }
}
