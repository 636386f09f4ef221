//! A measured BRDF. Its tables are searched lane by lane.

use std::sync::Arc;

use crate::bsdf::lobes::{Evaluations, Glossy, Lobe, Profile, Variates, breadth};
pub use crate::bsdf::measured::{Measured, MeasuredError};
use crate::bsdf::model::{Model, Traits};
use crate::bsdf::shading::Shading;
use crate::simd::{Floats, Groups, Mask, Real, Simd, Vectors};

impl Model for Arc<Measured> {
    #[inline(always)]
    fn lobes<'a, S: Simd>(at: &mut Shading<&'a Self, S>) -> impl Lobe<S> + use<'a, S> {
        let (wo, alpha) = (at.view.wo, at.number(|m| m.fit.alpha));
        let (mut albedo, mut share) = (wo, alpha);
        for (measured, lane) in at.materials.lanes(at.view.active) {
            let view = measured.fit.at(wo.z[lane]);
            albedo.set(lane, view.albedo);
            share[lane] = view.share;
        }
        let breadth = alpha.constant(1.0).lerp(breadth(alpha), share);
        Glossy::new(&at.view, Tabulated { tables: at.materials, wo, albedo, breadth }, [alpha; 2], share)
    }

    fn traits(&self) -> Traits {
        Traits { anisotropic: !self.table.is_isotropic(), ..Traits::OPAQUE }
    }

    fn roughness(&self) -> Option<f32> {
        None
    }

    fn set_roughness(&mut self, _: f32) {}

    fn specimens() -> Vec<(&'static str, Self)> {
        Vec::new()
    }
}

struct Tabulated<'a, S: Simd> {
    tables: Groups<&'a Arc<Measured>>,
    wo: Vectors<S>,
    albedo: Vectors<S>,
    breadth: Floats<S>,
}

impl<S: Simd> Lobe<S> for Tabulated<'_, S> {
    #[inline(always)]
    fn profile(&self) -> Profile<S> {
        Profile::opaque(Mask::splat(self.wo.simd(), false))
    }

    #[inline(always)]
    fn eval(&self, wi: Vectors<S>, active: Mask<S>) -> Evaluations<S> {
        let mut found = Evaluations::zero(wi.simd());
        for (measured, lane) in self.tables.lanes(active & wi.z.above(0.0)) {
            let evaluation = measured.table.eval(self.wo.get(lane), wi.get(lane));
            found.value.set(lane, evaluation.value);
            found.pdf[lane] = evaluation.pdf;
        }
        found
    }

    #[inline(always)]
    fn sample(&self, Variates { square: [u, v], .. }: Variates<S>, active: Mask<S>) -> Vectors<S> {
        let mut wi = Vectors::zero(active.simd());
        for (measured, lane) in self.tables.lanes(active) {
            wi.set(lane, measured.table.sample(self.wo.get(lane), [u[lane], v[lane]]));
        }
        wi.z.above(0.0).select(wi, 0.0)
    }

    #[inline(always)]
    fn albedo_and_breadth(&self) -> (Vectors<S>, Floats<S>) {
        (self.albedo, self.breadth)
    }
}
