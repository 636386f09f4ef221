//! The log normalizer of a density, by five methods that tune themselves.

mod exhibits;
mod fitted_bridge;
mod ladder;
mod problems;
#[cfg(test)]
mod tests;
mod tuned;

use std::sync::atomic::AtomicU64;

pub use problems::Problem;

use super::findings::cross_check;
use super::function::{Target, TargetError};
use super::options::{chosen_methods, require, require_within};
use super::tuning::{Fitted, MIN_EVALUATIONS, Path, Pilot};
use super::{Findings, Function, MethodResult, Variables};
use crate::mc::{Cause, Estimate, LogValue, Weighted};
use ladder::{Ladder, moves_needed};
use tuned::{Tuned, USUAL_RUNS, usual_evaluations};

const METHODS: [&str; 5] = ["is", "ais", "smc", "bridge", "linked"];
const MAX_EVALUATIONS: u64 = 100_000_000_000;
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
    let Some(bridge) = bridge.filter(|bridge| !bridge.reasons.is_empty()).cloned() else { return };
    for estimate in runs.iter_mut().filter(|run| !run.betas.is_empty()).map(|run| &mut run.result.estimate) {
        *estimate = estimate.clone().widened(bridge.std_error);
        let cause = Cause::Other("it starts from the same fit as bridge, which is not ok".into());
        estimate.object(bridge.verdict(), cause, "see that one's remedy");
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
        let spent = AtomicU64::new(0);
        let target = Target::new(joint.as_ref().unwrap_or(&self.log_target), dimension, &spent);
        target.check()?;
        target.require_proper()?;
        let methods = chosen_methods(&self.methods, &METHODS)?;
        require_within("--evaluations", self.evaluations.unwrap_or(MIN_EVALUATIONS), MIN_EVALUATIONS, MAX_EVALUATIONS)?;
        require_within("-n", self.n.unwrap_or(8), 8, 1_000_000_000)?;
        require_within("--rungs", self.rungs.unwrap_or(1), 1, MAX_RUNGS)?;
        require_within("--moves", self.moves.unwrap_or(0), 0, 1000)?;
        self.truth.map(|log_z| require(log_z.is_finite(), "--truth", log_z, "a finite number")).transpose()?;

        let model = self.prior.as_ref().map(|prior| (prior, &self.log_target));
        let tuned = (methods != ["is"])
            .then(|| Tuned::new(target, model, (self.evaluations, self.rungs.is_some()), seed))
            .transpose()?;
        let mut runs = Vec::new();
        for method in methods {
            let (own, before) = (tuned.as_ref().filter(|_| method != "is"), target.spent());
            let mut run = match own {
                Some(tuned) if method == "bridge" => self.bridge(tuned, target.of(&tuned.density), seed)?,
                Some(tuned) => self.climb(method, tuned, target.of(&tuned.density), seed)?,
                None => self.plain(target, seed)?,
            };
            run.result.evaluations = own.map_or(0, |tuned| tuned.spent) + target.spent() - before;
            let estimate = &mut run.result.estimate;
            // Where the start is the target, rounding is all the error there is.
            *estimate = estimate.clone().widened(1e-13 * (dimension as f64 + estimate.value.abs()));
            tuned.iter().for_each(|tuned| tuned.refined.check(estimate.value - 3.0 * estimate.std_error, estimate));
            runs.push(run);
        }
        if tuned.as_ref().is_some_and(|tuned| tuned.standard.is_none()) {
            share_the_bridges_doubts(&mut runs);
        }
        let mut results: Vec<_> = runs.iter().map(|run| run.result.clone()).collect();
        // The last round of tuning is a witness too, which matters where few methods were asked for.
        results
            .extend(tuned.as_ref().map(|tuned| MethodResult::new("tuning", tuned.refined.last.direct.clone(), None)));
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
        tuned.iter().for_each(|tuned| tuned.describe(&mut findings));
        Ok(findings)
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
        let weights = Weighted::sample(
            self.samples(self.evaluations.unwrap_or(usual_evaluations(target)), 1),
            seed,
            0,
            |stream, log_weights, _| {
                let drawn = path.draw(log_weights.len(), stream)?;
                log_weights.iter_mut().zip(drawn.gaps()).for_each(|(log_weight, gap)| *log_weight = gap);
                Ok::<_, TargetError>(())
            },
        )?;
        let estimate =
            weights.log_mean_weight().with_remedy("the start is too far from the target, so use ais or bridge");
        Ok(Run { result: MethodResult::new("is", estimate, self.truth), weights: Some(weights), betas: Vec::new() })
    }

    fn bridge(&self, tuned: &Tuned, target: Target<'_>, seed: u64) -> Result<Run, TargetError> {
        let Tuned { refined, left, .. } = tuned;
        let wanted = fitted_bridge::wanted(refined, 2 * left, refined.affordable(target, 3.0));
        let draws = fitted_bridge::draws_within(if self.evaluations.is_some() { *left } else { wanted });
        let estimate = fitted_bridge::run(refined, target, self.samples(draws, 1), seed)?;
        Ok(Run { result: MethodResult::new("bridge", estimate, self.truth), weights: None, betas: Vec::new() })
    }

    fn climb(&self, method: &'static str, tuned: &Tuned, target: Target<'_>, seed: u64) -> Result<Run, TargetError> {
        let (Pilot { start, stages, .. }, left) = (tuned.pilot(), tuned.left);
        let moves = self.moves.unwrap_or(if method == "linked" { 8 } else { 2 });
        let each = left / self.n.filter(|_| self.evaluations.is_some()).unwrap_or(USUAL_RUNS);
        let wanted = (moves_needed(stages) as u64).max(16).min(each) / moves.max(1);
        let rungs = self.rungs.unwrap_or(wanted.clamp(1, MAX_RUNGS));
        let cost = if method == "linked" { 1 + (rungs + 1) * moves } else { 1 + (rungs - 1) * moves };
        let n = self.samples(left, cost);
        let enough = format_args!("at least {} for {rungs} rungs", (7 * 8 * cost).max(2 * MIN_EVALUATIONS));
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
        Ok(Run {
            result: MethodResult::new(method, estimate, self.truth).with("rungs", rungs as f64),
            weights: particle_ess.is_none().then_some(weights),
            betas: ladder.rungs.iter().map(|rung| rung.beta).collect(),
        })
    }
}
