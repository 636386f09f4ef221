//! Materials, microfacets and textures.
//!
//! A [`Material`] is plain data. At a surface point it gives a [`Bsdf`], which evaluates itself and offers its own
//! lobes as a proposal. `wo` points to the viewer and `wi` to the light, values include |cos θi|, densities are per
//! solid angle, and what is carried is radiance.
//!
//! Each model is written once, for sixteen points at a time. The renderer fills all the lanes, and a [`Bsdf`] one.

mod bitmap;
mod bsdfs;
mod color;

mod directions;
mod ggx;
mod hemisphere;
mod ior;
mod lobes;
mod material;
mod measured;
mod model;
mod models;
mod perturb;
mod sampler;
mod shading;
mod single;
mod stand_in;
mod table;
#[cfg(test)]
mod tests;
mod texture;
mod typed;

pub use bitmap::{Bitmap, Channel, Interpolation, Texels, Wrap};
pub(crate) use bsdfs::Bsdfs;
pub use color::{Rgb, luminance};

pub use directions::Directions;
pub use ggx::Ggx;
pub(crate) use hemisphere::{Blind, cosine_direction, polar, uniform_direction};
pub use hemisphere::{CosineHemisphere, UniformHemisphere};
pub use ior::{Metal, ior_names, named_ior};
pub use lobes::{Distribution, FacetSampling, Roughness, fresnel};
pub(crate) use lobes::{Evaluations, Variates};
pub(crate) use material::Optics;
pub use models::*;
pub use perturb::NormalConvention;
pub use sampler::{DirectionSampler, GlossyLobe, Replaces, SurfacePoint, SurfaceSampler};
pub(crate) use shading::Surfaces;
pub use single::{Bsdf, Delta, Evaluation};
pub(crate) use table::{Classified, MaterialTable, Points};
pub use texture::{Checker, Composite, Texture};
pub use typed::{FormulaError, TypedSampler};
