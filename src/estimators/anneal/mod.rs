//! The log normalizer of a density, by five methods that tune themselves.

mod exhibits;
mod fitted_bridge;
mod ladder;
mod problems;
#[cfg(test)]
mod tests;

pub use problems::Problem;

use super::findings::tolerated_gap;
use super::options::{chosen_methods, require, require_within};
use super::target::{Target, TargetError};
use super::tuning::{Fitted, Fringe, MIN_EVALUATIONS, Path, Tuning};
use super::{Findings, MethodResult};
use crate::formula::Formula;
use crate::mc::{Cause, Estimate, Verdict, Weighted};
use ladder::{Ladder, moves_needed};

const METHODS: [&str; 5] = ["is", "ais", "smc", "bridge", "linked"];
const MAX_EVALUATIONS: u64 = 100_000_000_000;
const MAX_RUNGS: u64 = 1_000_000;

/// Estimates log Z from a start of N(0, I), by plain importance sampling (`is`), annealing (`ais`), annealing with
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
    /// The log of the unnormalized density.
    pub log_target: Formula,
    /// The number of its variables.
    pub dimension: usize,
    /// The exact log Z, where it is known. It is only reported.
    pub truth: Option<f64>,
    /// The cap on each method's calls of the target, tuning included.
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

impl From<Problem> for Anneal {
    fn from(problem: Problem) -> Self {
        Self { truth: Some(problem.log_z()), ..Self::new(problem.formula()) }
    }
}

impl Anneal {
    /// All methods on a target, with everything tuned.
    pub fn new(log_target: Formula) -> Self {
        let (truth, evaluations, n, rungs, moves, methods) = Default::default();
        Self { dimension: log_target.dimension().max(1), log_target, truth, evaluations, n, rungs, moves, methods }
    }

