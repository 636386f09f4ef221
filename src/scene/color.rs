//! Colours as people and other programs write them.

use crate::bsdf::Rgb;
use crate::io::srgb_to_linear;

pub(super) fn from_srgb(encoded: Rgb) -> Rgb {
    encoded.map(srgb_to_linear)
}

/// `#rrggbb`, which is sRGB.
pub(super) fn from_hex(text: &str) -> Option<Rgb> {
    let digits = text.trim().strip_prefix('#').filter(|digits| digits.len() == 6)?;
    let [_, red, green, blue] = u32::from_str_radix(digits, 16).ok()?.to_be_bytes();
    Some(from_srgb(Rgb::from([red, green, blue].map(f32::from)) / 255.0))
}
