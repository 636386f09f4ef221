//! Adaptive importance sampling: find the failure regions, learn a mixture over them, freeze it, and draw afresh.
//!
//! Only the last draws are averaged, so the estimate is unbiased whatever was learned.

use super::fit::{Failure, effective, fit, fit_cautiously};
use super::gaussian::{Gaussian, GaussianMixture, log_standard};
use super::limit_state::LimitState;
use super::scout::{DesignPoint, Search};
use super::subset;
use crate::estimators::vector::scaled;
use crate::formula::EvaluationError;
use crate::mc::{Cause, Estimate, LogDensity, Proposal, Stream, Verdict, Weighted, log_add_exp, stream, weight};

/// Shares of the budget: for the search from outside, for the descent from inside, and for a round of learning.
const SCOUTING: f64 = 0.12;
const DESCENT: f64 = 0.16;
const ROUND: f64 = 0.07;
/// A hard problem gets more of each, until this share is spent.
const LEARNING: f64 = 0.66;

/// A budget beyond this all goes to the last draws.
const MAX_LEARNING_BUDGET: u64 = 120_000;

/// The independent samples that one from the descent's chains is worth.
const CHAIN_WORTH: f64 = 0.15;

pub(super) struct Adaptive {
    pub estimate: Estimate,
    pub draws: Weighted,
    pub proposal: GaussianMixture,
    /// The parts that were learned, without their guards.
    pub learned: GaussianMixture,
    pub design_points: Vec<DesignPoint>,
    /// Some draws of the last round, and whether each failed.
    pub seen: Vec<(Vec<f64>, bool)>,
}

impl Adaptive {
    pub fn describe(&self) -> Option<String> {
        let nearest =
            self.design_points.first().map(|point| format!(", the nearest at distance {:.2}", point.distance));
        let (points, parts) = (self.design_points.len(), self.proposal.parts.len());
        (!self.learned.parts.is_empty()).then(|| {
            format!("adaptive drew from {parts} normals; design points found: {points}{}.", nearest.unwrap_or_default())
        })
    }
}

/// What the failures so far teach.
#[derive(Default)]
struct Lesson {
    mixture: GaussianMixture,
    cautious: GaussianMixture,
    /// The effective number of failures behind both.
    effective: f64,
}

/// Every failure so far, weighted as if all had come from the sum of the densities tried (the balance heuristic).
#[derive(Default)]
struct Pool {
    points: Vec<Vec<f64>>,
    worths: Vec<f64>,
    rounds: Vec<(f64, GaussianMixture)>,
    /// The descent drew from the ideal density φ / P. This is the log of its worth over P.
    log_descent: Option<f64>,
}

impl Pool {
    /// Draws a round, and says of each point whether it failed.
    fn draw(
        &mut self,
        g: &LimitState,
        proposal: GaussianMixture,
        count: u64,
        random: &mut Stream,
    ) -> Result<Vec<(Vec<f64>, bool)>, EvaluationError> {
        let points: Vec<_> = (0..count).map(|_| proposal.draw(random)).collect();
        let failed = g.values(&points.concat())?.into_iter().map(|value| value <= 0.0);
        let seen: Vec<_> = points.into_iter().zip(failed).collect();
        self.points.extend(seen.iter().filter(|(_, failed)| *failed).map(|(x, _)| x.clone()));
        self.worths.resize(self.points.len(), 1.0);
        self.rounds.push((count as f64, proposal));
        Ok(seen)
    }

    fn learn(&self, guards: &GaussianMixture) -> Lesson {
        let failures = self.failures();
        if failures.is_empty() {
            return Lesson::default();
        }
        Lesson { mixture: fit(&failures, guards), cautious: fit_cautiously(&failures), effective: effective(&failures) }
    }

    fn failures(&self) -> Vec<Failure<'_>> {
        let log_weight = |x: &Vec<f64>| {
            let own = log_standard(x);
            let rounds = self.rounds.iter().map(|(count, proposal)| count.ln() + proposal.log_pdf(x));
            own - rounds.fold(self.log_descent.map_or(f64::NEG_INFINITY, |log| log + own), log_add_exp)
        };
        let logs: Vec<f64> = self.points.iter().map(log_weight).collect();
        let top = logs.iter().copied().fold(f64::NEG_INFINITY, f64::max);
        let weighted = self.points.iter().zip(&self.worths).zip(logs).filter(|(_, log)| *log > top - 15.0);
        weighted.map(|((x, &worth), log)| Failure { x, weight: worth * (log - top).exp(), worth }).collect()
    }
}

