//! A finished image, with the statistics of every pixel.

use std::io;
use std::path::Path;

use image::ImageEncoder;
use image::codecs::png::{CompressionType, FilterType, PngEncoder};
use rayon::prelude::*;

use crate::io::{Channels, ImageError, WriteError, require_memory, write_atomically, write_channels};
use crate::mc::{Estimate, Quantity, Verdict};

/// Added to the squared value under relative errors, so that black does not dominate them.
pub(super) const DARK: f32 = 0.01;
const CHANNELS: [&str; 11] =
    ["R", "G", "B", "variance.R", "variance.G", "variance.B", "ci95.R", "ci95.G", "ci95.B", "ess", "samples"];

/// One pixel, in linear red, green and blue.
#[derive(Clone, Copy, Debug, Default, PartialEq)]
pub struct PixelEstimate {
    /// The estimate.
    pub mean: [f32; 3],
    /// Its squared standard error.
    pub variance: [f32; 3],
    /// Half the width of its 95% interval.
    pub ci95: [f32; 3],
    /// (Σy)² / Σy² over the luminances of its paths; 0 if none found light.
    pub ess: f32,
    /// The paths traced for it.
    pub samples: f32,
}

impl PixelEstimate {
    /// One channel as an [`Estimate`], with its verdict.
    pub fn channel(&self, channel: usize) -> Estimate {
        let (mean, half_width, n) = (f64::from(self.mean[channel]), f64::from(self.ci95[channel]), self.samples as u64);
        if self.ess == 0.0 {
            return Estimate::no_hits(0.0, n);
        }
        let plain = Estimate::new(mean, f64::from(self.variance[channel]).sqrt(), n);
        let mut estimate = Estimate { ci95: [mean - half_width, mean + half_width], ess: self.ess.into(), ..plain };
        estimate.check_ess(self.ess.into(), Quantity::Terms);
        estimate
    }

    /// Whether so few paths carry its light that its interval is not to be trusted.
    pub fn is_doubtful(&self) -> bool {
        self.ess > 0.0 && self.variance != [0.0; 3] && Verdict::of_ess(self.ess.into()) != Verdict::Ok
    }

    /// Its values in the order of its fields, as the EXR names them.
    pub fn values(&self) -> [f32; 11] {
        let ([r, g, b], [vr, vg, vb], [cr, cg, cb]) = (self.mean, self.variance, self.ci95);
        [r, g, b, vr, vg, vb, cr, cg, cb, self.ess, self.samples]
    }

    fn value_mut(&mut self, channel: usize) -> &mut f32 {
        match channel {
            0..3 => &mut self.mean[channel],
            3..6 => &mut self.variance[channel - 3],
            6..9 => &mut self.ci95[channel - 6],
            9 => &mut self.ess,
            _ => &mut self.samples,
        }
    }
}

/// An image of [`PixelEstimate`]s, top row first.
#[derive(Clone, Debug, PartialEq)]
pub struct Picture {
    /// Pixels across.
    pub width: usize,
    /// Pixels down.
    pub height: usize,
    /// `width * height` of them.
    pub pixels: Vec<PixelEstimate>,
}

impl Picture {
    /// A picture of `width * height` pixels.
    pub fn new(width: usize, height: usize, pixels: Vec<PixelEstimate>) -> Self {
        Self { width, height, pixels }
    }

    /// The mean of something over the pixels.
    pub fn average(&self, of: impl Fn(&PixelEstimate) -> f32) -> f64 {
        self.pixels.iter().map(|pixel| f64::from(of(pixel))).sum::<f64>() / self.pixels.len() as f64
    }

    /// The mean number of paths a pixel.
    pub fn spp(&self) -> f64 {
        self.average(|pixel| pixel.samples)
    }

    /// The mean of ESS / n.
    pub fn ess_fraction(&self) -> f64 {
        self.average(|pixel| pixel.ess / pixel.samples.max(1.0))
    }

