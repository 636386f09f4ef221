//! The list of lights at infinity.

use std::f32::consts::PI;

use super::directional::Directional;
use super::environment::Environment;
use super::sample::{LightSamples, Receivers};
use super::sky::Sky;
use super::sun::Sun;
use crate::simd::{Floats, Mask, Simd, Vectors};

#[derive(Debug)]
pub(crate) enum Distant {
    Sky(Sky),
    Environment(Box<Environment>),
    Directional(Directional),
    Sun(Sun),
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
        match self {
            Self::Sky(sky) => sky.eval(from, wi),
            Self::Environment(map) => map.eval(from, &wi, active),
            Self::Sun(sun) => sun.eval(wi),
            Self::Directional(_) => (Vectors::zero(wi.simd()), Floats::splat(wi.simd(), 0.0)),
        }
    }

    #[inline(always)]
    pub(super) fn sample<S: Simd>(
        &self,
        from: &Receivers<S>,
        square: [Floats<S>; 2],
        active: Mask<S>,
    ) -> LightSamples<S> {
        match self {
            Self::Sky(sky) => sky.sample(from, square),
            Self::Environment(map) => map.sample(from, &square, active),
            Self::Directional(sun) => sun.sample(active),
            Self::Sun(sun) => sun.sample(square),
        }
    }

    /// Whether no ray can hit it.
    pub(super) fn is_discrete(&self) -> bool {
        matches!(self, Self::Directional(_))
    }

    /// Roughly what it brings to an open surface.
    pub(super) fn irradiance(&self) -> f32 {
        match self {
            Self::Sky(sky) => sky.radiance.abs().element_sum() / 3.0 * PI,
            Self::Environment(map) => map.irradiance,
            Self::Directional(Directional { irradiance, .. }) | Self::Sun(Sun { irradiance, .. }) => {
                irradiance.abs().element_sum() / 6.0
            }
        }
    }
}
