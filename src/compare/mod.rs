//! Budgets, references, error metrics and bias tests.

pub mod check;
