//! Importance sampling experiments and estimators.

pub mod bridge;
