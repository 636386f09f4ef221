//! A reflection model written as formulas, run a batch an instruction.

use std::sync::Arc;

use glam::Vec2;

use crate::bsdf::hemisphere::Blind;
use crate::bsdf::lobes::{Evaluations, Glossy, Lobe, Profile, Variates, breadth};
use crate::bsdf::model::{Model, Traits};
use crate::bsdf::shading::Shading;
use crate::bsdf::texture::Texture;
use crate::bsdf::typed::{Columns, FormulaError, OWN, Sampling, UV_COLUMNS, compile};
use crate::formula::{Input, Script};
use crate::simd::{Floats, Groups, Mask, Real, Simd, Vectors};

/// An opaque reflection model written as formulas, for [`Material::Formula`](super::Material::Formula).
///
/// ```
/// use reweight::bsdf::{Material, TypedBrdf};
/// let matte = TypedBrdf::new("tint/pi * wi.z", None, vec![("tint".into(), 0.8.into())])?;
/// let material = Material::Formula(matte.into());
/// # Ok::<(), reweight::bsdf::FormulaError>(())
/// ```
#[derive(Clone, Debug)]
pub struct TypedBrdf {
    eval: Script,
    /// Without it, directions follow the cosine.
    sampling: Option<Sampling>,
    /// Each has three columns.
    parameters: Vec<Texture>,
    /// The place among them of the one called `alpha`.
    alpha: Option<usize>,
}

impl TypedBrdf {
    /// `eval` is the BRDF times the cosine, and `sampling` a `sample` and its `pdf`. To the formulas, a parameter that is
    /// grey all over is a number, and any other a vector. One called `alpha` makes the material a glossy lobe of that
    /// roughness, for which a strategy can draw.
    pub fn new(
        eval: &str,
        sampling: Option<[&str; 2]>,
        parameters: Vec<(String, Texture)>,
    ) -> Result<Self, FormulaError> {
        let input = |texture: &Texture, at| if texture.is_grey() { Input::Number(at) } else { Input::Vector(at) };
        let placed = parameters.iter().zip((OWN..).step_by(3));
        let own: Vec<_> = placed.map(|((name, texture), at)| (name.as_str(), input(texture, at))).collect();
        Ok(Self {
            eval: compile("eval", eval, &own)?,
            sampling: sampling.map(|texts| Sampling::new(texts, &own)).transpose()?,
            alpha: parameters.iter().position(|(name, texture)| name == "alpha" && texture.is_grey()),
            parameters: parameters.into_iter().map(|(_, texture)| texture).collect(),
        })
    }

    /// Whether it has a `sample` and a `pdf` of its own.
    pub fn has_sampler(&self) -> bool {
        self.sampling.is_some()
    }
}

