//! Turning a chart into shapes.

use super::axis::{Kind, Span};
use super::chart::{Mark, Series};
use super::drawing::Shape;
use super::rect::Point;
use super::{Anchor, Axis, Chart, Color, ColorScale, Drawing, Font, Rect, clip};

/// Where a chart's data go.
#[derive(Clone, Copy)]
struct Frame {
    rect: Rect,
    spans: [Span; 2],
    /// Whether y grows downward, as a list of names does.
    downward: bool,
    /// The size of the letters, to which all else is scaled.
    em: f32,
}

impl Frame {
    fn pixel(self, [u, v]: [f32; 2]) -> Point {
        [self.rect.x + u * self.rect.width, self.rect.y + if self.downward { v } else { 1.0 - v } * self.rect.height]
    }

    fn place(self, [x, y]: [f64; 2]) -> Option<Point> {
        Some(self.pixel([self.spans[0].place(x)?, self.spans[1].place(y)?]))
    }

    fn reach(self, [x, y]: [f64; 2]) -> Point {
        self.pixel([self.spans[0].reach(x), self.spans[1].reach(y)])
    }

    /// The part of the frame between two corners.
    fn between(self, a: [f64; 2], b: [f64; 2]) -> Rect {
        let rect = self.rect;
        let inside = |[x, y]: Point| [x.max(rect.x).min(rect.right()), y.max(rect.y).min(rect.bottom())];
        let (a, b) = (inside(self.reach(a)), inside(self.reach(b)));
        Rect::new(a[0].min(b[0]), a[1].min(b[1]), (a[0] - b[0]).abs(), (a[1] - b[1]).abs())
    }

    fn shows(self, point: Point) -> bool {
        self.rect.grown(0.5).contains(point)
    }
}

impl Chart {
    /// Draws the chart within `area`, with letters `em` pixels high.
    pub(crate) fn draw(&self, drawing: &mut Drawing, area: Rect, em: f32) {
        let top = self.draw_heading(drawing, area, em);
        self.draw_body(drawing, Rect { y: top, height: area.bottom() - top, ..area }, em);
    }

    /// Draws the title, note and legend, and returns the height at which they end.
    pub(super) fn draw_heading(&self, drawing: &mut Drawing, area: Rect, em: f32) -> f32 {
        let font = Font::new(em);
        let mut y = area.y + drawing.paragraph(&self.title, [area.x, area.y], area.width, Font::new(1.12 * em).bold());
        y += drawing.paragraph(&self.note, [area.x, y], area.width, Font::new(0.94 * em).colored(Color::GREY));
        let mut labels: Vec<&str> = Vec::new();
        let mut x = f32::INFINITY;
        for Series { label, .. } in self.series.iter().filter(|series| !series.label.is_empty()) {
            if labels.contains(&label.as_str()) {
                continue;
            }
            labels.push(label);
            let text = font.shorten(label, area.width - 1.5 * em);
            let width = 1.5 * em + font.width(&text);
            if x + width > area.right() {
                (x, y) = (area.x, y + font.leading());
            }
            let swatch = Rect::new(x, (y - font.leading() / 2.0 - 0.35 * em).round(), 1.1 * em, (0.8 * em).round());
            for series in self.series.iter().filter(|series| series.label == *label) {
                series.draw_swatch(drawing, swatch, em);
            }
            drawing.text(&text, [x + 1.5 * em, swatch.middle()[1]], font);
            x += width + 0.9 * em;
        }
        y
    }

    fn span(&self, axis: usize) -> Span {
        let grid = self.heat_map.iter().flat_map(|map| map.extent[axis]);
        let mut values = self.series.iter().flat_map(|series| series.mark.extent(axis)).chain(grid);
        self.axes[axis].fit(&mut values, if self.heat_map.is_some() { 0.0 } else { [0.03, 0.06][axis] })
    }

