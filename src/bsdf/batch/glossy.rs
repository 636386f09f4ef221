//! Rough metals and plastics: the isotropic case of `microfacet`, over a matte base that metals lack.

use std::f32::consts::FRAC_1_PI;

use super::palette::{BECKMANN, NONLINEAR, PLASTIC, Palette, Recipes};
use super::{Evaluations, Points};
use crate::bsdf::albedo_table::COSINES;
use crate::bsdf::{Rgb, beckmann, cosine_direction, polar};
use crate::simd::{Floats, Mask, Real, Simd, Uints, Vectors, outlined};

/// All directions are in the shading frame.
pub(super) struct Glossy<'a, S: Simd> {
    palette: &'a Palette,
    material: Uints<S>,
    recipes: Recipes<S>,
    wo: Vectors<S>,
    beckmann: Mask<S>,
    plastic: Mask<S>,
    specular: Vectors<S>,
    /// The matte colour, with every factor that does not depend on `wi`.
    base: Vectors<S>,
    /// The chance to draw the microfacets' lobe.
    share: Floats<S>,
    /// The lengths of the stretched `wo`, and of its tangential part.
    length: Floats<S>,
    tangential: Floats<S>,
    /// The height of GGX's cap of reflections.
    cap: Floats<S>,
    /// G1(wo) / (4 cos θ), and the density of a reflection over D.
    masking: Floats<S>,
    visible: Floats<S>,
}

impl<'a, S: Simd> Glossy<'a, S> {
    #[inline(always)]
    pub fn new(palette: &'a Palette, points: &Points<S>, wo: Vectors<S>) -> Self {
        let (material, recipes) = (points.material, palette.recipes(points.material));
        let (beckmann, plastic) = (recipes.flags.has(BECKMANN), recipes.flags.has(PLASTIC));
        let (a2, sin) = (recipes.alpha.squared(), wo.x.mul_add(wo.x, wo.y * wo.y).sqrt());
        let (tangential, cos) = (recipes.alpha * sin, wo.z.max(1e-9));
        let length = tangential.mul_add(tangential, cos * cos).sqrt();
        let (bound, s2) = (a2.min(1.0), (1.0 + sin).squared());
        let cap = length + cos * (1.0 - bound) * s2 / (bound * cos).mul_add(cos, s2);
        let (mut masking, mut visible) = (0.5 / (cos + length), 0.5 / cap);
        if beckmann.any() {
            let area = Floats::from_lanes(beckmann, |lane| beckmann::projected_area(tangential[lane], cos[lane]));
            masking = beckmann.select(0.25 / cos * beckmann_g1(tangential, cos), masking);
            visible = beckmann.select(0.25 / area, visible);
        }
        let (specular, base, share) = (points.color, Vectors::zero(cos.simd()), cos.constant(1.0));
        let wo = Vectors { z: cos, ..wo };
        let mut glossy = Self {
            palette, material, recipes, wo, beckmann, plastic, specular, base, share, length, tangential, cap, masking, visible,
        };
        if plastic.any() {
            glossy.add_base(points.color);
        }
        glossy
    }

    /// As `Plastic::bsdf`.
    #[inline(always)]
    fn add_base(&mut self, color: Vectors<S>) {
        let (Recipes { flags, eta, tint, internal, .. }, entering) = (self.recipes, self.entering(self.wo.z));
        let (kept, scale) = (flags.has(NONLINEAR).select(color, Rgb::ONE) * internal, entering / eta.x.squared());
        let escapes = Vectors::new(
            scale / (1.0 - kept.x).max(1e-3),
            scale / (1.0 - kept.y).max(1e-3),
            scale / (1.0 - kept.z).max(1e-3),
        );
        self.base = self.plastic.select(color.times(escapes), Rgb::ZERO);
        self.specular = self.plastic.select(tint, self.specular);
        let coat = tint.abs().element_sum() * (1.0 - entering).max(0.01) * 2.0;
        let share = coat / (coat + self.base.abs().element_sum()).max(f32::MIN_POSITIVE);
        self.share = self.plastic.select(share, 1.0);
    }

