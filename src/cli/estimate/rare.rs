//! `reweight estimate rare`.

use std::path::PathBuf;

use clap::Args;

use super::input::files;
use super::{Experiment, Failure, Inputs, Runner, count};
use crate::estimators::RareEvent;

/// P(g ≤ 0) over standard normals or named inputs, for a limit state g that you type
#[derive(Args)]
#[command(
    allow_negative_numbers = true,
    after_help = "Examples:\n  reweight estimate rare --limit-state '12.5 - abs(x1*x2)' --plot regions.png\n  \
                  reweight estimate rare --inputs 'r ~ lognormal(4, 0.1); s ~ gumbel(20, 3)' --limit-state 'r - s'"
)]
pub(super) struct RareArgs {
    /// g, a formula in x, x1..xD or the inputs, or @FILE; failure is g ≤ 0 [default: a series system with four branches]
    #[arg(long, value_name = "F", allow_hyphen_values = true)]
    limit_state: Option<String>,
    /// Names and distributions in place of standard normals, as in 'a ~ weibull(2, 30); b ~ normal(5, 1)', or @FILE
    #[arg(long, value_name = "VARIABLES", requires = "limit_state", conflicts_with = "dim")]
    inputs: Option<String>,
    /// The number of standard normals [default: the formula's highest variable]
    #[arg(long, value_name = "D")]
    dim: Option<usize>,
    /// The most calls of g for each method, its search and tuning included [default: 1e6; fewer for a costly g,
    /// more for a very rare event]
    #[arg(long, short = 'n', alias = "samples", value_name = "N", value_parser = count)]
    evaluations: Option<u64>,
    /// Run only these of crude, adaptive and subset
    #[arg(long, value_name = "NAMES", value_delimiter = ',')]
    method: Vec<String>,
    /// The exact probability, if you know it, for --repeat to check the intervals against
    #[arg(long, value_name = "P")]
    truth: Option<f64>,
}

impl Experiment for RareArgs {
    fn prepare(&self, inputs: &Inputs) -> Result<Runner, Failure> {
        let variables = self.inputs.as_deref().map(|text| inputs.variables("--inputs", text)).transpose()?;
        let problem = match &self.limit_state {
            Some(text) => RareEvent::new(inputs.function("--limit-state", text, variables.as_ref(), None)?),
            None => RareEvent::default(),
        };
        let Self { dim: dimension, evaluations, truth, .. } = *self;
        let (methods, truth) = (self.method.clone(), truth.or(problem.truth));
        let experiment = RareEvent { inputs: variables, dimension, evaluations, methods, truth, ..problem };
        Ok(Box::new(move |seed| Ok(experiment.run(seed)?)))
    }

    fn inputs(&self) -> Vec<PathBuf> {
        files([&self.limit_state, &self.inputs])
    }
}
