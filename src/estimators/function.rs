//! The user's density, likelihood, limit state or integrand: a black box from a batch of points to their values.

use std::error::Error;
use std::fmt;
use std::str::FromStr;
use std::sync::Arc;
use std::sync::atomic::{AtomicU64, Ordering};

use super::InvalidOption;
use super::options::{require, require_within};
use crate::formula::{Formula, ParseError, coordinates, shorten};

/// The most variables of a density. Covariances take memory that grows as its square.
const MAX_DIMENSION: usize = 1000;

/// The nanoseconds that a point is taken to cost a caller's own code.
const USUAL_COST: f64 = 500.0;

/// An experiment on a user's function could not run.
#[derive(Clone, Debug, thiserror::Error)]
pub enum TargetError {
    /// An option is impossible.
    #[error(transparent)]
    Option(#[from] InvalidOption),
    /// A function is NaN at a point that matters.
    #[error(
        "`{function}` is NaN at {point}; look for the log or root of a negative number, 0/0, 0*inf or inf - inf, \
         and guard it as in if(x > 0, log(x), -inf)"
    )]
    NotANumber {
        /// The start of its text.
        function: String,
        /// The names and values of the coordinates.
        point: String,
    },
    /// A function is infinite at a point that has weight.
    #[error("`{function}` is infinite at {point}; rewrite it so that it cannot overflow or divide by 0 there")]
    Infinite {
        /// The start of its text.
        function: String,
        /// The names and values of the coordinates.
        point: String,
    },
    /// The caller's own code returned this error.
    #[error(transparent)]
    Failed(Arc<dyn Error + Send + Sync>),
    /// The search for the target's mass found none.
    #[error(
        "the density is 0 at all {0} points tried; state where its mass is with --prior and --log-likelihood, \
         or raise --evaluations"
    )]
    NoSupport(u64),
}

type Fill = dyn Fn(&[f64], usize, &mut [f64]) -> Result<(), TargetError> + Send + Sync;
type Describe = dyn Fn(&[f64]) -> String + Send + Sync;

/// A function of a point: a formula, or the caller's own code. Experiments see only its values.
///
/// ```
/// use reweight::estimators::{Anneal, Function};
/// let log_target = Function::from_batches("my density", 2, |points, values| {
///     for (x, value) in points.chunks(2).zip(values) {
///         *value = -x[0].abs() - x[1].abs();
///     }
///     Ok(())
/// });
/// let findings = Anneal { evaluations: Some(50_000), ..Anneal::new(log_target) }.run(0)?;
/// assert!((findings.result(findings.best).unwrap().estimate.value - 4_f64.ln()).abs() < 0.02);
/// # Ok::<(), reweight::estimators::TargetError>(())
/// ```
#[derive(Clone)]
pub struct Function {
    pub(super) text: String,
    pub(super) dimension: usize,
    /// Roughly the nanoseconds of one value, from which default budgets follow.
    pub(super) cost: f64,
    pub(super) is_condition: bool,
    /// Takes the points, their dimension and room for the values. It may leave NaN there.
    pub(super) fill: Arc<Fill>,
    /// Shows a point in the user's own variables.
    pub(super) describe: Arc<Describe>,
}

impl Function {
    /// `fill(points, values)` gets points of `dimension` coordinates, one after another, and writes a value for each.
    ///
    /// It is called from several threads, mostly with hundreds of points. An error ends the run, and comes back as
    /// [`TargetError::Failed`]. Searches also ask far from the mass, where NaN counts as none.
    pub fn from_batches(
        name: &str,
        dimension: usize,
        fill: impl Fn(&[f64], &mut [f64]) -> Result<(), Box<dyn Error + Send + Sync>> + Send + Sync + 'static,
    ) -> Self {
        Self::new(name, dimension, USUAL_COST, move |points, given, values| {
            let done = if given == dimension {
                fill(points, values)
            } else {
                fill(&points.chunks(given).flat_map(|x| &x[..dimension]).copied().collect::<Vec<_>>(), values)
            };
            done.map_err(|error| TargetError::Failed(error.into()))
        })
    }

