//! A command that another program runs in its own process: nothing is printed, and the results come back in memory.
//!
//! Each call has a pool of threads of its own, by which the commands find it.

use std::cell::OnceCell;
use std::error::Error;
use std::ffi::OsString;
use std::path::Path;
use std::process::ExitCode;
use std::sync::atomic::AtomicBool;
use std::sync::{Arc, Mutex, MutexGuard, PoisonError};

use clap::error::ErrorKind;
use clap::{CommandFactory, FromArgMatches};

use super::{Cli, Command};
use crate::estimators::Function;
use crate::render::Picture;

/// As much as a program's first thread has, for which the limits of nesting are set.
const STACK_BYTES: usize = 8 << 20;

type Failure = Box<dyn Error + Send + Sync>;
/// Draws a result into a file, in the format that its name ends in.
pub type Figure = Box<dyn Fn(&Path) -> Result<(), Failure> + Send + Sync>;
/// Takes a function's name, the dimension and the points, and fills in the values.
pub type Evaluate = Arc<dyn Fn(&str, usize, &[f64], &mut [f64]) -> Result<(), Failure> + Send + Sync>;

/// A command line, and what its caller adds to it.
pub struct Call {
    /// The program's name first.
    pub arguments: Vec<OsString>,
    /// The values of formula options that stand for the caller's own functions, each with its `--dim`.
    pub functions: Vec<(String, Option<usize>)>,
    /// Calls one of those.
    pub evaluate: Evaluate,
    /// Ends the command soon after it is set. A render saves first; other commands unwind.
    pub stop: Arc<AtomicBool>,
}

/// What a command would have printed and drawn.
#[derive(Default)]
pub struct Answer {
    /// What `--json` prints.
    pub json: String,
    /// What is printed without it.
    pub text: String,
    /// The image of `render` or `merge`, with its exposure.
    pub picture: Option<(Picture, f32)>,
    /// Its figure, if it has one.
    pub figure: Option<Figure>,
    pub(super) notices: Vec<String>,
}

/// Why a call has no answer.
#[derive(Debug)]
pub enum CallError {
    /// The command has no such option, or lacks one that it needs.
    Unknown(String),
    /// The command refused its input.
    Refused(String),
}

impl From<clap::Error> for CallError {
    fn from(error: clap::Error) -> Self {
        let text = error.to_string();
        let cause = text.split("\n\n").take_while(|part| !part.starts_with("Usage:") && !part.starts_with("For more"));
        let lines = cause.flat_map(str::lines).filter(|line| !line.contains("tip: to pass"));
        let message = lines.map(str::trim).collect::<Vec<_>>().join(" ").trim_start_matches("error: ").into();
        match error.kind() {
            ErrorKind::UnknownArgument | ErrorKind::MissingRequiredArgument => Self::Unknown(message),
            _ => Self::Refused(message),
        }
    }
}

pub(super) struct Session {
    pub call: Call,
    answer: Mutex<Answer>,
}

impl Session {
    pub fn answer(&self) -> MutexGuard<'_, Answer> {
        self.answer.lock().unwrap_or_else(PoisonError::into_inner)
    }
}

thread_local! {
    static CURRENT: OnceCell<Arc<Session>> = const { OnceCell::new() };
}

/// The call that this thread works for, unless it is the command line itself.
pub(super) fn current() -> Option<Arc<Session>> {
    CURRENT.with(|current| current.get().cloned())
}

/// Offers a result's figure to a caller, who may draw it later.
pub(super) fn offer_figure<E: Into<Failure>>(draw: impl Fn(&Path) -> Result<(), E> + Send + Sync + 'static) {
    if let Some(session) = current() {
        session.answer().figure = Some(Box::new(move |path| draw(path).map_err(Into::into)));
    }
}

/// The caller's function that `typed` stands for, if it does. Named variables give it their `dimension`.
pub(super) fn function(typed: &str, dimension: Option<usize>) -> Option<Result<Function, Failure>> {
    let session = current()?;
    let (name, given) = session.call.functions.iter().find(|(name, _)| name == typed)?.clone();
    let Some(dimension) = dimension.or(given).filter(|&dimension| dimension > 0) else {
        return Some(Err(format!("{name} does not say how many variables it takes; give dim, of 1 or more").into()));
    };
    let evaluate = session.call.evaluate.clone();
    Some(Ok(Function::from_batches(typed, dimension, move |points, values| evaluate(&name, dimension, points, values))))
}

/// The commands as a caller has them: none writes a file that was not asked for.
fn command() -> clap::Command {
    let unasked = |command: clap::Command| {
        command.mut_args(|arg| if arg.get_id() == "output" { arg.default_value(None).required(false) } else { arg })
    };
    Cli::command().mut_subcommands(unasked)
}

/// The help of the command that these words name.
pub fn help(words: &[String]) -> String {
    let mut root = command().term_width(100);
    root.build();
    let found = words.iter().try_fold(&root, |command, word| command.find_subcommand(word));
    found.map(|command| command.clone().render_help().to_string()).unwrap_or_default()
}

impl Call {
    /// Runs the command to its end. A failed `check` or `diff` is an answer too.
    pub fn run(self) -> Result<Answer, CallError> {
        let matches = command().try_get_matches_from(&self.arguments)?;
        let cli = Cli::from_arg_matches(&matches)?;
        let session = Arc::new(Session { call: self, answer: Mutex::default() });
        let (shared, unwinds) = (session.clone(), !matches!(cli.command, Command::Render(_)));
        let join = move |_| {
            CURRENT.with(|current| current.set(shared.clone()).ok());
            if unwinds {
                crate::mc::interrupt::heed(shared.call.stop.clone());
            }
        };
        let threads = cli.common.threads.map_or(0, usize::from);
        let pool = rayon::ThreadPoolBuilder::new().num_threads(threads).stack_size(STACK_BYTES).start_handler(join);
        let pool = pool.build().map_err(|error| CallError::Refused(error.to_string()))?;
        let _: ExitCode = pool.install(|| super::run(cli).map_err(|error| CallError::Refused(error.to_string())))?;
        Ok(std::mem::take(&mut session.answer()))
    }
}
