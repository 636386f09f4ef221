//! Lights at infinity.

use std::f32::consts::PI;

use glam::Vec3A;

use super::{Environment, LightSamples, Receivers};
use crate::bsdf::{Rgb, uniform_direction};
use crate::geometry::Frames;
use crate::simd::{Floats, Mask, Simd, Vectors};

#[derive(Debug)]
pub(crate) enum Distant {
    Sky(Rgb),
    Environment(Box<Environment>),
    Directional { toward: Vec3A, irradiance: Rgb },
}

impl Distant {
    /// The radiance from `wi`, and the density with which [`Distant::sample`] draws that direction.
    #[inline(always)]
    pub(super) fn eval<S: Simd>(
        &self,
        from: &Receivers<S>,
        wi: Vectors<S>,
        active: Mask<S>,
    ) -> (Vectors<S>, Floats<S>) {
        let simd = active.simd();
        match self {
            Self::Sky(radiance) => {
                let pdf = (!from.normal.dot(wi).below(0.0)).select(0.5 / PI / dome_depth(from), 0.0);
                (Vectors::splat(simd, *radiance), pdf)
            }
            Self::Environment(map) => map.eval(&wi, active),
            Self::Directional { .. } => (Vectors::zero(simd), Floats::splat(simd, 0.0)),
        }
    }

    #[inline(always)]
    pub(super) fn sample<S: Simd>(
        &self,
        from: &Receivers<S>,
        square: [Floats<S>; 2],
        active: Mask<S>,
    ) -> LightSamples<S> {
        let (simd, blank) = (active.simd(), LightSamples::failed(active.simd()));
        match *self {
            Self::Sky(radiance) => {
                let (frames, depth) =
                    (Frames::around((!from.normal.is_zero()).select(from.normal, Vec3A::Z)), dome_depth(from));
                let (wi, radiance) =
                    (frames.to_world(uniform_direction(square, depth)), Vectors::splat(simd, radiance));
                LightSamples { wi, radiance, chance: 0.5 / PI / depth, ..blank }
            }
            Self::Environment(ref map) => map.sample(&square, active),
            Self::Directional { toward, irradiance } => {
                let (wi, radiance) = (Vectors::splat(simd, toward), Vectors::splat(simd, irradiance));
                LightSamples { wi, radiance, chance: Floats::splat(simd, 1.0), discrete: active, ..blank }
            }
        }
    }

    /// Roughly what it brings to an open surface.
    pub(super) fn irradiance(&self) -> f32 {
        match self {
            Self::Sky(radiance) => radiance.abs().element_sum() / 3.0 * PI,
            Self::Environment(map) => map.irradiance,
            Self::Directional { irradiance, .. } => irradiance.abs().element_sum() / 6.0,
        }
    }
}

/// 1 where half of the sky counts, and 2 where all of it does.
#[inline(always)]
fn dome_depth<S: Simd>(from: &Receivers<S>) -> Floats<S> {
    from.normal.is_zero().select(Floats::splat(from.normal.simd(), 2.0), 1.0)
}
