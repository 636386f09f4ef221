//! `reweight estimate bridge`.

use std::path::PathBuf;

use clap::Args;

use super::{Experiment, Failure, Inputs, Runner};
use crate::estimators::{BridgeColumns, BridgeSamples};

/// log(Z1/Z0) from your own samples of two densities, by the optimal bridge (BAR)
#[derive(Args)]
#[command(after_help = "Example:\n  reweight estimate bridge samples.csv --plot overlap.svg")]
pub(super) struct BridgeArgs {
    /// A CSV, TSV, CmdStan or .npy file, or - for standard input; several are several chains
    #[arg(required = true)]
    files: Vec<PathBuf>,
    /// The density that each row was drawn from, 0 or 1 [default: source]
    #[arg(long, value_name = "NAME")]
    source_column: Option<String>,
    /// The unnormalized log density 0 [default: log_p0]
    #[arg(long, value_name = "NAME")]
    log_p0_column: Option<String>,
    /// The unnormalized log density 1 [default: log_p1]
    #[arg(long, value_name = "NAME")]
    log_p1_column: Option<String>,
    /// Take the rows as independent, even where their order looks like a Markov chain's
    #[arg(long)]
    independent: bool,
}

impl Experiment for BridgeArgs {
    fn prepare(&self, inputs: &Inputs) -> Result<Runner, Failure> {
        let columns = BridgeColumns {
            source: self.source_column.clone(),
            log_p0: self.log_p0_column.clone(),
            log_p1: self.log_p1_column.clone(),
        };
        let samples = inputs.once("FILE", || {
            let samples = BridgeSamples::open_chains(&self.files, &columns)?;
            Ok(if self.independent { samples.independent() } else { samples })
        })?;
        Ok(Box::new(move |_| Ok(samples.estimate())))
    }

    fn samples(&self) -> Vec<PathBuf> {
        self.files.clone()
    }
}
