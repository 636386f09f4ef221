//! Adaptive importance sampling: find the failure regions, learn a mixture over them, freeze it, and draw afresh.
//!
//! Only the last draws are averaged, so the estimate is unbiased whatever was learned.

use super::fit::{Failure, fit};
use super::gaussian::{Gaussian, GaussianMixture, log_standard};
use super::limit_state::LimitState;
use super::scout::{self, DesignPoint};
use super::subset;
use super::vector::scaled;
use crate::formula::EvaluationError;
use crate::mc::{Estimate, LogDensity, Proposal, Stream, Weighted, log_add_exp, stream, weight};

/// Shares of the budget: for the search from outside, for the descent from inside, and for each round of learning.
const SCOUTING: f64 = 0.12;
const DESCENT: f64 = 0.16;
const ROUNDS: [f64; 3] = [0.05, 0.07, 0.09];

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
    let design_points = scout::search(g, share(SCOUTING), random)?;
    let guards = guards(&design_points);
    let mut pool = descend(g, share(DESCENT), share(0.6), design_points.first(), random)?;

    let learn = |pool: &Pool| {
        let failures = pool.failures();
        if failures.is_empty() { GaussianMixture::default() } else { fit(&failures, &guards) }
    };
    let (mut learned, mut seen) = (learn(&pool), Vec::new());
    for (round, count) in ROUNDS.map(share).into_iter().enumerate() {
        let trust = [1.0, 3.0, 3.0][round];
        let even = learned.flattened(0.5);
        let proposal =
            or_wide(g, &[(0.5 * trust, &even), (0.5 * trust, &even.widened()), (1.0, &guards.flattened(0.3))]);
        let points: Vec<_> = (0..count).map(|_| proposal.draw(random)).collect();
        let failed = g.values(&points.concat())?.into_iter().map(|value| value <= 0.0);
        seen = points.into_iter().zip(failed).collect();
        pool.points.extend(seen.iter().filter(|(_, failed)| *failed).map(|(x, _)| x.clone()));
        pool.worths.resize(pool.points.len(), 1.0);
        pool.rounds.push((count as f64, proposal));
        learned = learn(&pool);
    }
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
    let estimate = draws.mean().with_remedy("raise --evaluations, and check that g can fail and slopes toward failure");
    Ok(Adaptive { estimate, draws, proposal, learned, design_points, seen })
}

/// A standard normal at the mean of each design point's half-space.
fn guards(design_points: &[DesignPoint]) -> GaussianMixture {
    GaussianMixture::new(design_points.iter().take(64).map(|point| {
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

/// The failures that a subset simulation of about `budget` calls reaches, before `limit` calls are spent in all.
fn descend(
    g: &LimitState,
    budget: u64,
    limit: u64,
    nearest: Option<&DesignPoint>,
    random: &mut Stream,
) -> Result<Pool, EvaluationError> {
    let cost = subset::cost_per_sample(nearest.map_or(-8.0, DesignPoint::log_probability)).min(12.0);
    // With a design point in hand the descent is a second opinion, and not worth much more than was planned.
    let limit = if nearest.is_some() { limit.min(g.spent() + 3 * budget / 2) } else { limit };
    let levels = subset::descend(g, ((budget as f64 / cost) as usize).max(10), limit, random)?;
    let Some(log_probability) = levels.log_probability() else { return Ok(Pool::default()) };
    let points: Vec<_> = levels.points.chunks(g.dimension).map(<[f64]>::to_vec).collect();
    let worth = if levels.thresholds.len() == 1 { 1.0 } else { CHAIN_WORTH };
    let log_descent = Some((worth * points.len() as f64).ln() - log_probability);
    Ok(Pool { worths: vec![worth; points.len()], points, rounds: Vec::new(), log_descent })
}
