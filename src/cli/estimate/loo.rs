//! `reweight estimate loo`.

use std::path::PathBuf;

use clap::Args;

use super::{Experiment, Failure, Inputs, Runner};
use crate::estimators::LeaveOneOut;

/// Leave-one-out cross-validation of a model, or of two, from posterior draws (PSIS-LOO)
#[derive(Args)]
#[command(after_help = "Example:\n  reweight estimate loo simple-*.csv --versus rich-*.csv --plot k.svg")]
pub(super) struct LooArgs {
    /// A CmdStan file or table of draws × observations for each chain, or a .npy of chains × draws × observations
    #[arg(required = true)]
    files: Vec<PathBuf>,
    /// The files of a second model, where they do not show that they are another's
    #[arg(long, value_name = "FILE", num_args = 1..)]
    versus: Vec<PathBuf>,
    /// The variable that holds the log likelihood of each observation
    #[arg(long, value_name = "NAME", default_value = "log_lik")]
    variable: String,
    /// Write each observation's elpd, p_loo and Pareto k as CSV
    #[arg(long, value_name = "FILE")]
    pointwise: Option<PathBuf>,
}

impl Experiment for LooArgs {
    fn prepare(&self, inputs: &Inputs) -> Result<Runner, Failure> {
        let models = inputs.once("FILE", || Ok(LeaveOneOut::open(&self.files, &self.versus, &self.variable)?))?;
        Ok(Box::new(move |_| Ok(models.estimate()?)))
    }

    fn samples(&self) -> Vec<PathBuf> {
        [&self.files[..], &self.versus].concat()
    }

    fn details(&self) -> Option<&PathBuf> {
        self.pointwise.as_ref()
    }
}