pub(super) fn run(g: &LimitState, budget: u64, seed: u64) -> Result<Adaptive, EvaluationError> {
    let random = &mut stream(seed, &[1]);
    let share = |share: f64| (share * budget.min(MAX_LEARNING_BUDGET) as f64) as u64;
    let mut search = Search::new(g, share(SCOUTING), random)?;
    let nearest = search.design_points().first().map(DesignPoint::log_probability);
    let (mut pool, log_probability) = descend(g, share(DESCENT), share(LEARNING - 2.0 * ROUND), nearest, random)?;
    while log_probability.or(nearest).is_some_and(|log_total| search.is_unfinished(log_total))
        && search.attempt(g, share(LEARNING - ROUND), random)?
    {}
    let design_points = search.design_points();
    let guards = guards(&design_points);

    let (mut lesson, mut seen) = (pool.learn(&guards), Vec::new());
    for round in 1.. {
        // At first the fit rests on a few correlated chains, and the design points are the better guess.
        let (trust, even) = (if round == 1 { 0.5 } else { 1.5 }, lesson.mixture.flattened(0.5));
        let doubt = if lesson.effective < 2.0 * g.dimension as f64 { 2.0 * trust } else { 0.0 };
        let blend =
            [(trust, &even), (trust, &even.widened()), (doubt, &lesson.cautious), (1.0, &guards.flattened(0.3))];
        seen = pool.draw(g, or_wide(g, &blend), share(ROUND), random)?;
        lesson = pool.learn(&guards);
        let wanted = (3 * g.dimension * lesson.mixture.parts.len().min(3)).max(200);
        if (round >= 3 && lesson.effective > wanted as f64) || g.spent() + share(ROUND) > share(LEARNING) {
            break;
        }
    }
    let learned = lesson.mixture;
    seen.truncate(1_500);

    let guarded =
        [(0.6, &learned.flattened(0.9)), (0.28, &learned.widened().flattened(0.6)), (0.12, &guards.flattened(0.5))];
    let proposal = or_wide(g, &guarded);
    let draws = Weighted::sample(budget - g.spent(), seed, 3, |random, log_weights, failed| {
        let samples: Vec<_> = log_weights.iter().filter_map(|_| proposal.sample(random)).collect();
        let values = g.values(&samples.iter().flat_map(|sample| &sample.x).copied().collect::<Vec<_>>())?;
        for (i, sample) in samples.iter().enumerate() {
            log_weights[i] = weight(LogDensity(log_standard(&sample.x)), sample.pdf).0;
            failed[i] = f64::from(values[i] <= 0.0);
        }
        Ok(())
    })?;
    let mut estimate =
        draws.mean().with_remedy("raise --evaluations, and check that g can fail and slopes toward failure");
    if estimate.log.is_some_and(|log| search.is_unfinished(log.value)) && estimate.ess < 0.05 * estimate.n as f64 {
        let cause = Cause::Other("the search was still finding new failure regions when its calls ran out".into());
        estimate.object(Verdict::Caution, cause, "raise --evaluations");
    }
    Ok(Adaptive { estimate, draws, proposal, learned, design_points, seen })
}

/// A standard normal at the mean of each design point's half-space.
fn guards(design_points: &[DesignPoint]) -> GaussianMixture {
    GaussianMixture::new(design_points.iter().take(256).map(|point| {
        let mean = scaled(&point.direction, point.distance + 1.0 / (point.distance + 1.2));
        ((point.log_probability() - design_points[0].log_probability()).exp(), Gaussian::shifted(mean))
    }))
}

/// The blend of `mixtures`, or a wide normal where nothing has been found.
fn or_wide(g: &LimitState, mixtures: &[(f64, &GaussianMixture)]) -> GaussianMixture {
    let blend = GaussianMixture::blend(mixtures);
    let wide = || Gaussian::new(vec![0.0; g.dimension], Vec::new(), 1.0 + 2.0 / g.dimension as f64);
    if blend.parts.is_empty() { GaussianMixture::new([(1.0, wide())]) } else { blend }
}

/// The failures that a subset simulation of about `budget` calls reaches before `limit` calls are spent in all, and
/// its log probability. `guess` is that of the nearest design point.
fn descend(
    g: &LimitState,
    budget: u64,
    limit: u64,
    guess: Option<f64>,
    random: &mut Stream,
) -> Result<(Pool, Option<f64>), EvaluationError> {
    let cost = subset::cost_per_sample(guess.unwrap_or(-8.0)).min(5.5);
    // With a design point in hand the descent is a second opinion, and not worth much more than was planned.
    let limit = if guess.is_some() { limit.min(g.spent() + 2 * budget) } else { limit };
    let levels = subset::descend(g, ((budget as f64 / cost) as usize).max(10), limit, random)?;
    let Some(log_probability) = levels.log_probability() else { return Ok((Pool::default(), None)) };
    let points: Vec<_> = levels.points.chunks(g.dimension).map(<[f64]>::to_vec).collect();
    let worth = if levels.thresholds.len() == 1 { 1.0 } else { CHAIN_WORTH };
    let log_descent = Some((worth * points.len() as f64).ln() - log_probability);
    Ok((Pool { worths: vec![worth; points.len()], points, rounds: Vec::new(), log_descent }, Some(log_probability)))
}
