//! Budgets, references, error metrics and bias tests.

pub(crate) mod accuracy;
mod bias;
mod blocks;
mod cache;
pub mod check;
mod comparison;
mod cost;
mod crop;
mod disc;
mod equal_error;
mod error;
pub(crate) mod flip;
mod inset;
mod inspection;
mod metrics;
mod plan;
mod ranking;
pub(crate) mod reference;
mod request;
mod run;
mod sweep;
#[cfg(test)]
mod testing;
mod trial;
mod watch;

pub use bias::{Bias, DEFAULT_TOLERANCE, Evidence};
pub use comparison::Comparison;
pub use crop::{Crop, ParseCropError};
pub(crate) use disc::CELLS;
pub use disc::Zoom;
pub use error::CompareError;
pub use flip::Range;
pub use inset::Inset;
pub use inspection::{InspectedDraw, InspectedStrategy, InspectedSurface, Inspection};
pub(crate) use metrics::relative_squared_error;
pub use metrics::{Difference, open_image};
pub use plan::Plan;
pub use ranking::Overall;
pub use reference::{Origin, Reference};
pub use request::{Loaded, Request};
pub use run::Milestone;
pub use sweep::{ParseSweepError, Sweep};
pub use trial::Trial;
pub use watch::Watch;
