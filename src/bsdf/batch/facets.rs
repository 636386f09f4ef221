//! The isotropic case of `microfacet`. All directions are in the shading frame.

use std::f32::consts::FRAC_1_PI;

use super::palette::{BECKMANN, Recipes};
use crate::bsdf::{beckmann, polar};
use crate::simd::{Floats, Mask, Real, Simd, Vectors};

pub(super) struct Facets<S: Simd> {
    pub wo: Vectors<S>,
    alpha: Floats<S>,
    beckmann: Mask<S>,
    /// The lengths of the stretched `wo`, and of its tangential part.
    length: Floats<S>,
    tangential: Floats<S>,
    /// The height of the spherical cap that GGX draws from.
    cap: Floats<S>,
    /// G1(wo) / (4 cos θ).
    pub masking: Floats<S>,
    /// The density of the reflection about a drawn normal, over D.
    pub visible: Floats<S>,
}

impl<S: Simd> Facets<S> {
    /// If they only reflect, most normals that would reflect into the surface are not drawn.
    #[inline(always)]
    pub fn new(recipes: &Recipes<S>, wo: Vectors<S>, only_reflect: bool) -> Self {
        let (alpha, beckmann) = (recipes.alpha, recipes.flags.has(BECKMANN));
        let (sin, cos) = (wo.x.mul_add(wo.x, wo.y * wo.y).sqrt(), wo.z.max(1e-9));
        let tangential = alpha * sin;
        let length = tangential.mul_add(tangential, cos * cos).sqrt();
        let (a2, s2) = (alpha.squared().min(1.0), (1.0 + sin).squared());
        let cap = length + if only_reflect { cos * (1.0 - a2) * s2 / (a2 * cos).mul_add(cos, s2) } else { cos };
        let (mut masking, mut visible) = (0.5 / (cos + length), 0.5 / cap);
        if beckmann.any() {
            let area = Floats::from_lanes(beckmann, |lane| beckmann::projected_area(tangential[lane], cos[lane]));
            masking = beckmann.select(0.25 / cos * beckmann_g1(tangential, cos), masking);
            visible = beckmann.select(0.25 / area, visible);
        }
        Self { wo: Vectors { z: cos, ..wo }, alpha, beckmann, length, tangential, cap, masking, visible }
    }

    /// D along `h` of any length, and G1 of `wi` from above or below.
    #[inline(always)]
    pub fn density_and_shadowing(&self, h: Vectors<S>, wi: Vectors<S>) -> [Floats<S>; 2] {
        let (per_a2, across) = (1.0 / self.alpha.squared(), h.x.mul_add(h.x, h.y * h.y));
        let (squeezed, z2, cos) = (across * per_a2, h.z.squared(), wi.z.abs());
        let stretched = self.alpha.squared() * wi.x.mul_add(wi.x, wi.y * wi.y);
        let density = ((across + z2) / self.beckmann.select(z2, squeezed + z2)).squared() * (per_a2 * FRAC_1_PI);
        let shadowing = (cos + cos) / (cos + cos.mul_add(cos, stretched).sqrt());
        if !self.beckmann.any() {
            return [density, shadowing];
        }
        let slope2 = squeezed / z2;
        let gaussian = slope2.below(40.0).select(density * (-slope2.min(40.0)).exp(), 0.0);
        [self.beckmann.select(gaussian, density), self.beckmann.select(beckmann_g1(stretched.sqrt(), cos), shadowing)]
    }

    /// A visible normal, of any length.
    #[inline(always)]
    pub fn sample(&self, [u, v]: [Floats<S>; 2], active: Mask<S>) -> Vectors<S> {
        let (alpha, wo) = (self.alpha, self.wo);
        let (drop, stretched) = (u * self.cap, Vectors::new(wo.x * alpha, wo.y * alpha, wo.z));
        let on_cap: Vectors<S> = polar((drop * (2.0 * self.length - drop)).abs().sqrt(), self.length - drop, v);
        let mut normal = stretched + on_cap;
        if (self.beckmann & active).any() {
            let (mut along, mut across) = (u, u);
            for lane in (self.beckmann & active).lanes() {
                let slope = beckmann::visible_slope(self.tangential[lane], wo.z[lane], [u[lane], v[lane]]);
                (along[lane], across[lane]) = (slope.x, slope.y);
            }
            let (tilted, scale) = (self.tangential.above(1e-15), 1.0 / self.tangential);
            let (x, y) = (tilted.select(stretched.x * scale, 1.0), tilted.select(stretched.y * scale, 0.0));
            let facet = Vectors::new(y * across - x * along, -(y * along + x * across), u.constant(1.0));
            normal = self.beckmann.select(facet, normal);
        }
        Vectors::new(normal.x * alpha, normal.y * alpha, normal.z)
    }
}

/// Walter's rational fit, from the tangential part of a stretched direction.
#[inline(always)]
fn beckmann_g1<S: Simd>(sin: Floats<S>, cos: Floats<S>) -> Floats<S> {
    let fit = cos * (3.535 * sin + 2.181 * cos) / (sin * sin + cos * (2.276 * sin + 2.577 * cos));
    cos.below(1.6 * sin).select(fit, 1.0)
}
