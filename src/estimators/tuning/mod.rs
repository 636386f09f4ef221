//! What `anneal` and `snis` learn about a target before they estimate anything.
//!
//! Three independent searches look for its mass: tempering from N(0, I), tempering from a start that spans the
//! support, and climbs. What they find is pooled and refitted until more rounds find no more. All of it is then frozen
//! and the estimates use fresh samples, so the learning biases nothing.

mod basis;
mod climber;
mod cluster;
mod fitted;
mod flow;
mod neck;
mod particles;
mod pilot;
mod points;
mod regression;
mod spline;
mod structure;
mod summits;
mod support;
#[cfg(test)]
mod tests;
mod training;

pub(super) use cluster::fit_mixture;
use fitted::Component;
pub(super) use fitted::{Fitted, pick};
use flow::Bounds;
pub(super) use particles::{Kernel, Particles, Path, resample};
pub(super) use pilot::{FRINGE, Pilot, Stage};
pub(super) use points::{WeightedPoint, effective_count};
pub(super) use structure::Structure;

use super::function::{Target, TargetError};
use crate::estimators::quantiles::Quantiles;
use crate::mc::{Cause, Estimate, LogSum, Stream, Verdict, stream};
use climber::Summit;
use neck::Neck;
use summits::Survey;
use support::Support;

/// Fewer evaluations than this cannot tune anything.
pub(super) const MIN_EVALUATIONS: u64 = 2000;
const MAX_ROUNDS: usize = 14;
/// The most evaluations of tuning unless a cap allows more, and the counted seconds that rounds may take for so many.
const USUAL_BUDGET: u64 = 4_000_000;
const USUAL_SECONDS: f64 = 7.0;
/// The share of the draws that goes down a neck.
const NECK_SHARE: f64 = 0.1;
/// A round draws this many points for each particle, so that it sees further into the tails than they reach.
const OVERSAMPLING: u64 = 5;

/// A fit to the target that rounds of tempering have refined, each starting from the one before.
#[derive(Clone, Debug)]
pub(super) struct Refined {
    /// The proposal fitted to the target.
    pub fitted: Fitted,
    /// The last round, which ended with roughly draws from the target.
    pub last: Pilot,
    /// By how much the last rounds differed in log Z, unless they settled.
    pub unrest: f64,
    /// Whether that is more than chance.
    pub is_restless: bool,
    /// Whether some of the mass lies as far out as any search, or any double, has got.
    is_endless: bool,
    /// All that were spent, those before the rounds included.
    pub evaluations: u64,
}

#[derive(Clone, Debug)]
pub(super) struct Tuning {
    /// The pilot run from N(0, I).
    pub standard: Pilot,
    pub refined: Refined,
    pub structure: Structure,
}

impl Tuning {
    /// Spends what the target needs, up to half of `cap` or, without one, to what takes some seconds.
    pub fn new(target: Target<'_>, cap: Option<u64>, seed: u64) -> Result<Self, TargetError> {
        let (dimension, random) = (target.dimension as u64, |part: u64| stream(seed, &[u64::MAX, part]));
        let least = if dimension <= 100 { 20_000 * dimension.min(8) } else { 100 * dimension };
        let budget = cap.map_or(target.affordable(7.0).clamp(least, USUAL_BUDGET), |cap| cap / 2);
        let searching = cap.map_or(target.probes(12.0), |_| budget / 2);
        let mut support = Support::find(target, searching, budget / 6, &mut random(0))?;
        let wide = support.wide_start(target, budget / 8, &mut random(1))?;
        let (standard, mut structure) = (Fitted::standard(target.dimension), support.structure.clone());
        // Without a cap, the searches take nothing from the tempering.
        let less = |budget: u64, search: u64| if cap.is_some() { budget.saturating_sub(search) } else { budget };
        let left = less(budget, support.evaluations);

        let each = left / 5;
        let count = (each / (40 + 8 * dimension)).clamp(8, 1000 + 10 * dimension);
        let temper = |structure: &Structure, budget: u64| {
            let run = |start, probing, part| {
                Pilot::run(&Path { start, target, probing }, structure, [count; 2], budget, &mut random(part))
            };
            let (near, far) = rayon::join(|| run(&standard, false, 2), || run(&wide, true, 3));
            Ok::<_, TargetError>([near?, far?])
        };
        let mut pilots = temper(&structure, each)?;
        let mut tempering = pilots[0].evaluations + pilots[1].evaluations;
        let best = &pilots[usize::from(pilots[1].log_z > pilots[0].log_z)];
        let turned = structure.turned(target, &best.particles.distinct(), each / 2, &mut tempering, &mut random(7))?;
        if let Some(turned) = turned {
            (pilots, structure) = (temper(&turned, each / 2)?, turned);
            tempering += pilots[0].evaluations + pilots[1].evaluations;
        }
        let mut finds: Vec<(&Fitted, f64)> = pilots.iter().filter_map(|run| Some((run.fitted()?, run.log_z))).collect();

        let climbing = each.min(15_000 + 6000 * dimension);
        let pooled = pool(&finds);
        let known = pooled.as_ref().map(|(fitted, log_z)| (fitted, *log_z));
        let Survey { summits, evaluations, .. } =
            Survey::new(target, &support, [&standard, &wide], known, (climbing, cap.map(|_| each)), &mut random(4))?;
        let is_new = |summit: &&Summit| known.is_none_or(|(fitted, log_z)| summit.is_missed_by(fitted, log_z));
        finds.extend(summits.iter().filter(is_new).map(|summit| (&summit.shape, summit.log_mass)));

        let (left, spent) =
            (less(left.saturating_sub(tempering), evaluations), support.evaluations + tempering + evaluations);
        let (start, log_z) = pool(&finds).ok_or(TargetError::NoSupport(spent))?;
        // From a summit far down a neck, the search would skip the way there.
        let bulk = known.map_or(&start, |known| known.0);
        let (neck, exploring) = neck::explore(target, bulk, &structure, left / 2, &mut random(6))?;
        let (guards, spent) = (Guards { summits, neck }, spent + exploring);
        let limits = [spent, less(left, exploring)];
        let refined = Refined::new(target, guards.around(&start, log_z), &structure, &guards, limits, &mut random(5))?;
        let [standard, _] = pilots;
        Ok(Self { standard, refined: refined.ok_or(TargetError::NoSupport(spent))?, structure })
    }
}

