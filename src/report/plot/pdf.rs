//! Shapes as a one-page PDF, with text that can be searched and fonts that are embedded.

use std::collections::BTreeSet;
use std::io;

use image::RgbImage;
use pdf_writer::types::{LineCapStyle, LineJoinStyle};
use pdf_writer::{Content, Filter, Finish, Name, Pdf, Ref, Str};

use super::drawing::Shape;
use super::encode::deflate;
use super::pdf_font::Subset;
use super::rect::Point;
use super::{Color, Drawing, Font, Rect};

/// A resource's name. Opacities are named by their percentage, fonts by their index and images by their object.
fn key(kind: char, number: impl std::fmt::Display) -> Vec<u8> {
    format!("{kind}{number}").into_bytes()
}

struct Page {
    file: Pdf,
    next: Ref,
    content: Content,
    fonts: Vec<Subset>,
    images: Vec<Ref>,
    opacities: BTreeSet<u8>,
}

pub(super) fn document(drawing: &Drawing) -> io::Result<Vec<u8>> {
    let (file, next, content) = (Pdf::new(), Ref::new(1), Content::new());
    let mut page = Page { file, next, content, fonts: Vec::new(), images: Vec::new(), opacities: BTreeSet::new() };
    let (scale, [width, height]) = (drawing.points_a_pixel, drawing.size.map(|side| side as f32));
    page.content.transform([scale, 0.0, 0.0, -scale, 0.0, height * scale]);
    page.content.set_line_cap(LineCapStyle::RoundCap).set_line_join(LineJoinStyle::RoundJoin);
    page.shape(&Shape::Fill(Rect::new(0.0, 0.0, width, height), Color::WHITE))?;
    drawing.shapes.iter().try_for_each(|shape| page.shape(shape))?;

    let Page { mut file, mut next, content, fonts, images, opacities } = page;
    let fonts: Vec<Ref> = fonts.into_iter().map(|font| font.embed(&mut file, &mut next)).collect::<io::Result<_>>()?;
    let [catalog, tree, leaf, stream] = [(); 4].map(|()| next.bump());
    file.catalog(catalog).pages(tree);
    file.pages(tree).kids([leaf]).count(1);
    file.stream(stream, &deflate(&content.finish())?).filter(Filter::FlateDecode);
    let mut leaf = file.page(leaf);
    leaf.parent(tree).contents(stream).media_box(pdf_writer::Rect::new(0.0, 0.0, width * scale, height * scale));
    let mut resources = leaf.resources();
    let mut names = resources.fonts();
    fonts.iter().enumerate().for_each(|(index, font)| _ = names.pair(Name(&key('F', index)), font));
    names.finish();
    let mut names = resources.x_objects();
    images.iter().for_each(|image| _ = names.pair(Name(&key('I', image.get())), image));
    names.finish();
    let mut names = resources.ext_g_states();
    for percent in opacities {
        let (opacity, state) = (f32::from(percent) / 100.0, names.insert(Name(&key('A', percent))));
        state.start::<pdf_writer::writers::ExtGraphicsState>().stroking_alpha(opacity).non_stroking_alpha(opacity);
    }
    names.finish();
    resources.finish();
    leaf.finish();
    Ok(file.finish())
}

impl Page {
    fn shape(&mut self, shape: &Shape) -> io::Result<()> {
        self.content.save_state();
        match shape {
            Shape::Fill(Rect { x, y, width, height }, color) => {
                self.ink(*color).rect(*x, *y, *width, *height).fill_nonzero();
            }
            Shape::Polygon(points, color) if !points.is_empty() => _ = trace(self.ink(*color), points).fill_nonzero(),
            Shape::Stroke { lines, width, color } if lines.iter().any(|line| !line.is_empty()) => {
                lines
                    .iter()
                    .fold(self.ink(*color).set_line_width(*width), |content, line| trace(content, line))
                    .stroke();
            }
            Shape::Polygon(..) | Shape::Stroke { .. } => {}
            Shape::Text(line, at, font) => self.text(line, *at, *font),
            Shape::Image(image, rect) => self.image(image, *rect)?,
        }
        self.content.restore_state();
        Ok(())
    }

    fn ink(&mut self, Color { rgb, opacity }: Color) -> &mut Content {
        let (percent, [r, g, b]) = ((opacity * 100.0).round() as u8, rgb.map(|value| f32::from(value) / 255.0));
        if percent < 100 {
            self.opacities.insert(percent);
            self.content.set_parameters(Name(&key('A', percent)));
        }
        self.content.set_fill_rgb(r, g, b).set_stroke_rgb(r, g, b)
    }

    fn text(&mut self, line: &str, at: Point, font: Font) {
        let (glyphs, matrix) = font.place(line, at);
        self.ink(font.color).begin_text().set_text_matrix(matrix);
        let (mut pen, mut current) = ([0.0; 2], None);
        for glyph in glyphs {
            let index =
                self.fonts.iter().position(|subset| std::ptr::eq(subset.font, glyph.font)).unwrap_or_else(|| {
                    self.fonts.push(Subset::new(glyph.font));
                    self.fonts.len() - 1
                });
            if current.replace(index) != Some(index) {
                self.content.set_font(Name(&key('F', index)), 1.0);
            }
            let code = self.fonts[index].code(glyph.id, &line[glyph.source]);
            self.content.next_line(glyph.at[0] - pen[0], glyph.at[1] - pen[1]).show(Str(&code.to_be_bytes()));
            pen = glyph.at;
        }
        self.content.end_text();
    }

    fn image(&mut self, image: &RgbImage, rect: Rect) -> io::Result<()> {
        // Some viewers smooth an enlarged image whatever it asks for, so its pixels are repeated here.
        let zoom = (2.0 * rect.width / image.width() as f32).clamp(1.0, 32.0) as u32;
        let zoom = if image.width() > 256 { zoom.div_ceil(2) } else { zoom };
        let large = RgbImage::from_fn(image.width() * zoom, image.height() * zoom, |x, y| image[(x / zoom, y / zoom)]);
        let (id, data) = (self.next.bump(), deflate(&large)?);
        let mut object = self.file.image_xobject(id, &data);
        object.width(large.width() as i32).height(large.height() as i32).bits_per_component(8).interpolate(false);
        object.color_space().device_rgb();
        object.filter(Filter::FlateDecode);
        self.images.push(id);
        self.content.transform([rect.width, 0.0, 0.0, -rect.height, rect.x, rect.bottom()]);
        self.content.x_object(Name(&key('I', id.get())));
        Ok(())
    }
}

fn trace<'a>(content: &'a mut Content, points: &[Point]) -> &'a mut Content {
    points.iter().take(1).for_each(|&[x, y]| _ = content.move_to(x, y));
    // A dot is a line from a point to itself.
    points.iter().skip(usize::from(points.len() > 1)).fold(content, |content, &[x, y]| content.line_to(x, y))
}
