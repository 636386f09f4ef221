//! How far one image is from another.

use std::path::Path;

use serde::Serialize;

use super::blocks::states_variance;
use super::flip::flip;
use super::{Bias, CompareError, Range, bias};
use crate::io::{Image, ImageError};
use crate::render::{Picture, PixelEstimate};

/// An image's errors against a reference. Pixels that are not finite in either are counted and left out.
#[derive(Clone, Debug, Serialize)]
pub struct Difference {
    /// The mean of (x - reference)² / (reference² + 0.01).
    pub rel_mse: f64,
    /// What the variance channels of the two predict for `rel_mse`, if the image has any.
    pub expected_rel_mse: Option<f64>,
    /// The mean of (x - reference)².
    pub mse: f64,
    /// The mean FLIP error.
    pub flip: f64,
    /// Which FLIP that is.
    pub range: Range,
    /// The bias test.
    pub bias: Bias,
    /// Whether the image, and the reference, have variance channels.
    pub variance_channels: [bool; 2],
    /// The pixels of the image, and of the reference, that hold NaN or infinity.
    pub non_finite: [usize; 2],
    /// The FLIP error of each pixel.
    #[serde(skip)]
    pub flip_map: Vec<f32>,
}

impl Difference {
    /// Measures `image` against `reference`, taking a bias below `tolerance` for none.
    pub fn new(image: &Picture, reference: &Picture, range: Range, tolerance: f64) -> Result<Self, CompareError> {
        check_sizes([image.width, image.height], reference)?;
        let flip_map = flip(&[image], reference, range).remove(0);
        let pairs = || image.pixels.iter().zip(&reference.pixels).filter(|(a, b)| is_finite(a) && is_finite(b));
        let variance_channels = [image, reference].map(states_variance);
        let known = |variance: f32| if variance.is_finite() { f64::from(variance) } else { 0.0 };
        let expected = |(a, b): (&PixelEstimate, &PixelEstimate)| {
            over_channels(|c| relative(known(a.variance[c]) + known(b.variance[c]), b.mean[c]))
        };
        Ok(Self {
            rel_mse: mean(pairs().map(|(a, b)| relative_squared_error(a, b))),
            expected_rel_mse: variance_channels[0].then(|| mean(pairs().map(expected))),
            mse: mean(pairs().map(|(a, b)| over_channels(|c| squared_error(a, b, c)))),
            flip: mean(flip_map.iter().map(|&error| f64::from(error))),
            range,
            bias: bias::test(image, reference, tolerance),
            variance_channels,
            non_finite: [image, reference].map(non_finite),
            flip_map,
        })
    }

    /// Whether every pixel is a number and no bias was found.
    pub fn passed(&self) -> bool {
        self.non_finite == [0, 0] && self.bias.found.is_none()
    }
}

/// A picture whose statistics are unknown.
impl From<Image> for Picture {
    fn from(image: Image) -> Self {
        let unknown = |mean| PixelEstimate {
            mean,
            variance: [f32::NAN; 3],
            ci95: [f32::NAN; 3],
            ess: f32::NAN,
            samples: f32::NAN,
        };
        Self::new(image.width, image.height, image.pixels.into_iter().map(unknown).collect())
    }
}

pub(super) fn check_sizes(image: [usize; 2], reference: &Picture) -> Result<(), CompareError> {
    let reference = [reference.width, reference.height];
    if image == reference && !image.contains(&0) { Ok(()) } else { Err(CompareError::Size { image, reference }) }
}

fn is_finite(pixel: &PixelEstimate) -> bool {
    pixel.mean.iter().all(|value| value.is_finite())
}

pub(super) fn non_finite(picture: &Picture) -> usize {
    picture.pixels.iter().filter(|pixel| !is_finite(pixel)).count()
}

pub(super) fn mean(values: impl Iterator<Item = f64>) -> f64 {
    let (sum, count) = values.fold((0.0, 0.0), |(sum, count), value| (sum + value, count + 1.0));
    sum / count
}

pub(super) fn over_channels(value: impl Fn(usize) -> f64) -> f64 {
    (value(0) + value(1) + value(2)) / 3.0
}

fn squared_error(pixel: &PixelEstimate, reference: &PixelEstimate, channel: usize) -> f64 {
    (f64::from(pixel.mean[channel]) - f64::from(reference.mean[channel])).powi(2)
}

pub(super) fn relative(squared_error: f64, level: f32) -> f64 {
    squared_error / (f64::from(level).powi(2) + 0.01)
}

pub(crate) fn relative_squared_error(pixel: &PixelEstimate, reference: &PixelEstimate) -> f64 {
    over_channels(|c| relative(squared_error(pixel, reference, c), reference.mean[c]))
}

/// An image with the statistics that its file holds, and whether that file can hold values above 1.
pub fn open_image(path: &Path) -> Result<(Picture, Range), ImageError> {
    Ok(match path.extension().map(|ending| ending.to_ascii_lowercase()).unwrap_or_default().to_str() {
        Some("exr") => (Picture::read_exr(path)?, Range::High),
        Some("hdr" | "pfm") => (Image::open(path)?.into(), Range::High),
        _ => (Image::open(path)?.into(), Range::Low),
    })
}

#[cfg(test)]
mod tests {
    use super::super::testing::painted;
    use super::*;

    #[test]
    fn a_pixel_that_is_no_number_fails_and_spoils_no_figure() {
        let reference = painted([9, 3], |_, _| [0.3; 3]);
        let image = painted([9, 3], |x, y| [if x + y == 0 { f32::NAN } else { 0.3 }; 3]);
        let difference = Difference::new(&image, &reference, Range::High, 0.005).unwrap();
        assert_eq!((difference.passed(), difference.non_finite, difference.rel_mse), (false, [1, 0], 0.0));
        assert!(difference.flip.is_finite() && difference.bias.found.is_none());
    }
}
