//! Typed functions: their parser and evaluator.