impl Model for Arc<TypedBrdf> {
    #[inline(always)]
    fn lobes<'a, S: Simd>(at: &mut Shading<&'a Self, S>) -> impl Lobe<S> + use<'a, S> {
        let (simd, one) = (at.view.active.simd(), at.view.wo.z.constant(1.0));
        let (mut own, mut alpha) = (Vec::new(), one);
        for (brdf, lanes) in at.materials.iter() {
            let lanes = Mask::from_bits(simd, lanes);
            own.resize(own.len().max(3 * brdf.parameters.len()), one);
            for (texture, columns) in brdf.parameters.iter().zip(own.chunks_mut(3)) {
                let color = texture.colors(at.surfaces.uv_for(texture, lanes), lanes);
                let Vectors { x, y, z } = lanes.select(color, Vectors::at(columns, 0));
                columns.copy_from_slice(&[x, y, z]);
            }
            if let Some(index) = brdf.alpha {
                alpha = lanes.select(own[3 * index], alpha);
            }
        }
        let reads_uv = at.flag(|m| m.eval.reads(UV_COLUMNS) || m.sampling.as_ref().is_some_and(|own| own.needs_uv));
        let typed = Typed { brdfs: at.materials, wo: at.view.wo, uv: at.surfaces.coordinates(reads_uv), own, alpha };
        // The formula may hold a matte term too, which the cosine covers.
        Glossy::new(&at.view, typed, [alpha.max(1e-4); 2], at.number(|m| if m.alpha.is_some() { 0.875 } else { 0.0 }))
    }

    fn traits(&self) -> Traits {
        Traits { anisotropic: true, ..Traits::OPAQUE }
    }

    fn roughness(&self) -> Option<f32> {
        Some(self.parameters[self.alpha?].value(Vec2::ZERO))
    }

    fn set_roughness(&mut self, value: f32) {
        if let Some(index) = self.alpha {
            // A formula has no perfect mirror.
            Arc::make_mut(self).parameters[index] = value.max(1e-3).into();
        }
    }

    fn specimens() -> Vec<(&'static str, Self)> {
        let eval = "0.5 * (n + 2)/(2*pi) * (wo.z*wi.z)^(n/2) * wi.z";
        let sample = "z = (1 - u1)^(1/(n + 1)); r = sqrt(1 - z^2); vec(r*cos(2*pi*u2), r*sin(2*pi*u2), z)";
        let parameters = vec![("alpha".into(), 0.5.into()), ("n".into(), 3.0.into())];
        let minnaert = TypedBrdf::new(eval, Some([sample, "(n + 1)/(2*pi) * wi.z^n"]), parameters);
        minnaert.into_iter().map(|brdf| ("formula", Arc::new(brdf))).collect()
    }
}

struct Typed<'a, S: Simd> {
    brdfs: Groups<&'a Arc<TypedBrdf>>,
    wo: Vectors<S>,
    uv: [Floats<S>; 2],
    /// The columns of the parameters. Each lane holds those of its own material.
    own: Vec<Floats<S>>,
    alpha: Floats<S>,
}

impl<S: Simd> Lobe<S> for Typed<'_, S> {
    #[inline(always)]
    fn profile(&self) -> Profile<S> {
        let needs_choice =
            self.brdfs.iter().any(|(brdf, _)| brdf.sampling.as_ref().is_some_and(|own| own.needs_choice));
        Profile { needs_choice, ..Profile::opaque(Mask::splat(self.wo.simd(), false)) }
    }

    #[inline(always)]
    fn eval(&self, wi: Vectors<S>, _: Mask<S>) -> Evaluations<S> {
        let (columns, mut found) = (Columns::new(self.wo, self.uv).toward(wi), Evaluations::zero(wi.simd()));
        for (brdf, lanes) in self.brdfs.iter() {
            let pdf = match &brdf.sampling {
                Some(sampling) => sampling.pdf(&columns, &self.own),
                None => Blind::Cosine.pdf(wi.z, wi.z.constant(1.0)),
            };
            // A direction that is not a number is passed on, so that it is reported rather than lost.
            let lanes = Mask::from_bits(wi.simd(), lanes) & !wi.z.below(f32::MIN_POSITIVE);
            found.value = lanes.select(brdf.eval.run(&columns.0, &self.own), found.value);
            found.pdf = lanes.select(pdf, found.pdf);
        }
        found
    }

    #[inline(always)]
    fn sample(&self, variates: Variates<S>, active: Mask<S>) -> Vectors<S> {
        let columns = Columns::new(self.wo, self.uv).drawing(&variates);
        let mut wi: Vectors<S> = Blind::Cosine.sample(variates.square, self.wo.z.constant(1.0));
        for (brdf, lanes) in self.brdfs.iter().filter(|(_, lanes)| lanes & active.bits() != 0) {
            if let Some(sampling) = &brdf.sampling {
                wi = Mask::from_bits(active.simd(), lanes).select(sampling.sample(&columns, &self.own), wi);
            }
        }
        (!wi.z.below(f32::MIN_POSITIVE)).select(wi, 0.0)
    }

    #[inline(always)]
    fn albedo_and_breadth(&self) -> (Vectors<S>, Floats<S>) {
        ([self.alpha.constant(0.5); 3].into(), breadth(self.alpha))
    }
}
