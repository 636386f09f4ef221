//! Targets whose normalizer is known.

use std::str::FromStr;

use crate::estimators::normal::LOG_SQRT_TAU;
use crate::estimators::{Function, InvalidOption};
use crate::mc::LogSum;

/// A built-in target: a sum of bumps height · exp(-Σ (xᵢ - mean)² / (2 sd²)).
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub enum Problem {
    /// Narrow modes at -5 and 6, far from the start.
    #[default]
    TwoModes,
    /// exp(-x²/2 + x).
    Shifted,
    /// One narrow mode in six dimensions (Neal 2001).
    NealUnimodal,
    /// That and a narrower one, which has two thirds of the mass and is hard to find.
    NealBimodal,
}

impl Problem {
    const ALL: [Self; 4] = [Self::TwoModes, Self::Shifted, Self::NealUnimodal, Self::NealBimodal];

    /// Its name on the command line.
    pub fn name(self) -> &'static str {
        ["two-modes", "shifted", "neal-unimodal", "neal-bimodal"][self as usize]
    }

    /// The height, the mean and the sd of each mode.
    fn dimension_and_modes(self) -> (usize, Vec<[f64; 3]>) {
        match self {
            Self::TwoModes => (1, vec![[1.0, -5.0, 0.5], [2.0, 6.0, 0.5]]),
            Self::Shifted => (1, vec![[0.5_f64.exp(), 1.0, 1.0]]),
            Self::NealUnimodal => (6, vec![[1.0, 1.0, 0.1]]),
            Self::NealBimodal => (6, vec![[1.0, 1.0, 0.1], [128.0, -1.0, 0.05]]),
        }
    }

    /// The log of the target, as a user could have typed it.
    pub fn formula(self) -> Function {
        let (dimension, modes) = self.dimension_and_modes();
        let log_bump = |[height, mean, sd]: &[f64; 3]| {
            let squares: Vec<_> = (1..=dimension).map(|i| format!("(x{i} - ({mean}))^2")).collect();
            format!("log({height}) - ({}) / (2 * {sd}^2)", squares.join(" + "))
        };
        let bumps: Vec<_> = modes.iter().map(log_bump).collect();
        let text = if let [only] = &bumps[..] { only.clone() } else { format!("logsumexp({})", bumps.join(", ")) };
        text.parse().expect("the built-in formulas are well formed")
    }

    /// The exact log Z.
    pub fn log_z(self) -> f64 {
        let (dimension, modes) = self.dimension_and_modes();
        LogSum::of(modes.iter().map(|[height, _, sd]| height.ln() + dimension as f64 * (sd.ln() + LOG_SQRT_TAU)))
    }
}

impl FromStr for Problem {
    type Err = InvalidOption;

    fn from_str(text: &str) -> Result<Self, InvalidOption> {
        Self::ALL.into_iter().find(|problem| problem.name().eq_ignore_ascii_case(text.trim())).ok_or_else(|| {
            let expected = format!("one of {}", Self::ALL.map(Self::name).join(", "));
            InvalidOption { name: "--problem", value: text.into(), expected }
        })
    }
}