    pub(super) fn new(
        text: &str,
        dimension: usize,
        cost: f64,
        fill: impl Fn(&[f64], usize, &mut [f64]) -> Result<(), TargetError> + Send + Sync + 'static,
    ) -> Self {
        let describe = Arc::new(move |point: &[f64]| coordinates(&point[..dimension], &[]));
        Self { text: text.into(), dimension, cost, is_condition: false, fill: Arc::new(fill), describe }
    }

    /// The same with its values changed by `adjust`, which takes what `fill` does.
    pub(super) fn then(
        &self,
        adjust: impl Fn(&[f64], usize, &mut [f64]) -> Result<(), TargetError> + Send + Sync + 'static,
    ) -> Self {
        let first = self.fill.clone();
        let fill = move |points: &[f64], dimension, values: &mut [f64]| {
            first(points, dimension, values).and_then(|()| adjust(points, dimension, values))
        };
        Self { fill: Arc::new(fill), ..self.clone() }
    }

    /// The number of the highest variable that it reads.
    pub fn dimension(&self) -> usize {
        self.dimension
    }

    /// Fails if it reads a variable that points of this dimension lack.
    pub(super) fn check_dimension(&self, dimension: usize) -> Result<(), InvalidOption> {
        let expected = format_args!("at least {0}, since `{self}` uses x{0}", self.dimension);
        require(self.dimension <= dimension, "--dim", dimension, expected)
    }

    /// The values at `points`, which lie one after another. NaN stays among them.
    pub(super) fn values(&self, points: &[f64], dimension: usize) -> Result<Vec<f64>, TargetError> {
        crate::mc::interrupt::poll();
        let mut values = vec![0.0; points.len() / dimension];
        if !values.is_empty() {
            (self.fill)(points, dimension, &mut values)?;
        }
        Ok(values)
    }

    /// The error for a `value` that is NaN or infinite.
    pub(super) fn fault(&self, point: &[f64], value: f64) -> TargetError {
        let (function, point) = (self.to_string(), (self.describe)(point));
        if value.is_nan() {
            TargetError::NotANumber { function, point }
        } else {
            TargetError::Infinite { function, point }
        }
    }
}

impl From<Formula> for Function {
    fn from(formula: Formula) -> Self {
        let (text, is_condition) = (formula.to_string(), formula.is_condition());
        let function = Self::new(&text, formula.dimension(), formula.cost(), move |points, dimension, values| {
            formula.fill(points, dimension, values);
            Ok(())
        });
        Self { is_condition, ..function }
    }
}

impl FromStr for Function {
    type Err = ParseError;

    fn from_str(text: &str) -> Result<Self, ParseError> {
        text.parse::<Formula>().map(Self::from)
    }
}

/// The start of its text, on one line.
impl fmt::Display for Function {
    fn fmt(&self, out: &mut fmt::Formatter) -> fmt::Result {
        out.write_str(&shorten(&self.text))
    }
}

impl fmt::Debug for Function {
    fn fmt(&self, out: &mut fmt::Formatter) -> fmt::Result {
        write!(out, "Function({self})")
    }
}

/// The blind points beyond which more gain nothing: in few dimensions, these already leave no gap.
pub(super) fn gapless_points(dimension: usize) -> u64 {
    100_000 * dimension.pow(2) as u64
}

/// The log of an unnormalized density over `dimension` coordinates, with its evaluations counted against a budget.
#[derive(Clone, Copy, Debug)]
pub(super) struct Target<'a> {
    pub function: &'a Function,
    pub dimension: usize,
    spent: &'a AtomicU64,
    /// The count at which the budget ends. Those who spend keep to it themselves.
    end: u64,
}

impl<'a> Target<'a> {
    pub fn new(function: &'a Function, dimension: usize, spent: &'a AtomicU64) -> Self {
        Self { function, dimension, spent, end: u64::MAX }
    }

    /// Another density, on the same count and budget.
    pub fn of(self, function: &'a Function) -> Self {
        Self { function, ..self }
    }

