//! Colours, and scales from numbers to colours.

use std::sync::LazyLock;

/// An sRGB colour and its opacity.
#[derive(Clone, Copy, Debug, PartialEq)]
pub struct Color {
    /// Red, green and blue.
    pub rgb: [u8; 3],
    /// From 0, unseen, to 1, solid.
    pub opacity: f32,
}

impl Color {
    /// The page.
    pub const WHITE: Self = Self::hex(0xffffff);
    /// Text, and exact values.
    pub const INK: Self = Self::hex(0x1c2330);
    /// Lesser text and marks.
    pub const GREY: Self = Self::hex(0x5f6b7a);
    /// Grid lines.
    pub const FAINT: Self = Self::hex(0xe2e6eb);
    /// A good verdict.
    pub const GOOD: Self = Self::hex(0x0b7a55);
    /// A bad verdict.
    pub const BAD: Self = Self::hex(0xc62828);

    /// The solid colour `0xRRGGBB`.
    pub const fn hex(rgb: u32) -> Self {
        Self { rgb: [(rgb >> 16) as u8, (rgb >> 8) as u8, rgb as u8], opacity: 1.0 }
    }

    /// The colour of the series with this index, after Okabe and Ito's set for colour-blind readers.
    pub const fn series(index: usize) -> Self {
        Self::hex([0x0072b2, 0xd55e00, 0x009e73, 0xcc79a7, 0xe69f00, 0x56b4e9, 0x6a3d9a, 0x7f7f7f][index % 8])
    }

    /// The same colour, letting what is under it show.
    pub const fn faded(self, opacity: f32) -> Self {
        Self { rgb: self.rgb, opacity: self.opacity * opacity }
    }
}

/// A run of colours.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Palette {
    /// Purple through green to yellow.
    Viridis,
    /// Black through red to yellow.
    Inferno,
    /// Black through pink to cream.
    Magma,
    /// Blue through white to red, for signed values.
    Diverging,
}

impl Palette {
    /// The colour at `t` in [0, 1].
    pub(crate) fn at(self, t: f64) -> [u8; 3] {
        static TABLES: LazyLock<[[[u8; 3]; 256]; 4]> = LazyLock::new(|| {
            let mut tables = [colorous::VIRIDIS, colorous::INFERNO, colorous::MAGMA, colorous::RED_BLUE]
                .map(|gradient| std::array::from_fn(|i| gradient.eval_rational(i, 256).as_array()));
            tables[Palette::Diverging as usize].reverse();
            tables
        });
        TABLES[self as usize][usize::from((t * 255.0 + 0.5) as u8)]
    }
}

/// What colour stands for what number, and the words on its colour bar.
#[derive(Clone, Debug, PartialEq)]
pub struct ColorScale {
    /// The quantity.
    pub label: String,
    /// The colours.
    pub palette: Palette,
    /// The numbers at the two ends. Numbers beyond them take the end's colour.
    pub range: [f64; 2],
    /// Whether equal ratios, not equal differences, are equally far apart.
    pub log: bool,
}

impl ColorScale {
    /// The colour of NaN.
    pub const UNKNOWN: [u8; 3] = [0xb4, 0xb9, 0xc0];

    /// A scale of differences.
    pub fn linear(label: impl Into<String>, palette: Palette, range: [f64; 2]) -> Self {
        Self { label: label.into(), palette, range, log: false }
    }

    /// A scale of ratios.
    pub fn log(label: impl Into<String>, palette: Palette, range: [f64; 2]) -> Self {
        Self { label: label.into(), palette, range, log: true }
    }

    /// The colour of `value`.
    pub fn color(&self, value: f32) -> [u8; 3] {
        if value.is_nan() {
            return Self::UNKNOWN;
        }
        let ([low, high], value) = (self.range, f64::from(value));
        self.palette.at(if self.log { (value / low).ln() / (high / low).ln() } else { (value - low) / (high - low) })
    }

    /// Values in rows, top first, as a picture.
    pub(crate) fn paint(&self, [width, height]: [usize; 2], values: &[f32]) -> image::RgbImage {
        image::RgbImage::from_fn(width as u32, height as u32, |x, y| {
            image::Rgb(self.color(values.get(y as usize * width + x as usize).copied().unwrap_or(f32::NAN)))
        })
    }
}
