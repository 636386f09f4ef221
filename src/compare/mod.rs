//! Budgets, references, error metrics and bias tests.

mod bias;
mod blocks;
pub mod check;
mod comparison;
mod crop;
mod disc;
mod flip;
mod inspection;
mod metrics;
mod reference;
#[cfg(test)]
mod testing;
mod trial;

pub use bias::{Bias, DEFAULT_TOLERANCE, Evidence};
pub use comparison::{CompareError, Comparison, Plan};
pub use crop::{Crop, ParseCropError};
pub(crate) use disc::CELLS;
pub use disc::Zoom;
pub use flip::Range;
pub use inspection::{InspectedDraw, InspectedStrategy, InspectedSurface, Inspection};
pub use metrics::Difference;
pub use reference::{Origin, Reference};
pub use trial::{Milestone, Trial, Understated};
