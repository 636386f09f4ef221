//! `reweight estimate`: what all experiments share. Each one's options are in a file of their own.

mod anneal;
mod bridge;
mod hemisphere;
mod input;
mod off_policy;
mod rare;
mod rbm;
mod snis;
mod sweep;
mod table;
mod tail;
mod variance;
mod weights;

use std::error::Error;
use std::path::PathBuf;
use std::process::ExitCode;

use clap::{Args, Subcommand};

use super::guard::Guard;
use super::{Common, Outcome, output};
use crate::estimators::{Findings, repeat};
use crate::formula::Formula;
use crate::report::plot::Drawing;
use crate::report::{Study, StudyPoint};
use sweep::Sweep;

type Failure = Box<dyn Error + Send + Sync>;

/// Runs an experiment under a seed.
type Runner = Box<dyn Fn(u64) -> Result<Findings, Failure> + Sync>;

/// The options of one experiment.
trait Experiment {
    /// Reads the files and parses the formulas, once for all seeds.
    fn prepare(&self) -> Result<Runner, Failure>;

    /// The file that the samples come from, if they do. Another seed then gives the same results.
    fn file(&self) -> Option<&PathBuf> {
        None
    }

    /// Every file that it reads.
    fn inputs(&self) -> Vec<&PathBuf> {
        self.file().into_iter().collect()
    }

    /// The files that it writes itself.
    fn outputs(&self) -> Vec<&PathBuf> {
        Vec::new()
    }
}

#[derive(Subcommand)]
enum Experiments {
    Tail(tail::TailArgs),
    Variance(variance::VarianceArgs),
    Snis(snis::SnisArgs),
    Hemisphere(hemisphere::HemisphereArgs),
    Anneal(anneal::AnnealArgs),
    Rbm(rbm::RbmArgs),
    OffPolicy(off_policy::OffPolicyArgs),
    Weights(weights::WeightsArgs),
    Bridge(bridge::BridgeArgs),
    Rare(rare::RareArgs),
}

impl Experiments {
    fn named(&self) -> (&'static str, &dyn Experiment) {
        match self {
            Self::Tail(args) => ("tail", args),
            Self::Variance(args) => ("variance", args),
            Self::Snis(args) => ("snis", args),
            Self::Hemisphere(args) => ("hemisphere", args),
            Self::Anneal(args) => ("anneal", args),
            Self::Rbm(args) => ("rbm", args),
            Self::OffPolicy(args) => ("off-policy", args),
            Self::Weights(args) => ("weights", args),
            Self::Bridge(args) => ("bridge", args),
            Self::Rare(args) => ("rare", args),
        }
    }
}

/// Run an importance sampling experiment, and say how far to trust each method
#[derive(Args)]
#[command(
    args_override_self = true,
    subcommand_value_name = "EXPERIMENT",
    subcommand_help_heading = "Experiments",
    after_help = "Example:\n  reweight estimate tail --sweep shift=0:6:13 --plot shift.svg"
)]
pub(super) struct EstimateArgs {
    #[command(subcommand)]
    experiment: Experiments,
    #[command(flatten)]
    study: StudyArgs,
}

#[derive(Args)]
#[command(next_help_heading = "Options of every experiment")]
struct StudyArgs {
    /// Run at several values of a numeric option: NAME=a,b,c or NAME=from:to:count
    #[arg(long, global = true, value_name = "NAME=VALUES")]
    sweep: Vec<Sweep>,
    /// Run under R seeds, and report the observed bias, spread and coverage
    #[arg(long, global = true, value_name = "R", value_parser = count)]
    repeat: Option<u64>,
    /// Draw the experiment into an .svg or .png file
    #[arg(long, global = true, value_name = "FILE")]
    plot: Option<PathBuf>,
    /// Write the results as CSV
    #[arg(long, global = true, value_name = "FILE")]
    csv: Option<PathBuf>,
}

/// A whole number as people type large ones: 100000, 100_000 or 1e5.
fn count(text: &str) -> Result<u64, String> {
    let text = text.trim().replace('_', "");
    let whole = |number: &f64| number.fract() == 0.0 && (0.0..=u64::MAX as f64).contains(number);
    let count = text.parse().ok().or_else(|| text.parse().ok().filter(whole).map(|number: f64| number as u64));
    count.ok_or_else(|| "expected a whole number that is not negative, such as 100000 or 1e5".into())
}

/// Parses the value of `option`, which a mistake then names.
fn formula(option: &str, text: &str) -> Result<Formula, String> {
    text.parse().map_err(|error| format!("{option}: {error}"))
}

pub(super) fn run(args: &EstimateArgs, common: Common) -> Outcome {
    let StudyArgs { plot, csv, .. } = &args.study;
    plot.as_deref().map(Drawing::check_path).transpose()?;
    let (_, experiment) = args.experiment.named();
    let mut guard = Guard::default();
    guard.read(experiment.inputs())?;
    guard.write(plot.iter().chain(csv).chain(experiment.outputs()))?;
    let study = study(args, common.seed).map_err(|failure| failure as Box<dyn Error>)?;

    // Neither a closed pipe nor a failed write may lose the other's results.
    let printed = if common.json { output::json(&study.to_json()) } else { table::print(&study) };
    csv.as_deref().map(|path| study.write_csv(path)).transpose()?;
    plot.as_deref().map(|path| study.figure().draw().save(path)).transpose()?;
    printed?;
    Ok(ExitCode::SUCCESS)
}

fn study(args: &EstimateArgs, seed: u64) -> Result<Study, Failure> {
    let (name, experiment) = args.experiment.named();
    let point = |args: &EstimateArgs, seed, value| {
        let runs = args.study.repeat.unwrap_or(1);
        if runs == 0 {
            return Err("--repeat is 0, but it must be at least 1".into());
        }
        if runs > 1 && experiment.file().is_some() {
            return Err("--repeat draws new samples, and these come from a file; leave it out".into());
        }
        let runner = args.experiment.named().1.prepare()?;
        Ok::<_, Failure>(StudyPoint { value, runs: repeat(runs, seed, &*runner)? })
    };
    let (swept, points) = match &args.study.sweep[..] {
        [] => (None, vec![point(args, seed, f64::NAN)?]),
        [sweep] => {
            let points = sweep.settings(name)?.into_iter().map(|at| point(&at.args, at.seed, at.value));
            (Some(sweep.name.clone()), points.collect::<Result<_, _>>()?)
        }
        _ => return Err("--sweep takes one option at a time; run the command once for each value of the other".into()),
    };
    Ok(Study { experiment: name.into(), seed, swept, points })
}
