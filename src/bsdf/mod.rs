//! Materials, microfacets and textures.

/// Linear RGB with sRGB primaries.
pub type Rgb = glam::Vec3A;

/// The luminance of a colour.
#[inline]
pub fn luminance(color: Rgb) -> f32 {
    color.dot(Rgb::new(0.212_671, 0.715_16, 0.072_169))
}
