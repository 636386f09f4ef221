//! The path loop, strategies, film and guiding.
//!
//! ```
//! use reweight::render::{Budget, Settings, Strategy, render};
//! use reweight::scene::{Description, Light, Scene};
//! let sky = Light::Sky { radiance: [0.5; 3].into() };
//! let scene = Scene::new(&Description { size: [8, 8], lights: vec![sky], ..Description::default() })?;
//! let picture = render(&scene, &Settings { strategy: Strategy::Lobe, ..Settings::default() }, Budget::Samples(16));
//! assert_eq!((picture.pixels[0].mean, picture.pixels[0].variance), ([0.5; 3], [0.0; 3]));
//! # Ok::<(), reweight::scene::BuildError>(())
//! ```

mod allotment;
mod bidirectional;
mod checkpoint;
mod error_bars;
mod exposure;
mod film;
mod integrator;
mod interleaving;
mod learn;
mod merge;
mod names;
mod options;
mod picture;
mod pilot;
mod pooling;
mod probe;
mod record;
mod renderer;
mod sequence;
mod settings;
mod shares;
mod state;
mod strategy;
mod technique;
#[cfg(test)]
mod tests;

pub use crate::light::LightChoice;
pub use checkpoint::Resumed;
pub use film::Faults;
pub use merge::{Merged, Unfinished, merge};
pub use names::UnknownName;
pub use options::{Distances, Heuristic, Options, Sampler, StrategyError};
pub use picture::{Picture, PixelEstimate};
pub use probe::{Probe, ProbedDraw};
pub use record::RenderFileError;
#[cfg(feature = "cli")]
pub(crate) use record::{ATTRIBUTE as RECORD_ATTRIBUTE, Record, seeds_of};
pub use renderer::{MissingLight, Progress, Renderer, render};
pub use settings::{Adaptation, Budget, Settings, Shard};
pub use state::Contents;
pub use strategy::{Strategy, Tuned};
