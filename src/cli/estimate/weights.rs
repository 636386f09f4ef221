//! `reweight estimate weights`.

use std::path::PathBuf;
use std::sync::OnceLock;

use clap::Args;

use super::input::read_once;
use super::{Experiment, Failure, Runner, count};
use crate::estimators::{WeightColumns, WeightedSamples};
use crate::mc::LogSum;
use crate::report::csv;

/// Estimates and diagnostics from your own importance weights
#[derive(Args)]
#[command(after_help = "Example:\n  reweight estimate weights draws.csv --column log_ratio --f-column theta")]
pub(super) struct WeightsArgs {
    /// A CSV, TSV, CmdStan or .npy file, or - for standard input
    file: PathBuf,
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
}

impl Experiment for WeightsArgs {
    fn prepare(&self) -> Result<Runner, Failure> {
        static SAMPLES: OnceLock<WeightedSamples> = OnceLock::new();
        let samples = read_once(&SAMPLES, || self.read_and_smooth())?;
        let group_size = self.group_size;
        Ok(Box::new(move |_| Ok(samples.estimate(group_size)?)))
    }

    fn file(&self) -> Option<&PathBuf> {
        Some(&self.file)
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
        let samples = WeightedSamples::open(&self.file, &columns)?;
        if let Some(path) = &self.smoothed {
            let (smoothed, f) = (samples.smoothed(), samples.f());
            let log_total = LogSum::of(smoothed.iter().copied());
            let rows = smoothed.iter().enumerate().map(|(row, &log)| {
                [log, (log - log_total).exp()].into_iter().chain(f.map(|f| f[row])).map(csv::Cell::from).collect()
            });
            csv::write(path, &["log_weight", "normalized_weight", "f"][..2 + usize::from(f.is_some())], rows)?;
        }
        Ok(samples)
    }
}
