//! A comparison's figures in words, charts and CSV.

use std::path::Path;

use super::csv::{self, Cell};
use super::plot::{Axis, Chart, Color};
use super::{Sheet, percent, significant};
use crate::compare::{Bias, Comparison, Trial};
use crate::io::WriteError;
use crate::render::Budget;

pub(crate) fn describe_budget(budget: Budget) -> String {
    match budget {
        Budget::Samples(samples) => format!("equal samples, {samples} a pixel"),
        Budget::Time(time) => format!("equal time, {} s each", time.as_secs_f32()),
        Budget::Error(error) => format!("equal error, {}", percent(error)),
    }
}

/// A ratio, such as `12.3×`.
pub(crate) fn times(ratio: f64) -> String {
    match ratio {
        f64::INFINITY => "∞".into(),
        _ if ratio.is_nan() => "-".into(),
        _ => significant(ratio, 3) + "×",
    }
}

pub(crate) fn efficiency_interval(trial: &Trial) -> String {
    let [low, high] = trial.efficiency_ci95;
    if high.is_finite() { format!("{} to {}", significant(low, 2), significant(high, 2)) } else { "-".into() }
}

/// Green only where the test could have seen a bias that matters.
pub(super) fn bias_color(bias: &Bias) -> Color {
    match bias.found {
        Some(_) => Color::BAD,
        None if bias.detectable < 0.1 && !bias.is_undecided() => Color::GOOD,
        None => Color::GREY,
    }
}

/// Log error against log time, or against log samples.
pub(super) fn convergence_chart(comparison: &Comparison, by_time: bool) -> Chart {
    let (title, x) =
        if by_time { ("Error against time", "seconds") } else { ("Error against samples", "samples a pixel") };
    // With no reference the relative MSE of a very noisy image levels off below 1, which would hide the slope.
    let measured = comparison.reference.is_some();
    let mut chart = Chart::new(title, Axis::log(x), Axis::log(if measured { "relative MSE" } else { "mean variance" }));
    for (index, trial) in comparison.trials.iter().enumerate() {
        let points = trial
            .convergence
            .iter()
            .map(|at| [if by_time { at.seconds } else { at.spp }, if measured { at.rel_mse } else { at.variance }]);
        let color = Color::series(index);
        chart = chart.line(&trial.strategy, color, points.clone()).points("", color, points);
    }
    chart
}

impl Sheet<'_> {
    fn trials(&self) -> impl Iterator<Item = (Vec<Cell>, &Trial)> {
        let trials = self.rows.iter().flat_map(|&(label, row)| row.trials.iter().map(move |trial| (label, row, trial)));
        trials.map(|(label, row, trial)| {
            (vec![row.scene.as_str().into(), label.into(), trial.strategy.as_str().into()], trial)
        })
    }

    /// Writes a row of figures for each panel.
    pub fn write_csv(&self, path: &Path) -> Result<(), WriteError> {
        let header = "scene sweep strategy spp seconds rel_mse variance ess_fraction efficiency efficiency_low \
                      efficiency_high flip bias bias_std_error detectable_bias verdict";
        let rows = self.trials().map(|(mut row, trial)| {
            let Trial {
                spp, seconds, rel_mse, variance, ess_fraction, efficiency, efficiency_ci95: [low, high], ..
            } = *trial;
            let bias = trial.bias.as_ref();
            row.extend([spp, seconds, rel_mse, variance, ess_fraction, efficiency, low, high].map(Cell::from));
            row.push(trial.flip.into());
            row.extend(
                bias.map_or([f64::NAN; 3], |bias| [bias.estimate, bias.std_error, bias.detectable]).map(Cell::from),
            );
            row.push(bias.map(ToString::to_string).unwrap_or_default().into());
            row
        });
        csv::write(path, &header.split(' ').collect::<Vec<_>>(), rows)
    }

    /// Writes a row for each point of the convergence plots.
    pub fn write_curves(&self, path: &Path) -> Result<(), WriteError> {
        let rows = self.trials().flat_map(|(names, trial)| {
            trial
                .convergence
                .iter()
                .map(move |at| [&names[..], &[at.spp, at.seconds, at.rel_mse, at.variance].map(Cell::from)].concat())
        });
        csv::write(path, &["scene", "sweep", "strategy", "spp", "seconds", "rel_mse", "variance"], rows)
    }
}
