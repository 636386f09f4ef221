//! How many flows weighted points need: a cluster is cut in two for as long as that fits them better.

use super::fitted::Component;
use super::points::WeightedPoint;
use super::structure::Structure;
use super::training::{Cloud, Trained};
use crate::estimators::quantiles::Quantiles;
use crate::estimators::vector::{add, dot};

const MAX_COMPONENTS: usize = 200;
/// The log density that a cut must gain at each point, since every component slows every draw.
const LEAST_GAIN: f64 = 0.03;
/// The fewest effective points of a cluster.
const LEAST_POINTS: f64 = 8.0;

/// A mixture for the points, or `None` where they have no spread.
pub(in crate::estimators) fn fit_mixture(
    points: &[WeightedPoint<'_>],
    structure: &Structure,
) -> Option<Vec<Component>> {
    let Structure { bounds, basis, links } = structure;
    if let Some(basis) = basis {
        let turned: Vec<_> = points.iter().map(|point| basis.coordinates(point.0)).collect();
        let points: Vec<_> = turned.iter().zip(points).map(|(y, point)| (&y[..], point.1)).collect();
        let parts = fit_mixture(&points, &Structure { links: links.clone(), ..Structure::unknown(bounds.len()) })?;
        return Some(parts.iter().map(|part| Component::new(part.share, part.flow.in_basis(basis))).collect());
    }
    let cloud = Cloud::new(points.to_vec(), bounds)?;
    let elliptical = cloud.elliptical();
    let whole = (elliptical.score, cloud.best(elliptical, structure));
    // In many dimensions a cluster needs more points, and costs more.
    let room = (480 / bounds.len()).clamp(10, MAX_COMPONENTS);
    Some(components(&cloud, whole, room, structure))
}

/// Roughly what [`fit_mixture`] takes: each level of cuts regresses each coordinate of each point.
pub(super) fn fitting_seconds(points: u64, dimension: usize, components: usize) -> f64 {
    0.4e-6 * points as f64 * dimension as f64 * (1.5 + (components as f64).log2())
}

/// At most `room` flows for a cloud, given the score of its elliptical fit and its best single flow.
fn components(cloud: &Cloud<'_>, (rough, whole): (f64, Trained), room: usize, structure: &Structure) -> Vec<Component> {
    let in_halves = || {
        let (cut, is_gap) = (room > 1).then(|| best_cut(cloud))??;
        let half = |wanted: bool| {
            let points = cloud.points.iter().zip(&cut).filter(|(_, side)| **side == wanted).map(|(point, _)| *point);
            Cloud::new(points.collect(), &structure.bounds)
        };
        let halves = [half(false)?, half(true)?];
        let shares = halves.each_ref().map(|half| half.mass / cloud.mass);
        let joint = |scores: [f64; 2]| dot(&shares, &scores) + dot(&shares, &shares.map(f64::ln));
        // Elliptical fits are quick, and rule out most cuts that run through no gap.
        let [first, second] = halves.each_ref().map(Cloud::elliptical);
        let roughs = [first.score, second.score];
        (is_gap || joint(roughs) > rough + LEAST_GAIN).then_some(())?;
        let fits: [Trained; 2] =
            rayon::join(|| halves[0].best(first, structure), || halves[1].best(second, structure)).into();
        let pays = joint([fits[0].score, fits[1].score]) > whole.score + LEAST_GAIN;
        let branch = |(side, fit): (usize, Trained)| {
            let room = 1 + ((room - 2) as f64 * shares[side]).round() as usize;
            components(&halves[side], (roughs[side], fit), room, structure)
        };
        pays.then(|| fits.into_iter().enumerate().flat_map(branch).collect())
    };
    in_halves().unwrap_or_else(|| vec![Component::new(cloud.mass, whole.flow)])
}

/// Cuts across the direction, of the axes and a few others, along which the points look most like two normals.
///
/// Returns the side of each point, and whether the cut runs through a gap.
fn best_cut(cloud: &Cloud<'_>) -> Option<(Vec<bool>, bool)> {
    if cloud.count < 2.0 * LEAST_POINTS {
        return None;
    }
    let squares = |n: usize| cloud.u.iter().map(|column| column[n].powi(2)).sum::<f64>();
    let radii: Vec<f64> = (0..cloud.weights.len()).map(squares).collect();
    let farthest = (0..radii.len()).max_by(|&a, &b| radii[a].total_cmp(&radii[b]))?;
    let project = |direction: &[f64]| {
        let mut along = vec![0.0; radii.len()];
        direction.iter().zip(&cloud.u).for_each(|(entry, column)| add(&mut along, *entry, column));
        along
    };
    // Toward a distant point, and from there by power iteration toward the widest direction.
    let mut oblique = vec![project(&cloud.u.iter().map(|column| column[farthest]).collect::<Vec<_>>())];
    for _ in 0..3 {
        let last = &oblique[oblique.len() - 1];
        let mean = dot(last, &cloud.weights);
        let pull: Vec<f64> = last.iter().zip(&cloud.weights).map(|(along, weight)| (along - mean) * weight).collect();
        oblique.push(project(&cloud.u.iter().map(|column| dot(column, &pull)).collect::<Vec<_>>()));
    }
    // The axes are taken as they came, since freeing one of its bounds smears the modes at its ends.
    let axis = |axis: usize| cloud.points.iter().map(|point| point.0[axis] - cloud.points[0].0[axis]).collect();
    let axes: Vec<Vec<f64>> = (0..cloud.u.len()).map(axis).collect();
    let cuts = axes.iter().chain(&oblique).filter_map(|along| Some((along, threshold(along, cloud)?)));
    let (along, cut) = cuts.filter(|(_, cut)| cut.gain > LEAST_GAIN).max_by(|a, b| a.1.gain.total_cmp(&b.1.gain))?;
    Some((along.iter().map(|&along| along > cut.at).collect(), cut.is_gap))
}

struct Threshold {
    at: f64,
    /// The mean log density that two normals gain over one.
    gain: f64,
    is_gap: bool,
}

/// Where two normals fit the values best (Kittler and Illingworth 1986).
fn threshold(values: &[f64], cloud: &Cloud<'_>) -> Option<Threshold> {
    let pairs = Quantiles::weighted(values, &cloud.weights, 600).0;
    let least = LEAST_POINTS / cloud.count.min(pairs.len() as f64);
    let moments = |[mass, sum, squares]: [f64; 3], &[x, w]: &[f64; 2]| [mass + w, sum + w * x, squares + w * x * x];
    let variance = |[mass, sum, squares]: [f64; 3]| squares / mass - (sum / mass).powi(2);
    let fit = |side: [f64; 3]| side[0] * (side[0] / variance(side).sqrt()).ln();
    let (all, mut left) = (pairs.iter().fold([0.0; 3], moments), [0.0; 3]);
    let whole = fit(all);
    let cuts = pairs.windows(2).filter_map(|pair| {
        left = moments(left, &pair[0]);
        let right = std::array::from_fn(|i| all[i] - left[i]);
        let gain = fit(left) + fit(right) - whole;
        let is_gap = (pair[1][0] - pair[0][0]).powi(2) > 9.0 * variance(left).min(variance(right));
        let at = 0.5 * (pair[0][0] + pair[1][0]);
        (left[0].min(right[0]) >= least && gain.is_finite()).then_some(Threshold { at, gain, is_gap })
    });
    cuts.max_by(|a, b| a.gain.total_cmp(&b.gain))
}
