//! The table's measure against samples, time, the swept value or the scene.

use super::Sheet;
use crate::compare::{Comparison, Milestone, Overall, Trial};
use crate::report::plot::{Axis, Chart, Color};

const ERROR: &str = "trimmed rel. MSE";

impl Sheet<'_> {
    pub(in crate::report) fn charts(&self) -> Vec<Chart> {
        match self.rows {
            [row] => self.convergence(row).into(),
            [Comparison { step: None, .. }, ..] => vec![self.by_scene()],
            _ => self.grouped(|row| &row.scene).iter().flat_map(|steps| self.against_value(steps)).collect(),
        }
    }

    /// Log error against log samples, and against log time.
    pub(in crate::report) fn convergence(&self, row: &Comparison) -> [Chart; 2] {
        let chart = |title: &str, axis: &str, x: fn(&Milestone) -> f64| {
            let mut chart = Chart::new(title, Axis::log(axis), Axis::log(ERROR));
            let (mut reach, mut lowest) = ([f64::NAN; 2], f64::NAN);
            for (trial, (label, color)) in row.trials.iter().zip(self.columns()) {
                let points: Vec<_> = trial.convergence.iter().map(|at| [x(at), at.trimmed_rel_mse]).collect();
                for &[x, y] in points.iter().filter(|[x, y]| x * y > 0.0) {
                    (reach, lowest) = ([reach[0].min(x), reach[1].max(x)], lowest.min(x * y));
                }
                chart = match points[..] {
                    _ if trial.exact => chart.line(&format!("{label} (exact)"), color, []),
                    [[x, y]] if x.is_nan() => chart.horizontal(label, color, y),
                    _ => chart.line(label, color, points.clone()).points("", color, points),
                };
            }
            chart.dashed("1 / n", Color::GREY, reach.map(|x| [x, 0.5 * lowest / x]))
        };
        [
            chart("Error against samples", "samples a pixel", |at| at.spp),
            chart("Error against time", "seconds", |at| at.seconds),
        ]
    }

    fn against_value(&self, steps: &[&Comparison]) -> [Chart; 2] {
        let (key, texts): (Vec<_>, Vec<_>) = steps.iter().filter_map(|row| row.step.clone()).unzip();
        let key = key.first().cloned().unwrap_or_default();
        let numbers: Option<Vec<f64>> =
            texts.iter().map(|text| text.parse().ok().filter(|x: &f64| x.is_finite())).collect();
        let axis = match &numbers {
            Some(numbers) if is_geometric(numbers) => Axis::log(&key),
            Some(_) => Axis::linear(&key),
            None => Axis::names(texts),
        };
        let places = numbers.unwrap_or_else(|| (0..steps.len()).map(|index| index as f64).collect());
        let scene = if steps.len() < self.rows.len() { format!(", {}", steps[0].scene) } else { String::new() };
        let chart = |title: &str, y: &str, figure: fn(&Trial) -> (f64, [f64; 2])| {
            let mut chart = Chart::new(format!("{title} against {key}{scene}"), axis.clone(), Axis::log(y));
            for (column, (label, color)) in self.columns().into_iter().enumerate() {
                let figures = steps.iter().filter_map(|row| row.trials.get(column)).map(figure);
                let mut rows: Vec<_> =
                    places.iter().zip(figures).map(|(&x, (y, [low, high]))| [x, y, low, high]).collect();
                rows.sort_by(|a, b| a[0].total_cmp(&b[0]));
                chart = chart.line(label, color, rows.iter().map(|row| [row[0], row[1]])).intervals("", color, rows);
            }
            chart
        };
        [
            chart("Error", ERROR, |trial| (trial.trimmed_rel_mse, trial.trimmed_rel_mse_ci95)),
            chart("Efficiency", "efficiency", |trial| (trial.efficiency, trial.efficiency_ci95)),
        ]
    }

    fn by_scene(&self) -> Chart {
        let overall = Overall::of(&self.rows.iter().collect::<Vec<_>>());
        let names = self.rows.iter().map(|row| row.scene.as_str()).chain(["geometric mean"]);
        let (mut chart, columns) =
            (Chart::new("Efficiency", Axis::names(names), Axis::log("efficiency")), self.columns());
        for (column, &(label, color)) in columns.iter().enumerate() {
            let each = self.rows.iter().filter_map(|row| row.trials.get(column));
            let figures = each.map(|trial| (trial.efficiency, trial.efficiency_ci95));
            let figures = figures.chain(overall.get(column).map(|all| (all.efficiency, all.efficiency_ci95)));
            let aside = 0.5 * ((column as f64 + 0.5) / columns.len() as f64 - 0.5);
            let rows = figures.enumerate().map(|(x, (y, [low, high]))| [x as f64 + aside, y, low, high]);
            chart = chart.intervals(label, color, rows);
        }
        chart
    }
}

/// Whether values span a wide range, most of them at its low end.
fn is_geometric(values: &[f64]) -> bool {
    let (low, high) = values.iter().fold((f64::INFINITY, 0.0_f64), |(low, high), &x| (low.min(x), high.max(x)));
    low > 0.0 && high >= 8.0 * low && 2 * values.iter().filter(|&&x| x < 0.4 * high).count() > values.len()
}
