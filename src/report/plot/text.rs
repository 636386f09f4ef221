//! How text looks, and measuring and wrapping it.

use super::Color;
use super::rect::Point;
use super::shaping::{Glyph, shape};
use super::typeface::Face;

/// Which part of a line of text stands at its position.
#[derive(Clone, Copy, Debug, PartialEq)]
pub(crate) enum Anchor {
    Start,
    Middle,
    End,
}

/// How text looks.
#[derive(Clone, Copy, Debug, PartialEq)]
pub(crate) struct Font {
    /// Pixels to the em.
    pub size: f32,
    pub(super) face: Face,
    pub color: Color,
    pub anchor: Anchor,
    /// Whether it reads upward.
    pub turned: bool,
}

impl Font {
    pub const fn new(size: f32) -> Self {
        Self { size, face: Face::Regular, color: Color::INK, anchor: Anchor::Start, turned: false }
    }

    pub const fn bold(self) -> Self {
        Self { face: Face::Bold, ..self }
    }

    #[cfg(feature = "viewer")]
    pub const fn monospaced(self) -> Self {
        Self { face: Face::Monospaced, ..self }
    }

    pub const fn colored(self, color: Color) -> Self {
        Self { color, ..self }
    }

    pub const fn anchored(self, anchor: Anchor) -> Self {
        Self { anchor, ..self }
    }

    /// Centred, and reading upward.
    pub const fn turned(self) -> Self {
        Self { turned: true, anchor: Anchor::Middle, ..self }
    }

    /// The distance from one line to the next.
    pub fn leading(self) -> f32 {
        (self.size * 1.4).round()
    }

    /// From the middle of a line down to its baseline.
    pub(super) fn drop(self) -> f32 {
        self.size * 0.36
    }

    /// The glyphs of a line that stands at a point, and the matrix from their ems to the page.
    pub(super) fn place(self, line: &str, [x, y]: Point) -> (Vec<Glyph>, [f32; 6]) {
        let (glyphs, size) = (shape(line, self.face), self.size);
        let width = size * glyphs.iter().map(|glyph| glyph.advance).sum::<f32>();
        let back = match self.anchor {
            Anchor::Start => 0.0,
            Anchor::Middle => width / 2.0,
            Anchor::End => width,
        };
        let upright = [size, 0.0, 0.0, -size, x - back, y + self.drop()];
        (glyphs, if self.turned { [0.0, -size, -size, 0.0, x + self.drop(), y + back] } else { upright })
    }

    pub fn width(self, text: &str) -> f32 {
        self.size * shape(text, self.face).iter().map(|glyph| glyph.advance).sum::<f32>()
    }

    /// How many bytes of `text` fit in `width`; at least one letter's.
    fn fitting(self, text: &str, width: f32) -> usize {
        // No letter is narrower than a tenth of an em, so a long text need not be shaped whole for each of its lines.
        let most = text.char_indices().nth((10.0 * width / self.size) as usize + 2).map_or(text.len(), |(at, _)| at);
        let (mut glyphs, mut x) = (shape(&text[..most], self.face), 0.0);
        glyphs.sort_by_key(|glyph| glyph.source.start);
        let too_wide = |glyph: &Glyph| {
            x += self.size * glyph.advance;
            x > width && glyph.source.start > 0
        };
        glyphs.into_iter().find(too_wide).map_or(most, |glyph| glyph.source.start)
    }

    /// `text`, cut short with an ellipsis if it is wider than `width`.
    pub fn shorten(self, text: &str, width: f32) -> String {
        if self.width(text) <= width {
            text.into()
        } else {
            format!("{}…", &text[..self.fitting(text, width - self.size)])
        }
    }

    /// This font, up to a quarter smaller if `text` then fits in `width`.
    pub fn shrunk_to(self, text: &str, width: f32) -> Self {
        Self { size: self.size * (0.999 * width / self.width(text).max(1.0)).clamp(0.75, 1.0), ..self }
    }

    /// `text` in lines no wider than `width`, broken at spaces where there are some.
    pub fn wrap(self, text: &str, width: f32) -> Vec<String> {
        let mut lines = Vec::new();
        for mut rest in text.lines() {
            while !rest.is_empty() {
                let fits = self.fitting(rest, width);
                let space = rest[..fits].rfind(' ').filter(|&space| space > 0 && fits < rest.len());
                let (line, after) = rest.split_at(space.unwrap_or(fits));
                lines.push(line.into());
                rest = after.trim_start();
            }
        }
        lines
    }
}
