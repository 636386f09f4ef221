//! Columns of pictures on a page, with their headings and colour bars.

use super::plot::{Color, ColorScale, Drawing, Font, Rect};
use crate::render::Picture;

/// The measures of a page, in pixels.
#[derive(Clone, Copy)]
pub(super) struct Grid {
    /// The size of the letters, to which all else is scaled.
    pub em: f32,
    /// A column's width.
    pub width: f32,
    /// The space left of the first column.
    pub margin: f32,
    /// The size at which a picture is shown.
    pub picture: [f32; 2],
}

impl Grid {
    /// Pictures are enlarged by whole numbers, and shrunk only if they are very large, since that hides noise.
    pub fn new(picture: &Picture) -> Self {
        let (width, height) = (picture.width as f32, picture.height as f32);
        let side = width.max(height / 1.25);
        let zoom = if side > 1280.0 { 1280.0 / side } else { (380.0 / side).ceil() };
        let column = (side * zoom).round();
        let em = (column / 20.0).round();
        Self { em, width: column, margin: 3.0 * em, picture: [0.0; 2] }.fitted(picture)
    }

    /// The same columns, for a picture of another size.
    pub fn fitted(self, picture: &Picture) -> Self {
        let (width, height) = (picture.width as f32, picture.height as f32);
        let zoom = self.width / width.max(height / 1.25);
        Self { picture: [width, height].map(|side| (side * zoom).round().max(1.0)), ..self }
    }

    pub fn gap(self) -> f32 {
        (0.0225 * self.width).round()
    }

    pub fn left(self, column: usize) -> f32 {
        self.margin + column as f32 * (self.width + self.gap())
    }

    pub fn picture_at(self, column: usize, y: f32) -> Rect {
        Rect::new(self.left(column), y, self.picture[0], self.picture[1])
    }

    /// The height of a row of pictures, which is enough for a colour bar.
    pub fn row(self) -> f32 {
        self.picture[1].max(0.35 * self.width)
    }

    pub fn color_bar(self, page: &mut Drawing, scale: &ColorScale, columns: usize, y: f32, height: f32) {
        scale.draw_bar(page, Rect::new(self.left(columns), y, (0.8 * self.em).round(), height), 0.92 * self.em);
    }

    /// A column's name, and under it what that means. Returns their height.
    pub fn column_heading(self, page: &mut Drawing, [x, y]: [f32; 2], name: &str, meaning: &str, color: Color) -> f32 {
        page.label(name, [x, y + 0.8 * self.em], self.width, Font::new(1.3 * self.em).bold().colored(color));
        page.label(meaning, [x, y + 2.2 * self.em], self.width, Font::new(0.92 * self.em).colored(Color::GREY));
        (3.2 * self.em).round()
    }
}
