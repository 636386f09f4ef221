//! Rough surfaces as distributions of tiny mirrors, with Smith's separable masking (Walter et al. 2007).
//!
//! Densities are written in the components of the half vector, never in 1 - cos², so that they stay accurate in `f32`
//! for the narrowest lobes.

use std::f32::consts::FRAC_1_PI;

use glam::{Vec2, Vec3A, Vec3Swizzles};

use super::hemisphere::polar;
use super::lobes::breadth;
use super::{Texture, beckmann};

/// Below this alpha a surface is perfectly smooth.
pub(super) const MIN_ALPHA: f32 = 1e-4;
/// Far beyond any real surface, and small enough that squares stay finite.
pub(super) const MAX_ALPHA: f32 = 1e4;

/// How the slopes of microfacets are distributed.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Distribution {
    /// Trowbridge and Reitz's, with long tails.
    Ggx,
    /// Gaussian slopes.
    Beckmann,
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

    /// Sets `alpha`, and keeps the ratio of a constant `alpha_v` to it.
    pub(super) fn set(&mut self, alpha: f32) {
        let factor = alpha / self.alpha.value(Vec2::ZERO);
        self.alpha_v = self.alpha_v.take().filter(|_| factor.is_finite()).map(|v| v.scaled(Vec3A::splat(factor)));
        self.alpha = alpha.into();
    }

    /// The microfacets at `uv`, or `None` where the surface is smooth.
    #[inline(always)]
    pub(super) fn at(&self, uv: Vec2, wo: Vec3A) -> Option<Microfacets> {
        let alpha = self.alpha.value(uv);
        let alpha = Vec2::new(alpha, self.alpha_v.as_ref().map_or(alpha, |alpha_v| alpha_v.value(uv)));
        if alpha.max_element() >= MIN_ALPHA { Some(Microfacets::new(self.distribution, alpha, wo)) } else { None }
    }
}

/// A microfacet distribution seen from `wo`, which is above it.
#[derive(Clone, Copy, Debug)]
pub(super) struct Microfacets {
    pub wo: Vec3A,
    /// The two alphas and 1. It turns this surface's directions into those of one of roughness 1.
    stretch: Vec3A,
    /// Its reciprocal, which does the same for normals.
    squeeze: Vec3A,
    distribution: Distribution,
    /// The length of the stretched `wo` for GGX, and of its tangential part for Beckmann.
    length: f32,
    /// The height of the spherical cap of that radius that holds every reflection above the surface. GGX only.
    cap: f32,
    /// G1(wo) / (4 cos θ).
    pub masking: f32,
    /// The density of the reflection about a visible normal, over D.
    pub visible: f32,
}

/// A reflection off the microfacets, before Fresnel's factor.
pub(super) struct Reflection {
    /// D G / (4 cos θo).
    pub value: f32,
    /// The density of [`Microfacets::sample_reflection`].
    pub pdf: f32,
    /// The cosine between either direction and the microfacet.
    pub cos: f32,
}

impl Microfacets {
    #[inline(always)]
    pub fn new(distribution: Distribution, alpha: Vec2, wo: Vec3A) -> Self {
        let stretch = Vec3A::new(alpha.x, alpha.y, 1.0).clamp(Vec3A::splat(MIN_ALPHA), Vec3A::splat(MAX_ALPHA));
        let (squeeze, tangential) = (stretch.recip(), (wo * stretch).xy().length_squared());
        match distribution {
            Distribution::Ggx => {
                let length = (tangential + wo.z * wo.z).sqrt();
                let masking = 0.5 / (wo.z + length);
                // Eto and Tokuyoshi 2023, equation 5.
                let (a2, s2) = (stretch.min_element().powi(2), (1.0 + wo.xy().length()).powi(2));
                let cap = length + wo.z * (1.0 - a2) * s2 / (s2 + a2 * wo.z * wo.z);
                Self { wo, stretch, squeeze, distribution, length, cap, masking, visible: masking }
            }
            Distribution::Beckmann => {
                let length = tangential.sqrt();
                let masking = 0.25 / wo.z * beckmann_g1(tangential, wo.z);
                let visible = 0.25 / beckmann::projected_area(length, wo.z);
                Self { wo, stretch, squeeze, distribution, length, cap: 0.0, masking, visible }
            }
        }
    }

