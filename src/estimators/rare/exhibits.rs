//! The pictures of a rare event.

use std::f64::consts::LN_10;

use super::adaptive::Adaptive;
use super::subset::Levels;
use crate::estimators::vector::dot;
use crate::estimators::{Exhibit, Mark, Series, Variables};
use crate::mc::Sums;

pub(super) fn of_adaptive(run: &Adaptive, inputs: Option<&Variables>, truth: Option<f64>) -> Vec<Exhibit> {
    let running = Series::running("adaptive", &run.draws, Sums::mean);
    vec![
        regions(run, inputs),
        Exhibit::running("probability", vec![running], truth),
        Exhibit::histogram("The weights of adaptive's failures", "w", &run.draws),
    ]
}

/// The draws in the plane of the two variables that failure moves furthest from the standard normal.
fn regions(run: &Adaptive, inputs: Option<&Variables>) -> Exhibit {
    let failures = || run.seen.iter().filter(|(_, failed)| *failed);
    let dimension = run.seen.first().map_or(1, |(x, _)| x.len());
    let count = failures().count() as f64;
    let change = |axis: usize| (failures().map(|(x, _)| x[axis].powi(2)).sum::<f64>() / count - 1.0).abs();
    let mut axes: Vec<_> = (0..dimension).map(|axis| (axis, change(axis))).collect();
    axes.sort_by(|a, b| b.1.total_cmp(&a.1));
    let (first, second) = (axes[0].0, axes[1.min(dimension - 1)].0);
    let (across, up) = (first.min(second), first.max(second));

    let name = |axis: usize| inputs.map_or(format!("x{}", axis + 1), |inputs| inputs.names()[axis].clone());
    let shown = |x: &[f64], axis: usize| inputs.map_or(x[axis], |inputs| inputs.values(x)[axis]);
    let height = |x: &[f64]| if dimension > 1 { shown(x, up) } else { (-0.5 * dot(x, x)) / LN_10 };
    let points = |name: &str, wanted: bool| {
        let chosen = run.seen.iter().filter(|(_, failed)| *failed == wanted);
        Series::new(name, Mark::Points, chosen.map(|(x, _)| [shown(x, across), height(x)]))
    };
    let y = if dimension > 1 { name(up) } else { "log10 of the density over its peak".into() };
    let series = vec![points("", false), points("failures of adaptive", true)];
    Exhibit::new("Where adaptive draws; safe points are grey", &name(across), &y, series)
}

pub(super) fn of_levels(levels: &Levels) -> Exhibit {
    let points = || levels.thresholds.iter().map(|&[threshold, log]| [threshold, log / LN_10]);
    let series = vec![Series::new("", Mark::Line, points()), Series::new("levels of subset", Mark::Points, points())];
    Exhibit::new("The descent to failure", "threshold b", "log10 P(g ≤ b)", series)
}
