//! A list of shapes in pixel coordinates, from which PNG, SVG and PDF are all made.

use image::RgbImage;

use super::rect::Point;
use super::{Color, Font, Rect};

#[derive(Clone, Debug)]
pub(super) enum Shape {
    Fill(Rect, Color),
    Polygon(Vec<Point>, Color),
    /// Lines with round ends and joints. A line of one point is a dot.
    Stroke {
        lines: Vec<Vec<Point>>,
        width: f32,
        color: Color,
    },
    /// One line, whose middle is at the height of the point.
    Text(String, Point, Font),
    Image(RgbImage, Rect),
}

/// A finished picture, ready to be saved or shown.
#[derive(Clone, Debug)]
pub struct Drawing {
    pub(crate) size: [u32; 2],
    /// The size of a pixel in a PDF.
    pub(crate) points_a_pixel: f32,
    pub(super) shapes: Vec<Shape>,
}

impl Drawing {
    pub(crate) fn new(size: [u32; 2]) -> Self {
        Self { size, points_a_pixel: 0.5, shapes: Vec::new() }
    }

    /// Moves everything to the middle of a larger page.
    pub(crate) fn enlarge(&mut self, size: [u32; 2]) {
        let [dx, dy] = [0, 1].map(|axis| (size[axis].saturating_sub(self.size[axis]) / 2) as f32);
        let shift = |[x, y]: &mut Point| (*x, *y) = (*x + dx, *y + dy);
        for shape in &mut self.shapes {
            match shape {
                Shape::Fill(rect, _) | Shape::Image(_, rect) => (rect.x, rect.y) = (rect.x + dx, rect.y + dy),
                Shape::Polygon(points, _) => points.iter_mut().for_each(shift),
                Shape::Stroke { lines, .. } => lines.iter_mut().flatten().for_each(shift),
                Shape::Text(_, at, _) => shift(at),
            }
        }
        self.size = size;
    }

    pub(crate) fn fill(&mut self, rect: Rect, color: Color) {
        self.shapes.push(Shape::Fill(rect, color));
    }

    /// A border just outside `rect`.
    pub(crate) fn frame(&mut self, rect: Rect, width: f32, color: Color) {
        let outer = rect.grown(width);
        self.fill(Rect { height: width, ..outer }, color);
        self.fill(Rect { y: rect.bottom(), height: width, ..outer }, color);
        self.fill(Rect { x: outer.x, width, ..rect }, color);
        self.fill(Rect { x: rect.right(), width, ..rect }, color);
    }

    pub(crate) fn stroke(&mut self, lines: Vec<Vec<Point>>, width: f32, color: Color) {
        self.shapes.push(Shape::Stroke { lines, width, color });
    }

    /// A dot with a dark edge, which shows on any ground.
    pub(crate) fn dot(&mut self, at: Point, diameter: f32, color: Color) {
        self.stroke(vec![vec![at]], diameter + 1.6, Color::INK.faded(0.85));
        self.stroke(vec![vec![at]], diameter, color);
    }

    /// A white frame with dark edges, which shows on any ground.
    pub(crate) fn ring(&mut self, rect: Rect) {
        self.frame(rect, 4.0, Color::INK);
        self.frame(rect.grown(1.0), 2.0, Color::WHITE);
    }

    pub(crate) fn text(&mut self, text: &str, at: Point, font: Font) {
        if !text.is_empty() {
            let unprintable = |letter: char| letter.is_control() || matches!(letter, '\u{fffe}' | '\u{ffff}');
            self.shapes.push(Shape::Text(text.replace(unprintable, " "), at, font));
        }
    }

    /// One line that is no wider than `width`, in smaller letters or cut short if need be.
    pub(crate) fn label(&mut self, text: &str, at: Point, width: f32, font: Font) {
        let font = font.shrunk_to(text, width);
        self.text(&font.shorten(text, width), at, font);
    }

    /// White words on a dark plate whose top left corner is at the point. Returns the plate.
    pub(crate) fn tag(&mut self, text: &str, [x, y]: Point, font: Font) -> Rect {
        let plate = Rect::new(x, y, (font.width(text) + 0.8 * font.size).round(), (1.6 * font.size).round());
        self.fill(plate, Color::INK.faded(0.75));
        self.text(text, [x + 0.4 * font.size, plate.middle()[1]], font.colored(Color::WHITE));
        plate
    }

    /// Wrapped text whose top is at `y`. Returns its height.
    pub(crate) fn paragraph(&mut self, text: &str, [x, y]: Point, width: f32, font: Font) -> f32 {
        let lines = font.wrap(text, width);
        for (index, line) in lines.iter().enumerate() {
            self.text(line, [x, y + (index as f32 + 0.5) * font.leading()], font);
        }
        lines.len() as f32 * font.leading()
    }

    /// A picture stretched over `rect`, its pixels kept square and sharp.
    pub(crate) fn image(&mut self, image: RgbImage, rect: Rect) {
        if !image.is_empty() {
            self.shapes.push(Shape::Image(image, rect));
        }
    }
}
