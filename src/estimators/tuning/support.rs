//! Where a target has any mass at all: points of its support, the bounds of each coordinate, and a start that spans it.

use rand::RngExt;
use rand_distr::StandardNormal;

use super::cluster::fit_mixture;
use super::fitted::Fitted;
use super::flow::{Bounds, Conditional, Flow};
use super::particles::Path;
use super::spline::Spline;
use super::structure::Structure;
use crate::estimators::function::{Target, TargetError};
use crate::estimators::quantiles::Quantiles;
use crate::estimators::vector::add;
use crate::mc::{Stream, map_in_order, stream};

/// The points from which the edges are sought.
const WITNESSES: usize = 3;
/// The calls that finding one edge from one point takes, at most.
const EDGE_COST: u64 = 64 + REACHES.len() as u64;
/// How far from a point the outside is looked for.
const REACHES: [f64; 6] = [1.0, 10.0, 1e2, 1e4, 1e6, 1e9];
const STOCK: usize = 1 << 14;
const WALKERS: usize = 400;

/// A point and its log density.
pub(super) type Probed = (Vec<f64>, f64);

pub(super) struct Support {
    /// Points that have mass, the most probable first.
    pub points: Vec<Probed>,
    /// Its bounds.
    pub structure: Structure,
}

/// A number of a size that people's variables have. Most lie just beside a round one, as the edges of their boxes do.
fn any_number(random: &mut Stream) -> f64 {
    let decade = 1.0 + [1.5, 1.5, 3.5][random.random_range(0..3)] * random.sample::<f64, _>(StandardNormal);
    let mut size = 10_f64.powf(decade);
    if random.random::<f64>() < 0.8 {
        let unit = 10_f64.powf(decade.floor()) / [0.2, 1.0, 1.0, 1.0, 1.0, 2.0][random.random_range(0..6)];
        let offset = 1e-2 * 1e-3_f64.powf(random.random()) * [1.0, 1.0, -1.0][random.random_range(0..3)];
        size = ((size / unit).round() * unit).max(10_f64.powf(decade.floor())) * (1.0 + offset);
    }
    if random.random::<f64>() < 0.75 { size } else { -size }
}

/// The same, or else one near 0.
fn any_coordinate(random: &mut Stream) -> f64 {
    if random.random::<f64>() < 0.2 { 0.3 * random.sample::<f64, _>(StandardNormal) } else { any_number(random) }
}

/// Coordinates from a `stock`, which is many times faster than fresh ones. In some batches they come in runs, as those
/// of like variables do.
fn stock_points(stock: &[f64], size: usize, random: &mut Stream) -> Vec<f64> {
    let (repeats, mut last) = (random.random::<u32>() / [1, u32::MAX][random.random_range(0..2)], 0);
    let coordinate = |_| {
        let bits: u64 = random.random();
        last = if (bits as u32) < repeats { last } else { (bits >> 32) as usize % STOCK };
        stock[last]
    };
    (0..size).map(coordinate).collect()
}

/// A point of any scale. Coordinates often share their sign, size or order, without which no search in many
/// dimensions would hit a cube, a simplex or a cone.
pub(super) fn any_point(dimension: usize, random: &mut Stream) -> Vec<f64> {
    let (kind, common, jitter) = (random.random_range(0..6), any_number(random), 0.01_f64.powf(random.random()));
    if kind > 3 {
        return (0..dimension).map(|_| any_coordinate(random)).collect();
    }
    let coordinate = |_| match kind {
        0 => common * random.sample::<f64, _>(StandardNormal),
        1 => common * random.random::<f64>(),
        2 => common * (1.0 + jitter * jitter * random.sample::<f64, _>(StandardNormal)),
        _ if random.random::<f64>() * dimension as f64 > 2.0 => jitter * random.random::<f64>(),
        _ => any_number(random),
    };
    let mut point: Vec<f64> = (0..dimension).map(coordinate).collect();
    if kind < 2 && random.random() {
        point.sort_by(|a, b| a.abs().total_cmp(&b.abs()));
        if random.random() {
            point.reverse();
        }
    }
    point
}