    pub fn breadth(&self) -> f32 {
        breadth(self.stretch.min_element())
    }

    /// D, the area of microfacets per solid angle of normals, along `h` of any length.
    #[inline(always)]
    pub fn density(&self, h: Vec3A) -> f32 {
        let (squeezed, peak) = (h * self.squeeze, FRAC_1_PI * self.squeeze.x * self.squeeze.y);
        if self.distribution == Distribution::Ggx {
            return peak * (h.length_squared() / squeezed.length_squared()).powi(2);
        }
        let per_z2 = 1.0 / (h.z * h.z);
        let slope2 = squeezed.xy().length_squared() * per_z2;
        // No slope that far out is ever drawn.
        if slope2 < 40.0 { peak * (h.length_squared() * per_z2).powi(2) * (-slope2).exp() } else { 0.0 }
    }

    /// G1, the share of the facets facing `w` that it can see, from above or below.
    #[inline(always)]
    pub fn shadowing(&self, w: Vec3A) -> f32 {
        let (stretched, cos) = (w * self.stretch, w.z.abs());
        match self.distribution {
            Distribution::Ggx => 2.0 * cos / (cos + stretched.length()),
            Distribution::Beckmann => beckmann_g1(stretched.xy().length_squared(), cos),
        }
    }

    /// The reflection toward a `wi` above the surface.
    #[inline(always)]
    pub fn reflection(&self, wi: Vec3A) -> Reflection {
        let h = self.wo + wi;
        let per_density = if self.distribution == Distribution::Ggx { 0.5 / self.cap } else { self.visible };
        let (density, seen) = (self.density(h), self.masking * self.shadowing(wi));
        Reflection { value: density * seen, pdf: density * per_density, cos: 0.5 * h.length() }
    }

    /// Reflects about a visible normal. GGX leaves out most of the normals that would reflect into the surface.
    #[inline(always)]
    pub fn sample_reflection(&self, square: [f32; 2]) -> Option<Vec3A> {
        let h = self.visible_normal_within(self.cap, square);
        let wi = h * (2.0 * self.wo.dot(h) / h.length_squared()) - self.wo;
        (wi.z > 0.0).then_some(wi)
    }

    /// Draws a unit normal in proportion to its area as seen from `wo`.
    #[inline]
    pub fn visible_normal(&self, square: [f32; 2]) -> Vec3A {
        self.visible_normal_within(self.length + self.wo.z, square).normalize_or(Vec3A::Z)
    }

    #[inline(always)]
    fn visible_normal_within(&self, cap: f32, square: [f32; 2]) -> Vec3A {
        let stretched = self.wo * self.stretch;
        let normal = match self.distribution {
            // At roughness 1 the reflected directions fill a spherical cap evenly (Dupuy and Benyoub 2023).
            Distribution::Ggx => {
                let drop = square[0] * cap;
                stretched
                    + polar::<_, Vec3A>((drop * (2.0 * self.length - drop)).abs().sqrt(), self.length - drop, square[1])
            }
            Distribution::Beckmann => {
                let toward = if self.length > 1e-15 { stretched.xy() / self.length } else { Vec2::X };
                let slope = toward.rotate(beckmann::visible_slope(self.length, self.wo.z, square));
                Vec3A::new(-slope.x, -slope.y, 1.0)
            }
        };
        normal * self.stretch
    }
}

/// Walter's rational fit, which Mitsuba's images have, from the squared tangential part of a stretched direction.
#[inline]
fn beckmann_g1(tangential: f32, cos: f32) -> f32 {
    if cos * cos >= 1.6 * 1.6 * tangential {
        return 1.0;
    }
    let sin = tangential.sqrt();
    cos * (3.535 * sin + 2.181 * cos) / (tangential + cos * (2.276 * sin + 2.577 * cos))
}
