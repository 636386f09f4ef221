//! Budgets, references, error metrics and bias tests.
