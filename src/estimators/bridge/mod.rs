//! The ratio of two normalizers, from samples of both densities.

mod optimal;
mod samples;

pub use optimal::{OptimalBridge, optimal_bridge};
pub use samples::{BridgeColumns, BridgeSamples};