    /// What the coat lets in at this cosine.
    #[inline(always)]
    fn entering(&self, cos: Floats<S>) -> Floats<S> {
        let place = cos.max(0.0).min(1.0) * (COSINES - 1) as f32;
        let node = place.to_uints().min(COSINES as u32 - 2);
        let (index, mut low, mut high) = (self.material * COSINES as u32 + node, place, place);
        for lane in self.plastic.lanes() {
            if let Some(&[first, second]) = self.palette.entering.get(index[lane] as usize..).and_then(<[_]>::first_chunk) {
                (low[lane], high[lane]) = (first, second);
            }
        }
        (high - low).mul_add(place - node.to_floats(), low)
    }

    #[inline(never)]
    pub fn eval(&self, wi: &Vectors<S>) -> Evaluations<S> {
        outlined!(wi.simd(), {
            let (h, alpha, cos) = (self.wo + *wi, self.recipes.alpha, wi.z);
            let (per_a2, across) = (1.0 / alpha.squared(), h.x.mul_add(h.x, h.y * h.y));
            let (squeezed, z2) = (across * per_a2, h.z.squared());
            let stretched = alpha.squared() * wi.x.mul_add(wi.x, wi.y * wi.y);
            let mut density = ((across + z2) / self.beckmann.select(z2, squeezed + z2)).squared() * (per_a2 * FRAC_1_PI);
            let mut shadowing = (cos + cos) / (cos + cos.mul_add(cos, stretched).sqrt());
            if self.beckmann.any() {
                let slope2 = squeezed / z2;
                let gaussian = slope2.below(40.0).select(density * (-slope2.min(40.0)).exp(), 0.0);
                density = self.beckmann.select(gaussian, density);
                shadowing = self.beckmann.select(beckmann_g1(stretched.sqrt(), cos), shadowing);
            }
            let color = self.specular.times(self.recipes.fresnel(0.5 * (across + z2).sqrt()));
            let (mut value, mut pdf) = (color * (density * self.masking * shadowing), density * self.visible);
            if self.plastic.any() {
                let matte = cos * FRAC_1_PI;
                value = self.base.mul_add(matte * self.entering(cos), value);
                pdf = self.share.mul_add(pdf, (1.0 - self.share) * matte);
            }
            let above = cos.above(0.0);
            Evaluations { value: above.select(value, Rgb::ZERO), pdf: above.select(pdf, 0.0) }
        })
    }

    #[inline(always)]
    pub fn sample(&self, &[mut u, v]: &[Floats<S>; 2]) -> Vectors<S> {
        let (alpha, wo, coat) = (self.recipes.alpha, self.wo, u.chance(self.share));
        let (drop, stretched) = (u * self.cap, Vectors::new(wo.x * alpha, wo.y * alpha, wo.z));
        let on_cap: Vectors<S> = polar((drop * (2.0 * self.length - drop)).abs().sqrt(), self.length - drop, v);
        let mut normal = stretched + on_cap;
        if (self.beckmann & coat).any() {
            let (mut along, mut across) = (u, u);
            for lane in (self.beckmann & coat).lanes() {
                let slope = beckmann::visible_slope(self.tangential[lane], wo.z[lane], [u[lane], v[lane]]);
                (along[lane], across[lane]) = (slope.x, slope.y);
            }
            let (tilted, scale) = (self.tangential.above(1e-15), 1.0 / self.tangential);
            let (x, y) = (tilted.select(stretched.x * scale, 1.0), tilted.select(stretched.y * scale, 0.0));
            let facet = Vectors::new(y * across - x * along, -(y * along + x * across), u.constant(1.0));
            normal = self.beckmann.select(facet, normal);
        }
        let h = Vectors::new(normal.x * alpha, normal.y * alpha, normal.z);
        let reflected = h.mul_add(2.0 * wo.dot(h) / h.length_squared(), -wo);
        let wi = reflected.z.above(0.0).select(reflected, Rgb::ZERO);
        if self.plastic.any() { coat.select(wi, cosine_direction::<_, Vectors<S>>([u, v])) } else { wi }
    }
}

/// Walter's rational fit, from the tangential part of a stretched direction.
#[inline(always)]
fn beckmann_g1<S: Simd>(sin: Floats<S>, cos: Floats<S>) -> Floats<S> {
    let fit = cos * (3.535 * sin + 2.181 * cos) / (sin * sin + cos * (2.276 * sin + 2.577 * cos));
    cos.below(1.6 * sin).select(fit, 1.0)
}
