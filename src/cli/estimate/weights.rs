//! `reweight estimate weights`.

use std::path::PathBuf;

use clap::Args;

use super::{Experiment, Failure, Inputs, Runner, count};
use crate::estimators::{WeightColumns, WeightedSamples};
use crate::mc::LogSum;
use crate::report::csv;

/// Estimates and diagnostics from your own importance weights
#[derive(Args)]
#[command(after_help = "Example:\n  reweight estimate weights draws.csv --column log_ratio --f-column theta")]
pub(super) struct WeightsArgs {
    /// A CSV, TSV, CmdStan or .npy file, or - for standard input; several are several chains
    #[arg(required = true)]
    files: Vec<PathBuf>,
    /// The weights, by name or position: logs, unless the name is `weight` or `normalized_weight` [default: log_weight, else weight]
    #[arg(long, value_name = "NAME")]
    column: Option<String>,
    /// The values to average [default: f, if there is one]
    #[arg(long, value_name = "NAME")]
    f_column: Option<String>,
    /// Subtract this from the log weights: the proposal's log density, or a log likelihood to leave out
    #[arg(long, value_name = "NAME")]
    minus_column: Option<String>,
    /// The weights are plain, whatever the column is called
    #[arg(long, conflicts_with = "log")]
    plain: bool,
    /// The weights are logs, whatever the column is called
    #[arg(long)]
    log: bool,
    /// Add the IWAE bound on log Z, over groups of K consecutive rows
    #[arg(long, value_name = "K", value_parser = count)]
    group_size: Option<u64>,
    /// Write the Pareto-smoothed weights as CSV
    #[arg(long, value_name = "FILE")]
    smoothed: Option<PathBuf>,
    /// Take the rows as independent, even where their order looks like a Markov chain's
    #[arg(long)]
    independent: bool,
}

impl Experiment for WeightsArgs {
    fn prepare(&self, inputs: &Inputs) -> Result<Runner, Failure> {
        let samples = inputs.once("FILE", || self.read_and_smooth())?;
        let group_size = self.group_size;
        Ok(Box::new(move |_| Ok(samples.estimate(group_size)?)))
    }

    fn samples(&self) -> Vec<PathBuf> {
        self.files.clone()
    }

    fn outputs(&self) -> Vec<&PathBuf> {
        self.smoothed.iter().collect()
    }
}

impl WeightsArgs {
    fn read_and_smooth(&self) -> Result<WeightedSamples, Failure> {
        let columns = WeightColumns {
            weight: self.column.clone(),
            f: self.f_column.clone(),
            minus: self.minus_column.clone(),
            plain: (self.plain || self.log).then_some(self.plain),
        };
        let samples = WeightedSamples::open_chains(&self.files, &columns)?;
        if let Some(path) = &self.smoothed {
            let (smoothed, f) = (samples.smoothed(), samples.f());
            let log_total = LogSum::of(smoothed.iter().copied());
            let rows = smoothed.iter().enumerate().map(|(row, &log)| {
                [log, (log - log_total).exp()].into_iter().chain(f.map(|f| f[row])).map(csv::Cell::from).collect()
            });
            csv::write(path, &["log_weight", "normalized_weight", "f"][..2 + usize::from(f.is_some())], rows)?;
        }
        Ok(if self.independent { samples.independent() } else { samples })
    }
}
