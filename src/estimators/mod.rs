//! Importance sampling experiments and estimators.
//!
//! An experiment is a struct of options whose `run(seed)` returns [`Findings`]; [`repeat`] checks its error bars.

mod anneal;
mod bridge;
mod exhibit;
mod findings;
mod function;
mod hemisphere;
mod loo;
mod model;
mod normal;
mod off_policy;
mod options;
mod quantiles;
mod rare;
mod rbm;
mod repeat;
mod rows;
mod snis;
mod tail;
#[cfg(test)]
mod testing;
mod tuning;
mod variance;
mod vector;
mod weights;

pub use anneal::{Anneal, Problem};
pub use bridge::{BridgeColumns, BridgeSamples, OptimalBridge, optimal_bridge};
pub use exhibit::{Exhibit, Mark, Series};
pub use findings::{Findings, Listing, MethodResult};
pub use function::{Function, TargetError};
pub use hemisphere::{Contest, PixelIntegral};
pub use loo::{LeaveOneOut, LogLikelihoods};
pub use model::{ModelError, Variables};
pub use off_policy::{ChainWalk, LogColumns, OffPolicy, PolicyLog};
pub use options::InvalidOption;
pub use rare::RareEvent;
pub use rbm::{PartitionFunction, Rbm, RbmError};
pub use repeat::{Record, Repeated, repeat};
pub use snis::Snis;
pub use tail::TailProbability;
pub use variance::SecondMoment;
pub use weights::{WeightColumns, WeightedSamples};
