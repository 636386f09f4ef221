//! A picture and its statistics in few bytes, for `frames.js` to unpack.
//!
//! Every value is rounded to a whole code. A plane holds each code less the one before it, as zigzag varints; red and
//! blue are taken less green. The planes are then deflated together.

use base64::prelude::{BASE64_STANDARD, Engine};
use serde_json::{Value, json};

use crate::render::{Picture, PixelEstimate};
use crate::report::plot::deflate;

/// Codes are logarithmic above this many times white, and linear below.
const KNEE: f32 = 1.0 / 4096.0;

/// How finely values are kept.
#[derive(Clone, Copy, serde::Serialize)]
pub(super) struct Precision {
    /// Codes to a doubling of a colour, and of an interval.
    mean: f32,
    ci95: f32,
    /// Codes from 0 to 1 of the root of ESS / n, and of FLIP.
    ess: f32,
    flip: f32,
}

impl Precision {
    /// For a finished render: colours within 0.6%.
    pub const FINE: Self = Self { mean: 64.0, ci95: 4.0, ess: 32.0, flip: 50.0 };
    /// For an earlier and noisier one: within 3%.
    pub const COARSE: Self = Self { mean: 12.0, ci95: 2.0, ess: 12.0, flip: 20.0 };
}

#[derive(Default)]
struct Planes(Vec<u8>);

impl Planes {
    fn add(&mut self, codes: impl Iterator<Item = i32>) {
        let mut before = 0;
        for code in codes {
            let step = code - std::mem::replace(&mut before, code);
            let mut rest = ((step << 1) ^ (step >> 31)) as u32;
            while rest >= 0x80 {
                self.0.push(rest as u8 | 0x80);
                rest >>= 7;
            }
            self.0.push(rest as u8);
        }
    }

    fn add_colors(&mut self, colors: impl Iterator<Item = [f32; 3]>, knee: f32, steps: f32) {
        let code = |value: f32| ((value.abs() / knee + 1.0).log2().min(200.0) * steps).round().copysign(value) as i32;
        let codes: Vec<[i32; 3]> = colors.map(|color| color.map(code)).collect();
        self.add(codes.iter().map(|[_, g, _]| *g));
        self.add(codes.iter().map(|[r, g, _]| r - g));
        self.add(codes.iter().map(|[_, g, b]| b - g));
    }
}

/// `flip_map` may be empty. Statistics that the picture lacks are left out.
pub(super) fn pack(picture: &Picture, flip_map: &[f32], exposure: f32, precision: Precision) -> Value {
    let (pixels, knee, mut planes) = (|| picture.pixels.iter(), KNEE / exposure.exp2(), Planes::default());
    planes.add_colors(pixels().map(|pixel| pixel.mean), knee, precision.mean);

    let ci95 = |pixel: &PixelEstimate| {
        [0, 1, 2].map(|c| if pixel.ci95[c].is_nan() { 1.96 * pixel.variance[c].sqrt() } else { pixel.ci95[c] })
    };
    // The variance follows from the interval, by one quantile for the whole picture.
    let quantile = picture.average(|pixel| ci95(pixel)[1]) / picture.average(|pixel| pixel.variance[1].sqrt());
    let has_ci95 = pixels().all(|pixel| ci95(pixel).iter().all(|half| half.is_finite())) && picture.spp() != 1.0;
    if has_ci95 {
        planes.add_colors(pixels().map(ci95), knee, precision.ci95);
    }
    let has_ess = picture.ess_fraction().is_finite() && picture.spp() > 1.0;
    if has_ess {
        // Only a pixel that found no light gets 0.
        let code = |pixel: &PixelEstimate| ((pixel.ess / pixel.samples).sqrt() * precision.ess).round() as i32;
        planes.add(pixels().map(|pixel| code(pixel).max((pixel.ess > 0.0).into())));
        planes.add(pixels().map(|pixel| pixel.is_doubtful().into()));
    }
    planes.add(flip_map.iter().map(|error| (error * precision.flip).round() as i32));

    let packed = deflate(&planes.0).expect("memory can be written");
    json!({
        "spp": picture.spp(), "knee": knee, "precision": precision,
        "quantile": if quantile.is_finite() { quantile } else { 1.96 },
        "has": { "ci95": has_ci95, "ess": has_ess, "flip": !flip_map.is_empty() },
        "planes": BASE64_STANDARD.encode(packed),
    })
}
