//! `reweight estimate anneal`.

use std::path::PathBuf;

use clap::{ArgGroup, Args};

use super::input::files;
use super::{Experiment, Failure, Inputs, Runner, count};
use crate::estimators::{Anneal, Problem};

/// The log normalizer of a density, or the evidence of a model: plain and annealed importance sampling, SMC, bridge and linked sampling
#[derive(Args)]
#[command(
    allow_negative_numbers = true,
    group = ArgGroup::new("own").args(["log_target", "log_likelihood"]),
    after_help = "Examples:\n  reweight estimate anneal --log-target '-(x1 - 3)^2/2 - (x2 - x1^2)^2/2' --evaluations 1e6\n  \
                  reweight estimate anneal --prior 'rate ~ gamma(2, 1)' --data counts.csv \
                  --log-likelihood 'k*log(rate) - rate - lgamma(k + 1)'"
)]
pub(super) struct AnnealArgs {
    /// two-modes, shifted, neal-unimodal or neal-bimodal [default: two-modes]
    #[arg(long, value_name = "NAME", conflicts_with_all = ["own", "dim"])]
    problem: Option<String>,
    /// The log of your own density, in x or x1..xD, or @FILE
    #[arg(long, value_name = "FORMULA", allow_hyphen_values = true)]
    log_target: Option<String>,
    /// The number of its variables [default: the highest in the formula]
    #[arg(long, value_name = "D", requires = "log_target")]
    dim: Option<usize>,
    /// A model's parameters, as in 'a ~ normal(0, 5); s ~ halfcauchy(1)', or @FILE
    #[arg(long, value_name = "VARIABLES", requires = "log_likelihood")]
    prior: Option<String>,
    /// The log of its likelihood, in those names and the columns of --data, or @FILE
    #[arg(long, value_name = "FORMULA", allow_hyphen_values = true, requires = "prior")]
    log_likelihood: Option<String>,
    /// A table, over whose rows the log likelihood is summed
    #[arg(long, value_name = "FILE", requires = "log_likelihood")]
    data: Option<PathBuf>,
    /// Write draws from the posterior, or from the density, as CSV
    #[arg(long, value_name = "FILE")]
    draws: Option<PathBuf>,
    /// The most calls of the density for each method, tuning included [default: what it needs]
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
    #[arg(long, value_name = "LOG_Z", requires = "own")]
    truth: Option<f64>,
}

impl Experiment for AnnealArgs {
    fn prepare(&self, inputs: &Inputs) -> Result<Runner, Failure> {
        let posed = match (&self.log_target, self.prior.as_ref().zip(self.log_likelihood.as_ref())) {
            (Some(text), _) => Anneal::new(inputs.function("--log-target", text, None, None)?),
            (None, Some((prior, text))) => {
                let prior = inputs.variables("--prior", prior)?;
                let log_likelihood = inputs.function("--log-likelihood", text, Some(&prior), self.data.as_deref())?;
                Anneal::model(prior, log_likelihood)
            }
            (None, None) => self.problem.as_deref().map_or(Ok(Problem::default()), str::parse)?.into(),
        };
        if self.draws.is_some() && !self.method.is_empty() && self.method.iter().all(|m| m.eq_ignore_ascii_case("is")) {
            return Err("--method is makes no draws from the target; add another method, or leave out --draws".into());
        }
        let Self { evaluations, n, rungs, moves, .. } = *self;
        let (dimension, truth) = (self.dim.unwrap_or(posed.dimension), self.truth.or(posed.truth));
        let experiment =
            Anneal { dimension, truth, evaluations, n, rungs, moves, methods: self.method.clone(), ..posed };
        Ok(Box::new(move |seed| Ok(experiment.run(seed)?)))
    }

    fn inputs(&self) -> Vec<PathBuf> {
        [files([&self.log_target, &self.prior, &self.log_likelihood]), self.data.iter().cloned().collect()].concat()
    }

    fn draws(&self) -> Option<&PathBuf> {
        self.draws.as_ref()
    }
}
