//! Images as textures.

use std::fmt;
use std::sync::{Arc, LazyLock};

use glam::{Affine2, Vec2};
use image::DynamicImage;

use super::{Rgb, luminance};
use crate::io::srgb_to_linear;

/// An image's numbers, at the depth that its file had. Row 0 is the top, and lies at v = 0.
pub struct Texels {
    size: [usize; 2],
    /// Grey, grey and alpha, RGB or RGBA.
    channels: usize,
    data: Data,
}

enum Data {
    Bytes(Vec<u8>),
    Words(Vec<u16>),
    Floats(Vec<f32>),
}

impl Texels {
    /// Takes over a decoded image. `None` if it has no pixels.
    pub fn from_image(image: DynamicImage) -> Option<Self> {
        let size = [image.width() as usize, image.height() as usize];
        let (channels, data) = match image {
            DynamicImage::ImageLuma8(image) => (1, Data::Bytes(image.into_raw())),
            DynamicImage::ImageLumaA8(image) => (2, Data::Bytes(image.into_raw())),
            DynamicImage::ImageRgb8(image) => (3, Data::Bytes(image.into_raw())),
            DynamicImage::ImageRgba8(image) => (4, Data::Bytes(image.into_raw())),
            DynamicImage::ImageLuma16(image) => (1, Data::Words(image.into_raw())),
            DynamicImage::ImageLumaA16(image) => (2, Data::Words(image.into_raw())),
            DynamicImage::ImageRgb16(image) => (3, Data::Words(image.into_raw())),
            DynamicImage::ImageRgba16(image) => (4, Data::Words(image.into_raw())),
            DynamicImage::ImageRgb32F(image) => (3, Data::Floats(image.into_raw())),
            other => (4, Data::Floats(other.into_rgba32f().into_raw())),
        };
        (!size.contains(&0)).then_some(Self { size, channels, data })
    }

    /// Takes over rows of linear colours. `None` unless there are `width` × `height` of them, and at least one.
    pub fn from_floats(width: usize, height: usize, pixels: Vec<[f32; 3]>) -> Option<Self> {
        let fits = !pixels.is_empty() && width.checked_mul(height) == Some(pixels.len());
        fits.then(|| Self { size: [width, height], channels: 3, data: Data::Floats(pixels.into_flattened()) })
    }

    /// Whether the image has an alpha channel.
    pub fn has_alpha(&self) -> bool {
        self.channels.is_multiple_of(2)
    }
}

impl fmt::Debug for Texels {
    fn fmt(&self, formatter: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(formatter, "Texels({} x {} x {})", self.size[0], self.size[1], self.channels)
    }
}

/// What lies beyond an image's edge.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Wrap {
    /// The image again.
    Repeat,
    /// Its mirror image.
    Mirror,
    /// The last texel.
    Clamp,
}

impl Wrap {
    #[inline]
    fn apply(self, index: i32, size: usize) -> usize {
        if (index as usize) < size {
            return index as usize;
        }
        let size = size.min(1 << 29) as i32;
        (match self {
            Self::Repeat => index.rem_euclid(size),
            Self::Mirror => {
                let index = index.rem_euclid(2 * size);
                index.min(2 * size - 1 - index)
            }
            Self::Clamp => index.clamp(0, size - 1),
        }) as usize
    }
}

/// How colours between texel centres are found.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Interpolation {
    /// The nearest texel.
    Nearest,
    /// The four nearest, mixed in linear light.
    Bilinear,
}

/// Which of an image's channels a texture shows. A single one is shown as grey.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Channel {
    /// The colour.
    Rgb,
    /// The first channel.
    Red,
    /// The second.
    Green,
    /// The third.
    Blue,
    /// Alpha, which is never sRGB-encoded, and is 1 where the image has none.
    Alpha,
}

/// One use of an image as a texture.
#[derive(Clone, Debug)]
pub struct Bitmap {
    /// The image.
    pub texels: Arc<Texels>,
    /// Whether integer texels are sRGB-encoded. Floating-point ones are always linear.
    pub srgb: bool,
    /// Applied to the texture coordinates first. The image covers the unit square.
    pub to_uv: Affine2,
    /// The rule along u, and along v.
    pub wrap: [Wrap; 2],
    /// The filter.
    pub interpolation: Interpolation,
    /// What to read.
    pub channel: Channel,
    /// A factor on the result.
    pub scale: Rgb,
}