impl Support {
    /// Tries up to `limit` points for a first one with mass. The rest of the work takes at most `budget`.
    pub fn find(target: Target<'_>, limit: u64, budget: u64, random: &mut Stream) -> Result<Self, TargetError> {
        let (dimension, batch, seed) = (target.dimension, (budget / 4).clamp(8, 1024), random.random());
        let (mut found, mut batches, mut stock) = (Vec::new(), 0, Vec::new());
        while found.is_empty() {
            let wave = (batches / 4 + 1).min((limit / batch).saturating_sub(batches));
            if wave == 0 {
                return Err(TargetError::NoSupport(target.spent()));
            }
            // Points with a pattern are few in kind, and soon exhausted.
            stock.resize_with(if batches > 200 { STOCK } else { 0 }, || any_coordinate(random));
            let search = |index: u64| {
                let random = &mut stream(seed, &[batches + index]);
                if stock.is_empty() || index % 256 == 255 {
                    inside(target, (0..batch).flat_map(|_| any_point(dimension, random)).collect())
                } else {
                    inside(target, stock_points(&stock, batch as usize * dimension, random))
                }
            };
            found = map_in_order(wave, search)?.concat();
            batches += wave;
        }

        let target = target.within(budget);
        let is_cut = (found.len() as u64) < batches * batch * 3 / 4;

        // More points, at all distances from those, that differ in every coordinate.
        let near = |i: u64| {
            let (centre, scale) = (&found[i as usize % found.len()].0, 1e-4_f64.powf(random.random()));
            centre.iter().map(|x| x * (1.0 + scale * random.sample::<f64, _>(StandardNormal))).collect::<Vec<_>>()
        };
        let nearby = (0..batch / 4).flat_map(near).collect();
        found.extend(inside(target, nearby)?);
        let further = if is_cut { (budget / 8).min(30_000).min(1_000_000 / dimension as u64) } else { 0 };
        found.extend(inside(target, around(&found, further, random))?);
        found.sort_by(|a, b| b.1.total_cmp(&a.1));
        let mut support = Self { points: found, structure: Structure::unknown(dimension) };
        support.find_bounds(target, random)?;
        Ok(support)
    }

    /// An edge is a bound if it lies at the same place from different points, and nothing is found beyond it.
    fn find_bounds(&mut self, target: Target<'_>, random: &mut Stream) -> Result<(), TargetError> {
        const CHECKS: usize = 64;
        let sides = || (0..target.dimension).flat_map(|axis| [(axis, -1.0), (axis, 1.0)]);
        let cost = 2 * target.dimension as u64 * (WITNESSES as u64 * EDGE_COST + CHECKS as u64);
        if cost > target.left() || self.points.len() < WITNESSES {
            return Ok(());
        }
        let witnesses = (0..WITNESSES).map(|i| &self.points[i * (self.points.len() / WITNESSES).min(8)].0[..]);
        let rays = sides().flat_map(|(axis, sign)| witnesses.clone().map(move |from| (from, axis, sign)));
        let edges = edges(target, &rays.collect::<Vec<_>>())?;
        for ((axis, sign), edges) in sides().zip(edges.chunks(WITNESSES)) {
            let edge = edges[0];
            let is_common = edges.iter().all(|other| (other - edge).abs() <= 1e-13 * edge.abs());
            if !is_common || self.points.iter().any(|(point, _)| sign * (point[axis] - edge) > 0.0) {
                continue;
            }
            let beyond = |_| {
                let mut point = self.points[random.random_range(0..self.points.len())].0.clone();
                point[axis] = edge + (edge - point[axis]) * 30_f64.powf(random.random_range(-1.0..1.0));
                point
            };
            if inside(target, (0..CHECKS).flat_map(beyond).collect())?.is_empty() {
                let bounds = &mut self.structure.bounds[axis];
                *(if sign < 0.0 { &mut bounds.low } else { &mut bounds.high }) = edge;
            }
        }
        Ok(())
    }

    /// Even over a box and heavy-tailed without one. Where that mostly misses, it is a fit to points that have spread
    /// over the support.
    pub fn wide_start(&self, target: Target<'_>, random: &mut Stream) -> Result<Fitted, TargetError> {
        let conditional = |(axis, &bounds): (usize, &Bounds)| {
            let quantile = |z: f64| if bounds == Bounds::NONE { 3.0 * z.sinh() } else { 1.6 * z + 0.07 * z.powi(3) };
            let shape = Spline::through((-6..=6).map(|i| 0.5 * f64::from(i)).map(|z| [quantile(z), z]).collect());
            Conditional::new(axis, bounds, 0.0, 1.0, shape)
        };
        let start = Fitted::exactly(Flow::new(self.structure.bounds.iter().enumerate().map(conditional).collect()));
        let trials = (target.left() / 20).min(200);
        let drawn = Path { start: &start, target, probing: true }.draw(trials as usize, random)?;
        if 10 * drawn.gaps().filter(|gap| gap.is_finite()).count() >= trials as usize {
            return Ok(start);
        }
        let walkers = self.spread(target, random)?;
        let points: Vec<_> = walkers.iter().map(|(x, _)| (&x[..], 1.0)).collect();
        Ok(fit_mixture(&points, &self.structure).map_or(start, |parts| Fitted::new(parts, 0.3)))
    }

