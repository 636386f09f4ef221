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
mod mixture;
mod parse;
mod script;
#[cfg(test)]
mod tests;
mod token;

use std::fmt;
use std::str::FromStr;

pub use error::{EvaluationError, ParseError};
use machine::Program;
pub(crate) use script::{Input, Output, Script};

/// How deep brackets, calls, signs and powers may nest. The length of a sum or of an argument list is free.
pub const MAX_NESTING: usize = 200;

/// The highest variable is `x100000`.
pub const MAX_DIMENSION: usize = 100_000;

/// A function of `x1`..`xD`, where `x` is another name for `x1`.
#[derive(Clone, Debug)]
pub struct Formula {
    text: String,
    program: Program,
    is_condition: bool,
}

impl Formula {
    /// The number of the highest variable, or 0 for a constant.
    pub fn dimension(&self) -> usize {
        self.program.dimension
    }

    /// Whether the whole is a comparison, or several joined by `&` or `|`, and so is only ever 0 or 1.
    pub fn is_condition(&self) -> bool {
        self.is_condition
    }

    /// Where this is the log of a mixture, up to `most` formulas that each keep one of its terms.
    pub(crate) fn components(&self, most: usize) -> Vec<Self> {
        let trees = parse::parse(&self.text, None).map_or(Vec::new(), |tree| mixture::components(&tree, most));
        trees.iter().map(|tree| Self { program: compile::compile(tree), ..self.clone() }).collect()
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
        let tree = parse::parse(text, None)?;
        Ok(Self { text: text.into(), program: compile::compile(&tree), is_condition: tree.is_condition() })
    }
}

impl fmt::Display for Formula {
    fn fmt(&self, out: &mut fmt::Formatter) -> fmt::Result {
        out.write_str(&self.text)
    }
}
