//! The path tracer.
//!
//! | File | Holds |
//! |---|---|
//! | `path` | the estimator: what happens where a ray arrives, and where it scatters |
//! | `strategy` | which directions are drawn, and how two techniques share a light |
//! | `candidates` | resampling of several light samples to one |
//! | `guiding` | learned distributions, mixed into both techniques |
//! | `roulette` | how many draws a vertex gets |
//! | `volume` | what media do to a ray between surfaces |
//! | `caustics` | what MIS keeps across thin glass, and what is left to paths from the lights |
//! | `reuse`, `links`, `branches` | how neighbouring pixels share the light that their paths find, the shadow rays between them, and what is kept for that |
//! | `log` | the draws that were made, for learning and for the inspector |
//! | `reference` | the textbook loop over those steps, one path at a time |
//! | `wavefront` | the same steps with every lane full; it knows no optics |

mod branches;
mod candidates;
mod caustics;
mod guiding;
mod links;
mod log;
mod path;
mod reference;
mod reuse;
#[cfg(test)]
mod reuse_tests;
mod roulette;
mod shadows;
mod sink;
mod starts;
mod state;
mod strategy;
#[cfg(test)]
mod tests;
mod tracer;
mod volume;
mod wave;
mod wavefront;

pub(super) use log::{Draw, NO_DRAW};
pub(super) use state::Segments;
pub(super) use tracer::Tracer;
pub(super) use wave::{WAVE_PATHS, Wave};
