//! `reweight estimate`: what all experiments share. Each one's options are in a file of their own.

mod anneal;
mod bridge;
mod hemisphere;
mod input;
mod loo;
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
use std::time::Duration;

use clap::{Args, Subcommand};
use indicatif::{ProgressBar, ProgressFinish, ProgressStyle};

use super::guard::Guard;
use super::{Cli, Command, Common, Outcome, output, session};
use crate::estimators::{Findings, repeat};
use crate::report::{Study, StudyPoint};
use input::Inputs;
use sweep::Sweep;

type Failure = Box<dyn Error + Send + Sync>;

/// Runs an experiment under a seed.
type Runner = Box<dyn Fn(u64) -> Result<Findings, Failure> + Sync>;

/// The options of one experiment.
trait Experiment {
    /// Reads the files and parses the formulas, once for all seeds.
    fn prepare(&self, inputs: &Inputs) -> Result<Runner, Failure>;

    /// The files that the samples come from, if they do. Another seed then gives the same results.
    fn samples(&self) -> Vec<PathBuf> {
        Vec::new()
    }

    /// Every file that it reads.
    fn inputs(&self) -> Vec<PathBuf> {
        self.samples()
    }

    /// Where [`Findings::details`] go.
    fn details(&self) -> Option<&PathBuf> {
        None
    }

    /// Where [`Findings::draws`] go.
    fn draws(&self) -> Option<&PathBuf> {
        None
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
    Loo(loo::LooArgs),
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
            Self::Loo(args) => ("loo", args),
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
    /// Draw the experiment as .svg, .png or .pdf, or as an .html page with a slider for the sweep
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

/// Shows on a terminal that a long run is alive, and clears itself when it is dropped.
fn spinner(name: &str) -> ProgressBar {
    let style = ProgressStyle::with_template("{spinner} estimate {msg}, {elapsed}");
    let bar = ProgressBar::new_spinner().with_message(name.to_string()).with_finish(ProgressFinish::AndClear);
    let bar = bar.with_style(style.unwrap_or_else(|_| ProgressStyle::default_spinner()));
    bar.enable_steady_tick(Duration::from_millis(200));
    bar
}

pub(super) fn run(args: &EstimateArgs, common: Common) -> Outcome {
    let StudyArgs { plot, csv, .. } = &args.study;
    plot.as_deref().map(Study::check_path).transpose()?;
    let (name, experiment) = args.experiment.named();
    let listed = [experiment.details(), experiment.draws()];
    let mut guard = Guard::default();
    guard.read(experiment.inputs())?;
    guard.write(plot.iter().chain(csv).chain(experiment.outputs()).chain(listed.into_iter().flatten()))?;
    if !args.study.sweep.is_empty() && experiment.draws().is_some() {
        return Err("--draws takes the draws of one run; leave out --sweep".into());
    }
    let spinner = spinner(name);
    let study = study(args, common.seed).map_err(|failure| failure as Box<dyn Error>)?;
    drop(spinner);

    // Neither a closed pipe nor a failed write may lose the other's results.
    let printed = output::results(common, || study.to_json(), || table::print(&study));
    csv.as_deref().map(|path| study.write_csv(path)).transpose()?;
    let findings = &study.points[0].runs.first;
    for (path, listing) in listed.into_iter().zip([&findings.details, &findings.draws]) {
        path.zip(listing.as_ref()).map(|(path, listing)| Study::write_listing(listing, path)).transpose()?;
    }
    plot.as_deref().map(|path| study.save(path)).transpose()?;
    session::offer_figure(move |path| study.save(path));
    printed?;
    Ok(ExitCode::SUCCESS)
}

fn study(args: &EstimateArgs, seed: u64) -> Result<Study, Failure> {
    let (name, experiment) = args.experiment.named();
    let inputs = Inputs::default();
    let point = |args: &EstimateArgs, seed, value| {
        let runs = args.study.repeat.unwrap_or(1);
        if runs == 0 {
            return Err("--repeat is 0, but it must be at least 1".into());
        }
        if runs > 1 && !experiment.samples().is_empty() {
            return Err("--repeat draws new samples, and these come from a file; leave it out".into());
        }
        let runner = args.experiment.named().1.prepare(&inputs)?;
        Ok::<_, Failure>(StudyPoint { value, runs: repeat(runs, seed, &*runner)? })
    };
    let (swept, points) = match &args.study.sweep[..] {
        [] => (None, vec![point(args, seed, f64::NAN)?]),
        [sweep] => {
            let points = sweep.settings(name, &super::arguments())?.into_iter().map(|(value, cli)| match cli {
                Cli { command: Command::Estimate(args), common } => point(&args, common.seed, value),
                _ => unreachable!("an added option does not change the command"),
            });
            (Some(sweep.name.clone()), points.collect::<Result<_, _>>()?)
        }
        _ => return Err("--sweep takes one option at a time; run the command once for each value of the other".into()),
    };
    Ok(Study { experiment: name.into(), seed, swept, points })
}
