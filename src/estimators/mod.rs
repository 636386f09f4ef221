//! Importance sampling experiments and estimators.
