//! What `anneal`, `snis` and, where normals will not do, `rare` learn about a target before they estimate anything.
//!
//! Three independent searches look for its mass: tempering from N(0, I) or a fit, tempering from a start that spans the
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

use cluster::fit_mixture;
use fitted::Component;
pub(super) use fitted::{Fitted, pick};
use flow::Bounds;
use particles::Particles;
pub(super) use particles::{Kernel, Path, resample};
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
    pub is_endless: bool,
    /// Whether the search was still meeting new modes when its evaluations ran out.
    expects_modes: bool,
    /// See [`Neck::unreached`].
    pub unreached: f64,
}

#[derive(Clone, Debug)]
pub(super) struct Tuning {
    /// The pilot run from the given start.
    pub near: Pilot,
    pub refined: Refined,
}

impl Tuning {
    /// Spends what the target needs, up to four fifths of `cap` or, without one, to what takes some seconds.
    pub fn new(start: &Fitted, target: Target<'_>, cap: Option<u64>, seed: u64) -> Result<Self, TargetError> {
        let (dimension, random) = (target.dimension as u64, |part: u64| stream(seed, &[u64::MAX, part]));
        let least = if dimension <= 100 { 20_000 * dimension.min(8) } else { 100 * dimension };
        // The steps take shares of this. Without a cap, the searches may take more, and none of it from the others.
        let budget = cap.map_or(target.affordable(7.0).clamp(least, USUAL_BUDGET), |cap| cap / 2);
        let target = target.within(cap.map_or(u64::MAX, |cap| cap / 5 * 4));
        let searching = cap.map_or(target.probes(12.0), |_| budget / 2);
        let support = Support::find(target, searching, budget / 6, &mut random(0))?;
        let wide = support.wide_start(target.within(budget / 8), &mut random(1))?;

        let (each, ample) = (budget.min(target.left()) / 5, 1000 + 10 * dimension);
        // Under a hundred particles fit no shape but a normal's, so moves give way first.
        let count = (each / (40 + 8 * dimension)).max((each / 25).min(100)).clamp(8, ample);
        let temper = |structure: &Structure, budget: u64| {
            let run = |start, probing, part| {
                let path = Path { start, target: target.within(budget), probing };
                Pilot::run(&path, structure, [count; 2], &mut random(part))
            };
            Ok::<_, TargetError>([run(start, false, 2)?, run(&wide, true, 3)?])
        };
        let mut structure = support.structure.clone();
        let mut pilots = temper(&structure, each)?;
        let best = &pilots[usize::from(pilots[1].log_z > pilots[0].log_z)];
        if let Some(turned) = structure.turned(target.within(each / 2), &best.particles.distinct(), &mut random(7))? {
            (pilots, structure) = (temper(&turned, each / 2)?, turned);
        }
        let mut finds: Vec<(&Fitted, f64)> = pilots.iter().filter_map(|run| Some((run.fitted()?, run.log_z))).collect();

        let climbing = each.min(15_000 + 6000 * dimension);
        let pooled = pool(&finds);
        let known = pooled.as_ref().map(|(fitted, log_z)| (fitted, *log_z));
        let (surveyed, limits) = (target.within(target.left() / 5 * 3), (climbing, cap.map(|_| each - climbing)));
        let survey = Survey::new(surveyed, &support, [start, &wide], known, limits, &mut random(4))?;
        finds.extend(survey.news().map(|summit| (&summit.shape, summit.log_mass)));
        let (fitted, log_z) = pool(&finds).ok_or(TargetError::NoSupport(target.spent()))?;

        let target = target.within(cap.unwrap_or(budget / 4 * 3));
        // From a summit far down a neck, the search would skip the way there.
        let bulk = known.map_or(&fitted, |known| known.0);
        let is_suspected = survey.hints_at_neck(bulk, log_z);
        let neck = neck::explore(target.within(target.left() / 2), bulk, &structure, is_suspected, &mut random(6))?;
        let guards = Guards { summits: &survey.summits, neck };
        let refined = Refined::new(target, guards.around(&fitted, log_z), &structure, &guards, &mut random(5))?;
        let mut refined = refined.ok_or(TargetError::NoSupport(target.spent()))?;
        refined.expects_modes = count < ample && survey.expects_more(refined.last.log_z);
        let [near, _] = pilots;
        Ok(Self { near, refined })
    }
}

impl Refined {
    /// Fits `points` that are roughly draws from the target, and refines that.
    pub fn from_points(
        target: Target<'_>,
        points: &[WeightedPoint<'_>],
        random: &mut Stream,
    ) -> Result<Option<Self>, TargetError> {
        let structure = Structure::unknown(target.dimension);
        let linked = structure.linked(target.within(target.left() / 10), points, random)?;
        let Some(components) = fit_mixture(points, &linked) else { return Ok(None) };
        Self::new(target, Fitted::new(components, FRINGE), &structure, &Guards::default(), random)
    }

    /// Runs rounds until they find nothing new, or the budget ends. `None` if `fitted` misses the support.
    fn new(
        target: Target<'_>,
        mut fitted: Fitted,
        structure: &Structure,
        guards: &Guards<'_>,
        random: &mut Stream,
    ) -> Result<Option<Self>, TargetError> {
        let count = (target.left() / 40).clamp(8, 4000 + 100 * target.dimension as u64);
        let (mut last, mut found) = (None::<Pilot>, Vec::new());
        let usual_seconds = USUAL_SECONDS * (target.left() as f64 / USUAL_BUDGET as f64).max(1.0);
        let mut seconds = usual_seconds - guards.neck.seconds;
        let has_room = |rounds: usize, seconds: f64| {
            rounds < MAX_ROUNDS && (OVERSAMPLING + 8) * count <= target.left() && (seconds > 0.0 || rounds < 2)
        };
        while found.is_empty() || has_room(found.len(), seconds) {
            let mut path = Path { start: &fitted, target, probing: true };
            // A mixture of many parts would otherwise spend all the time on one round.
            let count = count.min((usual_seconds / (100.0 * path.cost())).max(1000.0) as u64);
            path.target = target.within(150 * count);
            let round = Pilot::run(&path, structure, [count, OVERSAMPLING * count], random)?;
            seconds -= round.seconds;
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
        Ok(Some(Self {
            fitted,
            unrest,
            is_restless,
            is_endless,
            expects_modes: false,
            unreached: guards.neck.unreached,
            last,
        }))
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
        } else if self.expects_modes {
            "the search was still meeting new modes when its evaluations ran out"
        } else if self.unreached > 0.1 {
            "the density rises down a neck that tuning could not afford to follow"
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
    let kept = finds.iter().filter(|find| (top - 12.0..=top).contains(&find.1));
    let components = kept.flat_map(|(fitted, log_mass)| fitted.scaled((0.2 * (log_mass - top)).exp()));
    Some((Fitted::new(components.collect(), FRINGE), top))
}

/// What the searches found that may be too light for a particle to stand on.
#[derive(Default)]
struct Guards<'a> {
    summits: &'a [Summit],
    neck: Neck,
}

impl Guards<'_> {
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
