//! Importance sampling experiments and estimators.
//!
//! An experiment is a struct of options whose `run(seed)` returns [`Findings`]; [`repeat`] checks its error bars.

mod anneal;
pub mod bridge;
mod exhibit;
mod findings;
mod hemisphere;
mod normal;
pub mod off_policy;
mod options;
pub mod rare;
mod rbm;
mod repeat;
mod snis;
mod tail;
mod target;
mod tuning;
mod variance;
mod weights;

pub use anneal::{Anneal, Problem};
pub use exhibit::{Exhibit, Mark, Series};
pub use findings::{Findings, MethodResult};
pub use hemisphere::PixelIntegral;
pub use options::InvalidOption;
pub use rbm::{PartitionFunction, Rbm, RbmError};
pub use repeat::{Record, Repeated, repeat};
pub use snis::Snis;
pub use tail::TailProbability;
pub use target::TargetError;
pub use variance::SecondMoment;
pub use weights::{WeightColumns, WeightedSamples};
