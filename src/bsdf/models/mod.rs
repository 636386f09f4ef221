//! The list of reflection models, one file each, and the [`Material`] that is one of them or wraps some.

use std::sync::Arc;

use super::bsdfs::Request;
use super::lobes::FacetSampling;
use super::model::{Model, Parameters, Traits};
use super::perturb::NormalConvention;
use super::texture::Texture;
use crate::simd::{Groups, Simd};

#[macro_use]
mod list;

models! {
    /// A metal or a mirror, smooth or rough.
    conductor::Conductor(Conductor),
    /// The boundary of a transparent body, smooth or rough.
    dielectric::Dielectric(Dielectric),
    /// A matte base under a clear coat, smooth or rough.
    plastic::Plastic(Plastic),
    /// A matte term and a cosine-power lobe.
    phong::Phong(Phong),
    /// Burley's principled material.
    principled::Principled(Arc<Principled>),
    /// glTF's material.
    metallic_roughness::MetallicRoughness(Arc<MetallicRoughness>),
    /// A medium's phase function.
    phase::Phase(Phase),
    /// glTF's material with the layers of its extensions.
    layered::Layered(Arc<Layered>),
    /// Burley's principled material, for thin sheets.
    principled_thin::PrincipledThin(Arc<PrincipledThin>),
    /// A matte sheet that lets light through.
    translucent::Translucent(Translucent),
    /// A matte term and a Gaussian lobe.
    ward::Ward(Arc<Ward>),
    /// A BRDF from a table of measurements.
    measured::Measured(Arc<Measured>),
    /// A reflection model written as formulas.
    formula::Formula(Arc<TypedBrdf>),
    /// A user's own reflection model.
    custom::Custom(Arc<dyn Brdf>),
    ;
    /// Lambert's matte surface.
    diffuse::Diffuse {
        /// The albedo.
        reflectance: Texture,
    },
    /// Oren and Nayar's matte surface of V-shaped grooves: `roughdiffuse` in Mitsuba 0.6.
    oren_nayar::RoughDiffuse {
        /// The albedo of a groove's side.
        reflectance: Texture,
        /// The root mean square slope, as for a Beckmann distribution.
        alpha: Texture,
        /// Whether to use the paper's qualitative model, which leaves out light that bounces inside a groove.
        fast: bool,
    },
    /// A smooth pane too thin to bend light.
    thin_dielectric::ThinDielectric {
        /// The pane's index of refraction over that around it.
        eta: f32,
        /// A factor on reflected light.
        reflectance: Texture,
        /// A factor on transmitted light.
        transmittance: Texture,
    },
}
