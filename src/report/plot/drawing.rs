//! A list of shapes in pixel coordinates, from which PNG, SVG and PDF are all made.

use std::io::{self, Write};
use std::path::{Path, PathBuf};

use image::RgbImage;
use image::codecs::png::{CompressionType, FilterType, PngEncoder};

use super::{Color, Font, pdf, raster, svg};
use crate::io::{WriteError, check_writable, write_atomically};

/// A figure could not be saved.
#[derive(Debug, thiserror::Error)]
pub enum SaveError {
    /// The name asks for a format that it does not come in, but these endings.
    #[error("cannot write a figure to {}: end its name in {}", .0.display(), .1)]
    Format(PathBuf, &'static str),
    /// The file could not be written.
    #[error(transparent)]
    Write(#[from] WriteError),
}

/// Pixels from the left and from the top.
pub(super) type Point = [f32; 2];

#[derive(Clone, Copy, Debug, PartialEq)]
pub(crate) struct Rect {
    pub x: f32,
    pub y: f32,
    pub width: f32,
    pub height: f32,
}

impl Rect {
    pub const fn new(x: f32, y: f32, width: f32, height: f32) -> Self {
        Self { x, y, width, height }
    }

    pub fn right(self) -> f32 {
        self.x + self.width
    }

    pub fn bottom(self) -> f32 {
        self.y + self.height
    }

    pub fn middle(self) -> Point {
        [self.x + self.width / 2.0, self.y + self.height / 2.0]
    }

    /// Larger by `margin` on every side.
    pub fn grown(self, margin: f32) -> Self {
        Self::new(self.x - margin, self.y - margin, self.width + 2.0 * margin, self.height + 2.0 * margin)
    }

    pub fn contains(self, [x, y]: Point) -> bool {
        (self.x..=self.right()).contains(&x) && (self.y..=self.bottom()).contains(&y)
    }
}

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

    /// The picture's pixels, on a ground of this colour.
    pub(crate) fn on(&self, ground: Color) -> RgbImage {
        raster::draw(self, ground)
    }

    /// The picture's pixels, on white.
    pub fn to_rgb(&self) -> RgbImage {
        self.on(Color::WHITE)
    }

    /// The picture as an SVG document that needs no other file.
    pub fn to_svg(&self) -> String {
        svg::Document(self).to_string()
    }

    /// Fails now if [`Drawing::save`] would refuse `path`, so that long work is not lost.
    pub fn check_path(path: &Path) -> Result<(), SaveError> {
        Format::of(path)?;
        Ok(check_writable(path)?)
    }

    /// Writes PNG, SVG or PDF, as the name ends.
    pub fn save(&self, path: &Path) -> Result<(), SaveError> {
        let format = Format::of(path)?;
        Ok(write_atomically(path, |file| match format {
            Format::Png => write_png(&self.to_rgb(), file),
            Format::Svg => file.write_all(self.to_svg().as_bytes()),
            Format::Pdf => file.write_all(&pdf::document(self)?),
        })?)
    }
}

enum Format {
    Png,
    Svg,
    Pdf,
}

impl Format {
    fn of(path: &Path) -> Result<Self, SaveError> {
        match ending(path).as_str() {
            "png" => Ok(Self::Png),
            "svg" => Ok(Self::Svg),
            "pdf" => Ok(Self::Pdf),
            _ => Err(SaveError::Format(path.into(), ".pdf, .png or .svg")),
        }
    }
}

/// How a name ends, in small letters.
pub(crate) fn ending(path: &Path) -> String {
    path.extension().unwrap_or_default().to_string_lossy().to_lowercase()
}

pub(crate) fn save_png(image: &RgbImage, path: &Path) -> Result<(), WriteError> {
    write_atomically(path, |file| write_png(image, file))
}

pub(super) fn write_png(image: &RgbImage, out: &mut dyn Write) -> io::Result<()> {
    let encoder = PngEncoder::new_with_quality(out, CompressionType::Default, FilterType::Adaptive);
    image.write_with_encoder(encoder).map_err(|error| match error {
        image::ImageError::IoError(error) => error,
        other => io::Error::other(other),
    })
}
