//! Images as textures.

use std::fmt;
use std::sync::{Arc, LazyLock};

use glam::{Affine2, DVec3};
use image::DynamicImage;

use super::color::{LUMINANCE, Rgb};
use crate::geometry::Uvs;
use crate::io::srgb_to_linear;
use crate::simd::{Floats, LANES, Mask, Real, SetLanes, Simd, Uints, Vectors};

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

    /// Its width and height.
    pub fn size(&self) -> [usize; 2] {
        self.size
    }

    /// Whether no texel has a colour, however the file stores them.
    pub(super) fn is_grey(&self) -> bool {
        fn all<T: PartialEq>(data: &[T], channels: usize) -> bool {
            channels < 3 || data.chunks(channels).all(|texel| texel[0] == texel[1] && texel[1] == texel[2])
        }
        match &self.data {
            Data::Bytes(data) => all(data, self.channels),
            Data::Words(data) => all(data, self.channels),
            Data::Floats(data) => all(data, self.channels),
        }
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
    /// Nothing: all values are 0 there.
    Black,
}

impl Wrap {
    /// A coordinate brought into [0, 1], and its slope there.
    #[inline(always)]
    fn fold<S: Simd>(self, x: Floats<S>) -> (Floats<S>, Floats<S>) {
        let (x, one) = (x.is_finite().select(x, 0.0), x.constant(1.0));
        match self {
            Self::Repeat => (x - x.floor(), one),
            Self::Mirror => {
                let from_edge = 1.0 - (x - 2.0 * (0.5 * x).floor());
                (1.0 - from_edge.abs(), from_edge.signum())
            }
            Self::Clamp | Self::Black => (x.saturate(), one),
        }
    }

