//! The options that say how long to render.

use std::time::Duration;

use clap::Args;

use crate::render::{Budget, Sampler};

/// Beyond this a count is no longer exact in the arithmetic that schedules it.
const MOST_SPP: u64 = 1 << 48;

#[derive(Args, Clone, Copy, Debug)]
#[command(next_help_heading = "Budget")]
pub(super) struct BudgetArgs {
    /// Paths a pixel
    #[arg(long, value_name = "N", group = "budget", value_parser = clap::value_parser!(u64).range(1..=MOST_SPP))]
    pub spp: Option<u64>,
    /// How long to render, such as 2.5s, 3m or 1h
    #[arg(long, value_name = "TIME", group = "budget", value_parser = parse_time)]
    pub time: Option<Duration>,
    /// Render until the root of the relative MSE is this, such as 2%
    #[arg(long, value_name = "ERROR", group = "budget", value_parser = parse_error)]
    pub error: Option<f64>,
    /// Where random numbers come from: lattice, sobol or random [default: lattice, or that of a resumed render]
    #[arg(long, value_name = "NAME")]
    pub sampler: Option<Sampler>,
}

impl BudgetArgs {
    /// The budget, if one was given.
    pub fn budget(&self) -> Option<Budget> {
        self.spp.map(Budget::Samples).or(self.time.map(Budget::Time)).or(self.error.map(Budget::Error))
    }
}

/// A positive number and its unit.
fn quantity(text: &str) -> Option<(f64, String)> {
    let number = text.trim().trim_end_matches(|letter: char| letter.is_alphabetic() || letter == '%');
    let value = number.trim().parse().ok().filter(|value: &f64| *value > 0.0 && value.is_finite())?;
    Some((value, text.trim()[number.len()..].to_lowercase()))
}

pub(super) fn parse_time(text: &str) -> Result<Duration, &'static str> {
    let seconds = quantity(text).and_then(|(value, unit)| match unit.as_str() {
        "ms" => Some(value / 1000.0),
        "" | "s" | "sec" => Some(value),
        "m" | "min" => Some(value * 60.0),
        "h" => Some(value * 3600.0),
        "d" => Some(value * 86_400.0),
        _ => None,
    });
    seconds
        .and_then(|seconds| Duration::try_from_secs_f64(seconds).ok())
        .ok_or("give a positive time, such as 2.5s, 3m or 1h")
}

fn parse_error(text: &str) -> Result<f64, &'static str> {
    match quantity(text) {
        Some((value, unit)) if unit == "%" => Ok(value / 100.0),
        Some((value, unit)) if unit.is_empty() && value < 1.0 => Ok(value),
        _ => Err("give a positive percentage, such as 2%, or a fraction, such as 0.02"),
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn times_and_errors_are_read_as_people_type_them() {
        for (text, seconds) in [("2.5s", 2.5), ("3m", 180.0), ("1H", 3600.0), ("250 ms", 0.25), ("4", 4.0)] {
            assert_eq!(parse_time(text), Ok(Duration::from_secs_f64(seconds)));
        }
        assert_eq!((parse_error("2%"), parse_error("0.02")), (Ok(0.02), Ok(0.02)));
        assert!(["0s", "-1s", "nan", "infs", "1e99h", "3 weeks", ""].iter().all(|text| parse_time(text).is_err()));
        assert!(["2", "0%", "-2%", "%"].iter().all(|text| parse_error(text).is_err()));
    }
}
