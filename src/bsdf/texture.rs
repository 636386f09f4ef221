//! Colours and numbers that vary over a surface.

use std::sync::Arc;

use glam::{Affine2, Vec2};

use super::bitmap::{Attributes, Bitmap, Uvs};
use super::color::{LUMINANCE, Rgb};
use super::composite::Composite;
use crate::simd::{Floats, Level, Mask, Simd, Vectors, dispatch, outlined};

/// A colour, or a number, as a function of texture coordinates.
#[derive(Clone, Debug)]
pub enum Texture {
    /// The same everywhere.
    Constant(Rgb),
    /// A chequerboard.
    Checker(Arc<Checker>),
    /// An image.
    Bitmap(Arc<Bitmap>),
    /// One that is made of others, or of a mesh's attributes.
    Composite(Arc<Composite>),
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
    /// The lanes on even squares.
    #[inline(always)]
    fn on_even<S: Simd>(&self, uv: &Uvs<S>) -> Mask<S> {
        let [x, y] = uv.transformed(&self.to_uv);
        !((x - x.floor()).above(0.5) ^ (y - y.floor()).above(0.5))
    }
}

impl Texture {
    /// Whether its three channels are surely equal all over.
    pub(crate) fn is_grey(&self) -> bool {
        match self {
            Self::Constant(color) => *color == Rgb::splat(color.x),
            Self::Checker(checker) => checker.even.is_grey() && checker.odd.is_grey(),
            Self::Composite(_) => false,
            Self::Bitmap(bitmap) => {
                bitmap.scale == Rgb::splat(bitmap.scale.x)
                    && (bitmap.channel != super::Channel::Rgb || bitmap.texels.is_grey())
            }
        }
    }

    /// The colour at `uv`.
    pub fn color(&self, uv: Vec2) -> Rgb {
        self.color_with(uv, None)
    }

    pub(crate) fn color_with(&self, uv: Vec2, attributes: Option<Attributes>) -> Rgb {
        dispatch!(Level::new(), simd => self.colors(&Uvs::splat(simd, uv).with(attributes), Mask::first(simd, 1)).get(0))
    }

    /// The number at `uv`. As in Mitsuba, that is the mean of a constant colour and the luminance of an image.
    pub fn value(&self, uv: Vec2) -> f32 {
        dispatch!(Level::new(), simd => self.values(&Uvs::splat(simd, uv), Mask::first(simd, 1))[0])
    }

    #[inline(always)]
    pub(crate) fn colors<S: Simd>(&self, uv: &Uvs<S>, active: Mask<S>) -> Vectors<S> {
        match self {
            Self::Constant(color) => Vectors::splat(active.simd(), *color),
            _ => self.varying_colors(uv, &active),
        }
    }

    #[inline(never)]
    fn varying_colors<S: Simd>(&self, uv: &Uvs<S>, &active: &Mask<S>) -> Vectors<S> {
        outlined!(
            active.simd(),
            match self {
                Self::Constant(color) => Vectors::splat(active.simd(), *color),
                Self::Checker(checker) => {
                    let even = checker.on_even(uv);
                    even.select(checker.even.colors(uv, active & even), checker.odd.colors(uv, active & !even))
                }
                Self::Bitmap(bitmap) => bitmap.colors(uv, active),
                Self::Composite(composite) => composite.colors(uv, active),
            }
        )
    }

    #[inline(always)]
    pub(crate) fn values<S: Simd>(&self, uv: &Uvs<S>, active: Mask<S>) -> Floats<S> {
        // Both forms give a grey's value exactly, so that 0 and 1 switch lobes off.
        if let Self::Constant(c) = self {
            return Floats::splat(active.simd(), c.y + ((c.x - c.y) + (c.z - c.y)) * (1.0 / 3.0));
        }
        let color = self.varying_colors(uv, &active);
        color.y + (color - color.y).dot(LUMINANCE)
    }

