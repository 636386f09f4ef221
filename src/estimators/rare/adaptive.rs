//! Adaptive importance sampling: find the failure regions, learn a mixture over them, freeze it, and draw afresh.
//!
//! Only the last draws are averaged, so the estimate is unbiased whatever was learned.

use super::fit::fit;
use super::gaussian::{Gaussian, GaussianMixture, log_standard};
use super::limit_state::LimitState;
use super::pool::Pool;
use super::scout::{DesignPoint, MAX_DESIGN_POINTS, Search};
use super::subset;
use crate::estimators::TargetError;
use crate::estimators::tuning::{Fitted, Refined, effective_count};
use crate::estimators::vector::scaled;
use crate::mc::{Cause, Estimate, LogDensity, Mixture, Proposal, Stream, Verdict, Weighted, stream, weight};

/// Shares of the budget: for the search from outside, for the descent from inside, and for a round of learning.
const SCOUTING: f64 = 0.12;
const DESCENT: f64 = 0.16;
const ROUND: f64 = 0.07;
/// A hard problem gets more of each, until this share is spent.
const LEARNING: f64 = 0.66;

/// A budget beyond this all goes to the last draws.
const MAX_LEARNING_BUDGET: u64 = 120_000;

/// This share of the budget beyond the first calls goes to the blind sweep, up to a limit.
const SWEEPING: f64 = 0.4;
const FIRST_CALLS: u64 = 20_000;
/// Without a cap, the budget grows until plain sampling would fail this often.
const SWEPT_HITS: f64 = 30.0;
const MAX_SWEEP: u64 = 10_000_000;

/// Normals with this share of effective draws leave the flows little to gain, for a heavier tail.
const LEAST_EFFICIENCY: f64 = 0.05;
/// The nanoseconds that the last draws may spend in densities, for each call of a budget of at least a million.
const DRAW_COST: f64 = 3000.0;

pub(super) struct Adaptive {
    pub estimate: Estimate,
    pub draws: Weighted,
    pub proposal: GaussianMixture,
    /// The flows that were drawn from besides.
    pub flows: usize,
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
            let flows = if self.flows > 0 { format!(" and a fitted mixture of {}", self.flows) } else { String::new() };
            format!(
                "adaptive drew from {parts} normals{flows}; design points found: {points}{}.",
                nearest.unwrap_or_default()
            )
        })
    }
}

/// Spends the `usual` number of calls or, on a very rare event, up to all that `g` has.
pub(super) fn run(g: LimitState, usual: u64, seed: u64) -> Result<Adaptive, TargetError> {
    let random = &mut stream(seed, &[1]);
    let sweep = |budget: u64| ((SWEEPING * budget.saturating_sub(FIRST_CALLS) as f64) as u64).min(MAX_SWEEP);
    let share = |share: f64| (share * (usual - sweep(usual)).min(MAX_LEARNING_BUDGET) as f64) as u64;
    let [for_descent, for_search] = [2.0, 1.0].map(|rounds| g.within(share(LEARNING - rounds * ROUND)));
    let mut search = Search::new(g.within(share(SCOUTING)), random)?;
    let nearest = search.design_points().first().map(DesignPoint::log_probability);
    // With a design point in hand the descent is a second opinion, and not worth much more than was planned.
    let descent = nearest.map_or(for_descent.left().max(usual / 4), |_| for_descent.left().min(2 * share(DESCENT)));
    let size = share(DESCENT) as f64 / subset::cost_per_sample(nearest.unwrap_or(-8.0)).min(5.5);
    let levels = subset::descend(g.within(descent), size as usize, random)?;
    let log_total = levels.log_probability().or(nearest);
    while log_total.is_some_and(|log_total| search.is_unfinished(log_total)) && search.attempt(for_search, random)? {}
    // The rarer the event, the smaller an island that matters.
    let g = g.within(((SWEPT_HITS / log_total.map_or(1.0, f64::exp)) as u64).max(usual).saturating_sub(g.0.spent()));
    let blind = sweep(g.0.spent() + g.left());
    let mut guards = guards(&search.design_points());

    let descended: Vec<_> = levels.failures(g.dimension()).collect();
    let (mut pool, mut learned, mut seen) = (Pool::default(), fit(&descended, &guards), Vec::new());
    let mut rounds = 3;
    for round in 1.. {
        // At first the fit rests on a few correlated chains, and the design points are the better guess.
        let (trust, even) = (if round == 1 { 0.5 } else { 1.5 }, learned.flattened(0.5));
        let blend = [(trust, &even), (trust, &even.widened()), (1.0, &guards.flattened(0.3))];
        seen = pool.draw(g, or_wide(g, &blend), share(ROUND), random)?;
        if round == 1 && blind > 0 {
            let strays = pool.strays(g, blind, seed)?;
            if search.follow(g.within(share(SCOUTING)), strays, random)? {
                (guards, rounds) = (self::guards(&search.design_points()), rounds + 3);
            }
        }
        let failures = pool.failures();
        let effective = effective_count(&failures);
        // A few heavy weights would teach less than the descent did.
        if effective > 0.2 * descended.len().min(100) as f64 {
            learned = fit(&failures, &guards);
        }
        let wanted = (3 * g.dimension() * learned.parts.len().min(3)).max(200);
        if (round >= rounds && effective > wanted as f64) || g.0.spent() - blind + share(ROUND) > share(LEARNING) {
            break;
        }
    }
    seen.truncate(1_500);

    let guarded =
        [(0.6, &learned.flattened(0.9)), (0.28, &learned.widened().flattened(0.6)), (0.12, &guards.flattened(0.5))];
    let proposal = or_wide(g, &guarded);
    let flows = if blind > 0 { refine(g.within(g.left() / 5 * 3), &proposal, &pool, seed)? } else { None };
    let cost = proposal.cost() + flows.as_ref().map_or(0.0, Fitted::cost);
    let count = ((usual.max(1_000_000) as f64 * DRAW_COST / cost) as u64).min(g.left());
    let draws = match flows.clone() {
        Some(first) => weigh(g, &Mixture { first, second: proposal.clone(), share: 0.7 }, count, seed, 3)?,
        None => weigh(g, &proposal, count, seed, 3)?,
    };
    let flows = flows.map_or(0, |fitted| fitted.components.len());
    let mut estimate =
        draws.mean().with_remedy("raise --evaluations, and check that g can fail and slopes toward failure");
    if estimate.log.is_some_and(|log| search.is_unfinished(log.value)) && estimate.ess < 0.05 * estimate.n as f64 {
        let cause = Cause::Other("the search was still finding new failure regions when its calls ran out".into());
        estimate.object(Verdict::Caution, cause, "raise --evaluations");
    }
    Ok(Adaptive { estimate, draws, proposal, flows, learned, design_points: search.design_points(), seen })
}