/// The values of bytes: linear, then sRGB.
static BYTES: LazyLock<[[f32; 256]; 2]> = LazyLock::new(|| {
    let linear = std::array::from_fn(|byte| byte as f32 / 255.0);
    [linear, linear.map(srgb_to_linear)]
});

static SRGB_WORDS: LazyLock<Vec<f32>> =
    LazyLock::new(|| (0..=u16::MAX).map(|word| srgb_to_linear(f32::from(word) / 65535.0)).collect());

impl Bitmap {
    /// An sRGB colour texture that repeats and is filtered bilinearly.
    pub fn new(texels: Arc<Texels>) -> Self {
        Self {
            texels,
            srgb: true,
            to_uv: Affine2::IDENTITY,
            wrap: [Wrap::Repeat; 2],
            interpolation: Interpolation::Bilinear,
            channel: Channel::Rgb,
            scale: Rgb::ONE,
        }
    }

    /// The linear, unscaled colours of some pixels, counted along the rows.
    #[inline(always)]
    fn fetch<const N: usize>(&self, pixels: [usize; N]) -> [Rgb; N] {
        let Texels { channels, data, .. } = &*self.texels;
        let step = usize::from(*channels >= 3);
        let offsets = match self.channel {
            Channel::Rgb => [0, step, 2 * step],
            Channel::Red => [0; 3],
            Channel::Green => [step; 3],
            Channel::Blue => [2 * step; 3],
            Channel::Alpha if self.texels.has_alpha() => [channels - 1; 3],
            Channel::Alpha => return [Rgb::ONE; N],
        };
        #[inline(always)]
        fn gather<const N: usize>(starts: [usize; N], [r, g, b]: [usize; 3], at: impl Fn(usize) -> f32) -> [Rgb; N] {
            let mut colors = [Rgb::ZERO; N];
            for (color, start) in colors.iter_mut().zip(starts) {
                *color = Rgb::new(at(start + r), at(start + g), at(start + b));
            }
            colors
        }
        let mut starts = pixels;
        starts.iter_mut().for_each(|start| *start *= channels);
        let srgb = self.srgb && self.channel != Channel::Alpha;
        match data {
            Data::Bytes(bytes) => {
                let values = &BYTES[usize::from(srgb)];
                gather(starts, offsets, |i| values[usize::from(bytes[i])])
            }
            Data::Words(words) if srgb => gather(starts, offsets, |i| SRGB_WORDS[usize::from(words[i])]),
            Data::Words(words) => gather(starts, offsets, |i| f32::from(words[i]) / 65535.0),
            Data::Floats(floats) => gather(starts, offsets, |i| floats[i]),
        }
    }

    fn size(&self) -> Vec2 {
        Vec2::new(self.texels.size[0] as f32, self.texels.size[1] as f32)
    }

    /// Roughly where in memory [`Bitmap::color`] will read.
    #[inline]
    pub(super) fn rows_at(&self, uv: Vec2) -> [*const u8; 2] {
        let Texels { size: [width, height], channels, data } = &*self.texels;
        let (start, bytes) = match data {
            Data::Bytes(bytes) => (bytes.as_ptr(), 1),
            Data::Words(words) => (words.as_ptr().cast(), 2),
            Data::Floats(floats) => (floats.as_ptr().cast(), 4),
        };
        let position = self.to_uv.transform_point2(uv) * self.size() - 0.5;
        let (x, y) =
            (self.wrap[0].apply(split(position.x).0, *width), self.wrap[1].apply(split(position.y).0, *height));
        [y, y + 1].map(|y| start.wrapping_add((y * width + x) * channels * bytes))
    }

    /// The four texels around `uv`, in reading order, and the place between them.
    #[inline(always)]
    fn corners(&self, uv: Vec2) -> ([Rgb; 4], Vec2) {
        let [width, height] = self.texels.size;
        let position = self.to_uv.transform_point2(uv) * self.size() - 0.5;
        let ((x, along), (y, down)) = (split(position.x), split(position.y));
        let [left, right] = [self.wrap[0].apply(x, width), self.wrap[0].apply(x.wrapping_add(1), width)];
        let [top, bottom] = [self.wrap[1].apply(y, height), self.wrap[1].apply(y.wrapping_add(1), height)];
        let (top, bottom) = (top * width, bottom * width);
        (self.fetch([top + left, top + right, bottom + left, bottom + right]), Vec2::new(along, down))
    }

