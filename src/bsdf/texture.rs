//! Colours and numbers that vary over a surface.

use std::sync::Arc;

use glam::{Affine2, Vec2};

use super::{Bitmap, Rgb};

/// A colour, or a number, as a function of texture coordinates.
#[derive(Clone, Debug)]
pub enum Texture {
    /// The same everywhere.
    Constant(Rgb),
    /// A chequerboard.
    Checker(Arc<Checker>),
    /// An image.
    Bitmap(Arc<Bitmap>),
}

/// Two by two squares in every unit of the transformed coordinates.
#[derive(Clone, Debug)]
pub struct Checker {
    /// The square at the origin, and the one diagonal to it: Mitsuba's `color0`.
    pub even: Texture,
    /// The other two: Mitsuba's `color1`.
    pub odd: Texture,
    /// Applied to the texture coordinates first.
    pub to_uv: Affine2,
}

impl Checker {
    #[inline]
    fn square(&self, uv: Vec2) -> &Texture {
        let uv = self.to_uv.transform_point2(uv);
        // Truncation is one instruction, where `floor` is a library call on baseline x86-64.
        let upper_half = |x: f32| {
            let fraction = x - (x as i64) as f32;
            fraction + f32::from(fraction < 0.0) > 0.5
        };
        if upper_half(uv.x) == upper_half(uv.y) { &self.even } else { &self.odd }
    }
}

impl Texture {
    /// The colour at `uv`.
    #[inline(always)]
    pub fn color(&self, uv: Vec2) -> Rgb {
        match self {
            Self::Constant(color) => *color,
            _ => self.varying_color(uv),
        }
    }

    fn varying_color(&self, uv: Vec2) -> Rgb {
        let mut texture = self;
        loop {
            match texture {
                Self::Constant(color) => return *color,
                Self::Checker(checker) => texture = checker.square(uv),
                Self::Bitmap(bitmap) => return bitmap.color(uv),
            }
        }
    }

    /// The number at `uv`. As in Mitsuba, that is the mean of a constant colour and the luminance of an image.
    #[inline(always)]
    pub fn value(&self, uv: Vec2) -> f32 {
        match self {
            // Both forms give a grey's value exactly, so that 0 and 1 switch lobes off.
            Self::Constant(c) => c.y + ((c.x - c.y) + (c.z - c.y)) * (1.0 / 3.0),
            _ => {
                let c = self.varying_color(uv);
                c.y + super::luminance(c - c.y)
            }
        }
    }

    /// The slope of [`Texture::value`] along u and v.
    pub(super) fn gradient(&self, uv: Vec2) -> Vec2 {
        match self {
            Self::Constant(_) => Vec2::ZERO,
            Self::Checker(checker) => checker.square(uv).gradient(uv),
            Self::Bitmap(bitmap) => bitmap.gradient(uv),
        }
    }

    /// The colour, if it is the same everywhere.
    #[inline]
    pub fn constant(&self) -> Option<Rgb> {
        if let Self::Constant(color) = self { Some(*color) } else { None }
    }

    /// The mean colour. It reads every texel of an image.
    pub fn mean(&self) -> Rgb {
        match self {
            Self::Constant(color) => *color,
            Self::Checker(checker) => 0.5 * (checker.even.mean() + checker.odd.mean()),
            Self::Bitmap(bitmap) => bitmap.mean(),
        }
    }

    /// The largest value of each channel. It reads every texel of an image.
    pub fn max(&self) -> Rgb {
        match self {
            Self::Constant(color) => *color,
            Self::Checker(checker) => checker.even.max().max(checker.odd.max()),
            Self::Bitmap(bitmap) => bitmap.max(),
        }
    }

    /// This texture times `factor`. Texels are shared, not copied.
    #[must_use]
    pub fn scaled(&self, factor: Rgb) -> Self {
        match self {
            Self::Constant(color) => Self::Constant(*color * factor),
            Self::Checker(checker) => {
                let Checker { even, odd, to_uv } = &**checker;
                Checker { even: even.scaled(factor), odd: odd.scaled(factor), to_uv: *to_uv }.into()
            }
            Self::Bitmap(bitmap) => Bitmap { scale: bitmap.scale * factor, ..Bitmap::clone(bitmap) }.into(),
        }
    }
}

impl From<f32> for Texture {
    fn from(value: f32) -> Self {
        Self::Constant(Rgb::splat(value))
    }
}

impl From<Rgb> for Texture {
    fn from(color: Rgb) -> Self {
        Self::Constant(color)
    }
}

impl From<Checker> for Texture {
    fn from(checker: Checker) -> Self {
        Self::Checker(Arc::new(checker))
    }
}

impl From<Bitmap> for Texture {
    fn from(bitmap: Bitmap) -> Self {
        Self::Bitmap(Arc::new(bitmap))
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_checker_alternates_on_both_sides_of_zero() {
        let checker = Texture::from(Checker { even: 1.0.into(), odd: 0.0.into(), to_uv: Affine2::IDENTITY });
        let row = [-0.75, -0.25, 0.25, 0.75, 1.25].map(|u| checker.value(Vec2::new(u, 0.25)));
        assert_eq!(row, [1.0, 0.0, 1.0, 0.0, 1.0]);
        assert_eq!(checker.value(Vec2::splat(0.75)), 1.0);
    }
}
