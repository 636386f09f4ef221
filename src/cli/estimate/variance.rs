//! `reweight estimate variance`.

use clap::Args;

use super::{Experiment, Failure, Inputs, Runner, count};
use crate::estimators::SecondMoment;

/// The mean of x² under narrow and wide proposals, and on the way to the one with no variance
#[derive(Args)]
#[command(allow_negative_numbers = true, after_help = "Example:\n  reweight estimate variance --sweep scale=0.5:3:11")]
pub(super) struct VarianceArgs {
    /// The standard deviation of the normal proposal [default: 1.5, or 1 with --blend]
    #[arg(long, value_name = "SD")]
    scale: Option<f64>,
    /// The share of the optimal proposal that is mixed in, from 0 to 1
    #[arg(long, value_name = "SHARE")]
    blend: Option<f64>,
    /// Samples for each method
    #[arg(short = 'n', long = "samples", value_parser = count, default_value_t = SecondMoment::default().n)]
    n: u64,
}

impl Experiment for VarianceArgs {
    fn prepare(&self, _: &Inputs) -> Result<Runner, Failure> {
        let experiment = SecondMoment { scale: self.scale, blend: self.blend, n: self.n };
        Ok(Box::new(move |seed| Ok(experiment.run(seed)?)))
    }
}
