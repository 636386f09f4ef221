//! The pictures of annealing: the ladder, its spacing, and what it does to the weights.

use super::Run;
use crate::estimators::quantiles::Quantiles;
use crate::estimators::tuning::{Fitted, Pilot};
use crate::estimators::{Exhibit, Listing, Mark, Series};
use crate::mc::{Proposal, Sums, stream};

pub(super) fn exhibits(runs: &[Run], truth: Option<f64>) -> Vec<Exhibit> {
    let mut exhibits = Vec::new();
    if let Some(run) = runs.iter().find(|run| run.betas.len() > 1) {
        let betas = (1..).zip(&run.betas).map(|(rung, &beta)| [f64::from(rung), beta]);
        let series = vec![Series::new(run.result.method, Mark::Points, betas.step_by(run.betas.len().div_ceil(200)))];
        let title = "The rungs, spaced so that each step is equally hard";
        exhibits.push(Exhibit { log: [false, run.betas[0] < 1e-2], ..Exhibit::new(title, "rung", "β", series) });
    }
    let weighted: Vec<_> = runs.iter().filter_map(|run| Some((run.result.method, run.weights.as_ref()?))).collect();
    if let Some((method, weights)) = weighted.iter().find(|run| run.0 != "is").or(weighted.first()) {
        let running = weighted.iter().map(|(method, weights)| Series::running(method, weights, Sums::log_mean_weight));
        exhibits.push(Exhibit::running("log Z", running.collect(), truth));
        exhibits.push(Exhibit::histogram(format!("Histogram of the weights ({method})"), "w", weights));
    }
    exhibits
}

/// The first coordinate under the start, the guides of some rungs, and the fit to the target.
pub(super) fn densities(pilot: &Pilot, fitted: &Fitted) -> Exhibit {
    let count = (60_000 / (fitted.dimension() * fitted.components.len())).clamp(500, 20_000);
    let first = |fitted: &Fitted| {
        let mut random = stream(0, &[]);
        (0..count).filter_map(|_| Some(fitted.sample(&mut random)?.x[0])).collect::<Vec<_>>()
    };
    let (start, target) = (first(&pilot.start), first(fitted));
    let span = span(&[&start[..], &target].concat());
    let between = pilot.stages.iter().rev().skip(1).step_by(pilot.stages.len().div_ceil(6).max(1));
    let mut series: Vec<_> =
        between.map(|stage| histogram("", Mark::Line, &first(&stage.kernel.guide), span)).collect();
    series.extend([histogram("start", Mark::Dashed, &start, span), histogram("target", Mark::Line, &target, span)]);
    Exhibit::new("The ladder of densities, as tuning fitted them", "x1", "density", series)
}

/// The posterior of each of the first parameters.
pub(super) fn marginals(draws: &Listing) -> impl Iterator<Item = Exhibit> {
    draws.header.iter().enumerate().take(6).map(|(axis, name)| {
        let values: Vec<f64> = draws.rows.iter().map(|row| row[axis]).collect();
        let series = vec![histogram("", Mark::Bars, &values, span(&values))];
        Exhibit::new(format!("The posterior of {name}"), name, "density", series)
    })
}

fn span(values: &[f64]) -> [f64; 2] {
    let [low, high] = Quantiles::of(values.iter().copied()).at([0.01, 0.99]);
    [low - 0.15 * (high - low), high + 0.15 * (high - low)]
}

fn histogram(name: &str, mark: Mark, values: &[f64], span: [f64; 2]) -> Series {
    let mut series = Series::density(name, mark, values, span, (values.len().isqrt() * 2 / 3).max(10));
    if mark != Mark::Bars {
        let smoothed = |three: &[[f64; 2]]| [three[1][0], 0.5 * three[1][1] + 0.25 * (three[0][1] + three[2][1])];
        series.points = series.points.windows(3).map(smoothed).collect();
    }
    series
}
