//! Rough surfaces as distributions of tiny mirrors, with Smith's separable masking (Walter et al. 2007).
//!
//! Densities are written in the components of the half vector, never in 1 - cos², so that they stay accurate in `f32`
//! for the narrowest lobes.

use std::f32::consts::FRAC_1_PI;

use glam::{Vec2, Vec3A};

use super::beckmann;
use crate::bsdf::hemisphere::{cosine_direction, polar};
use crate::bsdf::texture::Texture;
use crate::simd::{Floats, Mask, Real, Simd, Vectors, outlined};

/// Below this alpha a surface is perfectly smooth.
pub(crate) const MIN_ALPHA: f32 = 1e-4;
/// Far beyond any real surface, and small enough that squares stay finite.
const MAX_ALPHA: f32 = 1e4;

/// How the slopes of microfacets are distributed.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum Distribution {
    /// Trowbridge and Reitz's, with long tails.
    Ggx,
    /// Gaussian slopes.
    Beckmann,
}

/// How the normal of a microfacet is drawn. For Beckmann surfaces the last three are one: its visible normals.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum FacetSampling {
    /// In proportion to D cos, wherever the viewer is (Walter et al. 2007).
    Ndf,
    /// In proportion to the area that the viewer sees, from a projected disc (Heitz 2018).
    Vndf,
    /// The same distribution, from a spherical cap (Dupuy and Benyoub 2023).
    Caps,
    /// From a smaller cap, without most of the normals that reflect into the surface (Eto and Tokuyoshi 2023). Glass needs
    /// those, and takes the whole cap.
    Bounded,
}

/// The finish of a surface.
#[derive(Clone, Debug)]
pub struct Roughness {
    /// The shape of the lobe.
    pub distribution: Distribution,
    /// Its width. 0 is perfectly smooth.
    pub alpha: Texture,
    /// Its width along v, where `alpha` holds only along u.
    pub alpha_v: Option<Texture>,
}

impl Roughness {
    /// A perfectly smooth finish.
    pub const SMOOTH: Self =
        Self { distribution: Distribution::Ggx, alpha: Texture::Constant(Vec3A::ZERO), alpha_v: None };

    /// An isotropic GGX finish.
    pub fn ggx(alpha: impl Into<Texture>) -> Self {
        Self { distribution: Distribution::Ggx, alpha: alpha.into(), alpha_v: None }
    }

    /// An isotropic Beckmann finish.
    pub fn beckmann(alpha: impl Into<Texture>) -> Self {
        Self { distribution: Distribution::Beckmann, alpha: alpha.into(), alpha_v: None }
    }

    /// This finish, with another alpha along v.
    pub(crate) fn stretched(self, alpha_v: f32) -> Self {
        Self { alpha_v: Some(alpha_v.into()), ..self }
    }

    /// Sets `alpha`, and keeps the ratio of a constant `alpha_v` to it.
    pub(crate) fn set(&mut self, alpha: f32) {
        let factor = alpha / self.alpha.value(Vec2::ZERO);
        self.alpha_v = self.alpha_v.take().filter(|_| factor.is_finite()).map(|v| v.scaled(Vec3A::splat(factor)));
        self.alpha = alpha.into();
    }

    /// Whether it is smooth all over.
    pub(crate) fn is_smooth(&self) -> bool {
        let smooth = |alpha: &Texture| alpha.constant().is_some_and(|alpha| alpha.max_element() < MIN_ALPHA);
        smooth(&self.alpha) && self.alpha_v.as_ref().is_none_or(smooth)
    }
}

/// A [`Roughness`] at a point in each lane.
#[derive(Clone, Copy)]
pub(crate) struct Roughnesses<S: Simd> {
    /// Along x and y.
    pub alpha: [Floats<S>; 2],
    pub beckmann: Mask<S>,
    /// The others are perfectly smooth.
    pub rough: Mask<S>,
}

impl<S: Simd> Roughnesses<S> {
    #[inline(always)]
    pub fn new(alpha: [Floats<S>; 2], beckmann: Mask<S>) -> Self {
        Self { alpha, beckmann, rough: !alpha[0].max(alpha[1]).below(MIN_ALPHA) }
    }

