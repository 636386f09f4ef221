//! Paths from the lights: the same integral as the path tracer's, drawn from its other end.
//!
//! | File | Holds |
//! |---|---|
//! | `light_paths` | how the two kinds of path share the light that both can find |
//! | `targets` | what light paths are aimed at |
//! | `photons` | the light paths themselves, joined to the camera at every vertex |
//! | `state`, `wavefront` | what they carry, and the queues in which they wait between those steps |
//! | `bounces` | the directions in which they scatter |
//! | `splats` | which samples of which pixels their light goes to |
//! | `manifold` | what neither kind can find: a point's caustic, seen in a mirror or through glass |

mod bounces;
mod light_paths;
mod manifold;
mod photons;
mod splats;
mod state;
mod targets;
#[cfg(test)]
mod tests;
mod wavefront;

pub(super) use light_paths::{End, LightPaths, light_share, lobe};
pub(super) use manifold::Manifolds;
pub(super) use photons::{Landing, LightTracer, Splat};
pub(super) use splats::Splats;