    /// The two texels of a row of `size` that lie around a folded coordinate, and the place between them.
    #[inline(always)]
    fn neighbours<S: Simd>(self, x: Floats<S>, size: u32) -> ([Uints<S>; 2], Floats<S>) {
        let position = x.mul_add(size as f32, 0.5);
        let second = position.to_uints().min(size);
        let [before, after] = if self == Self::Repeat { [size - 1, 0] } else { [0, size - 1] };
        let texels = [second.above(0).select(second - 1, before), second.below(size).select(second, after)];
        (texels, position - second.to_floats())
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

    /// Calls `read` with a function from a pixel, counted along the rows, to its linear, unscaled colour.
    #[inline(always)]
    fn decode<R: Reader>(&self, read: R) -> R::Output {
        let Texels { channels, data, .. } = &*self.texels;
        let (channels, step) = (*channels, usize::from(*channels >= 3));
        let single = match self.channel {
            Channel::Rgb if channels >= 3 => None,
            Channel::Rgb | Channel::Red => Some(0),
            Channel::Green => Some(step),
            Channel::Blue => Some(2 * step),
            Channel::Alpha if self.texels.has_alpha() => Some(channels - 1),
            Channel::Alpha => return read.with(|_| Rgb::ONE),
        };
        macro_rules! decoded {
            ($data:expr, $value:expr) => {
                match (single, &$data[..]) {
                    (Some(channel), data) => read.with(|pixel| Rgb::splat($value(data[pixel * channels + channel]))),
                    (None, data) => read.with(|pixel| {
                        let texel = &data[pixel * channels..][..3];
                        Rgb::new($value(texel[0]), $value(texel[1]), $value(texel[2]))
                    }),
                }
            };
        }
        let srgb = self.srgb && self.channel != Channel::Alpha;
        match data {
            Data::Bytes(bytes) => {
                let values = &BYTES[usize::from(srgb)];
                decoded!(bytes, |byte| values[usize::from(byte)])
            }
            Data::Words(words) if srgb => decoded!(words, |word| SRGB_WORDS[usize::from(word)]),
            Data::Words(words) => decoded!(words, |word| f32::from(word) / 65535.0),
            Data::Floats(floats) => decoded!(floats, |float| float),
        }
    }

    /// The four texels around each lane's point, the place between them, and the slopes of the folding.
    #[inline(always)]
    fn corners<S: Simd>(&self, uv: &Uvs<S>) -> ([Uints<S>; 4], [[Floats<S>; 2]; 2]) {
        let ([x, y], [width, height]) = (uv.transformed(&self.to_uv), self.texels.size.map(|side| side as u32));
        let ((x, slope_x), (y, slope_y)) = (self.wrap[0].fold(x), self.wrap[1].fold(y));
        let ([left, right], along) = self.wrap[0].neighbours(x, width);
        let ([top, bottom], down) = self.wrap[1].neighbours(y, height);
        let (top, bottom) = (top * width, bottom * width);
        if self.interpolation == Interpolation::Nearest {
            let nearest = along.below(0.5).select(left, right) + down.below(0.5).select(top, bottom);
            return ([nearest; 4], [[along, down], [slope_x, slope_y]]);
        }
        ([top + left, top + right, bottom + left, bottom + right], [[along, down], [slope_x, slope_y]])
    }

    /// `own` times the first corner, plus the weighted differences of the others from it. Equal texels come back exactly.
    #[inline(always)]
    fn filter<S: Simd>(
        &self,
        corners: &[Uints<S>; 4],
        own: f32,
        weights: [Floats<S>; 3],
        active: Mask<S>,
    ) -> Vectors<S> {
        // Where paths are reused, all lanes look at one point.
        let (first, mut same) = (active.bits().trailing_zeros() as usize % LANES, active);
        for (corner, weight) in corners.iter().zip(&weights) {
            same = same & corner.is(corner[first]) & weight.is(weight[first]);
        }
        let is_one = active.any() && same.bits() == active.bits();
        let corners = [corners[0].to_array(), corners[1].to_array(), corners[2].to_array(), corners[3].to_array()];
        let weights = [weights[0].to_array(), weights[1].to_array(), weights[2].to_array()];
        let ([r, g, b], simd) = (
            self.filter_lanes(&corners, own, &weights, if is_one { 1 << first } else { active.bits() }),
            active.simd(),
        );
        let color = match is_one {
            true => active.select(Vectors::splat(simd, Rgb::new(r[first], g[first], b[first])), 0.0),
            false => Vectors::new(Floats::load(simd, &r), Floats::load(simd, &g), Floats::load(simd, &b)),
        };
        color.times(Vectors::splat(simd, self.scale))
    }

    #[inline(never)]
    fn filter_lanes(&self, corners: &[[u32; LANES]; 4], own: f32, weights: &[[f32; LANES]; 3], lanes: u32) -> Channels {
        self.decode(Filter { corners, own, weights, lanes })
    }

    #[inline(always)]
    pub(super) fn colors<S: Simd>(&self, uv: &Uvs<S>, active: Mask<S>) -> Vectors<S> {
        let (corners, [[x, y], _]) = self.corners(uv);
        let mut active = active;
        if self.wrap.contains(&Wrap::Black) {
            for (wrap, coordinate) in self.wrap.into_iter().zip(uv.transformed(&self.to_uv)) {
                active = if wrap == Wrap::Black { active & coordinate.is(coordinate.saturate()) } else { active };
            }
        }
        self.filter(&corners, 1.0, [x * (1.0 - y), y * (1.0 - x), x * y], active)
    }

    /// The slopes of the luminance along u and v.
    #[inline(always)]
    pub(super) fn gradients<S: Simd>(&self, uv: &Uvs<S>, active: Mask<S>) -> [Floats<S>; 2] {
        let ((corners, [[x, y], slopes]), [width, height]) = (self.corners(uv), self.texels.size);
        let along = self.filter(&corners, 0.0, [1.0 - y, -y, y], active).dot(LUMINANCE) * slopes[0] * width as f32;
        let down = self.filter(&corners, 0.0, [-x, 1.0 - x, x], active).dot(LUMINANCE) * slopes[1] * height as f32;
        let m = self.to_uv.matrix2;
        [along * m.x_axis.x + down * m.x_axis.y, along * m.y_axis.x + down * m.y_axis.y]
    }

    /// The mean and the largest value of each channel.
    pub(super) fn mean_and_max(&self) -> [Rgb; 2] {
        self.decode(Summary { pixels: self.texels.size[0] * self.texels.size[1], scale: self.scale })
    }
}

/// Work on an image's pixels, which is compiled once for each way of storing them.
trait Reader {
    type Output;
    fn with(self, color: impl Fn(usize) -> Rgb) -> Self::Output;
}

type Channels = [[f32; LANES]; 3];

struct Filter<'a> {
    corners: &'a [[u32; LANES]; 4],
    own: f32,
    weights: &'a [[f32; LANES]; 3],
    lanes: u32,
}

impl Reader for Filter<'_> {
    type Output = Channels;

    #[inline(always)]
    fn with(self, color: impl Fn(usize) -> Rgb) -> Channels {
        let mut found = [[0.0; LANES]; 3];
        for lane in SetLanes(self.lanes.into()).map(|lane| lane % LANES) {
            let first = color(self.corners[0][lane] as usize);
            let mut sum = first * self.own;
            for (corner, weight) in self.weights.iter().enumerate() {
                sum += (color(self.corners[corner + 1][lane] as usize) - first) * weight[lane];
            }
            [found[0][lane], found[1][lane], found[2][lane]] = sum.into();
        }
        found
    }
}

struct Summary {
    pixels: usize,
    scale: Rgb,
}

impl Reader for Summary {
    type Output = [Rgb; 2];

    fn with(self, color: impl Fn(usize) -> Rgb) -> [Rgb; 2] {
        let colors = (0..self.pixels).map(|pixel| color(pixel) * self.scale);
        let (sum, max) =
            colors.fold((DVec3::ZERO, Rgb::NEG_INFINITY), |(sum, max), color| (sum + color.as_dvec3(), max.max(color)));
        [(sum / self.pixels as f64).as_vec3a(), max]
    }
}
