//! Measuring and wrapping text in the built-in font.

use std::sync::LazyLock;

use ab_glyph::{Font as _, FontRef, Glyph, PxScale, ScaleFont};

use super::Color;

/// Which part of a line of text stands at its position.
#[derive(Clone, Copy, Debug, PartialEq)]
pub(crate) enum Anchor {
    Start,
    Middle,
    End,
}

#[derive(Clone, Copy, Debug, PartialEq)]
pub(super) enum Face {
    Regular,
    Bold,
    #[cfg_attr(not(feature = "viewer"), expect(dead_code, reason = "only the window shows source text"))]
    Monospaced,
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

    pub(super) fn outlines(self) -> &'static FontRef<'static> {
        static FACES: LazyLock<[FontRef; 3]> = LazyLock::new(|| {
            [dejavu::sans::regular(), dejavu::sans::bold(), dejavu::sans_mono::regular()]
                .map(|bytes| FontRef::try_from_slice(bytes).expect("the built-in font is valid"))
        });
        &FACES[self.face as usize]
    }

    /// Hands over each glyph, placed along a baseline from the origin, and returns the width of them all.
    pub(super) fn lay_out(self, text: &str, each: &mut dyn FnMut(Glyph)) -> f32 {
        // ab_glyph scales by the height of a line; SVG, by the em.
        let em = self.outlines().units_per_em().unwrap_or(2048.0);
        let face = self.outlines().as_scaled(PxScale::from(self.size * self.outlines().height_unscaled() / em));
        let (mut x, mut previous) = (0.0, None);
        for mut glyph in text.chars().map(|letter| face.scaled_glyph(letter)) {
            x += previous.replace(glyph.id).map_or(0.0, |previous| face.kern(previous, glyph.id));
            glyph.position.x = x;
            x += face.h_advance(glyph.id);
            each(glyph);
        }
        x
    }

    pub fn width(self, text: &str) -> f32 {
        self.lay_out(text, &mut drop)
    }

    /// How many bytes of `text` fit in `width`; at least one letter's.
    fn fitting(self, text: &str, width: f32) -> usize {
        let mut x = 0.0;
        let mut too_wide = |&(start, letter): &(usize, char)| {
            x += self.width(letter.encode_utf8(&mut [0; 4]));
            x > width && start > 0
        };
        text.char_indices().find(|letter| too_wide(letter)).map_or(text.len(), |(start, _)| start)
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
