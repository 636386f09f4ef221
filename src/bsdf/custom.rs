//! What users implement to bring their own reflection model or their own way to draw directions.
//!
//! Both work in a frame whose z axis is the normal on the viewer's side. `wo` points to the viewer.

use std::f32::consts::FRAC_1_PI;
use std::fmt::Debug;

use glam::Vec3A;

use super::hemisphere::cosine_direction;
use super::lobes::Lobes;
use super::{Evaluation, Rgb};
use crate::mc::{Proposal, Sample, Uniforms};

/// An opaque reflection model, for [`Material::Custom`](super::Material::Custom). The x axis runs along u.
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

/// A sampling strategy for any material. A function from `wo` to a [`Proposal`] over directions is one.
pub trait DirectionSampler: Send + Sync {
    /// Draws `wi`.
    fn sample(&self, wo: Vec3A, uniforms: &mut Uniforms) -> Option<Sample<Vec3A, f32>>;

    /// The density, per solid angle, with which `sample` draws `wi`.
    fn pdf(&self, wo: Vec3A, wi: Vec3A) -> f32;
}

impl<F, P> DirectionSampler for F
where
    F: Fn(Vec3A) -> P + Send + Sync,
    P: Proposal<Point = Vec3A, Density = f32, Source = Uniforms>,
{
    fn sample(&self, wo: Vec3A, uniforms: &mut Uniforms) -> Option<Sample<Vec3A, f32>> {
        self(wo).sample(uniforms)
    }

    fn pdf(&self, wo: Vec3A, wi: Vec3A) -> f32 {
        self(wo).pdf(&wi)
    }
}

#[derive(Clone, Copy, Debug)]
pub(super) struct CustomLobes<'a> {
    pub brdf: &'a dyn Brdf,
    pub wo: Vec3A,
}

impl Lobes for CustomLobes<'_> {
    fn eval(&self, wi: Vec3A) -> Evaluation {
        if wi.z <= 0.0 {
            return Evaluation::ZERO;
        }
        Evaluation { value: self.brdf.eval(self.wo, wi), pdf: self.brdf.pdf(self.wo, wi) }
    }

    fn sample(&self, uniforms: &mut Uniforms) -> Option<Vec3A> {
        // A direction that is not a number is passed on, so that it is reported rather than lost.
        self.brdf.sample(self.wo, uniforms).filter(|wi| wi.z > 0.0 || wi.is_nan())
    }

    fn albedo(&self) -> Rgb {
        Rgb::splat(0.5)
    }

    fn diffuse_share(&self) -> f32 {
        0.5
    }
}
