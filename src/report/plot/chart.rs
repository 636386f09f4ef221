//! What a chart shows, as plain data.

use super::{Axis, Color, ColorScale};

/// Marks over two axes, drawn in the order in which they were added. Each label that is not empty joins the legend.
#[derive(Clone, Debug, PartialEq)]
pub struct Chart {
    pub(super) title: String,
    pub(super) note: String,
    pub(super) axes: [Axis; 2],
    pub(super) square: bool,
    pub(super) heat_map: Option<HeatMap>,
    pub(super) series: Vec<Series>,
}

/// Values on a grid, shown as colours with a colour bar.
#[derive(Clone, Debug, PartialEq)]
pub struct HeatMap {
    /// Columns and rows.
    pub size: [usize; 2],
    /// The values in rows, top first. NaN is grey.
    pub values: Vec<f32>,
    /// The least and greatest x that it covers, then the same of y.
    pub extent: [[f64; 2]; 2],
    /// The colours.
    pub scale: ColorScale,
}

#[derive(Clone, Debug, PartialEq)]
pub(super) struct Series {
    pub label: String,
    pub color: Color,
    pub mark: Mark,
}

#[derive(Clone, Debug, PartialEq)]
pub(super) enum Mark {
    Line {
        points: Vec<[f64; 2]>,
        dashed: bool,
    },
    Band(Vec<[f64; 3]>),
    Dots {
        points: Vec<[f64; 2]>,
        diameter: f32,
    },
    /// Position, value, low and high, with the values along the axis of this index.
    Intervals(Vec<[f64; 4]>, usize),
    Bars(Vec<[f64; 3]>),
    /// A line across the chart at one value of the axis of this index.
    Rule(f64, usize),
    Text(String, [f64; 2]),
}

impl Mark {
    /// The values along one axis that the chart must have room for.
    pub fn extent(&self, axis: usize) -> Vec<f64> {
        match self {
            Self::Line { points, .. } | Self::Dots { points, .. } => points.iter().map(|point| point[axis]).collect(),
            Self::Band(rows) if axis == 0 => rows.iter().map(|row| row[0]).collect(),
            Self::Band(rows) => rows.iter().flat_map(|row| [row[1], row[2]]).collect(),
            Self::Intervals(rows, along) if axis == *along => rows.iter().flat_map(|row| &row[1..]).copied().collect(),
            Self::Intervals(rows, _) => rows.iter().map(|row| row[0]).collect(),
            Self::Bars(bars) if axis == 0 => bars.iter().flat_map(|bar| [bar[0], bar[1]]).collect(),
            Self::Bars(bars) => bars.iter().map(|bar| bar[2]).chain([0.0]).collect(),
            Self::Rule(value, along) => (axis == *along).then_some(*value).into_iter().collect(),
            Self::Text(_, at) => vec![at[axis]],
        }
    }
}

impl Chart {
    /// An empty chart.
    pub fn new(title: impl Into<String>, x: Axis, y: Axis) -> Self {
        Self {
            title: title.into(),
            note: String::new(),
            axes: [x, y],
            square: false,
            heat_map: None,
            series: Vec::new(),
        }
    }

    fn with(mut self, label: &str, color: Color, mark: Mark) -> Self {
        self.series.push(Series { label: label.into(), color, mark });
        self
    }

    pub(crate) fn title(&self) -> &str {
        &self.title
    }

    /// Words under the title.
    pub fn note(self, note: impl Into<String>) -> Self {
        Self { note: note.into(), ..self }
    }

    /// Makes a unit as long on one axis as on the other.
    pub fn equal_units(self) -> Self {
        Self { square: true, ..self }
    }

    /// Colours under all other marks.
    pub fn heat_map(self, heat_map: HeatMap) -> Self {
        Self { heat_map: Some(heat_map), ..self }
    }

    /// A line through `[x, y]`.
    pub fn line(self, label: &str, color: Color, points: impl IntoIterator<Item = [f64; 2]>) -> Self {
        self.with(label, color, Mark::Line { points: points.into_iter().collect(), dashed: false })
    }

    /// A dashed line through `[x, y]`.
    pub fn dashed(self, label: &str, color: Color, points: impl IntoIterator<Item = [f64; 2]>) -> Self {
        self.with(label, color, Mark::Line { points: points.into_iter().collect(), dashed: true })
    }

    /// A pale area over `[x, low, high]`.
    pub fn band(self, label: &str, color: Color, rows: impl IntoIterator<Item = [f64; 3]>) -> Self {
        self.with(label, color.faded(0.2), Mark::Band(rows.into_iter().collect()))
    }

    /// Dots at `[x, y]`, the smaller the more of them there are.
    pub fn points(self, label: &str, color: Color, points: impl IntoIterator<Item = [f64; 2]>) -> Self {
        let points: Vec<_> = points.into_iter().collect();
        let diameter = (50.0 / (points.len() as f32).sqrt()).clamp(3.0, 8.0);
        self.with(label, color, Mark::Dots { points, diameter })
    }

    /// Dots with upright error bars, at `[x, y, low, high]`.
    pub fn intervals(self, label: &str, color: Color, rows: impl IntoIterator<Item = [f64; 4]>) -> Self {
        self.with(label, color, Mark::Intervals(rows.into_iter().collect(), 1))
    }

    /// Dots with level error bars, at `[y, x, low, high]`: a forest plot, where y is an [`Axis::names`].
    pub fn intervals_across(self, label: &str, color: Color, rows: impl IntoIterator<Item = [f64; 4]>) -> Self {
        self.with(label, color, Mark::Intervals(rows.into_iter().collect(), 0))
    }

    /// Bars of `[left, right, height]`. Histograms that overlap want a [`Color::faded`].
    pub fn bars(self, label: &str, color: Color, bars: impl IntoIterator<Item = [f64; 3]>) -> Self {
        self.with(label, color, Mark::Bars(bars.into_iter().collect()))
    }

    /// A dashed reference line at height `y`.
    pub fn horizontal(self, label: &str, color: Color, y: f64) -> Self {
        self.with(label, color, Mark::Rule(y, 1))
    }

    /// A dashed reference line at `x`.
    pub fn vertical(self, label: &str, color: Color, x: f64) -> Self {
        self.with(label, color, Mark::Rule(x, 0))
    }

    /// Words just above `[x, y]`.
    pub fn text(self, text: &str, color: Color, at: [f64; 2]) -> Self {
        self.with("", color, Mark::Text(text.into(), at))
    }
}
