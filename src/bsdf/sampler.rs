//! A user's own way to draw directions, in a frame whose z axis is the normal on the viewer's side.

use glam::Vec3A;

use crate::mc::{Proposal, Sample, Uniforms};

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
