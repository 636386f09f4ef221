//! `reweight estimate bridge`.

use std::path::PathBuf;
use std::sync::OnceLock;

use clap::Args;

use super::input::read_once;
use super::{Experiment, Failure, Runner};
use crate::estimators::{BridgeColumns, BridgeSamples};

/// log(Z1/Z0) from your own samples of two densities, by the optimal bridge (BAR)
#[derive(Args)]
#[command(after_help = "Example:\n  reweight estimate bridge samples.csv --plot overlap.svg")]
pub(super) struct BridgeArgs {
    /// A CSV, TSV, CmdStan or .npy file, or - for standard input
    file: PathBuf,
    /// The density that each row was drawn from, 0 or 1 [default: source]
    #[arg(long, value_name = "NAME")]
    source_column: Option<String>,
    /// The unnormalized log density 0 [default: log_p0]
    #[arg(long, value_name = "NAME")]
    log_p0_column: Option<String>,
    /// The unnormalized log density 1 [default: log_p1]
    #[arg(long, value_name = "NAME")]
    log_p1_column: Option<String>,
}

impl Experiment for BridgeArgs {
    fn prepare(&self) -> Result<Runner, Failure> {
        static SAMPLES: OnceLock<BridgeSamples> = OnceLock::new();
        let columns = BridgeColumns {
            source: self.source_column.clone(),
            log_p0: self.log_p0_column.clone(),
            log_p1: self.log_p1_column.clone(),
        };
        let samples = read_once(&SAMPLES, || Ok(BridgeSamples::open(&self.file, &columns)?))?;
        Ok(Box::new(|_| Ok(samples.estimate())))
    }

    fn file(&self) -> Option<&PathBuf> {
        Some(&self.file)
    }
}
