//! `reweight estimate snis`.

use std::path::PathBuf;

use clap::Args;

use super::input::files;
use super::{Experiment, Failure, Inputs, Runner, count};
use crate::estimators::Snis;

/// The mean of f under a density known up to a constant: plain, self-normalized and Pareto-smoothed
#[derive(Args)]
#[command(
    allow_negative_numbers = true,
    after_help = "Example:\n  reweight estimate snis --log-target '-x^4/4' --f 'x^2' --proposal 't(4, 0, 1)'"
)]
pub(super) struct SnisArgs {
    /// The log of the density, in x or x1..xD [default: -x^2/2 + x]
    #[arg(long, value_name = "FORMULA", allow_hyphen_values = true)]
    log_target: Option<String>,
    /// The function to average [default: x]
    #[arg(long, value_name = "FORMULA", allow_hyphen_values = true)]
    f: Option<String>,
    /// The number of variables [default: the highest in the formulas]
    #[arg(long, value_name = "D")]
    dim: Option<usize>,
    /// normal(mean, sd), t(df, location, scale), cauchy(location, scale), uniform(low, high), exponential(rate), a
    /// mixture such as '0.3*normal(-2, 1) + 0.7*normal(2, 1)', one for each variable with ; between, or fit
    /// [default: fit, or normal(0, 1) without --log-target]
    #[arg(long, value_name = "PROPOSAL")]
    proposal: Option<String>,
    /// Multiply the density by this [default: 1]
    #[arg(long, value_name = "C")]
    constant: Option<f64>,
    /// Samples [default: what --evaluations allows, or else 100000, and more for a poor fit]
    #[arg(short = 'n', long = "samples", value_parser = count)]
    n: Option<u64>,
    /// The most calls of the density, fitting included
    #[arg(long, value_name = "N", value_parser = count)]
    evaluations: Option<u64>,
    /// The exact mean of f, if you know it, for --repeat to check the intervals against
    #[arg(long, value_name = "MEAN")]
    truth: Option<f64>,
}

impl Experiment for SnisArgs {
    fn prepare(&self, inputs: &Inputs) -> Result<Runner, Failure> {
        let experiment = Snis {
            log_target: self
                .log_target
                .as_deref()
                .map(|text| inputs.function("--log-target", text, None, None))
                .transpose()?,
            f: self.f.as_deref().map(|text| inputs.function("--f", text, None, None)).transpose()?,
            dimension: self.dim,
            proposal: self.proposal.clone(),
            constant: self.constant,
            n: self.n,
            evaluations: self.evaluations,
            truth: self.truth,
        };
        Ok(Box::new(move |seed| Ok(experiment.run(seed)?)))
    }

    fn inputs(&self) -> Vec<PathBuf> {
        files([&self.log_target, &self.f])
    }
}
