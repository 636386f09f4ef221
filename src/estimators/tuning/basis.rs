//! The axes along which a target is simplest, for ridges, wells and tails that lie askew to the user's own.
//!
//! A flow bends one coordinate at a time. In the right basis most of the Hessian's entries are the same everywhere, so
//! pairs of axes are turned in turn to leave the fewest that change, as in joint diagonalization.

use std::f64::consts::PI;

use super::points::WeightedPoint;
use crate::estimators::function::{Target, TargetError};
use crate::estimators::quantiles::Quantiles;
use crate::estimators::vector::{dot, scaled};

/// The points at which the Hessian is measured.
const WITNESSES: usize = 12;
/// Differences are taken over this share of each coordinate's spread.
const STEP: f64 = 3e-4;
/// A smaller share of the Hessian may be rounding.
const LEAST_CHANGE: f64 = 1e-3;
const SWEEPS: i32 = 32;
const MAX_DIMENSION: usize = 64;

type Matrix = Vec<Vec<f64>>;

/// A linear change of variables: x = Σ yᵢ · `directions[i]`, and yᵢ = `duals[i]` · x.
#[derive(Debug)]
pub(super) struct Basis {
    pub directions: Matrix,
    pub duals: Matrix,
    /// log |dx/dy|.
    pub log_volume: f64,
}

impl Basis {
    /// The simplest around `points`, unless the target is a normal or the budget is too small.
    pub fn of(target: Target<'_>, points: &[WeightedPoint<'_>]) -> Result<Option<Self>, TargetError> {
        let dimension = target.dimension;
        let cost = WITNESSES as u64 * target.bends_cost();
        if !(2..=MAX_DIMENSION).contains(&dimension) || cost > target.left() || points.len() < WITNESSES {
            return Ok(None);
        }
        let quartiles = |axis: usize| Quantiles::of(points.iter().map(|point| point.0[axis])).at([0.25, 0.75]);
        let steps: Vec<f64> = (0..dimension).map(quartiles).map(|[low, high]| STEP * (high - low)).collect();
        let witnesses = points.chunks_exact(points.len() / WITNESSES).take(WITNESSES);
        let mut hessians = witnesses.map(|some| target.bends(some[0].0, &steps)).collect::<Result<Vec<_>, _>>()?;
        hessians.retain(|hessian| size(hessian).is_normal());
        let change = |pair: &[Matrix]| {
            let row = |(a, b): (&Vec<f64>, &Vec<f64>)| a.iter().zip(b).map(|(a, b)| a - b).collect();
            let change: Matrix = pair[0].iter().zip(&pair[1]).map(row).collect();
            (size(&change) > LEAST_CHANGE * size(&pair[0])).then(|| normalized(&change))
        };
        let mut changes: Vec<Matrix> = hessians.windows(2).filter_map(change).collect();
        if changes.is_empty() {
            return Ok(None);
        }
        let mut hessians: Vec<Matrix> = hessians.iter().map(normalized).collect();

        let diagonal = |power: i32| -> Matrix {
            (0..dimension).map(|i| (0..dimension).map(|j| f64::from(i == j) * steps[i].powi(power)).collect()).collect()
        };
        let log_volume = steps.iter().map(|step| step.ln()).sum();
        let mut basis = Self { directions: diagonal(1), duals: diagonal(-1), log_volume };
        for sweep in 0..SWEEPS {
            let whole: f64 = changes.iter().map(|change| size(change).powi(2)).sum();
            let blur = whole / dimension.pow(2) as f64 * 0.5_f64.powi(sweep);
            for pair in (0..dimension).flat_map(|i| (0..i).map(move |j| [i, j])) {
                basis.mix(pair, balance(&hessians, pair), hessians.iter_mut().chain(&mut changes));
                basis.mix(pair, best_turn(&changes, pair, blur), hessians.iter_mut().chain(&mut changes));
            }
        }
        // Along a direction without any curvature the stretch has no end, and rounding takes over.
        let returns = |(axis, direction): (usize, &Vec<f64>)| {
            basis.coordinates(direction).iter().enumerate().all(|(i, y)| (y - f64::from(i == axis)).abs() < 1e-7)
        };
        Ok(basis.directions.iter().enumerate().all(returns).then_some(basis))
    }

    /// The coordinates of `x`.
    pub fn coordinates(&self, x: &[f64]) -> Vec<f64> {
        self.duals.iter().map(|dual| dot(dual, x)).collect()
    }

    /// Replaces directions `i` > `j` by blends of them, with a determinant of 1, and `forms` by what they are then.
    fn mix<'a>(&mut self, [i, j]: [usize; 2], [a, b, c, d]: [f64; 4], forms: impl Iterator<Item = &'a mut Matrix>) {
        let rows = |matrix: &mut Matrix, [a, b, c, d]: [f64; 4]| {
            let (earlier, later) = matrix.split_at_mut(i);
            later[0].iter_mut().zip(&mut earlier[j]).for_each(|(x, y)| (*x, *y) = (a * *x + b * *y, c * *x + d * *y));
        };
        rows(&mut self.directions, [a, b, c, d]);
        rows(&mut self.duals, [d, -c, -b, a]);
        for form in forms {
            rows(form, [a, b, c, d]);
            form.iter_mut().for_each(|row| (row[i], row[j]) = (a * row[i] + b * row[j], c * row[i] + d * row[j]));
        }
    }
}

