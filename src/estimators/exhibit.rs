//! The data of the pictures that explain an experiment.

use std::f64::consts::LN_10;

use super::quantiles::Quantiles;
use crate::mc::{Estimate, Sums, Weighted};

/// How a series is drawn.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Mark {
    /// A solid line.
    Line,
    /// A dashed line, for what is exact or ideal.
    Dashed,
    /// Separate points.
    Points,
    /// Bars, centred on evenly spaced points.
    Bars,
}

/// Named points.
#[derive(Clone, Debug)]
pub struct Series {
    /// Its name in the legend; an empty one is left out.
    pub name: String,
    /// How it is drawn.
    pub mark: Mark,
    /// Pairs of x and y.
    pub points: Vec<[f64; 2]>,
    /// The low and high end of an interval for each point, or nothing.
    pub band: Vec<[f64; 2]>,
}

impl Series {
    /// A series without a band.
    pub fn new(name: impl Into<String>, mark: Mark, points: impl IntoIterator<Item = [f64; 2]>) -> Self {
        Self { name: name.into(), mark, points: points.into_iter().collect(), band: Vec::new() }
    }

    /// The graph of a function.
    pub fn curve(name: impl Into<String>, mark: Mark, [from, to]: [f64; 2], y: impl Fn(f64) -> f64) -> Self {
        Self::new(name, mark, (0..=400).map(|i| from + (to - from) * f64::from(i) / 400.0).map(|x| [x, y(x)]))
    }

    /// The sums of the amounts of pairs of a value and an amount, in `bins` equal bins. Values outside are left out.
    pub(super) fn histogram(
        name: &str,
        mark: Mark,
        pairs: impl IntoIterator<Item = [f64; 2]>,
        [low, high]: [f64; 2],
        bins: usize,
    ) -> Self {
        let width = (high - low) / bins as f64;
        let mut series = Self::new(name, mark, (0..bins).map(|bin| [low + width * (bin as f64 + 0.5), 0.0]));
        for [value, amount] in pairs.into_iter().filter(|pair| (low..=high).contains(&pair[0])) {
            series.points[(((value - low) / width) as usize).min(bins - 1)][1] += amount;
        }
        series
    }

    /// The same of plain values, as a density.
    pub(super) fn density(name: &str, mark: Mark, values: &[f64], span: [f64; 2], bins: usize) -> Self {
        let each = bins as f64 / ((span[1] - span[0]) * values.len() as f64);
        Self::histogram(name, mark, values.iter().map(|&value| [value, each]), span, bins)
    }

    /// Estimates against x, with their intervals as the band.
    pub fn estimates(name: impl Into<String>, mark: Mark, at: impl IntoIterator<Item = (f64, Estimate)>) -> Self {
        let (points, band) = at.into_iter().map(|(x, estimate)| ([x, estimate.value], estimate.ci95)).unzip();
        Self { name: name.into(), mark, points, band }
    }

    /// The running estimate: `estimate` is [`Sums::mean`], [`Sums::ratio`] or [`Sums::log_mean_weight`].
    pub fn running(name: &str, weighted: &Weighted, estimate: impl Fn(&Sums) -> Estimate) -> Self {
        Self::estimates(name, Mark::Line, weighted.history().map(|sums| (sums.n() as f64, estimate(sums))))
    }
}

/// One chart.
#[derive(Clone, Debug, Default)]
pub struct Exhibit {
    /// What it shows.
    pub title: String,
    /// The names of the x and y axes.
    pub axes: [String; 2],
    /// Which of them are logarithmic.
    pub log: [bool; 2],
    /// The ends of the y axis, where they should not just follow the data.
    /// An infinite end fits the data.
    pub y_range: Option<[f64; 2]>,
    /// What is drawn.
    pub series: Vec<Series>,
    /// The height of a line that marks the exact value.
    pub truth: Option<f64>,
}

impl Exhibit {
    /// A chart with linear axes.
    pub fn new(title: impl Into<String>, x: &str, y: &str, series: Vec<Series>) -> Self {
        Self { title: title.into(), axes: [x.into(), y.into()], series, ..Self::default() }
    }

    /// Running estimates from [`Series::running`], about the truth.
    pub fn running(y: &str, series: Vec<Series>, truth: Option<f64>) -> Self {
        // The wild first estimates may leave the frame, so that the later ones can be read.
        let later = series.iter().flat_map(|series| {
            let from = series.points.last().map_or(0.0, |last| last[0] / 50.0);
            series.points.iter().zip(&series.band).filter(move |(point, _)| point[0] >= from)
        });
        let heights = later.flat_map(|(point, band)| [point[1], band[0], band[1]]).chain(truth);
        let [low, high] =
            heights.filter(|y| y.is_finite()).fold([f64::NAN; 2], |[low, high], y| [y.min(low), y.max(high)]);
        let y_range = (low < high).then_some([low - 0.3 * (high - low), high + 0.3 * (high - low)]);
        Self {
            log: [true, false],
            truth,
            y_range,
            ..Self::new("Running estimate and its 95% band", "samples", y, series)
        }
    }

    /// The histogram of |w·f|, whose name is `of`, with counts on a log axis so that one huge weight shows.
    pub fn histogram(title: impl Into<String>, of: &str, weighted: &Weighted) -> Self {
        Self::histogram_of(title, of, &weighted.sketch())
    }

    /// The same of a [`Weighted::sketch`].
    pub(super) fn histogram_of(title: impl Into<String>, of: &str, sketch: &[(f64, f64)]) -> Self {
        let (logs, counts): (Vec<f64>, Vec<f64>) = sketch.iter().map(|(log, count)| (log / LN_10, count)).unzip();
        let [least, quartile, most] = Quantiles::weighted(&logs, &counts, usize::MAX).at([0.0, 0.25, f64::INFINITY]);
        // The large ones decide an estimate, and a few near zero would squeeze them into one bar.
        let low = least.max(quartile - 3.0 * (most - quartile).max(0.3));
        let pairs = || logs.iter().zip(&counts).map(|(&log, &count)| [log, count]);
        let series = vec![Series::histogram("", Mark::Bars, pairs(), [low, most.max(low + 0.05)], 40)];
        let hidden: f64 = pairs().filter(|pair| pair[0] < low).map(|pair| pair[1]).sum();
        let rest = if hidden > 0.0 { format!("; {hidden:.0} more lie further left") } else { String::new() };
        // Bars that stood on the shortest of them would blow up small differences.
        let y_range = Some([0.5, f64::INFINITY]);
        Self { log: [false, true], y_range, ..Self::new(title, &format!("log10 of {of}{rest}"), "samples", series) }
    }
}
