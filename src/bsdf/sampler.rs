//! A user's own way to draw directions, in a frame whose z axis is the normal on the viewer's side.

use glam::{Vec2, Vec3A};

use super::color::Rgb;
use super::lobes::Distribution;
use crate::geometry::Frame;
use crate::mc::{Proposal, Sample, Uniforms};

/// A sampler that sees only the viewer. A function from `wo` to a [`Proposal`] over directions is one.
pub trait DirectionSampler: Send + Sync {
    /// Draws `wi`.
    fn sample(&self, wo: Vec3A, uniforms: &mut Uniforms) -> Option<Sample<Vec3A, f32>>;

    /// The density, per solid angle, with which `sample` draws `wi`.
    fn pdf(&self, wo: Vec3A, wi: Vec3A) -> f32;
}

impl<F, P> DirectionSampler for F
where
    F: Fn(Vec3A) -> P + Send + Sync,
    P: Proposal<Point = Vec3A, Density = f32, Source = Uniforms>,
{
    fn sample(&self, wo: Vec3A, uniforms: &mut Uniforms) -> Option<Sample<Vec3A, f32>> {
        self(wo).sample(uniforms)
    }

    fn pdf(&self, wo: Vec3A, wi: Vec3A) -> f32 {
        self(wo).pdf(&wi)
    }
}

/// What a user's sampler stands in for.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub enum Replaces {
    /// Each glossy lobe that only reflects. The material still picks among its lobes, and draws the others.
    #[default]
    Glossy,
    /// The whole choice of direction.
    All,
}

/// A sampler that sees the surface point and its lobes, for [`Directions::Own`](super::Directions::Own).
///
/// ```
/// use reweight::bsdf::{FacetSampling, Ggx, SurfacePoint, SurfaceSampler};
/// use reweight::{glam::Vec3A, mc::Uniforms};
/// /// Visible normals of a surface twice as rough.
/// struct Wider;
/// impl SurfaceSampler for Wider {
///     fn sample(&self, at: &SurfacePoint, uniforms: &mut Uniforms) -> Option<Vec3A> {
///         Ggx { alpha: 2.0 * at.alpha }.sample(FacetSampling::Caps, at.wo, uniforms.square)
///     }
///     fn pdf(&self, at: &SurfacePoint, wi: Vec3A) -> f32 {
///         Ggx { alpha: 2.0 * at.alpha }.pdf(FacetSampling::Caps, at.wo, wi)
///     }
/// }
/// ```
pub trait SurfaceSampler: Send + Sync {
    /// Draws `wi`. `None` is a draw of weight zero.
    fn sample(&self, at: &SurfacePoint, uniforms: &mut Uniforms) -> Option<Vec3A>;

    /// The density, per solid angle, with which `sample` draws `wi`.
    fn pdf(&self, at: &SurfacePoint, wi: Vec3A) -> f32;

    /// What it stands in for: by default the glossy reflection lobes.
    fn replaces(&self) -> Replaces {
        Replaces::Glossy
    }
}

/// Where a direction is to be drawn.
#[derive(Clone, Copy, Debug)]
#[non_exhaustive]
pub struct SurfacePoint<'a> {
    /// The direction to the viewer, in `frame`.
    pub wo: Vec3A,
    /// The roughness along x and y of the lobe that the sampler stands in for. If it replaces all, that of the likeliest
    /// glossy lobe, or 1 where there is none.
    pub alpha: Vec2,
    /// The material's glossy lobes. The rest of the probability goes to matte ones.
    pub lobes: &'a [GlossyLobe],
    /// A guess at the share of light that the material scatters.
    pub albedo: Rgb,
    /// Whether light from behind the surface counts too.
    pub transmits: bool,
    /// The index of refraction behind the surface over that on the viewer's side.
    pub eta: f32,
    /// The texture coordinates.
    pub uv: Vec2,
    /// In the scene.
    pub position: Vec3A,
    /// The shading frame in the scene.
    pub frame: Frame,
}

/// A glossy lobe of a material at a point.
#[derive(Clone, Copy, Debug, PartialEq)]
#[non_exhaustive]
pub struct GlossyLobe {
    /// How often the material would draw from it.
    pub probability: f32,
    /// Its roughness along x and y.
    pub alpha: Vec2,
    /// Its microfacets; GGX for a lobe that has none.
    pub distribution: Distribution,
    /// Whether light crosses the surface by it.
    pub transmits: bool,
}

/// A [`DirectionSampler`] as a [`SurfaceSampler`].
pub(super) struct Proposed<D>(pub D);

impl<D: DirectionSampler> SurfaceSampler for Proposed<D> {
    fn sample(&self, at: &SurfacePoint, uniforms: &mut Uniforms) -> Option<Vec3A> {
        Some(self.0.sample(at.wo, uniforms)?.x)
    }

    fn pdf(&self, at: &SurfacePoint, wi: Vec3A) -> f32 {
        self.0.pdf(at.wo, wi)
    }

    fn replaces(&self) -> Replaces {
        Replaces::All
    }
}
