//! Emitters, environment maps and the choice among them.
//!
//! Densities are per solid angle at the receiver.

mod angles;
mod distant;
mod environment;
mod flat;
mod local;
mod patch;
mod sampler;
#[cfg(test)]
mod tests;
mod tree;

use glam::Vec3A;

use crate::bsdf::Rgb;
pub(crate) use distant::Distant;
pub(crate) use environment::Environment;
pub(crate) use local::{Glow, Local, Spot};
pub(crate) use sampler::{Coverage, LightSampler, Lights};

/// The point to be lit.
#[derive(Clone, Copy, Debug)]
pub(crate) struct Receiver {
    pub position: Vec3A,
    /// The side that light must come from, or zero if both count.
    pub normal: Vec3A,
}

/// How likely a light sample was.
#[derive(Clone, Copy, Debug, PartialEq)]
pub(crate) enum Chance {
    /// The density of a direction that a scattered ray could also take.
    Density(f32),
    /// The probability of a light that no ray can hit.
    Discrete(f32),
}

/// A direction toward a light.
#[derive(Clone, Copy, Debug)]
pub(crate) struct LightSample {
    pub wi: Vec3A,
    /// How far a shadow ray must be clear. It stops just short of the light.
    pub reach: f32,
    /// Radiance; for a light without extent, irradiance.
    pub radiance: Rgb,
    pub chance: Chance,
}

impl LightSample {
    /// The same sample, of a light that was picked with this probability.
    #[inline(always)]
    fn picked_with(self, probability: f32) -> Self {
        let chance = match self.chance {
            Chance::Density(pdf) => Chance::Density(pdf * probability),
            Chance::Discrete(mass) => Chance::Discrete(mass * probability),
        };
        Self { chance, ..self }
    }
}
