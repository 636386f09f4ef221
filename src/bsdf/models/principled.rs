//! Burley's principled BSDF (2012 and 2015), with the terms that Mitsuba 3 gives it.
//!
//! Its matte term ignores what the specular layer has reflected, so it gains energy at grazing angles.

use std::f32::consts::PI;
use std::sync::Arc;

use glam::Vec2;

use crate::bsdf::color::{LUMINANCE, Rgb};
use crate::bsdf::hemisphere::polar;
use crate::bsdf::lobes::fresnel::{self, schlick_weight};
use crate::bsdf::lobes::{
    Evaluations, Glossy, Lobe, Matte, Profile, Roughnesses, Split, Sum, Variates, boundary, glossy_share, reflect,
    strength,
};
use crate::bsdf::model::{Model, Traits};
use crate::bsdf::shading::Shading;
use crate::bsdf::texture::Texture;
use crate::simd::{Floats, Mask, Real, Simd, Vectors};

/// Mitsuba's `principled`, under its names and defaults. Every number but `eta` lies in [0, 1].
#[derive(Clone, Debug)]
pub struct Principled {
    /// The colour of the matte base, the metal or the glass.
    pub base_color: Texture,
    /// The square root of the GGX alpha. 0 is perfectly smooth.
    pub roughness: Texture,
    /// How much the lobe is stretched along u.
    pub anisotropic: Texture,
    /// The share of metal.
    pub metallic: Texture,
    /// The share of glass in what is not metal.
    pub spec_trans: Texture,
    /// How far the dielectric reflection takes on the base's hue.
    pub spec_tint: Texture,
    /// The strength of the cloth-like rim.
    pub sheen: Texture,
    /// How far the sheen takes on the base's hue.
    pub sheen_tint: Texture,
    /// The share of the flatter look that stands in for subsurface scattering.
    pub flatness: Texture,
    /// The strength of a second, colourless lobe.
    pub clearcoat: Texture,
    /// The smoothness of that lobe.
    pub clearcoat_gloss: Texture,
    /// The relative index of refraction.
    pub eta: f32,
}

impl Default for Principled {
    fn default() -> Self {
        Self {
            base_color: 0.5.into(),
            roughness: 0.5.into(),
            anisotropic: 0.0.into(),
            metallic: 0.0.into(),
            spec_trans: 0.0.into(),
            spec_tint: 0.0.into(),
            sheen: 0.0.into(),
            sheen_tint: 0.0.into(),
            flatness: 0.0.into(),
            clearcoat: 0.0.into(),
            clearcoat_gloss: 0.0.into(),
            eta: 1.5,
        }
    }
}

impl Principled {
    /// The `eta` that Burley's `specular` stands for.
    pub fn eta_for(specular: f32) -> f32 {
        2.0 / (1.0 - (0.08 * specular).sqrt()) - 1.0
    }
}

