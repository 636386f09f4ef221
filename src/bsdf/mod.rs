//! Materials, microfacets and textures.
//!
//! A [`Material`] is plain data. At a surface point it gives a [`Bsdf`], which evaluates itself and offers its own
//! lobes as a proposal. `wo` points to the viewer and `wi` to the light, values include |cos θi|, densities are per
//! solid angle, and what is carried is radiance.

mod albedo_table;
mod batch;
mod beckmann;
mod bitmap;
mod blend;
mod boundary;
mod conductor;
mod custom;
mod dielectric;
mod diffuse;
mod fresnel;
mod hemisphere;
mod ior;
mod lobes;
mod material;
mod metallic_roughness;
mod microfacet;
mod perturb;
mod phong;
mod plastic;
mod principled;
mod scattering;
mod shade;
#[cfg(test)]
mod tests;
mod texture;

pub(crate) use batch::{Bsdfs, Evaluations, Family, Palette, Points, Sorted};
pub use bitmap::{Bitmap, Channel, Interpolation, Texels, Wrap};
pub use conductor::Conductor;
pub use custom::{Brdf, DirectionSampler};
pub use dielectric::Dielectric;
pub use hemisphere::{CosineHemisphere, UniformHemisphere};
pub(crate) use hemisphere::{cosine_direction, polar, uniform_direction};
pub use ior::{Metal, ior_names, named_ior};
pub use lobes::{Delta, Evaluation};
pub use material::Material;
pub use metallic_roughness::MetallicRoughness;
pub use microfacet::{Distribution, Roughness};
pub use perturb::NormalConvention;
pub use phong::Phong;
pub use plastic::{Coat, Plastic};
pub use principled::Principled;
pub use scattering::Bsdf;
pub use texture::{Checker, Texture};

/// Linear RGB with sRGB primaries.
pub type Rgb = glam::Vec3A;

/// The luminance of a colour.
#[inline]
pub fn luminance(color: Rgb) -> f32 {
    color.dot(Rgb::new(0.212_671, 0.715_16, 0.072_169))
}
