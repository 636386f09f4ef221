//! An experiment's results as charts.

use super::plot::{Axis, Chart, Color, Figure};
use super::study::distinct;
use super::{Study, StudyPoint};
use crate::estimators::{Exhibit, Findings, Mark, MethodResult, Series};
use crate::mc::Verdict;

impl Study {
    /// The experiment's own exhibits, or for a sweep how each method's error and ESS follow the swept value.
    pub fn figure(&self) -> Figure {
        let Some(first) = self.points.first() else { return Figure::new(&self.experiment, Vec::new()) };
        let methods = distinct(self.results().map(|(_, result)| result.method));
        let repeated = self.results().any(|(point, result)| point.record(result.method).is_some());
        let Some(swept) = &self.swept else {
            let findings = &first.runs.first;
            let mut charts: Vec<_> = findings.exhibits.iter().map(|exhibit| chart(exhibit, &methods)).collect();
            charts.extend(repeated.then(|| coverage(first)));
            if charts.is_empty() || findings.with_forest {
                charts.insert(0, forest(findings));
            }
            return Figure::new(format!("reweight estimate {}", self.experiment), charts).note(&findings.title);
        };

        let against = |title: &str, y: Axis, value: &dyn Fn(&StudyPoint, &MethodResult) -> f64| {
            self.against(&methods, Chart::new(title, self.swept_axis(swept), y), value)
        };
        let mut charts = Vec::new();
        // Probabilities that span many decades compare only by their relative error.
        let relative = self.results().all(|(_, result)| result.log_truth.is_some());
        let size = |result: &MethodResult| if relative { result.truth.unwrap_or(1.0) } else { 1.0 };
        let error = |point: &StudyPoint, result: &MethodResult| {
            let (error, size_of_rounding) = match (point.record(result.method), result.estimate.log) {
                (Some(record), _) if record.figure("rmse").is_finite() => (record.figure("rmse") / size(result), 1e-10),
                (Some(record), _) => (record.figure("spread"), 0.0),
                (None, Some(log)) if relative => (log.std_error, 1e-10),
                (None, _) => (result.estimate.std_error, 1e-10 * result.estimate.value.abs()),
            };
            if error > size_of_rounding { error } else { f64::NAN }
        };
        let name = match (repeated, relative) {
            (true, true) => "observed error / truth",
            (true, false) => "observed error",
            (false, true) => "standard error / estimate",
            (false, false) => "standard error",
        };
        charts.push(against("Error", Axis::log(name), &error).note("A black dot is a result that is not ok"));
        charts.push(if relative {
            against("Estimate", Axis::linear("estimate / truth"), &|_, result| {
                result.estimate.log.zip(result.log_truth).map_or(0.0, |(log, truth)| (log.value - truth).exp())
            })
            .horizontal("truth", Color::INK, 1.0)
        } else {
            self.with_truths(
                against("Estimate", Axis::linear("estimate"), &|_, result| result.estimate.value),
                &methods,
            )
        });
        let ess = |_: &StudyPoint, result: &MethodResult| result.estimate.ess / result.estimate.n as f64;
        charts.push(against("Effective share of the samples", Axis::log("ESS / n"), &ess));
        let covered = |point: &StudyPoint, result: &MethodResult| {
            point.record(result.method).map_or(f64::NAN, |record| record.figure("coverage"))
        };
        if self.results().any(|(point, result)| covered(point, result).is_finite()) {
            let axis = Axis::linear("share of runs").range(0.0, 1.02);
            charts.push(against("Coverage of the 95% interval", axis, &covered).horizontal("", Color::INK, 0.95));
        }
        Figure::new(format!("reweight estimate {}, against {swept}", self.experiment), charts)
    }

    /// Logarithmic where the values are spaced that way.
    fn swept_axis(&self, name: &str) -> Axis {
        let mut values: Vec<f64> = self.points.iter().map(|point| point.value).collect();
        values.sort_by(f64::total_cmp);
        let (low, middle, high) = (values[0], values[(values.len() - 1) / 2], values[values.len() - 1]);
        if low > 0.0 && high >= 20.0 * low && middle < 0.25 * high { Axis::log(name) } else { Axis::linear(name) }
    }

    fn trace(&self, method: &str, value: &dyn Fn(&StudyPoint, &MethodResult) -> f64) -> Vec<[f64; 2]> {
        let of_method = self.results().filter(|(_, result)| result.method == method);
        let mut points: Vec<_> = of_method.map(|(point, result)| [point.value, value(point, result)]).collect();
        points.sort_by(|a, b| a[0].total_cmp(&b[0]));
        points
    }

