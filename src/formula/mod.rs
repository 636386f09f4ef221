//! Typed functions: their parser and evaluator.
//!
//! ```
//! use reweight::formula::Formula;
//!
//! let mixture: Formula = "log(0.3*exp(-(x - 50)^2/2) + 0.7*exp(-(x + 50)^2/2))".parse()?;
//! // Both exponentials underflow at 0, but their logarithm does not.
//! assert!((mixture.at(&[0.0])? + 1250.0).abs() < 1e-9);
//!
//! let mut values = [0.0; 2];
//! "-x1^2 + x2".parse::<Formula>()?.evaluate(&[3.0, 1.0, 2.0, 0.0], 2, &mut values)?;
//! assert_eq!(values, [-8.0, -4.0]);
//! # Ok::<(), Box<dyn std::error::Error>>(())
//! ```

mod compile;
mod error;
mod functions;
mod machine;
mod parse;
mod script;
#[cfg(test)]
mod tests;
mod token;

use std::collections::HashSet;
use std::fmt;
use std::str::FromStr;

pub use error::{EvaluationError, ParseError};
pub(crate) use error::{coordinates, shorten};
use machine::Program;
pub use parse::{MAX_DIMENSION, MAX_NESTING};
pub(crate) use script::{Input, Output, Script};
use token::Kind;

/// A function of `x1`..`xD`, where `x` is another name for `x1`.
#[derive(Clone, Debug)]
pub struct Formula {
    text: String,
    program: Program,
    is_condition: bool,
}

impl Formula {
    /// Reads a formula whose variables are `names`, in that order. They hide constants of the same name.
    ///
    /// ```
    /// let margin = reweight::formula::Formula::with_names("strength - 2*Load", &["load", "strength"])?;
    /// assert_eq!(margin.at(&[3.0, 10.0])?, 4.0);
    /// # Ok::<(), Box<dyn std::error::Error>>(())
    /// ```
    pub fn with_names(text: &str, names: &[&str]) -> Result<Self, ParseError> {
        Self::read(text, Some(names))
    }

    fn read(text: &str, names: Option<&[&str]>) -> Result<Self, ParseError> {
        let tree = parse::parse(text, names)?;
        Ok(Self { text: text.into(), program: compile::compile(&tree), is_condition: tree.is_condition() })
    }

    /// The names in `text` that are not called as functions, each once.
    pub fn names_in(text: &str) -> Result<Vec<&str>, ParseError> {
        let (tokens, mut seen) = (token::tokenize(text)?, HashSet::new());
        let named = tokens.windows(2).filter(|pair| pair[0].kind == Kind::Name && pair[1].kind != Kind::Symbol("("));
        Ok(named.map(|pair| &text[pair[0].span.clone()]).filter(|name| seen.insert(*name)).collect())
    }

    /// The number of the highest variable, or 0 for a constant.
    pub fn dimension(&self) -> usize {
        self.program.dimension
    }

    /// Whether the whole is a comparison, or several joined by `&` or `|`, and so is only ever 0 or 1.
    pub fn is_condition(&self) -> bool {
        self.is_condition
    }

    /// Roughly the nanoseconds of one value, counted from the instructions so that it is the same on every machine.
    pub(crate) fn cost(&self) -> f64 {
        self.program.cost()
    }

    /// As [`Formula::evaluate`] where the dimension is known to suffice, but NaN stays in `values`.
    pub(crate) fn fill(&self, points: &[f64], dimension: usize, values: &mut [f64]) {
        self.program.run(points, dimension, values);
    }

    /// The sum over `rows` rows, where the variables are the coordinates of `point` and then the `columns`.
    pub(crate) fn sum_over(&self, point: &[f64], columns: &[Vec<f64>], rows: usize) -> f64 {
        self.program.sum_over(point, columns, rows)
    }

    /// Fails if the formula uses a variable that points of this dimension lack.
    pub fn check_dimension(&self, dimension: usize) -> Result<(), EvaluationError> {
        if self.dimension() > dimension {
            return Err(EvaluationError::Dimension { formula: self.text.clone(), needed: self.dimension(), dimension });
        }
        Ok(())
    }

    /// The value at one point. Infinities are values; NaN is an error.
    pub fn at(&self, point: &[f64]) -> Result<f64, EvaluationError> {
        let mut value = [0.0];
        self.evaluate(point, point.len(), &mut value)?;
        Ok(value[0])
    }

    /// Fills `values` from as many `points`, which lie one after another with `dimension` coordinates each.
    ///
    /// From 16 points up this is several times faster than [`Formula::at`], and gives the same bits.
    ///
    /// # Panics
    /// If `points` does not hold `dimension` coordinates for each value.
    pub fn evaluate(&self, points: &[f64], dimension: usize, values: &mut [f64]) -> Result<(), EvaluationError> {
        assert_eq!(points.len(), dimension * values.len(), "one point for each value");
        self.check_dimension(dimension)?;
        self.program.run(points, dimension, values);
        match values.iter().position(|value| value.is_nan()) {
            None => Ok(()),
            Some(index) => Err(EvaluationError::NotANumber {
                formula: self.text.clone(),
                point: points[index * dimension..][..self.dimension()].to_vec(),
            }),
        }
    }
}

impl FromStr for Formula {
    type Err = ParseError;

    fn from_str(text: &str) -> Result<Self, ParseError> {
        Self::read(text, None)
    }
}

impl fmt::Display for Formula {
    fn fmt(&self, out: &mut fmt::Formatter) -> fmt::Result {
        out.write_str(&self.text)
    }
}
