//! `reweight estimate anneal`.

use clap::Args;

use super::{Experiment, Failure, Runner, count, formula};
use crate::estimators::{Anneal, Problem};

/// The log normalizer of a density: plain and annealed importance sampling, SMC, bridge and linked sampling
#[derive(Args)]
#[command(
    allow_negative_numbers = true,
    after_help = "Example:\n  reweight estimate anneal --log-target '-(x1 - 3)^2/2 - (x2 - x1^2)^2/2' --evaluations 1e6"
)]
pub(super) struct AnnealArgs {
    /// two-modes, shifted, neal-unimodal or neal-bimodal [default: two-modes]
    #[arg(long, value_name = "NAME", conflicts_with_all = ["log_target", "dim"])]
    problem: Option<String>,
    /// The log of your own density, in x or x1..xD
    #[arg(long, value_name = "FORMULA", allow_hyphen_values = true)]
    log_target: Option<String>,
    /// The number of its variables [default: the highest in the formula]
    #[arg(long, value_name = "D", requires = "log_target")]
    dim: Option<usize>,
    /// The most calls of the density for each method, tuning included [default: 200000 a variable, up to 1e6]
    #[arg(long, value_name = "N", value_parser = count)]
    evaluations: Option<u64>,
    /// Samples, runs or particles for each method [default: what the evaluations allow]
    #[arg(short = 'n', long = "samples", value_parser = count)]
    n: Option<u64>,
    /// Steps from the start to the target; 1 is plain importance sampling [default: tuned]
    #[arg(long, value_name = "K", value_parser = count)]
    rungs: Option<u64>,
    /// Markov moves on each rung [default: 2, and 8 for linked]
    #[arg(long, value_name = "M", value_parser = count)]
    moves: Option<u64>,
    /// Run only these of is, ais, smc, bridge and linked
    #[arg(long, value_name = "NAMES", value_delimiter = ',')]
    method: Vec<String>,
    /// The exact log Z, if you know it, for --repeat to check the intervals against
    #[arg(long, value_name = "LOG_Z", requires = "log_target")]
    truth: Option<f64>,
}

impl Experiment for AnnealArgs {
    fn prepare(&self) -> Result<Runner, Failure> {
        let posed = match (&self.log_target, &self.problem) {
            (Some(text), _) => Anneal::new(formula("--log-target", text)?),
            (None, name) => name.as_deref().map_or(Ok(Problem::default()), str::parse)?.into(),
        };
        let Self { evaluations, n, rungs, moves, .. } = *self;
        let (dimension, truth) = (self.dim.unwrap_or(posed.dimension), self.truth.or(posed.truth));
        let experiment =
            Anneal { dimension, truth, evaluations, n, rungs, moves, methods: self.method.clone(), ..posed };
        Ok(Box::new(move |seed| Ok(experiment.run(seed)?)))
    }
}
