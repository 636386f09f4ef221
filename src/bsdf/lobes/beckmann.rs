//! The slopes that a viewer sees of a Beckmann surface of roughness 1.
//!
//! Seen from angle θ in the plane y = 0, the slope along x has density ∝ (cos θ - x sin θ) exp(-x²), and the slope along
//! y stays Gaussian (Heitz and d'Eon 2014). The first has no closed inverse, and Newton's method would cost more than
//! the rest of a bounce. As a function of a Gaussian variate of the same quantile it is almost a straight line, though,
//! so one small table holds it to a few parts in 10,000.

use std::f64::consts::PI;
use std::sync::LazyLock;

use glam::Vec4;

use crate::geometry::sin_cos_turns;
use crate::simd::{Floats, Mask, Real, Simd, Uints};

/// Intervals of the tilt sin θ / (sin θ + cos θ).
const TILTS: usize = 64;
const NODES: usize = 48;
const STEP: f32 = 0.2;
/// The Gaussian variate at node 0. An `f32` below 1 reaches ±4.08.
const FIRST: f32 = -4.7;

struct Table {
    slopes: [[f32; NODES]; TILTS + 1],
    areas: [f32; TILTS + 1],
}

static TABLE: LazyLock<Table> = LazyLock::new(|| {
    let tilt = |row: usize| row as f64 / TILTS as f64;
    Table {
        slopes: std::array::from_fn(|row| quantiles(tilt(row))),
        areas: std::array::from_fn(|row| visible_area(tilt(row), steepest(tilt(row))) as f32),
    }
});

/// The largest slope that faces the viewer.
fn steepest(tilt: f64) -> f64 {
    ((1.0 - tilt) / tilt).min(10.0)
}

/// The projected area of the facets with slopes below `x`, over sin θ + cos θ.
fn visible_area(tilt: f64, x: f64) -> f64 {
    0.5 * ((1.0 - tilt) * libm::erfc(-x) + tilt * (-x * x).exp() / PI.sqrt())
}

fn quantiles(tilt: f64) -> [f32; NODES] {
    let total = visible_area(tilt, steepest(tilt));
    // The log of the area is concave, so Newton's method climbs to each root from the one before.
    let mut x = -5.5;
    std::array::from_fn(|node| {
        let target = total * 0.5 * libm::erfc(-f64::from(FIRST + STEP * node as f32));
        for _ in 0..40 {
            let area = visible_area(tilt, x);
            let density = (1.0 - tilt - tilt * x) * (-x * x).exp() / PI.sqrt();
            let step = (target / area).ln() * area / density;
            x += step;
            if step < 1e-4 {
                break;
            }
        }
        x as f32
    })
}

/// The row below the tilt of a direction, and the way from there to the next.
#[inline(always)]
fn row_of<S: Simd>(sin: Floats<S>, cos: Floats<S>) -> (Uints<S>, Floats<S>) {
    let position = sin / (sin + cos) * TILTS as f32;
    let row = position.to_uints().min(TILTS as u32 - 1);
    (row, position - row.to_floats())
}

/// G1 by Walter's rational fit, which Mitsuba's images have.
#[inline(always)]
pub(super) fn masking<S: Simd>(sin: Floats<S>, cos: Floats<S>) -> Floats<S> {
    let fit = cos * (3.535 * sin + 2.181 * cos) / (sin * sin + cos * (2.276 * sin + 2.577 * cos));
    cos.below(1.6 * sin).select(fit, 1.0)
}

/// The projected area of all facets that face the viewer: cos θ (1 + Λ). It scales with the length of (`sin`, `cos`).
#[inline(always)]
pub(super) fn projected_area<S: Simd>(sin: Floats<S>, cos: Floats<S>, active: Mask<S>) -> Floats<S> {
    let (grazing, (row, t)) = (active & !cos.above(3.0 * sin), row_of(sin, cos));
    if !grazing.any() {
        return cos;
    }
    let [low, high] = row.entries(&TABLE.areas, grazing);
    grazing.select((sin + cos) * low.lerp(high, t), cos)
}

/// Draws a visible slope, continuously in the unit square.
#[inline(always)]
pub(super) fn visible_slope<S: Simd>(
    sin: Floats<S>,
    cos: Floats<S>,
    [u, v]: [Floats<S>; 2],
    active: Mask<S>,
) -> [Floats<S>; 2] {
    let radius = (-(-u).ln_1p()).root();
    let (across, along) = sin_cos_turns(v);
    let position = (radius * along - FIRST) * (1.0 / STEP);
    let node = position.to_uints().max(1).min(NODES as u32 - 3);
    let ((row, t), s, slopes) = (row_of(sin, cos), position - node.to_floats(), TABLE.slopes.as_flattened());
    let (first, mut slope) = (row * NODES as u32 + node - 1, s);
    for lane in active.lanes() {
        let (nodes, s) = (&slopes[first[lane] as usize..][..NODES + 4], s[lane]);
        // A Catmull-Rom spline along the row keeps the density free of steps.
        let weights = Vec4::Y
            + s * (Vec4::new(-0.5, 0.0, 0.5, 0.0)
                + s * (Vec4::new(1.0, -2.5, 2.0, -0.5) + s * Vec4::new(-0.5, 1.5, -1.5, 0.5)));
        slope[lane] = Vec4::from_slice(nodes).lerp(Vec4::from_slice(&nodes[NODES..]), t[lane]).dot(weights);
    }
    [slope, radius * across]
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::simd::{Level, dispatch};

    #[test]
    fn the_table_inverts_the_exact_distribution_between_its_nodes() {
        for tilt in (0..=150).map(|step| f64::from(step) / 150.0) {
            let total = visible_area(tilt, steepest(tilt));
            for (u, v) in (0..200).flat_map(|step| [0.0, 0.5].map(|v| (step as f32 / 200.0, v))) {
                let [area, slope] = dispatch!(Level::new(), simd => {
                    let [sin, cos, u, v] = [tilt as f32, 1.0 - tilt as f32, u, v].map(|x| Floats::splat(simd, x));
                    let first = Mask::first(simd, 1);
                    [projected_area(sin, cos, first)[0], visible_slope(sin, cos, [u, v], first)[0][0]].map(f64::from)
                });
                let gaussian = (-(1.0 - f64::from(u)).ln()).sqrt() * if v == 0.0 { 1.0 } else { -1.0 };
                assert!((area / total - 1.0).abs() < 2e-4, "{tilt}");
                assert!(
                    (visible_area(tilt, slope) / total - 0.5 * libm::erfc(-gaussian)).abs() < 1e-4,
                    "{tilt} {u} {v}"
                );
            }
        }
    }
}
