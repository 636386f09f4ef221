//! The ratio of two normalizers, from samples of both densities.

mod optimal;

pub use optimal::{OptimalBridge, optimal_bridge};