    /// Runs the experiment.
    pub fn run(&self, seed: u64) -> Result<Findings, TargetError> {
        let target = Target::new(&self.log_target, self.dimension)?;
        target.require_proper()?;
        let methods = chosen_methods(&self.methods, &METHODS)?;
        let budget = self.evaluations.unwrap_or(200_000 * self.dimension.min(5) as u64);
        require_within("--evaluations", budget, MIN_EVALUATIONS, MAX_EVALUATIONS)?;
        require_within("-n", self.n.unwrap_or(8), 8, 1_000_000_000)?;
        require_within("--rungs", self.rungs.unwrap_or(1), 1, MAX_RUNGS)?;
        require_within("--moves", self.moves.unwrap_or(0), 0, 1000)?;
        self.truth.map(|log_z| require(log_z.is_finite(), "--truth", log_z, "a finite number")).transpose()?;

        let start = Fitted::centred(self.dimension, 1.0, Fringe::NONE);
        let path = Path { start: &start, target, probing: false };
        let tuning = (methods != ["is"]).then(|| Tuning::new(target, budget / 2, seed)).transpose()?;
        let mut runs = Vec::new();
        for method in methods {
            let mut run = match &tuning {
                Some(tuning) if method != "is" => self.tuned(method, path, tuning, budget, seed)?,
                _ => self.plain(path, budget, seed)?,
            };
            if let Some(tuning) = &tuning {
                tuning.check_arrival(&mut run.result.estimate);
                check_against(&tuning.log_z, &mut run.result.estimate);
            }
            runs.push(run);
        }
        if tuning.as_ref().is_some_and(Tuning::found_long_tails)
            || runs.iter().any(|run| fitted_bridge::met_long_tails(&run.result.estimate))
        {
            let cause = Cause::Other("the target has long tails, which runs from a normal start seldom reach".into());
            for run in runs.iter_mut().filter(|run| run.result.method != "bridge") {
                run.result.estimate.object(Verdict::Caution, cause.clone(), "use bridge");
            }
        }

        let title = format!(
            "log Z of a density in {} dimension{}, from a start of N(0, I)",
            self.dimension,
            if self.dimension == 1 { "" } else { "s" }
        );
        let mut findings = Findings::new(title, runs.iter().map(|run| run.result.clone()).collect(), &["is"]);
        findings.exhibits = exhibits::exhibits(&start, tuning.as_ref(), &runs, self.truth);
        if let Some(Tuning { evaluations, fitted, .. }) = &tuning {
            findings.notes.push(format!(
                "Tuning took {evaluations} of the evaluations, and fitted a mixture of {} to the target. \
                 No verdict can speak for a mode that it never saw.",
                fitted.components.len()
            ));
        }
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

    fn plain(&self, path: Path<'_>, budget: u64, seed: u64) -> Result<Run, TargetError> {
        let weights = Weighted::sample(self.samples(budget, 1), seed, 0, |stream, log_weights, _| {
            let drawn = path.draw(log_weights.len(), stream)?;
            log_weights.iter_mut().zip(drawn.gaps()).for_each(|(log_weight, gap)| *log_weight = gap);
            Ok::<_, TargetError>(())
        })?;
        let estimate =
            weights.log_mean_weight().with_remedy("the start is too far from the target, so use ais or bridge");
        Ok(Run { result: MethodResult::new("is", estimate, self.truth), weights: Some(weights), betas: Vec::new() })
    }

    fn tuned(
        &self,
        method: &'static str,
        path: Path<'_>,
        tuning: &Tuning,
        budget: u64,
        seed: u64,
    ) -> Result<Run, TargetError> {
        let result =
            |estimate, spent| MethodResult::new(method, estimate, self.truth).costing(tuning.evaluations + spent);
        let (left, stages) = (budget - tuning.evaluations, &tuning.ladder.stages);
        if method == "bridge" {
            let samples = self.samples(left * 4 / 5, 1).min(fitted_bridge::MAX_SAMPLES);
            let (estimate, spent) = fitted_bridge::bridge(path.target, tuning, samples, seed)?;
            return Ok(Run {
                result: result(estimate.with_remedy("raise --evaluations"), spent),
                weights: None,
                betas: Vec::new(),
            });
        }
        if stages.is_empty() {
            let estimate =
                Estimate::no_hits(f64::NAN, 0).with_remedy("the start misses the target's support, so use bridge");
            return Ok(Run { result: result(estimate, 0), weights: None, betas: Vec::new() });
        }

        let moves = self.moves.unwrap_or(if method == "linked" { 8 } else { 2 });
        // Runs that are too few say nothing of their own spread, however good each one is.
        let each = left / self.n.filter(|_| self.evaluations.is_some()).unwrap_or(300);
        let wanted = (moves_needed(stages) as u64).max(16).min(each) / moves.max(1);
        let rungs = self.rungs.unwrap_or(wanted.clamp(1, MAX_RUNGS));
        let cost = if method == "linked" { 1 + (rungs + 1) * moves } else { 1 + (rungs - 1) * moves };
        let n = self.samples(left, cost);
        let enough = format_args!("at least {} for {rungs} rungs", 2 * (8 * cost).max(MIN_EVALUATIONS));
        require(n >= 8, "--evaluations", budget, enough)?;

        let ladder = Ladder::new(path, stages, rungs, moves);
        let (weights, particle_ess) = match method {
            "ais" => (ladder.ais(n, seed)?, None),
            "smc" => ladder.smc(n, seed).map(|(islands, ess)| (islands, Some(ess)))?,
            _ => (ladder.linked(n, seed)?, None),
        };
        let remedy = if self.rungs.is_some() { "add --rungs" } else { "raise --evaluations, which buys more rungs" };
        let mut estimate = weights.log_mean_weight().with_remedy(remedy);
        if let Some(ess) = particle_ess {
            (estimate.n, estimate.ess, estimate.weight_ess) = (n, ess, ess);
        }
        Ok(Run {
            result: result(estimate, n * cost).with("rungs", rungs as f64),
            weights: particle_ess.is_none().then_some(weights),
            betas: ladder.rungs.iter().map(|rung| rung.beta).collect(),
        })
    }
}

/// Weights cannot reveal mass that no run visited, but a second opinion from the fitted proposal can.
fn check_against(second: &Estimate, estimate: &mut Estimate) {
    let shortfall = second.value - estimate.value;
    // A poor second opinion errs on the low side, so only a sound one can show that an estimate is too high.
    let gap = if second.verdict() == Verdict::Ok { shortfall.abs() } else { shortfall };
    let errors = gap / second.std_error.hypot(estimate.std_error);
    if errors > tolerated_gap(estimate.std_error, second.std_error) && estimate.verdict() != Verdict::Unreliable {
        let cause = format!(
            "draws from the fitted proposal give {:.4}, which is {errors:.0} standard errors away",
            second.value
        );
        let remedy = "this method misses part of the mass, so use another, or raise --evaluations";
        estimate.object(Verdict::graded(false, errors < 5.0), Cause::Other(cause), remedy);
    }
}
