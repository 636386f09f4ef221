//! The ways in which a scattered direction can be drawn.

use std::fmt;
use std::sync::Arc;

use super::lobes::{FacetSampling, GlossyDraws};
use super::sampler::{DirectionSampler, Proposed, Replaces, SurfaceSampler};
use super::typed::TypedSampler;

/// How scattered directions are drawn. Perfect mirrors and glass are followed exactly under all of them.
#[derive(Clone, Default)]
#[non_exhaustive]
pub enum Directions {
    /// As each material does by itself.
    #[default]
    Lobes,
    /// The hemisphere, evenly; the sphere where the surface transmits.
    Uniform,
    /// The same, weighted by the cosine.
    Cosine,
    /// The material's lobes, of which the glossy ones draw microfacets in this way. A glossy lobe that has none, such as
    /// Phong's or a measured one, borrows those of a GGX lobe of its width.
    Facets(FacetSampling),
    /// By a sampler written as formulas.
    Typed(Arc<TypedSampler>),
    /// By a sampler written in Rust.
    Own(Arc<dyn SurfaceSampler>),
}

impl Directions {
    /// Their names on the command line. The last two are what a measured BRDF makes of `lobe` and `bounded`.
    pub const NAMED: [(&str, Self); 9] = [
        ("uniform", Self::Uniform),
        ("cosine", Self::Cosine),
        ("lobe", Self::Lobes),
        ("ndf", Self::Facets(FacetSampling::Ndf)),
        ("vndf", Self::Facets(FacetSampling::Vndf)),
        ("caps", Self::Facets(FacetSampling::Caps)),
        ("bounded", Self::Facets(FacetSampling::Bounded)),
        ("table", Self::Lobes),
        ("fitted", Self::Facets(FacetSampling::Bounded)),
    ];

    /// The whole choice of direction, by a function from the viewer's direction to a [`Proposal`](crate::mc::Proposal).
    pub fn proposal(sampler: impl DirectionSampler + 'static) -> Self {
        Self::Own(Arc::new(Proposed(sampler)))
    }

    /// What a user's sampler stands in for; `None` for the built-in ways.
    pub fn replaces(&self) -> Option<Replaces> {
        match self {
            Self::Typed(sampler) => Some(sampler.replaces),
            Self::Own(sampler) => Some(sampler.replaces()),
            Self::Lobes | Self::Uniform | Self::Cosine | Self::Facets(_) => None,
        }
    }

    /// What is asked of glossy lobes that would by themselves draw microfacets as `preferred`.
    #[inline(always)]
    pub(super) fn glossy_draws(&self, preferred: Option<FacetSampling>) -> GlossyDraws {
        match self {
            Self::Lobes => preferred.map_or(GlossyDraws::Own, GlossyDraws::Facets),
            Self::Facets(sampling) => GlossyDraws::Facets(*sampling),
            _ if self.replaces() == Some(Replaces::Glossy) => GlossyDraws::Foreign,
            _ => GlossyDraws::Own,
        }
    }
}

impl fmt::Debug for Directions {
    fn fmt(&self, formatter: &mut fmt::Formatter) -> fmt::Result {
        match self {
            Self::Lobes => formatter.write_str("Lobes"),
            Self::Uniform => formatter.write_str("Uniform"),
            Self::Cosine => formatter.write_str("Cosine"),
            Self::Facets(sampling) => sampling.fmt(formatter),
            Self::Typed(sampler) => sampler.fmt(formatter),
            Self::Own(_) => formatter.write_str("Own"),
        }
    }
}
