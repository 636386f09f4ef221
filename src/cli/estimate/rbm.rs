//! `reweight estimate rbm`.

use std::path::PathBuf;

use clap::Args;

use super::{Experiment, Failure, Inputs, Runner, count};
use crate::estimators::{PartitionFunction, Rbm};
use crate::io::read_matrix;

/// The partition function and test likelihood of a binary restricted Boltzmann machine
#[derive(Args)]
#[command(allow_negative_numbers = true, after_help = "Example:\n  reweight estimate rbm --track --plot track.png")]
pub(super) struct RbmArgs {
    /// JSON with weights (a row for each visible unit), visible_bias and hidden_bias. Two models are compared; with
    /// none, one is trained
    #[arg(value_name = "MODEL", num_args = 0..=2)]
    models: Vec<PathBuf>,
    /// Test rows of 0 and 1, a column for each visible unit. With no model, the first 80% are trained on
    #[arg(long, value_name = "CSV")]
    data: Option<PathBuf>,
    /// Runs of annealed importance sampling
    #[arg(short = 'n', long = "samples", value_parser = count, default_value_t = PartitionFunction::default().n)]
    n: u64,
    /// Rungs of each run
    #[arg(long, value_name = "K", value_parser = count, default_value_t = PartitionFunction::default().rungs)]
    rungs: u64,
    /// Do not enumerate, even where a layer is small enough
    #[arg(long)]
    no_exact: bool,
    /// Follow log Z through training
    #[arg(long, conflicts_with = "models")]
    track: bool,
    /// Hidden units of the trained model
    #[arg(long, value_name = "H", conflicts_with = "models", default_value_t = PartitionFunction::default().hidden)]
    hidden: usize,
    /// Updates of the trained model
    #[arg(long, value_name = "N", conflicts_with = "models", default_value_t = PartitionFunction::default().steps)]
    steps: usize,
}

impl Experiment for RbmArgs {
    fn inputs(&self) -> Vec<PathBuf> {
        self.models.iter().chain(&self.data).cloned().collect()
    }

    fn prepare(&self, _: &Inputs) -> Result<Runner, Failure> {
        let Self { n, rungs, no_exact, track, hidden, steps, .. } = *self;
        let models = self.models.iter().map(|path| Rbm::open(path)).collect::<Result<_, _>>()?;
        let data = self.data.as_deref().map(read_matrix).transpose()?;
        let experiment = PartitionFunction { models, data, n, rungs, exact: !no_exact, track, hidden, steps };
        Ok(Box::new(move |seed| Ok(experiment.run(seed)?)))
    }
}