    /// Walks from the known points in steps that are differences of two walkers (ter Braak 2006). Those take on the
    /// shape of a cone or a sliver and grow with it, where tempering from a small start would take many rounds.
    fn spread(&self, target: Target<'_>, random: &mut Stream) -> Result<Vec<Probed>, TargetError> {
        let (dimension, count) = (target.dimension, (target.left().isqrt() as usize).clamp(1, WALKERS));
        let lowest = self.points[0].1 - 10.0 * dimension as f64;
        let fair = self.points.partition_point(|point| point.1 > lowest).max(count).min(self.points.len());
        let mut walkers: Vec<Probed> = (0..count).map(|walker| self.points[walker * fair / count].clone()).collect();
        for _ in 0..(target.left() as usize / count).min(40 * dimension) {
            let mut moved: Vec<f64> = walkers.iter().flat_map(|walker| &walker.0).copied().collect();
            for x in moved.chunks_mut(dimension) {
                let length = 0.03_f64.powf(random.random());
                for sign in [1.0, -1.0] {
                    add(x, sign * length, &walkers[random.random_range(0..count)].0);
                }
            }
            for (walker, (x, height)) in walkers.iter_mut().zip(moved.chunks(dimension).zip(target.probe(&moved)?)) {
                if height - walker.1 > random.random::<f64>().ln() {
                    *walker = (x.to_vec(), height);
                }
            }
        }
        Ok(walkers)
    }
}

/// Points within some widths of a known piece of the support, where its other pieces are likely to lie.
fn around(known: &[Probed], count: u64, random: &mut Stream) -> Vec<f64> {
    let span = |axis: usize| {
        let [low, middle, high] = Quantiles::of(known.iter().map(|point| point.0[axis])).at([0.1, 0.5, 0.9]);
        [middle, high - low]
    };
    let spans: Vec<_> = (0..known[0].0.len()).map(span).collect();
    let draw = |_| {
        let widths = 30_f64.powf(random.random());
        spans
            .iter()
            .map(|[middle, width]| middle + widths * width * random.sample::<f64, _>(StandardNormal))
            .collect::<Vec<_>>()
    };
    (0..count).flat_map(draw).collect()
}

/// Those of the points that have mass, with their log densities.
pub(super) fn inside(target: Target<'_>, points: Vec<f64>) -> Result<Vec<Probed>, TargetError> {
    let probed = points.chunks(target.dimension).zip(target.probe(&points)?);
    Ok(probed.filter(|point| point.1.is_finite()).map(|(x, height)| (x.to_vec(), height)).collect())
}

/// Where the support ends on each ray from a point along an axis, or NaN. All rays are bisected in step.
fn edges(target: Target<'_>, rays: &[(&[f64], usize, f64)]) -> Result<Vec<f64>, TargetError> {
    // The last place known to be inside, and the first known to be outside.
    let mut brackets: Vec<[f64; 2]> = rays.iter().map(|&(from, axis, _)| [from[axis], f64::NAN]).collect();
    // Doubles in the order of their values, so that 64 halvings find any edge exactly.
    let rank = |x: f64| i128::from(x.abs().to_bits()) * x.signum() as i128;
    let unrank = |rank: i128| f64::from_bits(rank.unsigned_abs() as u64) * rank.signum() as f64;
    for round in 0..EDGE_COST as usize {
        let next = |(ray, &[near, far]): (usize, &[f64; 2])| {
            let place = if far.is_nan() {
                near + rays[ray].2 * REACHES.get(round)?
            } else {
                unrank((rank(near) + rank(far)) / 2)
            };
            (place != near && place != far).then_some((ray, place))
        };
        let tried: Vec<_> = brackets.iter().enumerate().filter_map(next).collect();
        let mut points: Vec<f64> = tried.iter().flat_map(|&(ray, _)| rays[ray].0).copied().collect();
        points.chunks_mut(target.dimension).zip(&tried).for_each(|(x, &(ray, place))| x[rays[ray].1] = place);
        for (&(ray, place), log) in tried.iter().zip(target.probe(&points)?) {
            brackets[ray][usize::from(!log.is_finite())] = place;
        }
    }
    // A density that overflows just inside 0 still has its edge at 0.
    Ok(brackets.into_iter().map(|[_, far]| if far.abs() < 1e-100 { 0.0 } else { far }).collect())
}