    #[inline(always)]
    pub fn ggx(alpha: [Floats<S>; 2]) -> Self {
        Self::new(alpha, Mask::splat(alpha[0].simd(), false))
    }
}

/// A microfacet distribution seen from `wo`, which is above it.
pub(crate) struct Microfacets<S: Simd> {
    pub wo: Vectors<S>,
    /// They stretch this surface's directions into those of one of roughness 1, and their reciprocals its normals.
    pub alpha: [Floats<S>; 2],
    per_alpha: [Floats<S>; 2],
    pub beckmann: Mask<S>,
    sampling: FacetSampling,
    /// The length of the stretched `wo` for GGX, and of its tangential part for Beckmann.
    length: Floats<S>,
    /// The height of the spherical cap that GGX draws from.
    cap: Floats<S>,
    /// G1(wo) / (4 cos θ).
    pub masking: Floats<S>,
    /// The density of the reflection about a visible normal, over D.
    visible: Floats<S>,
}

impl<S: Simd> Microfacets<S> {
    /// The cap can be bounded only in the lanes that do not refract, which are `opaque`.
    #[inline(always)]
    pub fn new(roughness: &Roughnesses<S>, wo: Vectors<S>, opaque: Mask<S>, sampling: FacetSampling) -> Self {
        let bounded = opaque & Mask::splat(opaque.simd(), sampling == FacetSampling::Bounded);
        let alpha = [roughness.alpha[0].clamp(MIN_ALPHA, MAX_ALPHA), roughness.alpha[1].clamp(MIN_ALPHA, MAX_ALPHA)];
        let (beckmann, cos) = (roughness.beckmann & roughness.rough, wo.z);
        let tangential = (wo.x * alpha[0]).squared() + (wo.y * alpha[1]).squared();
        let mut length = cos.mul_add(cos, tangential).sqrt();
        // Eto and Tokuyoshi 2023, equation 5.
        let a2 = alpha[0].min(alpha[1]).min(1.0).squared();
        let s2 = (1.0 + wo.x.mul_add(wo.x, wo.y * wo.y).sqrt()).squared();
        let cap = length + cos * bounded.select((1.0 - a2) * s2 / (a2 * cos).mul_add(cos, s2), 1.0);
        let (mut masking, mut visible) = (0.5 / (cos + length), 0.5 / cap);
        if beckmann.any() {
            length = beckmann.select(tangential.sqrt(), length);
            masking = beckmann.select(0.25 / cos * beckmann::masking(length, cos), masking);
            visible = beckmann.select(0.25 / beckmann::projected_area(length, cos, beckmann), visible);
        }
        Self {
            wo,
            alpha,
            per_alpha: [1.0 / alpha[0], 1.0 / alpha[1]],
            beckmann,
            sampling,
            length,
            cap,
            masking,
            visible,
        }
    }

    /// D, the area of microfacets per solid angle of normals, along `h` of any length.
    #[inline(always)]
    pub fn density(&self, h: Vectors<S>) -> Floats<S> {
        let ([x, y], z2) = (self.per_alpha, h.z.squared());
        let squeezed = (h.x * x).squared() + (h.y * y).squared();
        let density = (h.length_squared() / self.beckmann.select(z2, squeezed + z2)).squared() * (x * y * FRAC_1_PI);
        if !self.beckmann.any() {
            return density;
        }
        // No slope that far out is ever drawn.
        let slope2 = squeezed / z2;
        self.beckmann.select(slope2.below(40.0).select(density * (-slope2.min(40.0)).exp(), 0.0), density)
    }

    /// G1, the share of the facets facing `w` that it can see, from above or below.
    #[inline(always)]
    pub fn shadowing(&self, w: Vectors<S>) -> Floats<S> {
        let (tangential, cos) = ((w.x * self.alpha[0]).squared() + (w.y * self.alpha[1]).squared(), w.z.abs());
        let ggx = (cos + cos) / (cos + cos.mul_add(cos, tangential).sqrt());
        if self.beckmann.any() { self.beckmann.select(beckmann::masking(tangential.sqrt(), cos), ggx) } else { ggx }
    }