impl Model for Arc<Principled> {
    #[inline(always)]
    fn lobes<'a, S: Simd>(at: &mut Shading<&'a Self, S>) -> impl Lobe<S> + use<'a, S> {
        let (wo, front, eta) = (at.view.wo, at.view.front, at.number(|m| m.eta));
        let (metallic, spec_trans) = (at.fraction(|m| &m.metallic), at.fraction(|m| &m.spec_trans));
        let roughness = at.fraction(|m| &m.roughness);
        let color = at.color(|m| &m.base_color).max(Vectors::zero(wo.simd()));
        let hue = color.dot(LUMINANCE).above(0.0).select(color * (1.0 / color.dot(LUMINANCE)), 1.0);
        // From inside there is only the glass.
        let (glass, outside) = ((1.0 - metallic) * spec_trans, front.select(eta.constant(1.0), 0.0));
        let eta = (glass.above(0.0) & (eta - 1.0).abs().below(1e-3)).select(eta.constant(1.001), eta);
        let tinted = (1.0 - metallic) * at.fraction(|m| &m.spec_tint);
        let main = MainFresnel {
            head_on: color.mul_add(metallic, hue * (tinted * fresnel::head_on(eta))) * outside,
            grazing: (metallic + tinted) * outside,
            dielectric: front.select((1.0 - metallic - tinted).max(0.0), glass),
            glass: Vectors::new(color.x.sqrt(), color.y.sqrt(), color.z.sqrt()) * glass,
            eta: front.select(eta, 1.0 / eta),
        };
        let (alpha, aspect) = (roughness.squared(), (1.0 - 0.9 * at.fraction(|m| &m.anisotropic)).sqrt());
        let mut finish = Roughnesses::ggx([(alpha / aspect).max(1e-3), (alpha * aspect).max(1e-3)]);
        finish.rough = roughness.above(0.0);
        let specular = boundary(
            &at.view,
            finish,
            main.eta,
            !main.glass.is_zero(),
            #[inline(always)]
            move |cos| main.split(cos),
        );

        let matte = color * (outside * (1.0 - metallic) * (1.0 - spec_trans));
        let sheen_color = (hue - 1.0).mul_add(at.fraction(|m| &m.sheen_tint), 1.0);
        let sheen = sheen_color * (outside * (1.0 - metallic) * at.fraction(|m| &m.sheen));
        let base = base_lobe(wo, [matte, sheen], roughness, at.fraction(|m| &m.flatness));
        let weight = outside * 0.25 * at.fraction(|m| &m.clearcoat);
        let alpha = 0.1 - 0.099 * at.fraction(|m| &m.clearcoat_gloss);
        let clearcoat = Clearcoat { wo, weight, alpha2: alpha.squared(), eta: main.eta };
        // Half of GTR1's normals lie within the root of its alpha, as half of GGX's lie within alpha.
        let clearcoat = Glossy::new(&at.view, clearcoat, [alpha.sqrt(); 2], alpha.constant(1.0));

        let rim = schlick_weight(wo.z);
        let of_base = strength(sheen.mul_add(0.02 + 0.3 * rim, matte));
        let of_coat = 12.0 * weight * (0.04 + rim) * wo.z.squared();
        // Tilted facets reflect even where the mean surface reflects nothing.
        let of_main = strength(main.split(wo.z).total()) + 0.02 * roughness * (main.grazing + main.dielectric);
        let rest = Sum::new(clearcoat, base, glossy_share(of_coat, of_base));
        Sum::new(specular, rest, glossy_share(of_main, of_base + 2.0 * of_coat))
    }

    #[inline]
    fn traits(&self) -> Traits {
        let bare = self.clearcoat.is(0.0) && (self.metallic.is(1.0) || self.spec_trans.is(1.0) && self.sheen.is(0.0));
        Traits {
            transparent: !self.spec_trans.is(0.0),
            anisotropic: !self.anisotropic.is(0.0),
            specular: self.roughness.is(0.0) && bare,
            ..Traits::OPAQUE
        }
    }

    fn roughness(&self) -> Option<f32> {
        Some(self.roughness.value(Vec2::ZERO))
    }

    fn set_roughness(&mut self, value: f32) {
        Arc::make_mut(self).roughness = value.into();
    }

    fn specimens() -> Vec<(&'static str, Self)> {
        let plain = Principled { base_color: Rgb::new(0.9, 0.5, 0.1).into(), ..Principled::default() };
        let layered = Principled {
            metallic: 0.4.into(),
            anisotropic: 0.7.into(),
            spec_tint: 0.5.into(),
            flatness: 0.3.into(),
            sheen: 0.8.into(),
            sheen_tint: 0.5.into(),
            clearcoat: 1.0.into(),
            clearcoat_gloss: 0.8.into(),
            ..plain.clone()
        };
        let glass = Principled { spec_trans: 0.8.into(), metallic: 0.1.into(), ..plain.clone() };
        let smooth = Principled { spec_trans: 0.5.into(), roughness: 0.0.into(), ..plain.clone() };
        let names = ["principled", "principled, every layer", "principled, glass", "principled, smooth"];
        names.into_iter().zip([plain, layered, glass, smooth].map(Arc::new)).collect()
    }
}

/// Schlick's weight, taken on the denser side of the boundary.
#[inline(always)]
fn schlick<S: Simd>(cos: Floats<S>, eta: Floats<S>) -> Floats<S> {
    let denser = eta.above(1.0);
    schlick_weight(if (!denser).any() { denser.select(cos, fresnel::refracted_cos(cos, eta)) } else { cos })
}

/// Of the main lobe.
#[derive(Clone, Copy)]
struct MainFresnel<S: Simd> {
    /// The two ends of the Schlick terms, metal and tint together.
    head_on: Vectors<S>,
    grazing: Floats<S>,
    /// The weight of the exact Fresnel term.
    dielectric: Floats<S>,
    glass: Vectors<S>,
    eta: Floats<S>,
}

