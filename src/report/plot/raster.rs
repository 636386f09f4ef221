//! Shapes as pixels, drawn by tiny-skia.

use image::RgbImage;
use image::imageops::thumbnail;
use rustybuzz::ttf_parser::{GlyphId, OutlineBuilder};
use tiny_skia::{FillRule, LineCap, LineJoin, Paint, PathBuilder, Pixmap, PixmapPaint, Stroke, Transform};

use super::drawing::Shape;
use super::rect::Point;
use super::{Color, Drawing, Font, Rect};

pub(super) fn draw(drawing: &Drawing, ground: Color) -> RgbImage {
    let [width, height] = drawing.size;
    let Some(mut canvas) = Pixmap::new(width, height) else { return RgbImage::default() };
    let [r, g, b] = ground.rgb;
    canvas.fill(tiny_skia::Color::from_rgba8(r, g, b, 255));
    for each in &drawing.shapes {
        // A shape of no extent has no path, and nothing to draw.
        let _ = shape(&mut canvas, each);
    }
    let colors: Vec<[u8; 3]> = canvas.data().as_chunks().0.iter().map(|&[r, g, b, _]| [r, g, b]).collect();
    RgbImage::from_raw(width, height, colors.into_flattened()).unwrap_or_default()
}

fn paint(Color { rgb: [r, g, b], opacity }: Color) -> Paint<'static> {
    let mut paint = Paint::default();
    paint.set_color_rgba8(r, g, b, (opacity * 255.0).round() as u8);
    paint
}

fn trace(path: &mut PathBuilder, points: &[Point]) {
    points.iter().take(1).for_each(|&[x, y]| path.move_to(x, y));
    // A dot is a line from a point to itself.
    points.iter().skip(usize::from(points.len() > 1)).for_each(|&[x, y]| path.line_to(x, y));
}

fn shape(canvas: &mut Pixmap, shape: &Shape) -> Option<()> {
    let (mut path, still) = (PathBuilder::new(), Transform::identity());
    let color = match shape {
        Shape::Fill(Rect { x, y, width, height }, color) => {
            path.push_rect(tiny_skia::Rect::from_xywh(*x, *y, *width, *height)?);
            *color
        }
        Shape::Polygon(points, color) => {
            trace(&mut path, points);
            *color
        }
        Shape::Stroke { lines, width, color } => {
            lines.iter().for_each(|line| trace(&mut path, line));
            let pen =
                Stroke { width: *width, line_cap: LineCap::Round, line_join: LineJoin::Round, ..Stroke::default() };
            canvas.stroke_path(&path.finish()?, &paint(*color), &pen, still, None);
            return Some(());
        }
        Shape::Text(line, at, font) => {
            outline(&mut path, line, *at, *font);
            font.color
        }
        Shape::Image(source, rect) => return image(canvas, source, *rect),
    };
    canvas.fill_path(&path.finish()?, &paint(color), FillRule::Winding, still, None);
    Some(())
}

fn outline(path: &mut PathBuilder, line: &str, at: Point, font: Font) {
    // A baseline on the edge of a pixel keeps small letters crisp.
    let (glyphs, [a, b, c, d, x, y]) = font.place(line, at);
    for glyph in glyphs {
        let placed = Transform::from_row(a, b, c, d, x.round(), y.round()).pre_translate(glyph.at[0], glyph.at[1]);
        let to_page = placed.pre_scale(glyph.font.unit(), glyph.font.unit());
        glyph.font.tables.outline_glyph(GlyphId(glyph.id), &mut Pen { path, to_page });
    }
}

struct Pen<'a> {
    path: &'a mut PathBuilder,
    to_page: Transform,
}

impl Pen<'_> {
    fn map<const N: usize>(&self, points: [Point; N]) -> [tiny_skia::Point; N] {
        let mut points = points.map(|[x, y]| tiny_skia::Point { x, y });
        self.to_page.map_points(&mut points);
        points
    }
}

impl OutlineBuilder for Pen<'_> {
    fn move_to(&mut self, x: f32, y: f32) {
        let [a] = self.map([[x, y]]);
        self.path.move_to(a.x, a.y);
    }

    fn line_to(&mut self, x: f32, y: f32) {
        let [a] = self.map([[x, y]]);
        self.path.line_to(a.x, a.y);
    }

    fn quad_to(&mut self, x1: f32, y1: f32, x: f32, y: f32) {
        let [a, b] = self.map([[x1, y1], [x, y]]);
        self.path.quad_to(a.x, a.y, b.x, b.y);
    }

    fn curve_to(&mut self, x1: f32, y1: f32, x2: f32, y2: f32, x: f32, y: f32) {
        let [a, b, c] = self.map([[x1, y1], [x2, y2], [x, y]]);
        self.path.cubic_to(a.x, a.y, b.x, b.y, c.x, c.y);
    }

    fn close(&mut self) {
        self.path.close();
    }
}

/// Each pixel is the nearest of the source's, or the mean of those under it where the source is shrunk.
fn image(canvas: &mut Pixmap, source: &RgbImage, rect: Rect) -> Option<()> {
    let [x, y] = [rect.x.round(), rect.y.round()];
    let [width, height] = [rect.right().round() - x, rect.bottom().round() - y].map(|side| side.max(1.0));
    let kept = [source.width().min(width as u32), source.height().min(height as u32)];
    let shrunk = (kept != <[u32; 2]>::from(source.dimensions())).then(|| thumbnail(source, kept[0], kept[1]));
    let colors = shrunk.as_ref().unwrap_or(source).as_chunks().0;
    let opaque: Vec<[u8; 4]> = colors.iter().map(|&[r, g, b]| [r, g, b, 255]).collect();
    let pixels = tiny_skia::PixmapRef::from_bytes(opaque.as_flattened(), kept[0], kept[1])?;
    let stretch = Transform::from_row(width / kept[0] as f32, 0.0, 0.0, height / kept[1] as f32, x, y);
    let paint = PixmapPaint { blend_mode: tiny_skia::BlendMode::Source, ..PixmapPaint::default() };
    canvas.draw_pixmap(0, 0, pixels, &paint, stretch, None);
    Some(())
}
