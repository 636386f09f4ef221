//! A search for modes that tempering overlooks.
//!
//! A narrow mode holds next to none of the mass on the lower rungs, so its few particles die out. A climb needs only
//! one point in its basin. Climbs go in step, so that the target sees large batches, and most end early, on arriving
//! where the mass is already known. Further points by the million, at one evaluation each, are held against
//! what is known, and only those that lie above it start a climb.

use rand::RngExt;
use rand::seq::IndexedRandom;
use rand_distr::StandardNormal;

use super::climber::{Climber, FRACTIONS, Summit, step};
use super::fitted::{Component, Fitted, Latent};
use super::support::{Probed, Support, any_point};
use crate::estimators::function::{Target, TargetError, gapless_points};
use crate::estimators::normal::normal_quantile;
use crate::estimators::vector::{add, dot, length};
use crate::mc::{LogSum, Proposal, Stream, map_in_order, stream};

/// Blind climbs go on for up to so many times their budget, while they meet modes for the first time.
const CLIMBING_TURNS: usize = 3;
/// Probes of one kind, of which the most surprising may start a climb.
const BLOCK: usize = 1024;
/// The probes along one ray, which share the work of drawing it.
const PER_RAY: usize = 8;
/// The counted seconds of probes that must find nothing, where one mode is known and where several are.
const PATIENCE: [f64; 2] = [0.7, 4.0];
/// The probes go out in so many waves in that time.
const WAVES: u64 = 4;

/// Points from either of the `starts`, or of any scale, as `kind` has it.
fn scatter(starts: [&Fitted; 2], kind: u64, count: usize, random: &mut Stream) -> Vec<f64> {
    let point = |_| match starts.get(kind as usize % 3).and_then(|start| start.sample(random)) {
        Some(sample) => sample.x,
        None => any_point(starts[0].dimension(), random),
    };
    (0..count).flat_map(point).collect()
}

/// The summits found so far.
pub(super) struct Survey<'a> {
    target: Target<'a>,
    /// A fit to the target, and its log mass.
    known: Option<(&'a Fitted, f64)>,
    /// The heaviest first.
    pub summits: Vec<Summit>,
    /// The highest point that any climb reached.
    peak: Probed,
}

