//! A user's own reflection model, run lane by lane.

use std::fmt::Debug;
use std::sync::Arc;

use glam::{Vec2, Vec3A};

use crate::bsdf::color::Rgb;
use crate::bsdf::hemisphere::Blind;
use crate::bsdf::lobes::{Evaluations, Lobe, Profile, Variates, View};
use crate::bsdf::model::{Model, Traits};
use crate::bsdf::shading::Shading;
use crate::mc::Uniforms;
use crate::simd::{Floats, Groups, Mask, Real, Simd, Vectors};

/// A scattering model, for [`Material::Custom`](super::Material::Custom).
///
/// It works in a frame whose z axis is the normal on the viewer's side, and whose x axis runs along u. `wo` points to
/// the viewer. Implement `eval`, and both `sample` and `pdf` or neither to draw by the cosine. Each has a twin that ends
/// in `_at`, to implement in its place if the model varies over the surface or from side to side.
///
/// ```
/// use reweight::bsdf::{Brdf, BrdfPoint, Rgb};
/// use reweight::glam::Vec3A;
/// /// Paper that lets more light through from left to right.
/// #[derive(Debug)]
/// struct Paper;
/// impl Brdf for Paper {
///     fn eval_at(&self, at: &BrdfPoint, wi: Vec3A) -> Rgb {
///         let share = if wi.z < 0.0 { 0.5 * at.uv.x } else { 0.4 };
///         Rgb::splat(share * wi.z.abs() / std::f32::consts::PI)
///     }
///     fn eta(&self) -> Option<f32> {
///         Some(1.0)
///     }
/// }
/// ```
pub trait Brdf: Debug + Send + Sync {
    /// The BSDF times |cos| of `wi`, which is above the surface unless the model [transmits](Brdf::eta).
    fn eval(&self, _wo: Vec3A, _wi: Vec3A) -> Rgb {
        Rgb::ZERO
    }

    /// Draws `wi`. `None`, or a direction below an opaque surface, is a draw of weight zero.
    fn sample(&self, _wo: Vec3A, uniforms: &mut Uniforms) -> Option<Vec3A> {
        Some(Blind::Cosine.sample(uniforms.square, 1.0 + f32::from(self.eta().is_some())))
    }

    /// The density, per solid angle, with which `sample` draws `wi`.
    fn pdf(&self, _wo: Vec3A, wi: Vec3A) -> f32 {
        Blind::Cosine.pdf(wi.z, 1.0 + f32::from(self.eta().is_some()))
    }

    /// [`Brdf::eval`] at a point.
    fn eval_at(&self, at: &BrdfPoint, wi: Vec3A) -> Rgb {
        self.eval(at.wo, wi)
    }

    /// [`Brdf::sample`] at a point.
    fn sample_at(&self, at: &BrdfPoint, uniforms: &mut Uniforms) -> Option<Vec3A> {
        self.sample(at.wo, uniforms)
    }

    /// [`Brdf::pdf`] at a point.
    fn pdf_at(&self, at: &BrdfPoint, wi: Vec3A) -> f32 {
        self.pdf(at.wo, wi)
    }

    /// If it transmits, the index of refraction behind its front over that before it: 1 for a thin sheet. It is then seen
    /// from both sides, and the radiance that it transmits must be divided by the square of [`BrdfPoint::eta`].
    fn eta(&self) -> Option<f32> {
        None
    }
}

/// Where a [`Brdf`] is seen, and from where.
#[derive(Clone, Copy, Debug)]
#[non_exhaustive]
pub struct BrdfPoint {
    /// The direction to the viewer, which is above the surface.
    pub wo: Vec3A,
    /// The texture coordinates.
    pub uv: Vec2,
    /// Whether the viewer is on the front side.
    pub front: bool,
    /// The index of refraction beyond the surface over that on the viewer's side.
    pub eta: f32,
}

impl Model for Arc<dyn Brdf> {
    #[inline(always)]
    fn lobes<'a, S: Simd>(at: &mut Shading<&'a Self, S>) -> impl Lobe<S> + use<'a, S> {
        let (view, eta) = (at.view, at.number(|m| m.eta().unwrap_or(1.0)));
        let (eta, transmits) = (view.front.select(eta, 1.0 / eta), at.flag(|m| m.eta().is_some()));
        Custom { brdfs: at.materials, view, uv: at.surfaces.coordinates(view.active), eta, transmits }
    }

    fn traits(&self) -> Traits {
        Traits { anisotropic: true, transparent: self.eta().is_some(), ..Traits::OPAQUE }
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
    view: View<S>,
    uv: [Floats<S>; 2],
    eta: Floats<S>,
    transmits: Mask<S>,
}

impl<S: Simd> Custom<'_, S> {
    #[inline(always)]
    fn point(&self, lane: usize) -> BrdfPoint {
        let uv = Vec2::new(self.uv[0][lane], self.uv[1][lane]);
        BrdfPoint { wo: self.view.wo.get(lane), uv, front: self.view.front.has(lane), eta: self.eta[lane] }
    }

    /// A direction that is not a number is let through, so that it is reported rather than lost.
    #[inline(always)]
    fn scatters(&self, wi: Vectors<S>) -> Mask<S> {
        !self.transmits.select(wi.z.abs(), wi.z).below(f32::MIN_POSITIVE)
    }
}

impl<S: Simd> Lobe<S> for Custom<'_, S> {
    #[inline(always)]
    fn profile(&self) -> Profile<S> {
        let opaque = Profile::opaque(Mask::splat(self.eta.simd(), false));
        Profile { needs_choice: true, transmits: self.transmits, eta: self.eta, ..opaque }
    }

    #[inline(always)]
    fn eval(&self, wi: Vectors<S>, active: Mask<S>) -> Evaluations<S> {
        let mut found = Evaluations::zero(wi.simd());
        for (brdf, lane) in self.brdfs.lanes(active & self.scatters(wi)) {
            found.value.set(lane, brdf.eval_at(&self.point(lane), wi.get(lane)));
            found.pdf[lane] = brdf.pdf_at(&self.point(lane), wi.get(lane));
        }
        found
    }

    #[inline(always)]
    fn sample(&self, variates: Variates<S>, active: Mask<S>) -> Vectors<S> {
        let mut wi = Vectors::zero(active.simd());
        for (brdf, lane) in self.brdfs.lanes(active) {
            wi.set(lane, brdf.sample_at(&self.point(lane), &mut variates.get(lane)).unwrap_or_default());
        }
        self.scatters(wi).select(wi, 0.0)
    }

    #[inline(always)]
    fn albedo_and_breadth(&self) -> (Vectors<S>, Floats<S>) {
        let half = self.eta.constant(0.5);
        ([half; 3].into(), half)
    }
}