/// Importance sampling from `proposal`.
fn weigh<P>(g: LimitState, proposal: &P, count: u64, seed: u64, address: u64) -> Result<Weighted, TargetError>
where
    P: Proposal<Point = Vec<f64>, Density = LogDensity, Source = Stream> + Sync,
{
    Weighted::sample(count, seed, address, |random, log_weights, failed| {
        let mut samples: Vec<_> = log_weights.iter().filter_map(|_| proposal.sample(random)).collect();
        // A flow's fringe reaches where the weight is 0 and g may overflow.
        samples.retain(|sample| log_standard(&sample.x) > -1e8);
        let points: Vec<f64> = samples.iter().flat_map(|sample| &sample.x).copied().collect();
        log_weights.fill(f64::NEG_INFINITY);
        for (i, (sample, value)) in samples.iter().zip(g.values(&points)?).enumerate() {
            log_weights[i] = weight(LogDensity(log_standard(&sample.x)), sample.pdf).0;
            failed[i] = f64::from(value <= 0.0);
        }
        Ok(())
    })
}

/// Corners, and regions by the hundred, defeat normals. Where a trial shows that, the tuner of `anneal` takes the
/// failures for a density of their own. Its fit comes back if it does better.
fn refine(g: LimitState, normals: &GaussianMixture, pool: &Pool, seed: u64) -> Result<Option<Fitted>, TargetError> {
    let (count, random) = ((g.left() / 10).min(20_000), &mut stream(seed, &[6]));
    let trial = weigh(g, normals, count, seed, 5)?.mean();
    let efficiency = trial.ess / count as f64;
    if trial.log.is_none() || (efficiency > LEAST_EFFICIENCY && trial.verdict() == Verdict::Ok) {
        return Ok(None);
    }
    let mut points = pool.failures();
    // Weights this poor would leave few to learn from, so the heaviest count alike.
    points.sort_by(|a, b| b.1.total_cmp(&a.1));
    let points: Vec<_> = points.iter().take(500).map(|failure| (failure.0, 1.0)).collect();
    let refined = Refined::from_points(g.0.of(&g.density_of_failures()), &points, random)?;
    let is_better = |refined: &Refined| refined.efficiency() > efficiency || trial.verdict() != Verdict::Ok;
    Ok(refined.filter(is_better).map(|refined| refined.fitted))
}

/// A standard normal at the mean of each design point's half-space.
fn guards(design_points: &[DesignPoint]) -> GaussianMixture {
    let behind = |point: &DesignPoint| {
        let mean = scaled(&point.direction, point.distance + 1.0 / (point.distance + 1.2));
        ((point.log_probability() - design_points[0].log_probability()).exp(), Gaussian::new(&mean, [1.0; 2]))
    };
    GaussianMixture::new(design_points.iter().take(MAX_DESIGN_POINTS).map(behind))
}

/// The blend of `mixtures`, or a wide normal where nothing has been found.
fn or_wide(g: LimitState, mixtures: &[(f64, &GaussianMixture)]) -> GaussianMixture {
    let blend = GaussianMixture::blend(mixtures);
    if blend.parts.is_empty() { GaussianMixture::blind(g.dimension()) } else { blend }
}
