//! The value of one policy from the logs of another.
//!
//! With ρₜ the product of the ratios target / behaviour up to step t, every estimator is a mean over episodes of
//! v̂₀ + Σₜ ρₜ·bₜ. They differ in the gains bₜ, and in whether ρₜ is divided by its mean over the episodes.

mod chain;
mod evaluate;
mod health;
mod log;
mod normalized;
#[cfg(test)]
mod tests;

pub use chain::ChainWalk;
pub use evaluate::OffPolicy;
pub use log::{LogColumns, PolicyLog};