fn size(matrix: &Matrix) -> f64 {
    matrix.iter().map(|row| dot(row, row)).sum::<f64>().sqrt()
}

fn normalized(matrix: &Matrix) -> Matrix {
    let factor = size(matrix).recip();
    matrix.iter().map(|row| scaled(row, factor)).collect()
}

/// The stretch that evens out Σ H² over a pair of axes. It undoes any shear, so that only turns are left to try.
fn balance(hessians: &[Matrix], [i, j]: [usize; 2]) -> [f64; 4] {
    let [p, q, r] = [[i, i], [i, j], [j, j]].map(|[a, b]| hessians.iter().map(|h| dot(&h[a], &h[b])).sum::<f64>());
    // The fourth root would even them out at once where the Hessians are diagonal, but overshoots elsewhere.
    let root = |[p, q, r]: [f64; 3]| [p + 1.0, q, r + 1.0].map(|entry| entry / (p + r + 2.0).sqrt());
    let [p, q, _] = root(root(root([p, q, r].map(|entry| entry / (p * r - q * q).sqrt()))));
    // Rounding must not change the volume.
    let r = (1.0 + q * q) / p;
    if (p + r).is_finite() { [r, -q, -q, p] } else { [1.0, 0.0, 0.0, 1.0] }
}

/// The rotation of a pair of axes with the least sum of the roots of the entries' changes, which favours zeros.
/// Without a `blur` that shrinks from sweep to sweep, the first zeros would hold the axes fast.
fn best_turn(changes: &[Matrix], [i, j]: [usize; 2], blur: f64) -> [f64; 4] {
    let moments = |k: usize| [[i, i], [i, j], [j, j]].map(|[a, b]| changes.iter().map(|h| h[a][k] * h[b][k]).sum());
    let others: Vec<[f64; 3]> = (0..changes[0].len()).filter(|k| ![i, j].contains(k)).map(moments).collect();
    let block: Vec<_> = changes.iter().map(|h| [h[i][i], h[i][j], h[j][j]]).collect();
    let total = |angle: f64| {
        let (s, c) = angle.sin_cos();
        let turned = |&[p, q, r]: &[f64; 3]| {
            let first = c * c * p + 2.0 * c * s * q + s * s * r;
            [first, c * s * (r - p) + (c * c - s * s) * q, p + r - first]
        };
        let root = |square: f64| (square + blur).abs().sqrt().sqrt();
        let outside: f64 = others.iter().map(turned).map(|[first, _, last]| root(first) + root(last)).sum();
        let inside = |entry: usize| root(block.iter().map(|h| turned(h)[entry].powi(2)).sum());
        (outside + inside(0) + inside(1) + inside(2), angle)
    };
    let lower = |a: (f64, f64), b: (f64, f64)| if b.0 < a.0 { b } else { a };
    let coarse = (-12..12).map(|step| total(f64::from(step) * PI / 48.0)).fold(total(0.0), lower);
    let refine = |best: (f64, f64), step: f64| lower(lower(best, total(best.1 - step)), total(best.1 + step));
    let (s, c) = (0..20).map(|halvings| 0.033 * 0.5_f64.powi(halvings)).fold(coarse, refine).1.sin_cos();
    [c, s, -s, c]
}