    /// The relative MSE, judged without a reference: the mean of variance / (truth² + 0.01). Each truth is guessed from
    /// the neighbours, within the pixel's interval, so that a firefly does not excuse its own error by its brightness.
    pub fn rel_mse(&self) -> f64 {
        let error = |index: usize| {
            let (pixel, x) = (&self.pixels[index], index % self.width);
            let beside =
                [x.saturating_sub(1), (x + 1).min(self.width - 1)].map(|other| &self.pixels[index - x + other]);
            let channel = |c: usize| {
                let lowest = (pixel.mean[c] - pixel.ci95[c]).max(0.0);
                let truth = (0.5 * (beside[0].mean[c] + beside[1].mean[c])).max(lowest).min(pixel.mean[c]);
                f64::from(pixel.variance[c] / (truth * truth + DARK))
            };
            (0..3).map(channel).sum::<f64>() / 3.0
        };
        (0..self.pixels.len()).map(error).sum::<f64>() / self.pixels.len() as f64
    }

    pub(super) fn channel_names() -> Vec<String> {
        CHANNELS.map(String::from).into()
    }

    /// Writes linear, unclamped 32-bit channels.
    pub fn write_exr(&self, path: impl AsRef<Path>) -> Result<(), WriteError> {
        self.write_noted(path.as_ref(), None)
    }

    pub(super) fn write_noted(&self, path: &Path, note: Option<(&str, &str)>) -> Result<(), WriteError> {
        write_channels(path, [self.width, self.height], &Self::channel_names(), note, |index, values| {
            values.copy_from_slice(&self.pixels[index].values());
        })
    }

    /// Reads any EXR that has `R`, `G` and `B`. The statistics that it lacks are NaN.
    pub fn read_exr(path: impl AsRef<Path>) -> Result<Self, ImageError> {
        let (path, mut wanted) = (path.as_ref(), Self::channel_names());
        let file = Channels::open(path)?;
        // Some renderers put the colours in a named layer.
        let has = |name: &str| file.names.iter().any(|other| other == name);
        let layers = file.names.iter().filter_map(|name| name.strip_suffix('R'));
        let layer = layers.filter(|layer| has(&format!("{layer}G")) && has(&format!("{layer}B")));
        let Some(layer) = layer.min_by_key(|layer| (!layer.is_empty(), !layer.ends_with("Combined."))) else {
            let problem = format!("its channels are {}; give an image with R, G and B", file.names.join(", "));
            return Err(ImageError { path: path.into(), problem });
        };
        wanted[..3].iter_mut().for_each(|name| name.insert_str(0, layer));
        require_memory(file.size[0] * file.size[1] * size_of::<PixelEstimate>()).map_err(|cause| file.error(cause))?;
        let unknown = [f32::NAN; 3];
        let blank = PixelEstimate { mean: unknown, variance: unknown, ci95: unknown, ess: f32::NAN, samples: f32::NAN };
        let mut picture = Self::new(file.size[0], file.size[1], vec![blank; file.size[0] * file.size[1]]);
        file.read(&wanted, |pixel, channel, value| *picture.pixels[pixel].value_mut(channel) = value)?;
        Ok(picture)
    }

    /// Eight-bit sRGB, after brightening by `exposure` stops.
    pub fn to_srgb8(&self, exposure: f32) -> Vec<[u8; 3]> {
        let gain = exposure.exp2();
        self.pixels.par_iter().map(|pixel| pixel.mean.map(|linear| srgb8(linear * gain))).collect()
    }

    /// Writes an sRGB PNG, after brightening by `exposure` stops.
    pub fn write_png(&self, path: impl AsRef<Path>, exposure: f32) -> Result<(), WriteError> {
        write_atomically(path.as_ref(), |file| {
            let encoder = PngEncoder::new_with_quality(file, CompressionType::Default, FilterType::Adaptive);
            let (pixels, color) = (self.to_srgb8(exposure), image::ExtendedColorType::Rgb8);
            encoder.write_image(pixels.as_flattened(), self.width as u32, self.height as u32, color).map_err(|error| {
                match error {
                    image::ImageError::IoError(cause) => cause,
                    other => io::Error::other(other),
                }
            })
        })
    }
}

fn srgb8(linear: f32) -> u8 {
    let encoded = if linear <= 0.003_130_8 { 12.92 * linear } else { 1.055 * linear.powf(1.0 / 2.4) - 0.055 };
    (encoded * 255.0 + 0.5) as u8
}