    /// Draws the axes and the marks.
    pub(super) fn draw_body(&self, drawing: &mut Drawing, area: Rect, em: f32) {
        let (font, small) = (Font::new(em), Font::new(0.9 * em).colored(Color::GREY));
        let [x_axis, y_axis] = &self.axes;
        let spans = [self.span(0), self.span(1)];
        let label_room = |axis: &Axis| if axis.label.is_empty() { 0.0 } else { 1.6 * em };
        let below = label_room(x_axis) + if x_axis.kind == Kind::Hidden { 0.0 } else { 1.7 * em };
        let height = area.height - below - 0.7 * em;
        let y_ticks = y_axis.ticks(spans[1], height / (2.6 * em));
        let tick_width = widest(&y_ticks, small).min(0.4 * area.width);
        let left = label_room(y_axis) + if y_ticks.is_empty() { 0.0 } else { tick_width + 0.6 * em };
        let right = if self.heat_map.is_some() { 6.5 * em } else { 0.8 * em };
        let mut rect = Rect::new(area.x + left, area.y + 0.7 * em, area.width - left - right, height);
        if self.square {
            let aspect = ((spans[0].high - spans[0].low) / (spans[1].high - spans[1].low)) as f32;
            (rect.width, rect.height) = (rect.width.min(rect.height * aspect), rect.height.min(rect.width / aspect));
        }
        let rect = Rect::new(rect.x.round(), rect.y.round(), rect.width.round(), rect.height.round());
        if !(rect.width >= 1.0 && rect.height >= 1.0) {
            return;
        }
        let frame = Frame { rect, spans, downward: matches!(y_axis.kind, Kind::Names(_)), em };

        let label_width = widest(&x_axis.ticks(spans[0], rect.width / (4.5 * em)), small);
        let x_ticks = x_axis.ticks(spans[0], rect.width / (label_width + 1.5 * em).max(4.5 * em));
        for (place, label) in &x_ticks {
            let x = frame.pixel([*place, 0.0])[0].round();
            if !matches!(x_axis.kind, Kind::Names(_)) {
                drawing.fill(Rect::new(x, rect.y, 1.0, rect.height + 0.25 * em), Color::FAINT);
            }
            let room = rect.width / x_ticks.len() as f32;
            let x = x.min(area.right() + 0.5 * em - small.width(label).min(room) / 2.0);
            drawing.label(label, [x, rect.bottom() + em], room, small.anchored(Anchor::Middle));
        }
        for (place, label) in &y_ticks {
            let y = frame.pixel([0.0, *place])[1].round();
            drawing.fill(Rect::new(rect.x - 0.25 * em, y, rect.width + 0.25 * em, 1.0), Color::FAINT);
            drawing.label(label, [rect.x - 0.5 * em, y], tick_width + 1.0, small.anchored(Anchor::End));
        }
        let [x, y] = rect.middle();
        drawing.label(&x_axis.label, [x, rect.bottom() + below - 0.7 * em], area.width, font.anchored(Anchor::Middle));
        drawing.label(&y_axis.label, [area.x + 0.6 * em, y], area.height, font.turned());
        if let Some(map) = &self.heat_map {
            let [[left, right], [low, high]] = map.extent;
            drawing.image(map.scale.paint(map.size, &map.values), frame.between([left, low], [right, high]));
            map.scale.draw_bar(drawing, Rect { x: rect.right() + 0.8 * em, width: em, ..rect }, em);
        } else if x_axis.kind != Kind::Hidden {
            drawing.fill(Rect { y: rect.bottom(), height: 1.0, ..rect }, Color::GREY);
        }
        self.series.iter().for_each(|series| series.draw(drawing, frame));
    }
}

fn widest(ticks: &[(f32, String)], font: Font) -> f32 {
    ticks.iter().map(|(_, label)| font.width(label)).fold(0.0, f32::max)
}

impl Series {
    fn draw_swatch(&self, drawing: &mut Drawing, rect: Rect, em: f32) {
        let [x, y] = rect.middle();
        let line = vec![vec![[rect.x, y], [rect.right(), y]]];
        match self.mark {
            Mark::Line { dashed: false, .. } => drawing.stroke(line, 0.18 * em, self.color),
            Mark::Line { .. } | Mark::Rule(..) => drawing.stroke(clip::dashes(&line, 0.22 * em), 0.11 * em, self.color),
            Mark::Band(_) | Mark::Bars(_) => drawing.fill(rect, self.color),
            Mark::Dots { .. } | Mark::Intervals(..) => drawing.stroke(vec![vec![[x, y]]], 0.55 * em, self.color),
            Mark::Text(..) => {}
        }
    }

