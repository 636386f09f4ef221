//! The picture of a failed check.

use super::plot::{Axis, Chart, ColorScale, Figure, HeatMap, Palette};
use crate::compare::check::{Checked, Histograms, Test};

/// More rows than this make a picture that nobody reads.
const MOST_SUBJECTS: usize = 4;

/// Observed against expected for the first few subjects that failed, a row each. `None` if all passed.
pub fn check_figure(checked: &[Checked]) -> Option<Figure> {
    let failed = checked.iter().filter_map(|checked| Some((checked, checked.histograms.as_ref()?)));
    let shown: Vec<_> = failed.clone().take(MOST_SUBJECTS).collect();
    let title = match (failed.count(), &shown[..]) {
        (0, _) => return None,
        (_, [(only, _)]) => format!("{} fails its check", only.name),
        (count, _) if count > MOST_SUBJECTS => format!("The first {MOST_SUBJECTS} of {count} failed checks"),
        (count, _) => format!("{count} failed checks"),
    };
    let charts = shown.iter().flat_map(|(checked, histograms)| row(checked, histograms)).collect();
    let notes = shown.iter().flat_map(|(checked, _)| {
        let reasons = checked.failures().filter_map(|failure| Some((failure.test, failure.reason.as_ref()?)));
        reasons.map(|(test, reason)| format!("{}, {}: {reason}.", checked.name, test.name()))
    });
    Some(notes.fold(Figure::new(title, charts).columns(3), Figure::note))
}

fn row(checked: &Checked, histograms: &Histograms) -> [Chart; 3] {
    let Histograms { degrees, size, extent, observed, expected, ideal } = histograms;
    let chart = |title: &str, values: Vec<f32>, scale: ColorScale| {
        let axes = [("azimuth (°)", extent[0]), ("angle from the normal (°)", extent[1])];
        let [x, y] = axes.map(|(label, [low, high])| Axis::linear(label).range(low, high));
        let note = format!("{}, seen from {degrees}°", checked.name);
        Chart::new(title, x, y).note(note).heat_map(HeatMap { size: *size, values, extent: *extent, scale })
    };
    let most = observed.iter().chain(expected).copied().filter(|count| count.is_finite()).fold(10.0, f32::max);
    let sampler_is_wrong = checked.failures().any(|failure| matches!(failure.test, Test::ChiSquare | Test::PdfMass));
    let counts = |title: &str, counts: &[f32]| {
        // A wrong shape shows best on a linear scale, and a missed tail on a logarithmic one.
        let scale = match sampler_is_wrong {
            true => ColorScale::linear("draws in a cell", Palette::Viridis, [0.0, most.into()]),
            false => ColorScale::log("draws in a cell", Palette::Viridis, [1.0, most.into()]),
        };
        chart(title, counts.iter().map(|count| count.clamp(1.0, most)).collect(), scale)
    };
    let third = if sampler_is_wrong {
        let excess: Vec<f32> =
            observed.iter().zip(expected).map(|(seen, due)| (seen - due) / due.max(1.0).sqrt()).collect();
        let reach = f64::from(excess.iter().fold(5.0_f32, |reach, excess| reach.max(excess.abs())).min(40.0));
        chart("Observed - expected", excess, ColorScale::linear("standard errors", Palette::Diverging, [-reach, reach]))
    } else {
        counts("Needed: the integrand", ideal)
    };
    [counts("Observed: sample()", observed), counts("Expected: pdf()", expected), third]
}
