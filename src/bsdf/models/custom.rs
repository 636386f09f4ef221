//! A user's own reflection model, run lane by lane.

use std::f32::consts::FRAC_1_PI;
use std::fmt::Debug;
use std::sync::Arc;

use glam::Vec3A;

use crate::bsdf::color::Rgb;
use crate::bsdf::hemisphere::cosine_direction;
use crate::bsdf::lobes::{Evaluations, Lobe, Profile, Variates};
use crate::bsdf::model::{Model, Traits};
use crate::bsdf::shading::Shading;
use crate::mc::Uniforms;
use crate::simd::{Floats, Groups, Mask, Simd, Vectors};

/// An opaque reflection model, for [`Material::Custom`](super::Material::Custom).
///
/// It works in a frame whose z axis is the normal, and whose x axis runs along u. `wo` points to the viewer.
///
/// Override both `sample` and `pdf`, or neither to draw by the cosine.
pub trait Brdf: Debug + Send + Sync {
    /// The BRDF times the cosine `wi.z`. Both directions are above the surface.
    fn eval(&self, wo: Vec3A, wi: Vec3A) -> Rgb;

    /// Draws `wi`. `None`, or a direction below the surface, is a draw of weight zero.
    fn sample(&self, _wo: Vec3A, uniforms: &mut Uniforms) -> Option<Vec3A> {
        Some(cosine_direction(uniforms.square))
    }

    /// The density, per solid angle, with which `sample` draws `wi`.
    fn pdf(&self, _wo: Vec3A, wi: Vec3A) -> f32 {
        wi.z * FRAC_1_PI
    }
}

impl Model for Arc<dyn Brdf> {
    #[inline(always)]
    fn lobes<'a, S: Simd>(at: &mut Shading<&'a Self, S>) -> impl Lobe<S> + use<'a, S> {
        Custom { brdfs: at.materials, wo: at.view.wo }
    }

    fn traits(&self) -> Traits {
        Traits { anisotropic: true, ..Traits::OPAQUE }
    }

    fn roughness(&self) -> Option<f32> {
        None
    }

    fn set_roughness(&mut self, _: f32) {}

    fn specimens() -> Vec<(&'static str, Self)> {
        Vec::new()
    }
}

struct Custom<'a, S: Simd> {
    brdfs: Groups<&'a Arc<dyn Brdf>>,
    wo: Vectors<S>,
}

impl<S: Simd> Lobe<S> for Custom<'_, S> {
    #[inline(always)]
    fn profile(&self) -> Profile<S> {
        Profile { needs_choice: true, ..Profile::opaque(Mask::splat(self.wo.simd(), false)) }
    }

    #[inline(always)]
    fn eval(&self, wi: Vectors<S>, active: Mask<S>) -> Evaluations<S> {
        let mut found = Evaluations::zero(wi.simd());
        // A direction that is not a number is passed on, so that it is reported rather than lost.
        for (brdf, lane) in self.brdfs.lanes(active & !wi.z.below(f32::MIN_POSITIVE)) {
            found.value.set(lane, brdf.eval(self.wo.get(lane), wi.get(lane)));
            found.pdf[lane] = brdf.pdf(self.wo.get(lane), wi.get(lane));
        }
        found
    }

    #[inline(always)]
    fn sample(&self, variates: Variates<S>, active: Mask<S>) -> Vectors<S> {
        let mut wi = Vectors::zero(active.simd());
        for (brdf, lane) in self.brdfs.lanes(active) {
            wi.set(lane, brdf.sample(self.wo.get(lane), &mut variates.get(lane)).unwrap_or_default());
        }
        (!wi.z.below(f32::MIN_POSITIVE)).select(wi, 0.0)
    }

    #[inline(always)]
    fn albedo_and_breadth(&self) -> (Vectors<S>, Floats<S>) {
        let half = Floats::splat(self.wo.simd(), 0.5);
        ([half; 3].into(), half)
    }
}
