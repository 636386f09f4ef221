//! Rough surfaces as distributions of tiny mirrors, with Smith's separable masking (Walter et al. 2007).
//!
//! Densities are written in the components of the half vector, never in 1 - cos², so that they stay accurate in `f32`
//! for the narrowest lobes.

use std::f32::consts::PI;

use glam::{Vec2, Vec3A, Vec3Swizzles};

use super::hemisphere::polar;
use super::lobes::breadth;
use super::{Texture, beckmann};

/// Below this alpha a surface is perfectly smooth.
pub(super) const MIN_ALPHA: f32 = 1e-4;
/// Far beyond any real surface, and small enough that squares stay finite.
const MAX_ALPHA: f32 = 1e4;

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
    #[inline]
    pub(super) fn at(&self, uv: Vec2, wo: Vec3A) -> Option<Microfacets> {
        let alpha = self.alpha.value(uv);
        let alpha = Vec2::new(alpha, self.alpha_v.as_ref().map_or(alpha, |alpha_v| alpha_v.value(uv)));
        (alpha.max_element() >= MIN_ALPHA).then(|| Microfacets::new(self.distribution, alpha, wo))
    }
}

/// A microfacet distribution seen from `wo`, which is above it.
#[derive(Clone, Copy, Debug)]
pub(super) struct Microfacets {
    pub wo: Vec3A,
    alpha: Vec2,
    distribution: Distribution,
    /// The length of the stretched `wo` for GGX, and of its tangential part for Beckmann.
    length: f32,
    /// The part of the lower spherical cap that can reflect above the surface. GGX only.
    bound: f32,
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
    #[inline]
    pub fn new(distribution: Distribution, alpha: Vec2, wo: Vec3A) -> Self {
        let alpha = alpha.clamp(Vec2::splat(MIN_ALPHA), Vec2::splat(MAX_ALPHA));
        let tangential = (wo.xy() * alpha).length_squared();
        match distribution {
            Distribution::Ggx => {
                let length = (tangential + wo.z * wo.z).sqrt();
                let masking = 0.5 / (wo.z + length);
                // Eto and Tokuyoshi 2023, equation 5.
                let a2 = alpha.min_element().min(1.0).powi(2);
                let s2 = (1.0 + (wo.x * wo.x + wo.y * wo.y).sqrt()).powi(2);
                let bound = (1.0 - a2) * s2 / (s2 + a2 * wo.z * wo.z);
                Self { wo, alpha, distribution, length, bound, masking, visible: masking }
            }
            Distribution::Beckmann => {
                let length = tangential.sqrt();
                let masking = 0.25 * beckmann_g1(tangential, wo.z) / wo.z;
                let visible = 0.25 / beckmann::projected_area(length, wo.z);
                Self { wo, alpha, distribution, length, bound: 1.0, masking, visible }
            }
        }
    }

    pub fn breadth(&self) -> f32 {
        breadth(self.alpha.min_element())
    }

    /// D, the area of microfacets per solid angle of normals, along `h` of any length.
    #[inline]
    pub fn density(&self, h: Vec3A) -> f32 {
        let (x, y, z2) = (h.x / self.alpha.x, h.y / self.alpha.y, h.z * h.z);
        let (slope2, length2, area) = (x * x + y * y, h.length_squared(), PI * self.alpha.x * self.alpha.y);
        match self.distribution {
            Distribution::Ggx => (length2 / (slope2 + z2)).powi(2) / area,
            Distribution::Beckmann if slope2 >= 40.0 * z2 => 0.0,
            Distribution::Beckmann => (-slope2 / z2).exp() * (length2 / z2).powi(2) / area,
        }
    }

    /// G1, the share of the facets facing `w` that it can see, from above or below.
    #[inline]
    pub fn shadowing(&self, w: Vec3A) -> f32 {
        let (tangential, cos) = ((w.xy() * self.alpha).length_squared(), w.z.abs());
        match self.distribution {
            Distribution::Ggx => 2.0 * cos / (cos + (tangential + cos * cos).sqrt()),
            Distribution::Beckmann => beckmann_g1(tangential, cos),
        }
    }

    /// The reflection toward a `wi` above the surface.
    #[inline]
    pub fn reflection(&self, wi: Vec3A) -> Reflection {
        let h = self.wo + wi;
        let density = self.density(h);
        let per_density = match self.distribution {
            Distribution::Ggx => 0.5 / (self.bound * self.wo.z + self.length),
            Distribution::Beckmann => self.visible,
        };
        let value = density * self.masking * self.shadowing(wi);
        Reflection { value, pdf: density * per_density, cos: 0.5 * h.length() }
    }

    /// Reflects about a visible normal. GGX leaves out most of the normals that would reflect into the surface.
    #[inline]
    pub fn sample_reflection(&self, square: [f32; 2]) -> Option<Vec3A> {
        let h = self.visible_normal_within(self.bound, square);
        let wi = h * (2.0 * self.wo.dot(h) / h.length_squared()) - self.wo;
        (wi.z > 0.0).then_some(wi)
    }

    /// Draws a unit normal in proportion to its area as seen from `wo`.
    #[inline]
    pub fn visible_normal(&self, square: [f32; 2]) -> Vec3A {
        self.visible_normal_within(1.0, square).normalize_or(Vec3A::Z)
    }

    #[inline]
    fn visible_normal_within(&self, bound: f32, square: [f32; 2]) -> Vec3A {
        let stretch = Vec3A::new(self.alpha.x, self.alpha.y, 1.0);
        let stretched = self.wo * stretch;
        let normal = match self.distribution {
            // At roughness 1 the reflected directions fill a spherical cap evenly (Dupuy and Benyoub 2023).
            Distribution::Ggx => {
                let wo = stretched / self.length;
                let drop = square[0] * (1.0 + bound * wo.z);
                wo + polar((drop * (2.0 - drop)).max(0.0).sqrt(), 1.0 - drop, square[1])
            }
            Distribution::Beckmann => {
                let toward = if self.length > 1e-15 { stretched.xy() / self.length } else { Vec2::X };
                let slope = toward.rotate(beckmann::visible_slope(self.length, self.wo.z, square));
                Vec3A::new(-slope.x, -slope.y, 1.0)
            }
        };
        normal * stretch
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