    /// The slopes of [`Texture::values`] along u and v.
    #[inline(never)]
    pub(super) fn gradients<S: Simd>(&self, uv: &Uvs<S>, active: Mask<S>) -> [Floats<S>; 2] {
        outlined!(
            active.simd(),
            match self {
                Self::Constant(_) => [Floats::splat(active.simd(), 0.0); 2],
                Self::Checker(checker) => {
                    let even = checker.on_even(uv);
                    let ([a, b], [c, d]) =
                        (checker.even.gradients(uv, active & even), checker.odd.gradients(uv, active & !even));
                    [even.select(a, c), even.select(b, d)]
                }
                Self::Bitmap(bitmap) => bitmap.gradients(uv, active),
                Self::Composite(composite) => composite.gradients(uv, active),
            }
        )
    }

    /// Values from 0.05 to 0.4 that change all over the surface, for `check`.
    pub(crate) fn mottled() -> Self {
        let texels = super::bitmap::Texels::from_floats(2, 2, [0.05, 0.3, 0.4, 0.1].map(|value| [value; 3]).to_vec());
        texels.map_or(0.2.into(), |texels| Bitmap::new(Arc::new(texels)).into())
    }

    /// Whether it is this number everywhere.
    pub(crate) fn is(&self, value: f32) -> bool {
        self.constant() == Some(Rgb::splat(value))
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
            Self::Bitmap(bitmap) => bitmap.mean_and_max()[0],
            Self::Composite(composite) => composite.mean(),
        }
    }

    /// The largest value of each channel. It reads every texel of an image.
    pub fn max(&self) -> Rgb {
        match self {
            Self::Constant(color) => *color,
            Self::Checker(checker) => checker.even.max().max(checker.odd.max()),
            Self::Bitmap(bitmap) => bitmap.mean_and_max()[1],
            Self::Composite(composite) => composite.max(),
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
            Self::Composite(_) => Composite::scaled(self, factor),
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
    use crate::bsdf::{Channel, Interpolation, Texels, Wrap};

    #[test]
    fn a_checker_alternates_on_both_sides_of_zero() {
        let checker = Texture::from(Checker { even: 1.0.into(), odd: 0.0.into(), to_uv: Affine2::IDENTITY });
        let row = [-0.75, -0.25, 0.25, 0.75, 1.25].map(|u| checker.value(Vec2::new(u, 0.25)));
        assert_eq!(row, [1.0, 0.0, 1.0, 0.0, 1.0]);
        assert_eq!(checker.value(Vec2::splat(0.75)), 1.0);
    }

    fn two_texels() -> Bitmap {
        let image = image::RgbaImage::from_raw(2, 1, vec![0, 128, 0, 51, 255, 128, 0, 255]).unwrap();
        Bitmap::new(Arc::new(Texels::from_image(image.into()).unwrap()))
    }

    #[test]
    fn texels_mix_in_linear_light_and_alpha_is_never_decoded() {
        assert!(Texture::from(two_texels()).color(Vec2::splat(0.5)).abs_diff_eq(Rgb::new(0.5, 0.21586, 0.0), 1e-5));
        let alpha = Texture::from(Bitmap { channel: Channel::Alpha, ..two_texels() });
        assert_eq!(alpha.color(Vec2::splat(0.25)), Rgb::splat(0.2));
    }

    #[test]
    fn each_wrap_continues_the_image_its_own_way() {
        let reds = |wrap| {
            let bitmap =
                Texture::from(Bitmap { wrap: [wrap; 2], interpolation: Interpolation::Nearest, ..two_texels() });
            [-0.75, -0.25, 1.25, 1.75].map(|u| bitmap.color(Vec2::new(u, 7.0)).x)
        };
        assert_eq!(reds(Wrap::Repeat), [0.0, 1.0, 0.0, 1.0]);
        assert_eq!(reds(Wrap::Mirror), [1.0, 0.0, 1.0, 0.0]);
        assert_eq!(reds(Wrap::Clamp), [0.0, 0.0, 1.0, 1.0]);
    }

    #[test]
    fn absurd_coordinates_give_finite_colours() {
        for u in [f32::NAN, f32::INFINITY, -1e30, 3e9] {
            assert!(Texture::from(two_texels()).color(Vec2::splat(u)).is_finite());
        }
    }
}
