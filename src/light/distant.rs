//! Lights at infinity.

use std::f32::consts::PI;

use glam::Vec3A;

use super::{Chance, Environment, LightSample, Receiver};
use crate::bsdf::{Rgb, UniformHemisphere};
use crate::geometry::Frame;
use crate::mc::{Proposal, Uniforms};

#[derive(Debug)]
pub(crate) enum Distant {
    Sky(Rgb),
    Environment(Box<Environment>),
    Directional { toward: Vec3A, irradiance: Rgb },
}

impl Distant {
    /// The radiance from `wi`, and the density with which [`Distant::sample`] draws that direction.
    #[inline(always)]
    pub(super) fn eval(&self, receiver: &Receiver, wi: Vec3A) -> (Rgb, f32) {
        match self {
            Self::Sky(radiance) => (*radiance, dome(receiver).pdf(&wi)),
            Self::Environment(map) => map.eval(wi),
            Self::Directional { .. } => (Rgb::ZERO, 0.0),
        }
    }

    #[inline(always)]
    pub(super) fn sample(&self, receiver: &Receiver, uniforms: &mut Uniforms) -> Option<LightSample> {
        let (wi, radiance, chance) = match self {
            Self::Sky(radiance) => {
                let drawn = dome(receiver).sample(uniforms)?;
                (drawn.x, *radiance, Chance::Density(drawn.pdf))
            }
            Self::Environment(map) => return Some(map.sample(uniforms.square)),
            Self::Directional { toward, irradiance } => (*toward, *irradiance, Chance::Discrete(1.0)),
        };
        Some(LightSample { wi, reach: f32::MAX, radiance, chance })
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

#[inline(always)]
fn dome(receiver: &Receiver) -> UniformHemisphere {
    let sphere = receiver.normal == Vec3A::ZERO;
    UniformHemisphere { frame: Frame::around(if sphere { Vec3A::Z } else { receiver.normal }), sphere }
}