    pub(super) fn color(&self, uv: Vec2) -> Rgb {
        if self.interpolation == Interpolation::Nearest {
            let [width, height] = self.texels.size;
            let position = self.to_uv.transform_point2(uv) * self.size();
            let x = self.wrap[0].apply(split(position.x).0, width);
            let y = self.wrap[1].apply(split(position.y).0, height);
            return self.fetch([y * width + x])[0] * self.scale;
        }
        let ([a, b, c, d], t) = self.corners(uv);
        // This form of the mix gives equal texels back exactly.
        let (top, bottom) = (a + (b - a) * t.x, c + (d - c) * t.x);
        (top + (bottom - top) * t.y) * self.scale
    }

    pub(super) fn gradient(&self, uv: Vec2) -> Vec2 {
        if self.interpolation == Interpolation::Nearest {
            return Vec2::ZERO;
        }
        let (corners, t) = self.corners(uv);
        let [a, b, c, d] = corners.map(|color| luminance(color * self.scale));
        let per_texel = Vec2::new((b - a) * (1.0 - t.y) + (d - c) * t.y, (c - a) * (1.0 - t.x) + (d - b) * t.x);
        self.to_uv.matrix2.transpose() * (per_texel * self.size())
    }

    fn colors(&self) -> impl ExactSizeIterator<Item = Rgb> {
        (0..self.texels.size[0] * self.texels.size[1]).map(|pixel| self.fetch([pixel])[0] * self.scale)
    }

    pub(super) fn mean(&self) -> Rgb {
        (self.colors().map(Rgb::as_dvec3).sum::<glam::DVec3>() / self.colors().len() as f64).as_vec3a()
    }

    pub(super) fn max(&self) -> Rgb {
        self.colors().fold(Rgb::NEG_INFINITY, Rgb::max)
    }
}

/// The floor and the fraction, which stays in [0, 1] for any input.
#[inline]
fn split(x: f32) -> (i32, f32) {
    let truncated = x as i32;
    let floor = truncated.wrapping_sub(i32::from(x < truncated as f32));
    let fraction = x - floor as f32;
    (floor, if (0.0..=1.0).contains(&fraction) { fraction } else { 0.0 })
}

#[cfg(test)]
mod tests {
    use super::*;

    fn two_texels() -> Bitmap {
        let image = image::RgbaImage::from_raw(2, 1, vec![0, 128, 0, 51, 255, 128, 0, 255]).unwrap();
        Bitmap::new(Arc::new(Texels::from_image(image.into()).unwrap()))
    }

    #[test]
    fn texels_mix_in_linear_light_and_alpha_is_never_decoded() {
        assert!(two_texels().color(Vec2::splat(0.5)).abs_diff_eq(Rgb::new(0.5, 0.21586, 0.0), 1e-5));
        let alpha = Bitmap { channel: Channel::Alpha, ..two_texels() };
        assert_eq!(alpha.color(Vec2::splat(0.25)), Rgb::splat(0.2));
    }

    #[test]
    fn each_wrap_continues_the_image_its_own_way() {
        let reds = |wrap| {
            let bitmap = Bitmap { wrap: [wrap; 2], interpolation: Interpolation::Nearest, ..two_texels() };
            [-0.75, -0.25, 1.25, 1.75].map(|u| bitmap.color(Vec2::new(u, 7.0)).x)
        };
        assert_eq!(reds(Wrap::Repeat), [0.0, 1.0, 0.0, 1.0]);
        assert_eq!(reds(Wrap::Mirror), [1.0, 0.0, 1.0, 0.0]);
        assert_eq!(reds(Wrap::Clamp), [0.0, 0.0, 1.0, 1.0]);
    }

    #[test]
    fn absurd_coordinates_give_finite_colours() {
        for u in [f32::NAN, f32::INFINITY, -1e30, 3e9] {
            assert!(two_texels().color(Vec2::splat(u)).is_finite());
        }
    }
}
