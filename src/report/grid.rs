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
        Self {
            em: (column / 20.0).round(),
            width: column,
            picture: [width, height].map(|side| (side * zoom).round().max(1.0)),
        }
    }

    pub fn gap(self) -> f32 {
        (0.45 * self.em).round()
    }

    pub fn left(self, column: usize) -> f32 {
        3.0 * self.em + column as f32 * (self.width + self.gap())
    }

    pub fn picture_at(self, column: usize, y: f32) -> Rect {
        Rect::new(self.left(column), y, self.picture[0], self.picture[1])
    }

    /// The height of a row of pictures, which is enough for a colour bar.
    pub fn row(self) -> f32 {
        self.picture[1].max(7.0 * self.em)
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

    pub fn row_label(self, page: &mut Drawing, text: &str, y: f32, height: f32) {
        page.label(text, [1.9 * self.em, y + height / 2.0], height, Font::new(self.em).bold().turned());
    }
}
