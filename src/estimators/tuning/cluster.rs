//! How many normals weighted points need, and which: splitting judged by BIC, then expectation maximization.

use std::collections::VecDeque;

use super::fitted::Component;
use super::gaussian::{Gaussian, WeightedPoint, effective_count, mean_and_variance};

const MAX_COMPONENTS: usize = 24;

/// A mixture for the points, or `None` where they have no spread.
pub(in crate::estimators) fn fit_mixture(points: &[WeightedPoint<'_>]) -> Option<Vec<Component>> {
    let mut open = VecDeque::from([(component(points)?, points.to_vec())]);
    let mut done = Vec::new();
    while let Some((whole, members)) = open.pop_front() {
        let room = done.len() + open.len() + 2 <= MAX_COMPONENTS;
        match room.then(|| split(&whole, &members)).flatten() {
            Some(halves) => open.extend(halves),
            None => done.push(whole),
        }
    }
    Some(if done.len() > 1 { refit(&done, points, 10.0).0 } else { done })
}

fn component(points: &[WeightedPoint<'_>]) -> Option<Component> {
    Some(Component { share: points.iter().map(|point| point.1).sum(), shape: Gaussian::fit(points)? })
}

/// Each component's part of the points' weights, and the mean log density of the points.
fn apportion<'a>(components: &[Component], points: &[WeightedPoint<'a>]) -> (Vec<Vec<WeightedPoint<'a>>>, f64) {
    let total: f64 = components.iter().map(|part| part.share).sum();
    let heights: Vec<f64> = components.iter().map(|part| (part.share / total).ln() + part.shape.log_peak).collect();
    let (mut parts, mut claims) = (vec![Vec::new(); components.len()], heights.clone());
    let (mut log_likelihood, mut mass) = (0.0, 0.0);
    for &(x, weight) in points {
        for ((claim, height), part) in claims.iter_mut().zip(&heights).zip(components) {
            *claim = height - 0.5 * part.shape.distance(x);
        }
        let top = claims.iter().copied().fold(f64::NEG_INFINITY, f64::max);
        claims.iter_mut().for_each(|claim| *claim = if *claim - top > -12.0 { (*claim - top).exp() } else { 0.0 });
        let sum: f64 = claims.iter().sum();
        for (part, claim) in parts.iter_mut().zip(&claims).filter(|(_, claim)| **claim > 0.0) {
            part.push((x, weight * claim / sum));
        }
        log_likelihood += weight * (top + sum.ln());
        mass += weight;
    }
    (parts, log_likelihood / mass)
}

/// One step of EM, and the fit before it. A component keeps its shape if it has fewer than `least` effective points.
pub(super) fn refit(components: &[Component], points: &[WeightedPoint<'_>], least: f64) -> (Vec<Component>, f64) {
    let (parts, log_likelihood) = apportion(components, points);
    let update = |(old, part): (&Component, &Vec<WeightedPoint<'_>>)| Component {
        share: part.iter().map(|point| point.1).sum(),
        shape: (effective_count(part) >= least).then(|| Gaussian::fit(part)).flatten().unwrap_or(old.shape.clone()),
    };
    (components.iter().zip(&parts).map(update).collect(), log_likelihood)
}

/// Tells on which side a point lies.
type Cut<'a> = dyn Fn(&[f64]) -> bool + 'a;
type Cluster<'a> = (Component, Vec<WeightedPoint<'a>>);

/// Two clusters, if they explain the points better than `whole` by more than their parameters cost.
fn split<'a>(whole: &Component, points: &[WeightedPoint<'a>]) -> Option<Vec<Cluster<'a>>> {
    let (count, shape) = (effective_count(points), &whole.shape);
    let parameters = |pair: &[Component]| pair.iter().map(|part| part.shape.parameters()).sum::<usize>() as f64;
    let price = |pair: &[Component]| 0.5 * count.ln() / count * parameters(pair);
    let alone = std::slice::from_ref(whole);
    let to_beat = apportion(alone, points).1 - price(alone);

    // Modes differ in place, along one axis or many; a spike on a slab and a heavy tail differ in radius.
    let (axis, [near, far]) = (most_divided_axis(points, shape), two_means(points, shape));
    let cuts: [&Cut<'_>; 3] =
        [&|x| squared_distance(x, &near) < squared_distance(x, &far), &|x| x[axis] < shape.mean[axis], &|x| {
            shape.distance(x) < x.len() as f64
        }];
    let improve = |pair: &[Component]| {
        let (next, log_likelihood) = refit(pair, points, 10.0);
        (next, log_likelihood - price(pair))
    };
    let tried = cuts.iter().filter_map(|cut| {
        let (inside, outside): (Vec<_>, Vec<_>) = points.iter().partition(|point| cut(point.0));
        Some(improve(&[component(&inside)?, component(&outside)?]))
    });
    let (pair, _) = tried.max_by(|a, b| a.1.total_cmp(&b.1))?;
    let (mut pair, score) = improve(&pair);
    if score < to_beat || score.is_nan() {
        return None;
    }
    for _ in 0..2 {
        pair = improve(&pair).0;
    }
    let parts = apportion(&pair, points).0;
    parts.into_iter().map(|part| Some((component(&part)?, part))).collect()
}

fn squared_distance(a: &[f64], b: &[f64]) -> f64 {
    a.iter().zip(b).map(|(a, b)| (a - b).powi(2)).sum()
}

/// Lloyd's iteration from the mean and the farthest point, which finds even a small distant mode.
fn two_means(points: &[WeightedPoint<'_>], shape: &Gaussian) -> [Vec<f64>; 2] {
    let reach = |point: &&WeightedPoint<'_>| point.1.sqrt() * squared_distance(point.0, &shape.mean);
    let farthest = points.iter().max_by(|a, b| reach(a).total_cmp(&reach(b))).map_or(&shape.mean[..], |point| point.0);
    let mut centres = [shape.mean.clone(), farthest.to_vec()];
    for _ in 0..3 {
        let is_near = |x| squared_distance(x, &centres[0]) < squared_distance(x, &centres[1]);
        let (near, far): (Vec<_>, Vec<_>) = points.iter().partition(|point| is_near(point.0));
        centres = [near, far].map(|part| {
            let [mean, _] = mean_and_variance(&part);
            mean
        });
    }
    centres
}

/// The coordinate whose two sides of the mean lie farthest apart for its spread.
fn most_divided_axis(points: &[WeightedPoint<'_>], shape: &Gaussian) -> usize {
    let mass: f64 = points.iter().map(|point| point.1).sum();
    let division = |axis: usize| {
        let above = points.iter().filter(|point| point.0[axis] > shape.mean[axis]);
        let (share, moment) = above.fold((0.0, 0.0), |(share, moment), (x, weight)| {
            (share + weight / mass, moment + weight / mass * (x[axis] - shape.mean[axis]))
        });
        (moment / shape.sd[axis]).powi(2) / (share * (1.0 - share))
    };
    (0..shape.mean.len()).map(|axis| (axis, division(axis))).max_by(|a, b| a.1.total_cmp(&b.1)).map_or(0, |best| best.0)
}