    fn draw(&self, drawing: &mut Drawing, frame: Frame) {
        let (color, em, inside) = (self.color, frame.em, frame.rect.grown(0.5));
        let mut line = |points: &[Option<Point>], dashed: bool| match clip::line(inside, points) {
            pieces if dashed => drawing.stroke(clip::dashes(&pieces, 0.4 * em), 0.11 * em, color),
            pieces => drawing.stroke(pieces, 0.15 * em, color),
        };
        match &self.mark {
            Mark::Line { points, dashed } => line(&points.iter().map(|&p| frame.place(p)).collect::<Vec<_>>(), *dashed),
            Mark::Rule(value, axis) => {
                let place = frame.spans[*axis].place(*value);
                line(&[0.0, 1.0].map(|end| place.map(|place| frame.pixel(oriented(*axis, end, place)))), true);
            }
            Mark::Band(rows) => {
                for run in
                    rows.split(|row| frame.spans[0].place(row[0]).is_none() || row[1].is_nan() || row[2].is_nan())
                {
                    let edge = |side: usize| run.iter().map(move |row| frame.reach([row[0], row[side]]));
                    let outline: Vec<_> = edge(1).chain(edge(2).rev()).collect();
                    drawing.shapes.push(Shape::Polygon(clip::polygon(frame.rect, &outline), color));
                }
            }
            Mark::Dots { points, diameter } => {
                let shown = points.iter().filter_map(|&point| frame.place(point)).filter(|&point| frame.shows(point));
                drawing.stroke(shown.map(|point| vec![point]).collect(), diameter * em / 16.0, color);
            }
            Mark::Intervals(rows, axis) => {
                for &[at, value, low, high] in rows.iter().filter(|row| frame.spans[1 - axis].place(row[0]).is_some()) {
                    let ends = [low, high].map(|end| (!end.is_nan()).then(|| frame.reach(oriented(*axis, at, end))));
                    let mut lines = clip::line(inside, &ends);
                    let [dx, dy] = oriented(*axis, 0.28 * em, 0.0);
                    let capped = ends.into_iter().flatten().filter(|&end| frame.shows(end));
                    lines.extend(capped.map(|[x, y]| vec![[x - dx, y - dy], [x + dx, y + dy]]));
                    drawing.stroke(lines, 0.13 * em, color);
                    let dot = frame.place(oriented(*axis, at, value)).filter(|&point| frame.shows(point));
                    drawing.stroke(dot.map(|point| vec![point]).into_iter().collect(), 0.58 * em, color);
                }
            }
            Mark::Bars(bars) => {
                for &[left, right, height] in bars.iter().filter(|bar| !bar.iter().any(|value| value.is_nan())) {
                    let bar = frame.between([left, 0.0], [right, height]);
                    // Whole pixels leave no seams between neighbours, and the thinnest bar still shows.
                    let (x, width) = (bar.x.round(), bar.right().round() - bar.x.round());
                    if bar.width > 0.0 && bar.height > 0.0 {
                        drawing.fill(
                            Rect { x, width: if width > 4.0 { width - 1.0 } else { width.max(1.0) }, ..bar },
                            color,
                        );
                    }
                }
            }
            Mark::Text(text, at) => {
                if let Some([x, y]) = frame.place(*at).filter(|&point| frame.shows(point)) {
                    let font = Font::new(0.9 * em).colored(color).anchored(Anchor::Middle);
                    let half = font.width(text) / 2.0;
                    drawing.text(text, [x.min(inside.right() - half).max(inside.x + half), y - 0.9 * em], font);
                }
            }
        }
    }
}

/// `[x, y]`, where `along` is the coordinate on the axis of this index.
fn oriented<T>(axis: usize, across: T, along: T) -> [T; 2] {
    if axis == 0 { [along, across] } else { [across, along] }
}

impl ColorScale {
    /// Draws an upright colour bar over `bar`, and its ticks and label within 4.7 `em` to the right.
    pub(crate) fn draw_bar(&self, drawing: &mut Drawing, bar: Rect, em: f32) {
        let colors = image::RgbImage::from_fn(1, 256, |_, y| image::Rgb(self.palette.at(1.0 - f64::from(y) / 255.0)));
        drawing.image(colors, bar);
        let axis = if self.log { Axis::log("") } else { Axis::linear("") }.range(self.range[0], self.range[1]);
        let ticks = axis.ticks(axis.fit(&mut std::iter::empty(), 0.0), bar.height / (2.2 * em));
        let small = Font::new(0.9 * em).colored(Color::GREY);
        for (place, label) in &ticks {
            let y = (bar.bottom() - place * bar.height).round().min(bar.bottom() - 1.0);
            drawing.fill(Rect::new(bar.right(), y, 0.25 * em, 1.0), Color::GREY);
            let y = y.max(bar.y + 0.4 * em).min(bar.bottom() - 0.4 * em);
            drawing.label(label, [bar.right() + 0.4 * em, y], 3.0 * em, small);
        }
        let x = bar.right() + widest(&ticks, small).min(3.0 * em) + 1.2 * em;
        drawing.label(&self.label, [x, bar.middle()[1]], bar.height, Font::new(0.94 * em).turned());
    }
}
