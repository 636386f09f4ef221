//! Colours.

/// Linear RGB with sRGB primaries.
pub type Rgb = glam::Vec3A;

pub(crate) const LUMINANCE: Rgb = Rgb::new(0.212_671, 0.715_16, 0.072_169);

/// The luminance of a colour.
#[inline]
pub fn luminance(color: Rgb) -> f32 {
    color.dot(LUMINANCE)
}
