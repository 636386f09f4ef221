//! The modified Phong model (Lafortune and Willems 1994).

use std::f32::consts::TAU;

use glam::Vec2;

use crate::bsdf::color::Rgb;
use crate::bsdf::hemisphere::polar;
use crate::bsdf::lobes::{
    Deltas, Evaluations, Glossy, Lobe, MIN_ALPHA, Matte, Profile, Sum, Variates, breadth, glossy_share, strength,
};
use crate::bsdf::model::{Model, Traits};
use crate::bsdf::shading::Shading;
use crate::bsdf::texture::Texture;
use crate::geometry::Frames;
use crate::simd::{Floats, Mask, Real, Simd, Vectors};

/// Above this exponent the lobe is a perfect mirror.
const MAX_EXPONENT: f32 = 2.0 / (MIN_ALPHA * MIN_ALPHA);

/// Mitsuba 0.6's `phong`: diffuse / π + specular (n + 2) / 2π cosⁿ of the angle to the mirror direction.
#[derive(Clone, Debug)]
pub struct Phong {
    /// The albedo of the matte term.
    pub diffuse: Texture,
    /// The albedo of the lobe, seen head on.
    pub specular: Texture,
    /// n: larger is shinier.
    pub exponent: Texture,
}

impl Default for Phong {
    fn default() -> Self {
        Self { diffuse: 0.5.into(), specular: 0.2.into(), exponent: 30.0.into() }
    }
}

impl Phong {
    /// The exponent 2 / roughness² - 2. Roughness 0 gives a perfect mirror.
    pub fn exponent_for(roughness: f32) -> f32 {
        (2.0 / (roughness * roughness) - 2.0).clamp(0.0, 2.0 * MAX_EXPONENT)
    }

    /// Scales both albedos to a sum of 0.99 if they sum to more than 1, as Mitsuba 0.6 does.
    #[must_use]
    pub fn conserving(self) -> Self {
        let most = (self.diffuse.max() + self.specular.max()).max_element();
        if most <= 1.0 {
            return self;
        }
        let factor = Rgb::splat(0.99 / most);
        Self { diffuse: self.diffuse.scaled(factor), specular: self.specular.scaled(factor), ..self }
    }
}

impl Model for Phong {
    #[inline(always)]
    fn lobes<'a, S: Simd>(at: &mut Shading<&'a Self, S>) -> impl Lobe<S> + use<'a, S> {
        let (diffuse, color) = (at.color(|m| &m.diffuse), at.color(|m| &m.specular));
        let (wo, exponent) = (at.view.wo, at.value(|m| &m.exponent).max(0.0));
        // The lobe's albedo is about the cosine of its axis, or its width if that is larger.
        let glossy = glossy_share(strength(color) * wo.z.max(0.5 / (exponent + 1.0).sqrt()), strength(diffuse));
        let lobe = CosinePower { axis: Vectors { z: wo.z, ..-wo }, color, exponent };
        let lobe = Glossy::new(&at.view, lobe, [(2.0 / (exponent + 2.0)).sqrt(); 2], exponent.constant(1.0));
        Sum::new(lobe, Matte::new(diffuse, move |_| diffuse), glossy)
    }

    fn traits(&self) -> Traits {
        Traits::OPAQUE
    }

    fn roughness(&self) -> Option<f32> {
        Some((2.0 / (self.exponent.value(Vec2::ZERO) + 2.0)).sqrt())
    }

    fn set_roughness(&mut self, value: f32) {
        self.exponent = Self::exponent_for(value).into();
    }

    fn specimens() -> Vec<(&'static str, Self)> {
        let white = |exponent: f32| Self { diffuse: 0.3.into(), specular: 0.7.into(), exponent: exponent.into() };
        vec![
            ("phong, n = 5", white(5.0)),
            ("phong, n = 1000000", white(1e6)),
            ("phong, mirror", white(Self::exponent_for(0.0))),
        ]
    }
}

struct CosinePower<S: Simd> {
    /// The mirror direction.
    axis: Vectors<S>,
    color: Vectors<S>,
    exponent: Floats<S>,
}

impl<S: Simd> Lobe<S> for CosinePower<S> {
    #[inline(always)]
    fn profile(&self) -> Profile<S> {
        Profile::opaque(self.exponent.above(MAX_EXPONENT))
    }

    #[inline(always)]
    fn eval(&self, wi: Vectors<S>, _: Mask<S>) -> Evaluations<S> {
        // 1 - cos from the chord, since the dot product rounds to 1 all over a narrow lobe.
        let (drop, n) = (0.5 * (wi - self.axis).length_squared(), self.exponent);
        let shape = (n * (-drop).ln_1p()).max(-80.0).exp() * (1.0 / TAU);
        let reached = wi.z.above(0.0) & drop.below(1.0) & (drop * n).below(40.0) & !n.above(MAX_EXPONENT);
        Evaluations { value: self.color * ((n + 2.0) * shape * wi.z), pdf: (n + 1.0) * shape }.only(reached)
    }

    #[inline(always)]
    fn sample(&self, Variates { square: [u, v], .. }: Variates<S>, _: Mask<S>) -> Vectors<S> {
        let drop = -((-u).ln_1p() / (self.exponent + 1.0)).exp_m1();
        let wi = Frames::around(self.axis).to_world(polar((drop * (2.0 - drop)).root(), 1.0 - drop, v));
        wi.z.above(0.0).select(wi, 0.0)
    }

    #[inline(always)]
    fn sample_delta(&self, _: Floats<S>) -> Deltas<S> {
        Deltas { wi: self.axis, weight: self.exponent.above(MAX_EXPONENT).select(self.color * self.axis.z, 0.0) }
    }

    #[inline(always)]
    fn albedo_and_breadth(&self) -> (Vectors<S>, Floats<S>) {
        (self.color * self.axis.z, breadth((0.5 / (self.exponent + 2.0)).sqrt()))
    }
}
