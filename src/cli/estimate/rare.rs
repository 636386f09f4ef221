//! `reweight estimate rare`.

use clap::Args;

use super::{Experiment, Failure, Runner, count, formula};
use crate::estimators::RareEvent;

/// P(g ≤ 0) over standard normals, for a limit state g that you type
#[derive(Args)]
#[command(
    allow_negative_numbers = true,
    after_help = "Example:\n  reweight estimate rare --limit-state '12.5 - abs(x1*x2)' --plot regions.png"
)]
pub(super) struct RareArgs {
    /// g, a formula in x or x1..xD; failure is g ≤ 0 [default: a series system with four branches]
    #[arg(long, value_name = "F", allow_hyphen_values = true)]
    limit_state: Option<String>,
    /// The number of standard normals [default: the formula's highest variable]
    #[arg(long, value_name = "D")]
    dim: Option<usize>,
    /// The most calls of g for each method, its search and tuning included
    #[arg(long, short = 'n', alias = "samples", value_name = "N", value_parser = count)]
    #[arg(default_value_t = RareEvent::default().evaluations)]
    evaluations: u64,
    /// Run only these of crude, adaptive and subset
    #[arg(long, value_name = "NAMES", value_delimiter = ',')]
    method: Vec<String>,
    /// The exact probability, if you know it, for --repeat to check the intervals against
    #[arg(long, value_name = "P")]
    truth: Option<f64>,
}

impl Experiment for RareArgs {
    fn prepare(&self) -> Result<Runner, Failure> {
        let problem = match &self.limit_state {
            Some(text) => RareEvent::new(formula("--limit-state", text)?),
            None => RareEvent::default(),
        };
        let Self { dim: dimension, evaluations, truth, .. } = *self;
        let (methods, truth) = (self.method.clone(), truth.or(problem.truth));
        let experiment = RareEvent { dimension, evaluations, methods, truth, ..problem };
        Ok(Box::new(move |seed| Ok(experiment.run(seed)?)))
    }
}