    /// The density of the reflection about a drawn normal `h` of any length, over D. `cos` is its cosine with `wo`.
    #[inline(always)]
    pub fn pdf_over_density(&self, h: Vectors<S>, cos: Floats<S>) -> Floats<S> {
        if self.sampling == FacetSampling::Ndf {
            0.25 * h.z.abs() / (h.length_squared().sqrt() * cos)
        } else {
            self.visible
        }
    }

    /// The density of [`Microfacets::sample_reflection`].
    #[inline(always)]
    pub fn reflection_pdf(&self, wi: Vectors<S>) -> Floats<S> {
        let h = self.wo + wi;
        wi.z.above(0.0).select(self.density(h) * self.pdf_over_density(h, 0.5 * h.length_squared().sqrt()), 0.0)
    }

    /// `wo` mirrored about a drawn normal, or zero if that leads into the surface.
    #[inline(always)]
    pub fn sample_reflection(&self, square: [Floats<S>; 2], active: Mask<S>) -> Vectors<S> {
        let wi = reflect(self.wo, self.sample(square, active));
        wi.z.above(0.0).select(wi, 0.0)
    }

    /// Draws a normal, of any length.
    #[inline(always)]
    pub fn sample(&self, [u, v]: [Floats<S>; 2], active: Mask<S>) -> Vectors<S> {
        let (alpha, wo) = (self.alpha, self.wo);
        let stretched = Vectors::new(wo.x * alpha[0], wo.y * alpha[1], wo.z);
        let mut normal = if matches!(self.sampling, FacetSampling::Ndf | FacetSampling::Vndf) {
            older_sample(self.sampling, &(stretched * (1.0 / self.length)), &[u, v], &self.beckmann)
        } else {
            // At roughness 1 the reflected directions fill a spherical cap evenly.
            let drop = u * self.cap;
            let on_cap: Vectors<S> = polar((drop * (2.0 * self.length - drop)).abs().sqrt(), self.length - drop, v);
            stretched + on_cap
        };
        if (self.beckmann & active).any() && self.sampling != FacetSampling::Ndf {
            let [along, across] = beckmann::visible_slope(self.length, wo.z, [u, v], self.beckmann & active);
            let (tilted, scale) = (self.length.above(1e-15), 1.0 / self.length);
            let (x, y) = (tilted.select(stretched.x * scale, 1.0), tilted.select(stretched.y * scale, 0.0));
            let facet = Vectors::new(y * across - x * along, -(y * along + x * across), u.constant(1.0));
            normal = self.beckmann.select(facet, normal);
        }
        Vectors::new(normal.x * alpha[0], normal.y * alpha[1], normal.z)
    }
}

/// `wo` mirrored about a `normal` of any length.
#[inline(always)]
pub(crate) fn reflect<S: Simd>(wo: Vectors<S>, normal: Vectors<S>) -> Vectors<S> {
    normal.mul_add(2.0 * wo.dot(normal) / normal.length_squared(), -wo)
}

/// A normal of a surface of roughness 1 by `Ndf` or `Vndf`, which are compiled once and not into every model.
#[inline(never)]
fn older_sample<S: Simd>(
    sampling: FacetSampling,
    wo: &Vectors<S>,
    &[u, v]: &[Floats<S>; 2],
    beckmann: &Mask<S>,
) -> Vectors<S> {
    outlined!(u.simd(), {
        // At roughness 1, GGX's normals are those of a hemisphere, which projects to a disc.
        let disc: Vectors<S> = cosine_direction([u, v]);
        if sampling == FacetSampling::Vndf {
            let flat = wo.x.mul_add(wo.x, wo.y * wo.y);
            let across = Vectors::new(-wo.y, wo.x, u.constant(0.0)) * (1.0 / flat.sqrt());
            let across = flat.above(1e-30).select(across, Vec3A::X);
            // From the side, half of the disc shrinks by the cosine.
            let along = (1.0 - disc.x.squared()).root().lerp(disc.y, 0.5 + 0.5 * wo.z);
            let height = (1.0 - disc.x.squared() - along.squared()).root();
            across.mul_add(disc.x, wo.cross(across).mul_add(along, *wo * height))
        } else if beckmann.any() {
            let gaussian: Vectors<S> = polar((-(-u).ln_1p()).root(), u.constant(1.0), v);
            beckmann.select(gaussian, disc)
        } else {
            disc
        }
    })
}
