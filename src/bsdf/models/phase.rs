//! Phase functions. As a model, one makes a point in a medium one more vertex of a path.

use std::f32::consts::PI;

use crate::bsdf::hemisphere::polar;
use crate::bsdf::lobes::{Evaluations, Lobe, Profile, Variates};
use crate::bsdf::model::{Model, Traits};
use crate::bsdf::shading::Shading;
use crate::geometry::Frames;
use crate::simd::{Floats, Mask, Real, Simd, Vectors};

/// Henyey and Greenstein's phase function, (1 - g²) / (4π (1 + g² - 2g cos θ)^1.5). The default is isotropic.
///
/// It belongs in a [`Medium`](crate::medium::Medium). It has no cosine factor, and scatters all the light that it gets.
#[derive(Clone, Copy, Debug, Default, PartialEq)]
pub struct Phase {
    /// The mean cosine of the deflection θ, between -1 and 1. Above 0, light goes mostly onward.
    pub g: f32,
}

impl Model for Phase {
    #[inline(always)]
    fn lobes<'a, S: Simd>(at: &mut Shading<&'a Self, S>) -> impl Lobe<S> + use<'a, S> {
        let g = at.number(|m| m.g);
        HenyeyGreenstein { peak: at.view.wo * -g.signum(), g: g.abs() }
    }

    fn traits(&self) -> Traits {
        Traits { transparent: true, volumetric: true, ..Traits::OPAQUE }
    }

    fn roughness(&self) -> Option<f32> {
        None
    }

    fn set_roughness(&mut self, _: f32) {}

    fn specimens() -> Vec<(&'static str, Self)> {
        vec![
            ("phase, isotropic", Self { g: 0.0 }),
            ("phase, Henyey-Greenstein 0.7", Self { g: 0.7 }),
            ("phase, Henyey-Greenstein 0.99", Self { g: 0.99 }),
            ("phase, Henyey-Greenstein -0.4", Self { g: -0.4 }),
        ]
    }
}

/// Both formulas are arranged so that nothing cancels as g nears 0 or 1.
struct HenyeyGreenstein<S: Simd> {
    peak: Vectors<S>,
    /// Not negative.
    g: Floats<S>,
}

impl<S: Simd> Lobe<S> for HenyeyGreenstein<S> {
    #[inline(always)]
    fn profile(&self) -> Profile<S> {
        let all = Mask::splat(self.g.simd(), true);
        Profile { transmits: all, ..Profile::opaque(!all) }
    }

    #[inline(always)]
    fn eval(&self, wi: Vectors<S>, _: Mask<S>) -> Evaluations<S> {
        let g = self.g;
        let base = g.mul_add((wi - self.peak).length_squared(), (1.0 - g).squared());
        let pdf = (1.0 - g) * (1.0 + g) / (base * base.sqrt() * (4.0 * PI));
        Evaluations { value: Vectors::new(pdf, pdf, pdf), pdf }.only(!wi.is_zero())
    }

    #[inline(always)]
    fn sample(&self, Variates { square: [u, v], .. }: Variates<S>, _: Mask<S>) -> Vectors<S> {
        let g = self.g;
        let s = (g + g).mul_add(1.0 - u, 1.0 - g);
        let drop = ((1.0 - g) / s).squared() * u * (1.0 + g + s);
        // Rounding must not add up over the thousands of bounces in a dense medium.
        Frames::around(self.peak).to_world(polar((drop * (2.0 - drop)).root(), 1.0 - drop, v)).normalize()
    }

    #[inline(always)]
    fn albedo_and_breadth(&self) -> (Vectors<S>, Floats<S>) {
        // No breadth, so that what is learned in a medium is kept apart from the matte walls around it.
        (Vectors::zero(self.g.simd()) + 1.0, self.g.constant(0.0))
    }
}
