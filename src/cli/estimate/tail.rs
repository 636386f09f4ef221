//! `reweight estimate tail`.

use clap::Args;

use super::{Experiment, Failure, Inputs, Runner, count};
use crate::estimators::TailProbability;

/// P(X > t) for a standard normal X: plain sampling against a tilted proposal
#[derive(Args)]
#[command(allow_negative_numbers = true, after_help = "Example:\n  reweight estimate tail --threshold 30")]
pub(super) struct TailArgs {
    /// The threshold t
    #[arg(long, value_name = "T", default_value_t = TailProbability::default().threshold)]
    threshold: f64,
    /// The mean of the tilted proposal [default: the threshold]
    #[arg(long, value_name = "MEAN")]
    shift: Option<f64>,
    /// Its standard deviation
    #[arg(long, value_name = "SD", default_value_t = TailProbability::default().scale)]
    scale: f64,
    /// Samples for each method
    #[arg(short = 'n', long = "samples", value_parser = count, default_value_t = TailProbability::default().n)]
    n: u64,
    /// Run only these of crude, is and optimal
    #[arg(long, value_name = "NAMES", value_delimiter = ',')]
    method: Vec<String>,
}

impl Experiment for TailArgs {
    fn prepare(&self, _: &Inputs) -> Result<Runner, Failure> {
        let Self { threshold, shift, scale, n, .. } = *self;
        let experiment = TailProbability { threshold, shift, scale, n, methods: self.method.clone() };
        Ok(Box::new(move |seed| Ok(experiment.run(seed)?)))
    }
}
