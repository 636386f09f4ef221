//! Importance sampling experiments and estimators.
//!
//! An experiment is a struct of options whose `run(seed)` returns [`Findings`]; [`repeat`] checks its error bars.

pub mod bridge;
mod exhibit;
mod findings;
mod normal;
pub mod off_policy;
mod options;
pub mod rare;
mod repeat;
mod tail;
mod weights;

pub use exhibit::{Exhibit, Mark, Series};
pub use findings::{Findings, MethodResult};
pub use options::InvalidOption;
pub use repeat::{Record, Repeated, repeat};
pub use tail::TailProbability;
pub use weights::{WeightColumns, WeightedSamples};