impl<S: Simd> MainFresnel<S> {
    #[inline(always)]
    fn split(&self, cos: Floats<S>) -> Split<S> {
        let (exact, rise) = (fresnel::dielectric(cos, self.eta), schlick(cos, self.eta));
        let reflected = self.head_on.mul_add(1.0 - rise, self.grazing * rise + self.dielectric * exact);
        Split { reflected, transmitted: self.glass * (1.0 - exact) }
    }
}

/// The matte base, with its sheen.
#[inline(always)]
pub(super) fn base_lobe<S: Simd>(
    wo: Vectors<S>,
    [matte, sheen]: [Vectors<S>; 2],
    roughness: Floats<S>,
    flatness: Floats<S>,
) -> impl Lobe<S> {
    Matte::new(
        matte,
        #[inline(always)]
        move |wi| {
            let cos = 0.5 * (wo + wi).length_squared().sqrt();
            matte.mul_add(base_shape([wo.z, wi.z, cos], roughness, flatness), sheen * (PI * schlick_weight(cos)))
        },
    )
}

/// The matte base with its retro-reflection. `cos` is that of half the angle between the directions.
#[inline(always)]
fn base_shape<S: Simd>([cos_o, cos_i, cos]: [Floats<S>; 3], roughness: Floats<S>, flatness: Floats<S>) -> Floats<S> {
    let (fi, fo, retro) = (schlick_weight(cos_i), schlick_weight(cos_o), 2.0 * roughness * cos * cos);
    let diffuse = (1.0 - 0.5 * fi) * (1.0 - 0.5 * fo) + retro * (fi + fo + fi * fo * (retro - 1.0));
    let rim = (1.0 + (0.5 * retro - 1.0) * fi) * (1.0 + (0.5 * retro - 1.0) * fo);
    diffuse.lerp(1.25 * (rim * (1.0 / (cos_i + cos_o) - 0.5) + 0.5), flatness)
}

/// The GTR1 distribution, shadowed as GGX of alpha 0.25.
struct Clearcoat<S: Simd> {
    wo: Vectors<S>,
    weight: Floats<S>,
    alpha2: Floats<S>,
    eta: Floats<S>,
}

impl<S: Simd> Lobe<S> for Clearcoat<S> {
    #[inline(always)]
    fn profile(&self) -> Profile<S> {
        Profile::opaque(Mask::splat(self.wo.simd(), false))
    }

    #[inline(always)]
    fn eval(&self, wi: Vectors<S>, active: Mask<S>) -> Evaluations<S> {
        let Self { wo, weight, alpha2, eta } = *self;
        if !(active & weight.above(0.0)).any() {
            return Evaluations::zero(wi.simd());
        }
        let cos = 0.5 * (wo + wi).length_squared().sqrt();
        let m = (wo + wi) * (0.5 / cos);
        let density = (alpha2 - 1.0) / (PI * alpha2.ln() * (m.x * m.x + m.y * m.y + alpha2 * m.z * m.z));
        let shadowing = 4.0 * wi.z * wo.z
            / ((wi.z + (0.0625 + 0.9375 * wi.z * wi.z).sqrt()) * (wo.z + (0.0625 + 0.9375 * wo.z * wo.z).sqrt()));
        let value = weight * (0.04 + 0.96 * schlick(cos, eta)) * density * shadowing * wi.z;
        Evaluations { value: [value; 3].into(), pdf: density * m.z / (4.0 * cos) }.only(wi.z.above(0.0))
    }

    #[inline(always)]
    fn sample(&self, Variates { square: [u, v], .. }: Variates<S>, _: Mask<S>) -> Vectors<S> {
        let sin2 = (self.alpha2 * (-u * self.alpha2.ln()).exp_m1() / (1.0 - self.alpha2)).min(1.0);
        let wi = reflect(self.wo, polar(sin2.root(), (1.0 - sin2).root(), v));
        wi.z.above(0.0).select(wi, 0.0)
    }

    #[inline(always)]
    fn albedo_and_breadth(&self) -> (Vectors<S>, Floats<S>) {
        ([0.04 * self.weight; 3].into(), self.weight.constant(0.0))
    }
}
