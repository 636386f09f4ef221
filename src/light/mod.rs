//! Emitters, a file each, and the choice among them.
//!
//! Densities are per solid angle at the receiver.

mod aim;
mod area;
mod choice;
mod directional;
mod distant;
mod distribution;
mod emission;
mod environment;
mod flat;
mod highlights;
mod lamp;
mod luminaire;
mod patch;
mod point;
mod profile;
mod round;
mod sample;
mod sampler;
mod sky;
mod sun;
mod tiling;
mod tree;

pub(crate) use aim::{Aim, Ball};
pub use choice::LightChoice;
pub(crate) use directional::Directional;
pub(crate) use distant::Distant;
pub(crate) use emission::{Arrivals, Emitters};
pub(crate) use environment::Environment;
pub(crate) use highlights::Highlights;
pub(crate) use lamp::Lamp;
pub use luminaire::{Cone, Falloff, Luminaire, Slide};
pub(crate) use sample::{LightSamples, Receivers};
pub(crate) use sampler::{Coverage, LightSampler, Lights};
pub(crate) use sky::Sky;
pub(crate) use sun::Sun;
