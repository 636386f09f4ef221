//! The probability that a limit state g of independent random inputs fails: P(g ≤ 0).

mod adaptive;
mod exhibits;
mod fit;
mod gaussian;
mod limit_state;
mod pool;
mod scout;
mod subset;
#[cfg(test)]
mod tests;

use std::sync::atomic::AtomicU64;

use rand::RngExt;
use rand_distr::StandardNormal;
use statrs::function::gamma::checked_gamma_lr;

use super::findings::cross_check;
use super::function::{Target, gapless_points};
use super::normal::{log_normal_tail, standard_normal};
use super::options::{chosen_methods, require, require_within};
use super::{Findings, Function, MethodResult, TargetError, Variables};
use crate::mc::{Cause, Density, Estimate, Verdict, Weighted, stream};
use limit_state::LimitState;

/// The most variables. The samples that the search keeps then take up to 500 MB.
const MAX_DIMENSION: usize = 2_000;

/// Four separate regions, two of them curved (Waarts 2000).
const FOUR_BRANCHES: &str = "min(3 + 0.1*(x1 - x2)^2 - abs(x1 + x2)/sqrt(2), 7/sqrt(2) - abs(x1 - x2))";

/// Estimates P(g ≤ 0) by plain sampling (`crude`), `adaptive` importance sampling and `subset` simulation.
///
/// ```
/// use reweight::estimators::RareEvent;
/// let findings = RareEvent::new("5 - abs(x1 + x2)/sqrt(2)".parse()?).run(0)?;
/// assert_eq!(findings.best, "adaptive");
/// assert!((findings.result("adaptive").unwrap().estimate.value / 5.733e-7 - 1.0).abs() < 0.05);
/// # Ok::<(), Box<dyn std::error::Error>>(())
/// ```
#[derive(Clone, Debug)]
pub struct RareEvent {
    /// g.
    pub limit_state: Function,
    /// Its variables; standard normals unless given.
    pub inputs: Option<Variables>,
    /// The number of variables, as a check on the formula. Those beyond its highest cost nothing.
    pub dimension: Option<usize>,
    /// The most calls of g for each method. Unless given: a million, down to 15,000 for a costly g, and more for
    /// `adaptive` on a very rare event.
    pub evaluations: Option<u64>,
    /// The methods to run; all if empty.
    pub methods: Vec<String>,
    /// The exact probability, where it is known.
    pub truth: Option<f64>,
}

impl Default for RareEvent {
    /// A series system with four branches.
    fn default() -> Self {
        // With u = (x1 - x2)/√2 it fails where |u| > 3.5, or the other normal is beyond 3 + u²/5: Simpson's rule in u.
        const STEPS: u32 = 1_000;
        let step = 3.5 / f64::from(STEPS);
        let curved = (0..=STEPS).map(|i| {
            let (u, factor) = (step * f64::from(i), if i % STEPS == 0 { 1 } else { 2 + 2 * (i % 2) });
            f64::from(factor) * standard_normal(&u).value() * log_normal_tail(3.0 + u * u / 5.0).exp()
        });
        let truth = 2.0 * log_normal_tail(3.5).exp() + 4.0 * curved.sum::<f64>() * step / 3.0;
        Self { truth: Some(truth), ..Self::new(FOUR_BRANCHES.parse().expect("a valid formula")) }
    }
}

impl RareEvent {
    /// All the methods, over standard normals.
    pub fn new(limit_state: Function) -> Self {
        Self { limit_state, inputs: None, dimension: None, evaluations: None, methods: Vec::new(), truth: None }
    }