impl<'a> Survey<'a> {
    /// Spends evaluations on `climbing` from anywhere, and then on probes: as many as it takes, or `probing`.
    pub fn new(
        target: Target<'a>,
        support: &Support,
        starts: [&Fitted; 2],
        known: Option<(&'a Fitted, f64)>,
        (climbing, probing): (u64, Option<u64>),
        random: &mut Stream,
    ) -> Result<Self, TargetError> {
        let (peak, dimension) = (support.points[0].clone(), target.dimension);
        let mut survey = Self { target, known, summits: Vec::new(), peak };
        let centre = |part: &Component| part.flow.centre();
        let mut first: Vec<_> = known.iter().flat_map(|known| &known.0.components).map(centre).collect();
        let mut latent = Latent::new(dimension);
        // A piece of the support that is cut off from the rest has no slope that leads to it.
        let is_apart = |(x, height): &&Probed| {
            *height > support.points[0].1 - 15.0
                && known.is_some_and(|(fitted, log_z)| *height > log_z + fitted.density(x, &mut latent) + 5.0)
        };
        let apart: Vec<_> = support.points.iter().filter(is_apart).collect();
        first.splice(..0, apart.iter().step_by(apart.len() / 24 + 1).map(|point| point.0.clone()));
        first.push(support.points[0].0.clone());
        let mut start = |random: &mut Stream| {
            let x = match random.random_range(0..7) {
                _ if !first.is_empty() => return first.pop().map(|x| (x, true)),
                0 => support.points[random.random_range(0..support.points.len())].0.clone(),
                kind => scatter(starts, kind, 1, random),
            };
            // A few go all the way, for a spike that stands on a known slab.
            Some((x, random.random::<f64>() < 0.1))
        };
        for _ in 0..CLIMBING_TURNS {
            survey.climb(&mut start, climbing, random)?;
            if survey.summits.len() < 2 || survey.singles() == 0 {
                break;
            }
        }

        survey.target = target.within(probing.unwrap_or(u64::MAX));
        let mut barren = 0;
        for wave in 0..2 * WAVES {
            let (found, share) =
                (survey.summits.len(), survey.target.left() / 4 * 3 / WAVES.saturating_sub(wave).max(1));
            let count = probing.map_or(survey.patience() / WAVES, |_| share);
            if barren == WAVES || found == 0 || survey.is_full() {
                break;
            }
            let mut surprises = survey.surprises(starts, count / BLOCK as u64, random)?;
            survey.climb(|_| surprises.pop().map(|x| (x, false)), (count / 3).min(climbing / 2), random)?;
            barren = if survey.summits.len() > found { 0 } else { barren + 1 };
        }
        survey.summits.sort_by(|a, b| b.log_mass.total_cmp(&a.log_mass));
        Ok(survey)
    }

    /// The summits that were not known before.
    pub fn news(&self) -> impl Iterator<Item = &Summit> {
        self.summits.iter().filter(|summit| self.known.is_none_or(|(fitted, log_z)| summit.is_missed_by(fitted, log_z)))
    }

    /// The new modes that only one climb has met. Where all lie on an edge, that stops each climb in another place.
    fn singles(&self) -> usize {
        let has_modes = self.summits.iter().any(|summit| summit.misfit.is_finite());
        self.news().filter(|summit| has_modes && summit.arrivals == 1).count()
    }

    /// Modes that were met only once are a sign of others that were not met at all (Good 1953). That says nothing
    /// against a `log_z` far above what the summits hold, which comes from a fit that has filled in the others.
    pub fn expects_more(&self, log_z: f64) -> bool {
        self.singles() > 1 && LogSum::of(self.summits.iter().map(|summit| summit.log_mass)) > log_z - 2.0
    }

    /// Each summit slows the search, and the more so in many dimensions.
    fn is_full(&self) -> bool {
        self.summits.len() >= (500 / self.target.dimension).max(64)
    }

    /// Whether a climb went past every summit to where `fitted` is far too thin, as one down a funnel's neck does.
    pub fn hints_at_neck(&self, fitted: &Fitted, log_z: f64) -> bool {
        let (x, height) = &self.peak;
        self.summits.iter().all(|summit| *height > summit.height + 1.0) && *height > log_z + fitted.pdf(x).0 + 5.0
    }

    /// That of the largest find so far.
    fn log_mass(&self) -> f64 {
        let masses = self.summits.iter().map(|summit| summit.log_mass).chain(self.known.map(|known| known.1));
        masses.fold(f64::NEG_INFINITY, f64::max)
    }

    /// The probes that must find nothing before the search ends. Several modes are a sign of more.
    fn patience(&self) -> u64 {
        let judging = self.target.dimension as f64 * (5.0 + 2.5 * (self.summits.len() as f64).sqrt());
        // A ridge or an edge also stops climbs in many places, but none of them is a normal.
        let seconds = PATIENCE[usize::from(self.summits.iter().filter(|summit| summit.misfit < 0.5).count() > 1)];
        ((1e9 * seconds / (self.target.function.cost + judging)) as u64).min(gapless_points(self.target.dimension))
    }

    /// Points on rays, at the distances where another mode would show most readily.
    fn rays(&self, random: &mut Stream) -> Vec<f64> {
        let (dimension, count) = (self.target.dimension, self.summits.len());
        let Some(home) = self.summits.choose(random) else { return Vec::new() };
        let (mut latent, mut ray) = (Latent::new(dimension), vec![0.0; dimension]);
        // The modes may be spread about the origin, or about their own mean.
        let mut middle = vec![0.0; dimension];
        if count > 1 && random.random::<f64>() < 0.3 {
            self.summits.iter().for_each(|summit| add(&mut middle, 1.0 / count as f64, &summit.x));
        }
        let mut outward = home.x.clone();
        add(&mut outward, -1.0, &middle);
        let is_around_home = home.height_at(&middle, &mut ray) > home.height - 2.0
            || random.random_range(0..dimension * count + 10) < 10;
        // A wide mode hides a narrower one nearly everywhere, but least on the far side of the middle.
        let width = |summit: &&Summit| summit.log_scale - summit.height;
        let widest = self.summits.iter().max_by(|a, b| width(a).total_cmp(&width(b))).unwrap_or(home);
        let (away, mut centre) = (random.random_range(-0.3..0.8_f64).max(0.0), middle.clone());
        add(&mut centre, away, &middle);
        add(&mut centre, -away, &widest.x);

        let mut points = if is_around_home { &home.x } else { &centre }.repeat(BLOCK);
        let [usual, scatter] = if is_around_home { [4.0 * (dimension as f64).sqrt(), 0.9] } else { [1.2, 0.3] };
        let offset: f64 = random.random();
        let distance = |step: usize| usual * (scatter * normal_quantile((step as f64 + offset) / PER_RAY as f64)).exp();
        let distances: [f64; PER_RAY] = std::array::from_fn(distance);
        for along in points.chunks_mut(PER_RAY * dimension) {
            let size = if is_around_home {
                home.shape.draw(random, &mut latent, &mut ray);
                add(&mut ray, -1.0, &home.x);
                length(&latent.z)
            } else {
                ray.fill_with(|| random.sample(StandardNormal));
                length(&ray) / length(&outward)
            };
            along.chunks_mut(dimension).zip(distances).for_each(|(x, distance)| add(x, distance / size, &ray));
        }
        points
    }

    /// The probes that lie highest above what is known, the best last, from so many `blocks`.
    ///
    /// Laplace's approximation shows even the rim of another basin, but only where the tails are a normal's. The fit
    /// follows any tail, but is slow, and so judges only where the density rises along a ray. Each names its own.
    fn surprises(&self, starts: [&Fitted; 2], blocks: u64, random: &mut Stream) -> Result<Vec<Vec<f64>>, TargetError> {
        let (dimension, seed) = (self.target.dimension, random.random());
        let top = self.summits.iter().map(|summit| summit.height).fold(f64::NEG_INFINITY, f64::max) + 5.0;
        let blocks = map_in_order(blocks, |block| {
            let random = &mut stream(seed, &[block]);
            // Those that are scattered cost ten times as much to draw.
            let is_scattered = block % (3 * dimension as u64 + 1) == 0;
            let points = if is_scattered { scatter(starts, random.random(), BLOCK, random) } else { self.rays(random) };
            let probed = points.chunks(dimension).zip(self.target.probe(&points)?);
            let (mut best, latent) = ([(1.002, None), (2.0, None)], &mut Latent::new(dimension));
            let (mut summits, mut highest) = (self.summits.iter().collect::<Vec<_>>(), top - 30.0);
            let mut before = f64::INFINITY;
            for (index, (x, height)) in probed.enumerate().filter(|point| point.1.1.is_finite()) {
                let rises = height > std::mem::replace(&mut before, height) && index % PER_RAY > 0;
                let mut depth = |summit: &Summit| (top - summit.height_at(x, &mut latent.z)) / (top - height).max(1.0);
                // The summit that explains one point is the first to be asked about the next.
                match summits.iter().position(|summit| depth(summit) <= best[0].0) {
                    Some(index) => summits.swap(0, index),
                    None => best[0] = (summits.iter().map(|summit| depth(summit)).fold(f64::MAX, f64::min), Some(x)),
                }
                if let Some((fit, log_z)) = self.known.filter(|_| rises && height > highest) {
                    let excess = height - log_z - fit.density(x, latent);
                    best[1] = if excess > best[1].0 { (excess, Some(x)) } else { best[1] };
                    // This spares the fit all but the highest few dozen.
                    highest += 0.1 * (height - highest);
                }
            }
            Ok::<_, TargetError>(best.map(|(score, x)| x.map(|x| (score, x.to_vec()))))
        })?;
        let mut ranked = Vec::new();
        for judge in 0..2 {
            let mut named: Vec<_> = blocks.iter().filter_map(|block| block[judge].clone()).collect();
            named.sort_by(|a, b| b.0.total_cmp(&a.0));
            ranked.extend(named.into_iter().enumerate());
        }
        ranked.sort_by_key(|(rank, _)| std::cmp::Reverse(*rank));
        Ok(ranked.into_iter().map(|(_, (_, x))| x).collect())
    }

    /// Climbs from each `start`, within `budget` evaluations. A start says whether to go all the way.
    fn climb(
        &mut self,
        mut start: impl FnMut(&mut Stream) -> Option<(Vec<f64>, bool)>,
        budget: u64,
        random: &mut Stream,
    ) -> Result<(), TargetError> {
        let (target, dimension) = (self.target.within(budget), self.target.dimension);
        let (step_cost, most_steps) = ((2 * dimension + FRACTIONS.len()) as u64, 30 + 3 * dimension.min(100) as u64);
        let company = (target.left() / (step_cost * most_steps)).clamp(1, 64) as usize;
        let (mut climbers, mut latent) = (Vec::new(), Latent::new(dimension));
        while company as u64 * (step_cost + 1) <= target.left() && !self.is_full() {
            let fresh: Vec<_> = (climbers.len()..company).map_while(|_| start(random)).collect();
            if fresh.is_empty() && climbers.is_empty() {
                break;
            }
            let heights = self.target.probe(&fresh.iter().flat_map(|start| &start.0).copied().collect::<Vec<_>>())?;
            let inside = fresh.into_iter().zip(heights).filter(|start| start.1.is_finite());
            climbers.extend(inside.map(|((x, persistent), height)| Climber::new(x, height, persistent)));

            step(self.target, &mut climbers)?;
            for climber in std::mem::take(&mut climbers) {
                let mut explains = |(fit, log_mass): (&Fitted, f64)| {
                    log_mass + fit.locate(&climber.x, &mut latent, random) > climber.height - 2.0
                        && dot(&latent.z, &latent.z) < 2.0 + 1.5 * dimension as f64
                };
                let reached = self.summits.iter().position(|summit| explains((&summit.shape, summit.log_scale)));
                if climber.height > self.peak.1 {
                    self.peak = (climber.x.clone(), climber.height);
                }
                let goes_on = !climber.settled
                    && (climber.persistent || !(reached.is_some() || self.known.is_some_and(explains)));
                if goes_on && climber.steps < most_steps {
                    climbers.push(climber);
                } else if let Some(index) = reached {
                    self.summits[index].arrivals += 1;
                } else if climber.settled {
                    let least = self.log_mass() - 12.0;
                    self.summits.extend(climber.summit(target, least, random)?);
                }
            }
        }
        Ok(())
    }
}
