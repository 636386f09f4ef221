//! Shapes to antialiased pixels.

use std::ops::Range;

use ab_glyph::Font as _;
use ab_glyph_rasterizer::{Rasterizer, point};
use glam::Vec2;
use image::RgbImage;

use super::drawing::{Point, Shape};
use super::{Anchor, Color, Font, Rect};

pub(super) fn paint(canvas: &mut RgbImage, shape: &Shape) {
    match shape {
        Shape::Fill(rect, color) => fill(canvas, *rect, *color),
        Shape::Polygon(points, color) => polygon(canvas, points, *color),
        Shape::Stroke { lines, width, color } => stroke(canvas, lines, *width, *color),
        Shape::Text(line, at, font) => text(canvas, line, *at, *font),
        Shape::Image(source, rect) => image(canvas, source, *rect),
    }
}

#[inline]
fn blend(canvas: &mut RgbImage, x: u32, y: u32, color: Color, coverage: f32) {
    if coverage > 0.002
        && let Some(pixel) = canvas.get_pixel_mut_checked(x, y)
    {
        let share = coverage.min(1.0) * color.opacity;
        for (under, over) in pixel.0.iter_mut().zip(color.rgb) {
            *under = (f32::from(*under) * (1.0 - share) + f32::from(over) * share + 0.5) as u8;
        }
    }
}

/// The pixels, of `count`, that an interval touches.
fn span(from: f32, to: f32, count: u32) -> Range<u32> {
    (from as u32).min(count)..(to.ceil() as u32).min(count)
}

fn bounds<'a>(points: impl Iterator<Item = &'a Point>) -> (Vec2, Vec2) {
    points.fold((Vec2::MAX, Vec2::MIN), |(low, high), &p| (low.min(p.into()), high.max(p.into())))
}

fn fill(canvas: &mut RgbImage, rect: Rect, color: Color) {
    let overlap = |pixel: u32, from: f32, to: f32| to.min(pixel as f32 + 1.0) - from.max(pixel as f32);
    for y in span(rect.y, rect.bottom(), canvas.height()) {
        let row = overlap(y, rect.y, rect.bottom());
        for x in span(rect.x, rect.right(), canvas.width()) {
            blend(canvas, x, y, color, row * overlap(x, rect.x, rect.right()));
        }
    }
}

fn polygon(canvas: &mut RgbImage, points: &[Point], color: Color) {
    let Some(&last) = points.last() else { return };
    let (low, high) = bounds(points.iter());
    let origin = low.floor() - 1.0;
    let size = (high - origin).ceil() + 1.0;
    let mut rasterizer = Rasterizer::new(size.x as usize, size.y as usize);
    let local = |[x, y]: Point| point(x - origin.x, y - origin.y);
    let mut from = last;
    for &to in points {
        rasterizer.draw_line(local(from), local(to));
        from = to;
    }
    rasterizer.for_each_pixel_2d(|x, y, coverage| {
        blend(canvas, x.wrapping_add_signed(origin.x as i32), y.wrapping_add_signed(origin.y as i32), color, coverage);
    });
}

/// Coverage comes from the distance to the nearest segment, so joints and crossings are not painted twice.
fn stroke(canvas: &mut RgbImage, lines: &[Vec<Point>], width: f32, color: Color) {
    let reach = width / 2.0 + 0.5;
    let (low, high) = bounds(lines.iter().flatten());
    let columns = span(low.x - reach, high.x + reach, canvas.width());
    let rows = span(low.y - reach, high.y + reach, canvas.height());
    let index = |x: u32, y: u32| (y - rows.start) as usize * columns.len() + (x - columns.start) as usize;
    let mut mask = vec![0.0_f32; columns.len() * rows.len()];
    for line in lines {
        for (end, &b) in line.iter().enumerate() {
            let (a, b) = (Vec2::from(line[end.saturating_sub(1)]), Vec2::from(b));
            let (along, low, high) = (b - a, a.min(b) - reach, a.max(b) + reach);
            for y in span(low.y, high.y, rows.end) {
                for x in span(low.x, high.x, columns.end) {
                    let from_a = Vec2::new(x as f32, y as f32) + 0.5 - a;
                    let t = (from_a.dot(along) / along.length_squared().max(1e-12)).clamp(0.0, 1.0);
                    let covered = &mut mask[index(x, y)];
                    *covered = covered.max(reach - (from_a - along * t).length());
                }
            }
        }
    }
    for y in rows.clone() {
        columns.clone().for_each(|x| blend(canvas, x, y, color, mask[index(x, y)]));
    }
}

fn text(canvas: &mut RgbImage, line: &str, [x, y]: Point, font: Font) {
    let back = match font.anchor {
        Anchor::Start => 0.0,
        Anchor::Middle => font.width(line) / 2.0,
        Anchor::End => font.width(line),
    };
    let origin = if font.turned { [x + font.drop(), y + back] } else { [x - back, y + font.drop()] };
    let [x, y] = origin.map(|coordinate| coordinate.round() as i32);
    font.lay_out(line, &mut |glyph| {
        let Some(outline) = font.outlines().outline_glyph(glyph) else { return };
        let corner = outline.px_bounds().min;
        outline.draw(|u, v, coverage| {
            let (u, v) = (corner.x as i32 + u as i32, corner.y as i32 + v as i32);
            let (x, y) = if font.turned { (x + v, y - u - 1) } else { (x + u, y + v) };
            blend(canvas, x as u32, y as u32, font.color, coverage);
        });
    });
}

/// Each pixel is the mean of the source's pixels under it, or the nearest where the source is enlarged.
fn image(canvas: &mut RgbImage, source: &RgbImage, rect: Rect) {
    let sources = |from: f32, to: f32, limit: u32, count: u32| -> Vec<(u32, Range<u32>)> {
        let (from, to) = (from.round(), to.round());
        let step = count as f32 / (to - from);
        let under = |pixel: u32| {
            let middle = (pixel as f32 + 0.5 - from) * step;
            let reach = (step - 1.0).max(0.0) / 2.0;
            let [first, last] = [middle - reach, middle + reach].map(|place| (place as u32).min(count - 1));
            (pixel, first..last + 1)
        };
        span(from, to, limit).map(under).collect()
    };
    let columns = sources(rect.x, rect.right(), canvas.width(), source.width());
    for (y, rows) in sources(rect.y, rect.bottom(), canvas.height(), source.height()) {
        for (x, columns) in &columns {
            let count = (rows.len() * columns.len()) as u32;
            canvas[(*x, y)] = if count == 1 {
                source[(columns.start, rows.start)]
            } else {
                let under = rows.clone().flat_map(|v| columns.clone().map(move |u| source[(u, v)].0));
                let sum = under.fold([0; 3], |sum, rgb| [0, 1, 2].map(|c| sum[c] + u32::from(rgb[c])));
                image::Rgb(sum.map(|sum| ((sum + count / 2) / count) as u8))
            };
        }
    }
}
