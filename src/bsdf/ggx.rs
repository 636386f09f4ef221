//! The renderer's GGX microfacets, one direction at a time, for samplers and BRDFs of your own.

use glam::{Vec2, Vec3A};

use super::lobes::{FacetSampling, Microfacets, Roughnesses};
use crate::simd::{Floats, Level, Mask, Simd, Vectors, dispatch};

/// Trowbridge and Reitz's distribution. Directions are unit vectors in the shading frame, with `wo` above the surface.
///
/// ```
/// use reweight::bsdf::{FacetSampling, Ggx, fresnel};
/// use reweight::glam::{Vec2, Vec3A};
/// let (ggx, wo) = (Ggx { alpha: Vec2::splat(0.2) }, Vec3A::new(0.6, 0.0, 0.8));
/// let wi = ggx.sample(FacetSampling::Caps, wo, [0.3, 0.7]).unwrap();
/// let h = (wo + wi).normalize();
/// let reflected = fresnel::dielectric(wo.dot(h), 1.5);
/// let value = reflected * ggx.density(h) * ggx.shadowing(wo) * ggx.shadowing(wi) / (4.0 * wo.z);
/// // Visible normals leave only Fresnel's term and the shadowing in the weight.
/// assert!((value / ggx.pdf(FacetSampling::Caps, wo, wi) - reflected * ggx.shadowing(wi)).abs() < 1e-6);
/// ```
#[derive(Clone, Copy, Debug, PartialEq)]
pub struct Ggx {
    /// The roughness along x and y.
    pub alpha: Vec2,
}

impl Ggx {
    #[inline(always)]
    fn facets<S: Simd>(self, simd: S, sampling: FacetSampling, wo: Vec3A) -> Microfacets<S> {
        let roughness = Roughnesses::ggx([Floats::splat(simd, self.alpha.x), Floats::splat(simd, self.alpha.y)]);
        Microfacets::new(&roughness, Vectors::splat(simd, wo), Mask::splat(simd, true), sampling)
    }

    /// D, the area of microfacets per solid angle of normals.
    pub fn density(self, h: Vec3A) -> f32 {
        dispatch!(Level::new(), simd => self.facets(simd, FacetSampling::Caps, Vec3A::Z).density(Vectors::splat(simd, h))[0])
    }

    /// Smith's G1, the share of the facets facing `w` that it can see.
    pub fn shadowing(self, w: Vec3A) -> f32 {
        dispatch!(Level::new(), simd => self.facets(simd, FacetSampling::Caps, Vec3A::Z).shadowing(Vectors::splat(simd, w))[0])
    }

    /// Reflects `wo` about a drawn normal. `None` if that leads into the surface.
    pub fn sample(self, sampling: FacetSampling, wo: Vec3A, [u, v]: [f32; 2]) -> Option<Vec3A> {
        let wi = dispatch!(Level::new(), simd => {
            let square = [Floats::splat(simd, u), Floats::splat(simd, v)];
            self.facets(simd, sampling, wo).sample_reflection(square, Mask::first(simd, 1)).get(0)
        });
        (wi != Vec3A::ZERO).then_some(wi)
    }

    /// The density with which [`Ggx::sample`] draws `wi`.
    pub fn pdf(self, sampling: FacetSampling, wo: Vec3A, wi: Vec3A) -> f32 {
        dispatch!(Level::new(), simd => self.facets(simd, sampling, wo).reflection_pdf(Vectors::splat(simd, wi))[0])
    }
}
