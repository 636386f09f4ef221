//! A path tracer that shows what importance sampling buys, and a lab for the same f / pdf idea in statistics.
//!
//! | To | Start at |
//! |---|---|
//! | load or build a scene, and render it with error bars | [`scene::load`], [`render::render`] |
//! | test and compare a sampler or a BRDF of your own | [`mc::Proposal`], [`bsdf::Brdf`], [`compare`] |
//! | estimate from weights, policy logs or a density | [`estimators`], [`mc::Weighted`] |
//!
//! ```
//! use reweight::render::{Budget, Settings, render};
//! use reweight::scene::{Overrides, Scene, load};
//! let description = load("box".as_ref(), &Overrides { size: Some([32, 32]), ..Overrides::default() })?;
//! let picture = render(&Scene::new(&description)?, &Settings::default(), Budget::Error(0.1));
//! assert!(picture.rel_mse().sqrt() < 0.1);
//! # Ok::<(), Box<dyn std::error::Error>>(())
//! ```
//!
//! The default features `cli` and `viewer` add the command line and the window. The library needs neither.

pub mod bsdf;
#[cfg(feature = "cli")]
#[doc(hidden)]
pub mod cli;
pub mod compare;
pub mod estimators;
pub mod formula;
pub mod geometry;
pub mod io;
mod light;
pub mod mc;
pub mod medium;
pub mod render;
pub mod report;
pub mod scene;
mod simd;
#[cfg(feature = "viewer")]
pub mod viewer;

pub use glam;
