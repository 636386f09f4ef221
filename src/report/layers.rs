//! A picture's colours, variance and ESS as 8-bit images, for the sheet and the window alike.

use image::RgbImage;

use super::plot::{Color, ColorScale, Palette};
use crate::compare::relative_squared_error;
use crate::mc::quantile;
use crate::render::{Picture, PixelEstimate};

fn paint(picture: &Picture, color: impl Fn(&PixelEstimate) -> [u8; 3]) -> RgbImage {
    let mut image = RgbImage::new(picture.width as u32, picture.height as u32);
    image.pixels_mut().zip(&picture.pixels).for_each(|(shown, pixel)| shown.0 = color(pixel));
    image
}

pub(crate) fn image(picture: &Picture, exposure: f32) -> RgbImage {
    let bytes = picture.to_srgb8(exposure).into_flattened();
    RgbImage::from_raw(picture.width as u32, picture.height as u32, bytes).unwrap_or_default()
}

fn variance_of(pixel: &PixelEstimate) -> f32 {
    pixel.variance.iter().sum::<f32>() / 3.0
}

/// A log scale in whole decades, six at most, that holds nearly all the positive `values`.
fn decades(label: &str, palette: Palette, values: &mut dyn Iterator<Item = f32>) -> ColorScale {
    let values: Vec<f32> = values.filter(|value| value.is_normal() && *value > 0.0).collect();
    let power = |part| if values.is_empty() { -6.0 } else { f64::from(quantile(values.iter().copied(), part)).log10() };
    let high = power(0.99).ceil();
    let low = power(0.05).floor().clamp(high - 6.0, high - 2.0);
    ColorScale::log(label, palette, [low, high].map(|power| 10_f64.powf(power)))
}

/// One scale for the variance of all these pictures.
pub(crate) fn variance_scale(pictures: &[&Picture]) -> ColorScale {
    // An odd stride does not keep to one column.
    let some = pictures.iter().flat_map(|picture| picture.pixels.iter().step_by((picture.pixels.len() / 20_000) | 1));
    decades("variance", Palette::Inferno, &mut some.map(variance_of))
}

/// A pixel none of whose paths found light is grey: its variance is unknown, not zero.
pub(crate) fn variance(picture: &Picture, scale: &ColorScale) -> RgbImage {
    paint(picture, |pixel| if pixel.ess == 0.0 { Color::GREY.rgb } else { scale.color(variance_of(pixel)) })
}

pub(crate) fn ess_scale() -> ColorScale {
    ColorScale::linear("ESS / n", Palette::Viridis, [0.0, 1.0])
}

/// Pale hatching marks the pixels whose interval cannot be trusted, and leaves their colours readable.
pub(crate) fn ess(picture: &Picture) -> RgbImage {
    let scale = ess_scale();
    let mut image = paint(picture, |pixel| scale.color(pixel.ess / pixel.samples));
    for ((x, y, shown), pixel) in image.enumerate_pixels_mut().zip(&picture.pixels) {
        if (x + y) % 8 == 0 && pixel.is_doubtful() {
            shown.0 = shown.0.map(|value| value + (255 - value) / 3);
        }
    }
    image
}

/// Each pixel's term of the relative MSE, from 10⁻⁵ to 10 whatever the picture, so that any two maps compare.
pub(crate) fn squared_error(picture: &Picture, reference: &Picture) -> RgbImage {
    let pairs = picture.pixels.iter().zip(&reference.pixels);
    let errors: Vec<f32> = pairs.map(|(pixel, truth)| relative_squared_error(pixel, truth) as f32).collect();
    ColorScale::log("", Palette::Inferno, [1e-5, 10.0]).paint([picture.width, picture.height], &errors)
}

pub(crate) fn flip_scale() -> ColorScale {
    ColorScale::linear("FLIP", Palette::Magma, [0.0, 1.0])
}

pub(crate) fn shares_scale() -> ColorScale {
    ColorScale::linear("share of light samples", Palette::Diverging, [0.0, 1.0])
}

/// The colour says which technique finds a pixel's light, and the brightness how much the two find.
pub(crate) fn shares(picture: &Picture, shares: &[[f32; 2]], exposure: f32) -> RgbImage {
    let (scale, mut image) = (shares_scale(), RgbImage::new(picture.width as u32, picture.height as u32));
    for (shown, [scattered, sampled]) in image.pixels_mut().zip(shares) {
        let total = (scattered + sampled).max(f32::MIN_POSITIVE);
        // Brighter than the image, so that the colours of dim parts can be told.
        let brightness = (total * exposure.exp2()).min(1.0).powf(0.3);
        shown.0 = scale.color(sampled / total).map(|value| (f32::from(value) * brightness) as u8);
    }
    image
}