    /// Runs the experiment.
    pub fn run(&self, seed: u64) -> Result<Findings, TargetError> {
        self.check()?;
        let of_normals = self.inputs.as_ref().map(|inputs| inputs.of_normals(&self.limit_state)).transpose()?;
        let function = of_normals.as_ref().unwrap_or(&self.limit_state);
        let affordable = 2.4e9 / (function.cost + 100.0 + 30.0 * function.dimension() as f64);
        let useful = gapless_points(function.dimension()).max(1_000_000);
        let most = self.evaluations.unwrap_or((affordable as u64).clamp(15_000, useful) / 1000 * 1000);
        let budget = self.evaluations.unwrap_or(most.min(1_000_000));
        let (mut results, mut notes, mut exhibits) = (Vec::new(), Vec::new(), Vec::new());
        for method in chosen_methods(&self.methods, &["crude", "adaptive", "subset"])? {
            let spent = AtomicU64::new(0);
            let g = LimitState(Target::new(function, function.dimension().max(1), &spent));
            let estimate = match method {
                "crude" => crude(g, budget, seed)?,
                "adaptive" => {
                    let run = adaptive::run(g.within(most), budget, seed)?;
                    notes.extend(run.describe());
                    exhibits.extend(exhibits::of_adaptive(&run, self.inputs.as_ref(), self.truth));
                    run.estimate
                }
                _ => {
                    let (estimate, levels) = subset::run(g.within(budget), &mut stream(seed, &[2]))?;
                    exhibits.push(exhibits::of_levels(&levels));
                    estimate
                }
            };
            let result = MethodResult::new(method, estimate, self.truth).costing(spent.into_inner());
            results.push(MethodResult { log_truth: self.truth.map(f64::ln), ..result });
        }
        cross_check(&mut results, |estimate| estimate.log);
        check_against_hits(&mut results);

        let shown = if function.text.len() <= 72 { function.to_string() } else { "g".into() };
        let variables = match self.dimension.unwrap_or(self.limit_state.dimension()) {
            _ if self.inputs.is_some() => "the given inputs".into(),
            0 | 1 => "a standard normal".into(),
            count => format!("{count} standard normals"),
        };
        Ok(Findings {
            notes,
            exhibits,
            ..Findings::of_rivals(format!("P({shown} ≤ 0) over {variables}"), results, &[])
        })
    }

    fn check(&self) -> Result<(), TargetError> {
        require_within("--evaluations", self.evaluations.unwrap_or(100), 100, 100_000_000_000)?;
        require_within("--dim", self.dimension.unwrap_or(self.limit_state.dimension().max(1)), 1, MAX_DIMENSION)?;
        self.dimension.map(|dimension| self.limit_state.check_dimension(dimension)).transpose()?;
        self.truth.map(|p| require(p > 0.0 && p <= 1.0, "--truth", p, "above 0 and at most 1")).transpose()?;
        let expected = "a margin that is at most 0 on failure, not a comparison: for a > b write b - a";
        Ok(require(!self.limit_state.is_condition, "--limit-state", "true or false", expected)?)
    }
}

fn crude(g: LimitState, n: u64, seed: u64) -> Result<Estimate, TargetError> {
    let weighted = Weighted::sample(n, seed, 0, |random, log_weights, failed| {
        let points: Vec<f64> = (0..failed.len() * g.dimension()).map(|_| random.sample(StandardNormal)).collect();
        log_weights.fill(0.0);
        failed.iter_mut().zip(g.values(&points)?).for_each(|(failed, value)| *failed = f64::from(value <= 0.0));
        Ok::<_, TargetError>(())
    })?;
    let mut estimate = weighted.mean().with_remedy("use adaptive, or raise --evaluations");
    super::tail::bound_a_count_of_none_or_all(&mut estimate);
    Ok(estimate)
}

/// Even the few failures that leave `crude` itself unreliable refute a probability that could not have given them.
fn check_against_hits(results: &mut [MethodResult]) {
    let Some(crude) = results.iter().find(|result| result.method == "crude") else { return };
    let (draws, hits) = (crude.estimate.n as f64, (crude.estimate.value * crude.estimate.n as f64).round());
    for estimate in results.iter_mut().map(|result| &mut result.estimate).filter(|_| hits >= 1.0) {
        let Some(log) = estimate.log.filter(|_| estimate.verdict() < Verdict::Unreliable) else { continue };
        let expected = (draws.ln() + log.value + 2.0 * log.std_error).exp();
        // Poisson's upper tail.
        let chance = checked_gamma_lr(hits, expected).unwrap_or(0.0);
        let cause = format!("crude saw {hits} failures where this expects {expected:.2}, so it misses a region");
        estimate.object(Verdict::graded(chance > 1e-3, chance > 1e-5), Cause::Other(cause), "raise --evaluations");
    }
}