    fn against(&self, methods: &[&str], mut chart: Chart, value: &dyn Fn(&StudyPoint, &MethodResult) -> f64) -> Chart {
        for (index, method) in methods.iter().enumerate() {
            let points = self.trace(method, value);
            if points.iter().any(|point| point[1].is_finite()) {
                chart =
                    chart.line(method, Color::series(index), points.clone()).points("", Color::series(index), points);
            }
        }
        let flagged = self.results().filter(|(_, result)| result.estimate.verdict() != Verdict::Ok);
        chart.points("", Color::INK, flagged.map(|(point, result)| [point.value, value(point, result)]))
    }

    fn with_truths(&self, chart: Chart, methods: &[&str]) -> Chart {
        let truths = methods.iter().map(|method| self.trace(method, &|_, result| result.truth.unwrap_or(f64::NAN)));
        let known = distinct(truths.filter(|truth| truth.iter().any(|point| point[1].is_finite())));
        known.into_iter().fold(chart, |chart, truth| chart.dashed("truth", Color::INK, truth))
    }
}

/// A series whose name ends in a method's has that method's colour in every chart.
fn color(series: &Series, index: usize, methods: &[&str]) -> Color {
    let method = methods.iter().position(|method| series.name.rsplit(' ').next() == Some(method));
    match series.mark {
        _ if series.name.is_empty() && series.mark != Mark::Bars => Color::GREY.faded(0.45),
        Mark::Dashed if method.is_none() => Color::INK,
        _ => Color::series(method.unwrap_or(index)),
    }
}

fn chart(exhibit: &Exhibit, methods: &[&str]) -> Chart {
    let [x, mut y] =
        [0, 1].map(|i| if exhibit.log[i] { Axis::log(&exhibit.axes[i]) } else { Axis::linear(&exhibit.axes[i]) });
    if let Some([low, high]) = exhibit.y_range {
        y = y.range(low, high);
    }
    let histograms = exhibit.series.iter().filter(|series| series.mark == Mark::Bars).count();
    let mut chart = Chart::new(&exhibit.title, x, y);
    let mut named = 0;
    for series in &exhibit.series {
        let (name, color, points) = (&series.name, color(series, named, methods), series.points.iter().copied());
        named += usize::from(!name.is_empty());
        let banded = points.clone().zip(&series.band);
        chart = match series.mark {
            Mark::Points if series.band.is_empty() => chart.points(name, color, points),
            Mark::Points => chart.intervals(name, color, banded.map(|([x, y], &[low, high])| [x, y, low, high])),
            Mark::Line => {
                chart.band("", color, banded.map(|([x, _], &[low, high])| [x, low, high])).line(name, color, points)
            }
            Mark::Dashed => chart.dashed(name, color, points),
            Mark::Bars => {
                let half = series.points.first_chunk().map_or(0.5, |[a, b]| 0.5 * (b[0] - a[0]));
                let color = if histograms > 1 { color.faded(0.55) } else { color };
                chart.bars(name, color, points.filter(|bar| bar[1] != 0.0).map(|[x, y]| [x - half, x + half, y]))
            }
        };
    }
    exhibit.truth.into_iter().fold(chart, |chart, truth| chart.horizontal("truth", Color::INK, truth))
}

fn methods_axis(findings: &Findings) -> Axis {
    Axis::names(findings.results.iter().map(|result| result.method))
}

/// Each method's interval.
fn forest(findings: &Findings) -> Chart {
    let mut chart = Chart::new("Estimates and their 95% intervals", methods_axis(findings), Axis::linear("estimate"));
    for (index, result) in findings.results.iter().enumerate() {
        let (estimate, [low, high]) = (&result.estimate, result.estimate.ci95);
        let color = if estimate.verdict() == Verdict::Ok { Color::GOOD } else { Color::BAD };
        let label = if estimate.verdict() == Verdict::Ok { "ok" } else { "not ok" };
        chart = chart.intervals(label, color, [[index as f64, estimate.value, low, high]]);
    }
    let truths = distinct(findings.results.iter().filter_map(|result| result.truth));
    truths.into_iter().fold(chart, |chart, truth| chart.horizontal("truth", Color::INK, truth))
}

/// How often each method's interval held the truth, and how often it said ok.
fn coverage(point: &StudyPoint) -> Chart {
    let bars = |figure: &'static str, left: f64| {
        let records = point.runs.records.iter().enumerate();
        records.map(move |(i, record)| [i as f64 + left, i as f64 + left + 0.35, record.figure(figure)])
    };
    Chart::new("Over all the runs", methods_axis(&point.runs.first), Axis::linear("share of runs").range(0.0, 1.02))
        .bars("interval holds the truth", Color::GOOD, bars("coverage", -0.35))
        .bars("says ok", Color::GREY, bars("ok", 0.0))
        .horizontal("95%", Color::INK, 0.95)
}
