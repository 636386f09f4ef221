//! Rough metals and plastics: microfacets over a matte base, which metals lack.

use std::f32::consts::FRAC_1_PI;

use super::facets::Facets;
use super::palette::{NONLINEAR, PLASTIC, Palette, Recipes};
use super::{Evaluations, Points};
use crate::bsdf::albedo_table::COSINES;
use crate::bsdf::{Rgb, cosine_direction};
use crate::simd::{Floats, Mask, Real, Simd, Uints, Vectors, outlined};

/// Its directions are in the shading frame.
pub(super) struct Glossy<'a, S: Simd> {
    palette: &'a Palette,
    material: Uints<S>,
    recipes: Recipes<S>,
    facets: Facets<S>,
    plastic: Mask<S>,
    specular: Vectors<S>,
    /// The matte colour, with every factor that does not depend on `wi`.
    base: Vectors<S>,
    /// The chance to draw the microfacets' lobe.
    share: Floats<S>,
}

impl<'a, S: Simd> Glossy<'a, S> {
    #[inline(always)]
    pub fn new(palette: &'a Palette, points: &Points<S>, wo: Vectors<S>) -> Self {
        let (material, recipes) = (points.material, palette.recipes(points.material));
        let (facets, plastic) = (Facets::new(&recipes, wo, true), recipes.flags.has(PLASTIC));
        let (specular, base, share) = (points.color, Vectors::zero(wo.simd()), wo.z.constant(1.0));
        let mut glossy = Self { palette, material, recipes, facets, plastic, specular, base, share };
        if plastic.any() {
            glossy.add_base(points.color);
        }
        glossy
    }

    /// As `Plastic::bsdf`.
    #[inline(always)]
    fn add_base(&mut self, color: Vectors<S>) {
        let (Recipes { flags, eta, tint, internal, .. }, entering) = (self.recipes, self.entering(self.facets.wo.z));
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
            if let Some(&[first, second]) =
                self.palette.entering.get(index[lane] as usize..).and_then(<[_]>::first_chunk)
            {
                (low[lane], high[lane]) = (first, second);
            }
        }
        (high - low).mul_add(place - node.to_floats(), low)
    }

    #[inline(never)]
    pub fn eval(&self, wi: &Vectors<S>) -> Evaluations<S> {
        outlined!(wi.simd(), {
            let (h, cos) = (self.facets.wo + *wi, wi.z);
            let [density, shadowing] = self.facets.density_and_shadowing(h, *wi);
            let color = self.specular.times(self.recipes.fresnel(0.5 * h.length_squared().sqrt()));
            let (mut value, mut pdf) =
                (color * (density * self.facets.masking * shadowing), density * self.facets.visible);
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
    pub fn sample(&self, [mut u, v]: [Floats<S>; 2], active: Mask<S>) -> Vectors<S> {
        let (wo, coat) = (self.facets.wo, u.chance(self.share));
        let h = self.facets.sample([u, v], active & coat);
        let reflected = h.mul_add(2.0 * wo.dot(h) / h.length_squared(), -wo);
        let wi = reflected.z.above(0.0).select(reflected, Rgb::ZERO);
        if self.plastic.any() { coat.select(wi, cosine_direction::<_, Vectors<S>>([u, v])) } else { wi }
    }
}
