//! Arguments to library calls. Only this folder prints.

mod budget_args;
mod check;
mod checkpoints;
mod compare;
mod diff;
mod estimate;
mod guard;
mod inspect;
mod kept;
mod merge;
mod output;
mod picture_output;
mod progress;
mod render;
mod scene_args;
mod scenes;
pub mod session;
mod signals;
#[cfg(feature = "viewer")]
mod view;

use std::error::Error;
use std::ffi::OsString;
use std::num::NonZeroUsize;
use std::process::ExitCode;
use std::sync::OnceLock;

use clap::{Args, CommandFactory, Parser, Subcommand};

use crate::render::StrategyError;

/// A command's exit status, or the error to show with status 1.
type Outcome = Result<ExitCode, Box<dyn Error>>;

/// A path tracer that shows what importance sampling buys, and a lab for the same idea in statistics.
#[derive(Parser)]
#[command(version, after_help = "Example:\n  reweight compare")]
struct Cli {
    #[command(subcommand)]
    command: Command,
    #[command(flatten)]
    common: Common,
}

/// The options of every command.
#[derive(Args, Clone, Copy)]
#[command(next_help_heading = "Common options")]
struct Common {
    /// Print one JSON object on stdout, and nothing else there
    #[arg(long, global = true)]
    json: bool,
    /// The random seed; different seeds are independent
    #[arg(long, global = true, default_value_t = 0, value_name = "N")]
    seed: u64,
    /// Worker threads [default: all cores]
    #[arg(long, global = true, value_name = "N")]
    threads: Option<NonZeroUsize>,
}

#[derive(Subcommand)]
enum Command {
    Check(check::CheckArgs),
    Compare(Box<compare::CompareArgs>),
    #[cfg(feature = "viewer")]
    View(view::ViewArgs),
    Inspect(inspect::InspectArgs),
    Diff(diff::DiffArgs),
    Estimate(Box<estimate::EstimateArgs>),
    Scenes(scenes::ScenesArgs),
    Render(render::RenderArgs),
    Merge(merge::MergeArgs),

    /// Print a shell's completion script
    #[command(after_help = "Example:\n  reweight completions bash > reweight.bash")]
    Completions {
        /// The shell
        shell: clap_complete::Shell,
    },
}

/// Runs the command line.
pub fn main() -> ExitCode {
    main_with(std::env::args_os().collect())
}

static ARGUMENTS: OnceLock<Vec<OsString>> = OnceLock::new();

/// The command line that is being run.
fn arguments() -> Vec<OsString> {
    session::current().map_or_else(|| ARGUMENTS.get().cloned().unwrap_or_default(), |own| own.call.arguments.clone())
}

/// Runs these arguments, the program's name first, as this process's one command.
pub fn main_with(arguments: Vec<OsString>) -> ExitCode {
    ARGUMENTS.get_or_init(|| arguments);
    let start = |cli: Cli| {
        if let Some(threads) = cli.common.threads {
            rayon::ThreadPoolBuilder::new().num_threads(threads.get()).build_global()?;
        }
        run(cli)
    };
    parse().and_then(start).unwrap_or_else(|error| {
        if output::is_closed_pipe(&*error) {
            return ExitCode::SUCCESS;
        }
        output::note(format_args!("error: {error}"));
        ExitCode::FAILURE
    })
}

/// A mistake in a sampler's file is bad input, not bad usage.
fn parse() -> Result<Cli, Box<dyn Error>> {
    Cli::try_parse_from(arguments()).map_err(|error| match error.source().and_then(|cause| cause.downcast_ref()) {
        Some(StrategyError::File(cause)) => cause.clone().into(),
        _ => error.exit(),
    })
}

fn run(Cli { command, common }: Cli) -> Outcome {
    match command {
        Command::Compare(args) => args.run(common),
        #[cfg(feature = "viewer")]
        Command::View(args) => args.run(common),
        Command::Inspect(args) => args.run(common),
        Command::Diff(args) => args.run(common),
        Command::Render(args) => render::run(&args, common),
        Command::Merge(args) => merge::run(&args, common),
        Command::Check(args) => check::run(&args, common),
        Command::Estimate(args) => estimate::run(&args, common),
        Command::Scenes(args) => scenes::run(&args, common),
        Command::Completions { shell } => {
            let mut script = Vec::new();
            clap_complete::generate(shell, &mut Cli::command(), "reweight", &mut script);
            output::print(String::from_utf8(script)?)?;
            Ok(ExitCode::SUCCESS)
        }
    }
}