impl Refined {
    /// Fits `points` that are roughly draws from the target, and refines that within `budget` evaluations.
    pub fn from_points(
        target: Target<'_>,
        points: &[WeightedPoint<'_>],
        budget: u64,
        random: &mut Stream,
    ) -> Result<Option<Self>, TargetError> {
        let (structure, mut spent) = (Structure::unknown(target.dimension), 0);
        let linked = structure.linked(target, points, budget / 10, &mut spent, random)?;
        let Some(components) = fit_mixture(points, &linked) else { return Ok(None) };
        let (fitted, limits) = (Fitted::new(components, FRINGE), [spent, budget - spent]);
        Self::new(target, fitted, &structure, &Guards::default(), limits, random)
    }

    /// Runs rounds until they find nothing new, or have spent `budget`. `None` if `fitted` misses the support.
    fn new(
        target: Target<'_>,
        mut fitted: Fitted,
        structure: &Structure,
        guards: &Guards,
        [mut evaluations, budget]: [u64; 2],
        random: &mut Stream,
    ) -> Result<Option<Self>, TargetError> {
        let (end, count) = (evaluations + budget, (budget / 40).clamp(8, 4000 + 100 * target.dimension as u64));
        let (mut last, mut found) = (None::<Pilot>, Vec::new());
        let usual_seconds = USUAL_SECONDS * (budget as f64 / USUAL_BUDGET as f64).max(1.0);
        let mut seconds = usual_seconds - guards.neck.seconds;
        let has_room = |rounds: usize, evaluations: u64, seconds: f64| {
            rounds < MAX_ROUNDS && evaluations + (OVERSAMPLING + 8) * count <= end && (seconds > 0.0 || rounds < 2)
        };
        while found.is_empty() || has_room(found.len(), evaluations, seconds) {
            let (path, left) = (Path { start: &fitted, target, probing: true }, end.saturating_sub(evaluations));
            // A mixture of many parts would otherwise spend all the time on one round.
            let count = count.min((usual_seconds / (100.0 * path.cost())).max(1000.0) as u64);
            let round = Pilot::run(&path, structure, [count, OVERSAMPLING * count], left.min(150 * count), random)?;
            seconds -= round.seconds;
            evaluations += round.evaluations;
            let Some(refitted) = round.fitted().filter(|_| round.arrived || last.is_none()) else { break };
            found.push(round.log_z);
            // Such as Laplace's fit to a normal, to which a refit could only add noise.
            if efficiency(&round) > 0.95 && is_covered(&round) {
                (last, found) = (Some(round), Vec::new());
                break;
            }
            let is_done = last.as_ref().is_some_and(|before| has_settled(before, &round));
            // Two fits are seldom thin in the same place.
            let earlier = last.as_ref().and_then(Pilot::fitted);
            let parts = refitted.scaled(1.0).chain(earlier.into_iter().flat_map(|earlier| earlier.scaled(0.5)));
            fitted = guards.around(&Fitted::new(parts.collect(), FRINGE), round.log_z);
            last = Some(round);
            if is_done {
                found.clear();
                break;
            }
        }
        let Some(last) = last else { return Ok(None) };
        // The first round starts from a rough fit, so it only counts where it is the one before the last.
        let recent = found.iter().skip(usize::from(found.len() > 2)).rev().take(4);
        let unrest = recent.map(|log_z| (log_z - last.log_z).abs()).fold(0.0, f64::max);
        let is_restless = unrest > 0.15 + 6.0 * (last.stages.len() as f64 / count as f64).sqrt()
            || (found.len() == 1 && last.unseen > 1.0);
        let is_endless = spills(&last.particles, &structure.bounds)
            || guards.neck.is_endless
            || (efficiency(&last) < 0.5 && sprawls(&last.particles));
        Ok(Some(Self { fitted, unrest, is_restless, is_endless, last, evaluations }))
    }

    /// About what share of the draws from the fit are effective.
    pub fn efficiency(&self) -> f64 {
        efficiency(&self.last)
    }

    /// About how many draws from the fit can be weighed in `seconds`.
    pub fn affordable(&self, target: Target<'_>, seconds: f64) -> u64 {
        ((seconds / Path { start: &self.fitted, target, probing: false }.cost()) as u64).min(target.affordable(seconds))
    }

    /// Objects if tuning never came to rest on the target, or on the `log_z` that fresh samples then gave.
    pub fn check(&self, log_z: f64, estimate: &mut Estimate) {
        let allowance = 0.2 + 10.0 * (self.last.stages.len() as f64 / self.last.particles.len() as f64).sqrt();
        let cause = if self.is_endless {
            "the mass goes on for as far as it can be followed, as it does where Z is infinite"
        } else if !self.last.arrived {
            "tuning ran out of evaluations before it reached the target"
        } else if self.is_restless || log_z > self.last.log_z + allowance {
            "the mass that is found keeps changing from run to run, as it does where Z is infinite"
        } else {
            return;
        };
        let remedy = "check that the integral is finite, and raise --evaluations";
        estimate.object(Verdict::Unreliable, Cause::Other(cause.into()), remedy);
    }
}

fn efficiency(pilot: &Pilot) -> f64 {
    pilot.direct.ess / pilot.direct.n as f64
}

/// Whether more than a stray particle is about to overflow, or as near to a bound as doubles can tell.
fn spills(particles: &Particles, bounds: &[Bounds]) -> bool {
    let is_at_end = |(x, bounds): (&f64, &Bounds)| {
        x.abs() > 1e100 || (x - bounds.low).min(bounds.high - x) < 1e-250 + 4.0 * f64::EPSILON * x.abs()
    };
    particles.points().filter(|x| x.iter().zip(bounds).any(is_at_end)).count() > particles.len() / 1000
}

/// Whether the mass is spread over many decades of some coordinate, as it is where Z grows as a logarithm.
fn sprawls(particles: &Particles) -> bool {
    (0..particles.point(0).len()).any(|axis| {
        let [least, low, high, most] = Quantiles::of(particles.points().map(|x| x[axis])).at([0.01, 0.35, 0.65, 0.99]);
        most - least > 1e5 * (high - low)
    })
}

fn is_covered(round: &Pilot) -> bool {
    round.unseen < 0.25 * round.direct.std_error.max(0.004)
}

/// Whether a round met no thin place and no more mass than the one before, from a start that was little better.
fn has_settled(before: &Pilot, round: &Pilot) -> bool {
    let agrees = (round.log_z - before.log_z).abs() < 0.01 + 3.0 * before.direct.std_error.min(0.01);
    let is_steady = efficiency(round) > 0.8 || efficiency(round) < 1.25 * efficiency(before);
    is_covered(round) && (efficiency(round) > 0.9 || (agrees && is_steady))
}

/// One mixture of fits with their log masses, and the largest of those. A search's own figure is too rough to go by
/// alone, so any fit that may matter gets a fair share.
fn pool(finds: &[(&Fitted, f64)]) -> Option<(Fitted, f64)> {
    let top = finds.iter().map(|find| find.1).filter(|log| log.is_finite()).max_by(f64::total_cmp)?;
    let kept = finds.iter().filter(|find| find.1 > top - 12.0);
    let components = kept.flat_map(|(fitted, log_mass)| fitted.scaled((0.2 * (log_mass - top)).exp()));
    Some((Fitted::new(components.collect(), FRINGE), top))
}

/// What the searches found that may be too light for a particle to stand on.
#[derive(Default)]
struct Guards {
    summits: Vec<Summit>,
    neck: Neck,
}

impl Guards {
    /// A fit, with the summits that it misses and the neck.
    fn around(&self, fitted: &Fitted, log_z: f64) -> Fitted {
        let mut missed: Vec<_> = self.summits.iter().filter(|summit| summit.is_missed_by(fitted, log_z)).collect();
        // Each slows every draw, and the next round takes up those that are left.
        missed.truncate((240 / fitted.dimension()).max(8));
        let log_total = LogSum::of(missed.iter().map(|summit| summit.log_mass));
        let share = (0.5 * (log_total - log_z)).exp().min(0.2);
        let summits = missed.iter().flat_map(|summit| summit.shape.scaled(share * (summit.log_mass - log_total).exp()));
        let total: f64 = self.neck.components.iter().map(|part| part.share).sum();
        let neck = self
            .neck
            .components
            .iter()
            .map(|part| Component { share: NECK_SHARE * part.share / total, ..part.clone() });
        Fitted::new(fitted.scaled(1.0).chain(summits).chain(neck).collect(), FRINGE)
    }
}
