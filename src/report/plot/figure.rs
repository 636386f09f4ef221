//! Charts in a grid under a title.

use super::{Chart, Color, Drawing, Font, Rect};

/// Charts in rows, under a title and notes.
#[derive(Clone, Debug, PartialEq)]
pub struct Figure {
    title: String,
    notes: Vec<String>,
    charts: Vec<Chart>,
    columns: usize,
    chart_size: Option<[u32; 2]>,
}

impl Figure {
    /// Up to three charts stand in a row, four in two rows, and more in rows of three.
    pub fn new(title: impl Into<String>, charts: Vec<Chart>) -> Self {
        let columns = if charts.len() == 4 { 2 } else { charts.len().clamp(1, 3) };
        Self { title: title.into(), notes: Vec::new(), charts, columns, chart_size: None }
    }

    pub(crate) fn charts(&self) -> &[Chart] {
        &self.charts
    }

    /// Adds a paragraph under the title.
    pub fn note(mut self, note: impl Into<String>) -> Self {
        self.notes.push(note.into());
        self
    }

    /// Sets the number of charts in a row.
    pub fn columns(self, columns: usize) -> Self {
        Self { columns: columns.max(1), ..self }
    }

    /// Sets each chart's width and height in pixels.
    pub fn chart_size(self, size: [u32; 2]) -> Self {
        Self { chart_size: Some(size), ..self }
    }

    /// Lays it all out.
    pub fn draw(&self) -> Drawing {
        const EM: f32 = 17.0;
        const GAP: f32 = 32.0;
        let natural = [[1040, 560], [680, 480], [560, 440]][self.columns.min(3) - 1];
        let [width, height] = self.chart_size.unwrap_or(natural).map(|side| side as f32);
        let page = GAP + self.columns as f32 * (width + GAP);
        let mut drawing = Drawing::new([0, 0]);
        let mut y = drawing.heading(&self.title, &self.notes, GAP, page - 2.0 * GAP);
        for row in self.charts.chunks(self.columns) {
            let area = |column: usize| Rect::new(GAP + column as f32 * (width + GAP), y, width, height);
            // The frames of one row start level, under the longest of its headings.
            let headings = row.iter().enumerate().map(|(i, chart)| chart.draw_heading(&mut drawing, area(i), EM));
            let top = headings.fold(y, f32::max);
            let body = (y + height - top).max(0.7 * height);
            for (column, chart) in row.iter().enumerate() {
                chart.draw_body(&mut drawing, Rect { y: top, height: body, ..area(column) }, EM);
            }
            y = top + body + 0.75 * GAP;
        }
        drawing.size = [page as u32, y as u32];
        drawing
    }
}

impl Drawing {
    /// Draws a page's title and notes, and returns the height at which its content starts.
    pub(crate) fn heading(&mut self, title: &str, notes: &[String], left: f32, width: f32) -> f32 {
        let mut y = 20.0 + self.paragraph(title, [left, 20.0], width, Font::new(27.0).bold());
        for note in notes {
            y += self.paragraph(note, [left, y], width, Font::new(17.0).colored(Color::GREY));
        }
        y + 16.0
    }
}

#[cfg(test)]
mod tests {
    use super::super::{Axis, ColorScale, HeatMap, Palette};
    use super::*;

    fn everything(axis: &Axis, v: &[f64]) -> Chart {
        let rows = || v.iter().flat_map(|&a| v.iter().map(move |&b| [a, b]));
        let (color, scale) = (Color::series(0), ColorScale::log("z", Palette::Magma, [0.0, 0.0]));
        let chart = Chart::new("", axis.clone(), axis.clone())
            .line("line", color, rows())
            .dashed("dashed", color, rows())
            .points("points", color, rows())
            .band("band", color, rows().map(|[a, b]| [a, b, a]))
            .bars("bars", color, rows().map(|[a, b]| [a, b, b]))
            .intervals("intervals", color, rows().map(|[a, b]| [a, b, a, b]));
        let chart = v.iter().fold(chart, |chart, &a| chart.horizontal("", color, a).text("text", color, [a, a]));
        chart.heat_map(HeatMap { size: [v.len(), 1], values: vec![], extent: [[f64::NAN; 2]; 2], scale })
    }

    #[test]
    fn any_numbers_give_a_picture() {
        let wild = [f64::NAN, f64::INFINITY, -f64::INFINITY, f64::MAX, f64::MIN, 5e-324, 0.0, -1.0];
        for values in [&[][..], &[0.0], &[3.0], &[f64::NAN], &[1.0, 1.0 + 1e-15], &[0.0, 5e-324], &wild] {
            for axis in [Axis::linear("x"), Axis::log("x"), Axis::linear("x").range(1.0, -1.0), Axis::names([""; 0])] {
                let drawing = Figure::new("", vec![everything(&axis, values)]).chart_size([300, 200]).draw();
                assert!(drawing.to_rgb().pixels().any(|pixel| pixel.0 == Color::series(0).rgb));
                let svg = drawing.to_svg();
                let numbers = svg.lines().filter(|line| !line.starts_with("<image"));
                assert!(numbers.clone().all(|line| !line.contains("NaN") && !line.contains("inf")), "{values:?}");
            }
        }
    }

    #[test]
    fn text_in_an_svg_stays_text() {
        let title = "</text><script>a & b\u{1}";
        let svg = Figure::new(title, vec![]).draw().to_svg();
        let document = roxmltree::Document::parse(&svg).unwrap();
        let texts: Vec<_> = document.descendants().filter(|node| node.has_tag_name("text")).collect();
        assert_eq!((texts.len(), texts[0].text()), (1, Some("</text><script>a & b ")));
    }

    #[test]
    fn a_bar_is_as_tall_as_its_value() {
        let bars = [[0.0, 1.0, 1.0], [1.0, 2.0, 4.0]];
        let chart = Chart::new("", Axis::hidden(), Axis::hidden()).bars("", Color::BAD, bars);
        let image = Figure::new("", vec![chart]).draw().to_rgb();
        let height = |x: u32| (0..image.height()).filter(|&y| image[(x, y)].0 == Color::BAD.rgb).count() as f32;
        assert!((height(image.width() * 3 / 4) / height(image.width() / 4) - 4.0).abs() < 0.05);
    }
}
