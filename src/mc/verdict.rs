//! How far to trust an estimate, why, and what to do about it.

use std::fmt::{self, Display};

/// Below this effective sample size a 95% interval covers far less than 95%.
const UNRELIABLE_ESS: f64 = 10.0;
/// Below this one it still covers a few percent too little.
const CAUTION_ESS: f64 = 30.0;
/// Above this tail shape no practical number of samples converges (Vehtari et al. 2024).
const UNRELIABLE_K: f64 = 0.7;
/// Above this one the variance is infinite, so a standard error understates the error.
const CAUTION_K: f64 = 0.5;

/// How far to trust an estimate. A worse verdict compares greater.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, PartialOrd, Ord)]
pub enum Verdict {
    /// No diagnostic objects.
    #[default]
    Ok,
    /// The estimate is usable, but its interval is probably too narrow.
    Caution,
    /// Neither the estimate nor its interval should be used.
    Unreliable,
}

impl Verdict {
    /// The verdict on an average that `ess` samples carry.
    pub fn of_ess(ess: f64) -> Self {
        Self::graded(ess >= CAUTION_ESS, ess >= UNRELIABLE_ESS)
    }

    /// The verdict on an average of terms whose tail has Pareto shape `k`.
    pub fn of_pareto_k(k: f64) -> Self {
        Self::graded(k < CAUTION_K, k <= UNRELIABLE_K)
    }

    /// `Ok` if `good`, else `Caution` if `usable`, else `Unreliable`.
    pub fn graded(good: bool, usable: bool) -> Self {
        match (good, usable) {
            (true, _) => Self::Ok,
            (false, true) => Self::Caution,
            (false, false) => Self::Unreliable,
        }
    }

    /// `ok`, `caution` or `unreliable`.
    pub fn name(self) -> &'static str {
        match self {
            Self::Ok => "ok",
            Self::Caution => "caution",
            Self::Unreliable => "unreliable",
        }
    }
}

/// What a diagnostic looked at.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Quantity {
    /// The terms w·f that are averaged.
    Terms,
    /// The weights w alone.
    Weights,
}

impl Display for Quantity {
    fn fmt(&self, out: &mut fmt::Formatter<'_>) -> fmt::Result {
        out.write_str(if *self == Self::Terms { "the terms w·f" } else { "the weights" })
    }
}

/// What is wrong with an estimate.
#[derive(Clone, Debug, PartialEq)]
#[non_exhaustive]
pub enum Cause {
    /// Every term is zero, which says "unknown", not "exactly 0".
    NoHits,
    /// The estimate or its error overflowed, or a sample was NaN.
    NotFinite,
    /// A few samples carry the whole sum.
    FewEffectiveSamples {
        /// Kish's effective sample size.
        ess: f64,
        /// Of what.
        of: Quantity,
    },
    /// The largest samples follow a heavy tail.
    HeavyTail {
        /// The fitted Pareto shape.
        k: f64,
        /// Of what.
        of: Quantity,
    },
    /// The proposal is known to have a lighter tail than the integrand allows, whatever the samples show.
    InfiniteVariance,
    /// Something that only one estimator checks, in its own words.
    Other(String),
}

impl Display for Cause {
    fn fmt(&self, out: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self {
            Self::NoHits => write!(out, "no sample hit the region that matters, so the value is unknown, not 0"),
            Self::NotFinite => write!(out, "the estimate or its standard error is not a finite number"),
            Self::FewEffectiveSamples { ess, of } => write!(out, "{of} have an effective sample size of only {ess:.1}"),
            Self::HeavyTail { k, of } => {
                write!(out, "{of} have a heavy tail (Pareto k = {k:.2}), so rare large ones decide the average")
            }
            Self::InfiniteVariance => {
                write!(out, "the proposal's tails are so light that the true variance is infinite")
            }
            Self::Other(text) => out.write_str(text),
        }
    }
}

/// One objection to an estimate. It prints as "cause; remedy".
#[derive(Clone, Debug, PartialEq)]
pub struct Reason {
    /// How grave it is.
    pub verdict: Verdict,
    /// What is wrong.
    pub cause: Cause,
    /// What to do about it.
    pub remedy: &'static str,
}

impl Display for Reason {
    fn fmt(&self, out: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(out, "{}; {}", self.cause, self.remedy)
    }
}
