//! The lobes that materials are sums of, sixteen points at a time.
//!
//! Directions are in the shading frame, whose z axis is the normal on the viewer's side. All methods, and the closures
//! that lobes take, must be `#[inline(always)]`.

mod adapters;
mod albedo_table;
mod beckmann;
pub mod fresnel;
mod glossy;
mod listing;
mod lobe;
mod matte;
mod microfacet;
mod sheen;
mod specular;
mod sum;
mod thin_film;

pub(super) use adapters::{Behind, Dimmed, Turned};
pub(super) use albedo_table::{AlbedoPair, AlbedoTable, COSINES, Row};
pub(super) use glossy::Glossy;
pub(super) use listing::{GlossyDraws, Listed, Listing, MOST_GLOSSY};
pub(crate) use lobe::{Deltas, Evaluations, Profile, Variates};
pub(super) use lobe::{Lobe, View, breadth, share, strength};
pub(super) use matte::{Matte, lambertian};
pub use microfacet::{Distribution, FacetSampling, Roughness};
pub(super) use microfacet::{MIN_ALPHA, Microfacets, Roughnesses, reflect};
pub(super) use sheen::Sheen;
pub(super) use specular::{Split, boundary, reflection, refract};
pub(super) use sum::{Sum, glossy_share};
pub(super) use thin_film::ThinFilm;
