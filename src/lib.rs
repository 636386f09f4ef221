//! A path tracer that shows what importance sampling buys, and a lab for the same f / pdf idea in statistics.

pub mod bsdf;
#[cfg(feature = "cli")]
#[doc(hidden)]
pub mod cli;
pub mod compare;
pub mod estimators;
pub mod formula;
pub mod geometry;
pub mod io;
pub mod light;
pub mod mc;
pub mod render;
pub mod report;
pub mod scene;
mod simd;
#[cfg(feature = "viewer")]
pub mod viewer;

pub use glam;