    /// The same with at most `budget` evaluations from now on.
    pub fn within(self, budget: u64) -> Self {
        Self { end: self.spent() + self.left().min(budget), ..self }
    }

    pub fn spent(&self) -> u64 {
        self.spent.load(Ordering::Relaxed)
    }

    pub fn left(&self) -> u64 {
        self.end.saturating_sub(self.spent())
    }

    /// Fails if there are too many coordinates, or fewer than the function reads.
    pub fn check(&self) -> Result<(), InvalidOption> {
        require_within("--dim", self.dimension, 1, MAX_DIMENSION)?;
        self.function.check_dimension(self.dimension)
    }

    /// The function's own values, NaN included.
    pub fn values(&self, points: &[f64]) -> Result<Vec<f64>, TargetError> {
        self.spent.fetch_add((points.len() / self.dimension) as u64, Ordering::Relaxed);
        self.function.values(points, self.dimension)
    }

    /// Fails if the density is flat along the last coordinate, since it then has no normalizer.
    pub fn require_proper(&self) -> Result<(), InvalidOption> {
        let used = self.function.dimension;
        let expected = format_args!("a function of x{} too, or the integral is infinite", self.dimension);
        require(used > 0, "--log-target", self.function, "a function of x, or its integral is infinite")?;
        require(used == self.dimension, "--log-target", self.function, expected)
    }

    /// The log density at each of `points`. NaN and +inf are errors at the points whose index `matters`; the others
    /// have strayed where the function was never meant to go, and have no mass.
    pub fn evaluate(&self, points: &[f64], matters: impl Fn(usize) -> bool) -> Result<Vec<f64>, TargetError> {
        let mut logs = self.values(points)?;
        for (i, log) in logs.iter_mut().enumerate().filter(|(_, log)| log.is_nan() || **log == f64::INFINITY) {
            if matters(i) {
                return Err(self.function.fault(&points[i * self.dimension..][..self.dimension], *log));
            }
            *log = f64::NEG_INFINITY;
        }
        Ok(logs)
    }

    /// For searches, in which no value is an error.
    pub fn probe(&self, points: &[f64]) -> Result<Vec<f64>, TargetError> {
        self.evaluate(points, |_| false)
    }

    /// Minus the Hessian at `x`, in units of `steps`, by central differences over them.
    pub fn bends(&self, x: &[f64], steps: &[f64]) -> Result<Vec<Vec<f64>>, TargetError> {
        let mut points = x.to_vec();
        for (i, j, sign) in (0..x.len()).flat_map(|i| (0..=i).flat_map(move |j| [(i, j, -1.0), (i, j, 1.0)])) {
            let first = points.len();
            points.extend(x);
            [i, j].into_iter().for_each(|axis| points[first + axis] = x[axis] + sign * steps[axis]);
        }
        let heights = self.probe(&points)?;
        let bend = |i: usize, j: usize| 2.0 * heights[0] - heights[1 + i * (i + 1) + 2 * j..][..2].iter().sum::<f64>();
        let entry = |i, j| if i == j { bend(i, i) } else { 0.5 * (bend(i, j) - bend(i, i) - bend(j, j)) };
        Ok((0..x.len()).map(|i| (0..x.len()).map(|j| entry(i.max(j), i.min(j))).collect()).collect())
    }

    /// The evaluations that [`Target::bends`] takes.
    pub fn bends_cost(&self) -> u64 {
        (1 + self.dimension * (self.dimension + 1)) as u64
    }

    /// About how many points can be drawn, weighed and evaluated in `seconds`. It is counted, not timed.
    pub fn affordable(&self, seconds: f64) -> u64 {
        (seconds * 1e9 / (self.function.cost + 150.0 + 60.0 * self.dimension as f64)) as u64
    }

    /// The same for points that take next to no work to make, and are not weighed.
    pub fn probes(&self, seconds: f64) -> u64 {
        (seconds * 1e9 / (self.function.cost + 3.0 * self.dimension as f64)) as u64
    }
}
