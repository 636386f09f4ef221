//! `reweight estimate off-policy`.

use std::path::PathBuf;

use clap::Args;

use super::{Experiment, Failure, Inputs, Runner, count};
use crate::estimators::{ChainWalk, LogColumns, OffPolicy, PolicyLog};

/// The value of one policy from the logs of another: your own, or a small MDP's
#[derive(Args)]
#[command(
    allow_negative_numbers = true,
    after_help = "Examples:\n  reweight estimate off-policy log.csv --gamma 0.95\n  \
                  reweight estimate off-policy --sweep horizon=2,5,10,20,40 --plot horizon.svg"
)]
pub(super) struct OffPolicyArgs {
    /// A CSV, TSV or .npy file with a row for each step, or - for standard input [default: simulate the MDP]
    log: Option<PathBuf>,
    /// The discount; the first reward is undiscounted
    #[arg(long, default_value_t = OffPolicy::default().gamma)]
    gamma: f64,
    /// Cap the cumulative weights at M
    #[arg(long, value_name = "M")]
    clip: Option<f64>,
    /// Where the weight exceeds TAU, dr relies on the model alone
    #[arg(long, value_name = "TAU")]
    switch: Option<f64>,
    /// Shrink the weights of dr to λw / (w² + λ)
    #[arg(long, value_name = "LAMBDA")]
    shrink: Option<f64>,
    #[command(flatten)]
    walk: WalkArgs,
    #[command(flatten)]
    columns: ColumnArgs,
}

#[derive(Args)]
#[command(next_help_heading = "Without a log")]
#[group(conflicts_with = "log")]
struct WalkArgs {
    /// The steps of an episode
    #[arg(long, value_name = "H", value_parser = count, default_value_t = ChainWalk::default().horizon)]
    horizon: u64,
    /// How far the target is from the logging policy: 0 is the same, 1 is deterministic
    #[arg(long, default_value_t = ChainWalk::default().mismatch)]
    mismatch: f64,
    /// Episodes
    #[arg(short = 'n', long = "samples", value_parser = count, default_value_t = ChainWalk::default().n)]
    n: u64,
}

#[derive(Args)]
#[command(next_help_heading = "Columns of the log, by name or position")]
#[group(requires = "log")]
struct ColumnArgs {
    /// The step's reward [default: reward]
    #[arg(long, value_name = "NAME")]
    reward_column: Option<String>,
    /// The logging policy's probability of the action [default: behavior_prob]
    #[arg(long, value_name = "NAME", alias = "behaviour-column")]
    behavior_column: Option<String>,
    /// The target policy's probability of the action [default: target_prob]
    #[arg(long, value_name = "NAME")]
    target_column: Option<String>,
    /// A model's value of the state and action [default: q_hat, if there is one]
    #[arg(long, value_name = "NAME")]
    q_column: Option<String>,
    /// Its value of the state under the target [default: v_hat, if there is one]
    #[arg(long, value_name = "NAME")]
    v_column: Option<String>,
    /// The episode's label [default: episode; without one, each row is an episode]
    #[arg(long, value_name = "NAME")]
    episode_column: Option<String>,
    /// The step within the episode [default: step; without one, the order of the rows]
    #[arg(long, value_name = "NAME")]
    step_column: Option<String>,
    /// The actions are continuous: both policies give densities, which may exceed 1
    #[arg(long)]
    densities: bool,
}

impl Experiment for OffPolicyArgs {
    fn prepare(&self, inputs: &Inputs) -> Result<Runner, Failure> {
        let Self { gamma, clip, switch, shrink, walk: WalkArgs { horizon, mismatch, n }, ref columns, .. } = *self;
        let estimators = OffPolicy { gamma, clip, switch, shrink };
        let Some(path) = &self.log else {
            return Ok(Box::new(move |seed| Ok(ChainWalk { horizon, mismatch, n }.run(&estimators, seed)?)));
        };
        let columns = LogColumns {
            reward: columns.reward_column.clone(),
            behavior_prob: columns.behavior_column.clone(),
            target_prob: columns.target_column.clone(),
            q_hat: columns.q_column.clone(),
            v_hat: columns.v_column.clone(),
            episode: columns.episode_column.clone(),
            step: columns.step_column.clone(),
            densities: columns.densities,
        };
        let log = inputs.once("FILE", || Ok(PolicyLog::open(path, &columns)?))?;
        Ok(Box::new(move |_| Ok(estimators.evaluate(&log)?)))
    }

    fn samples(&self) -> Vec<PathBuf> {
        self.log.iter().cloned().collect()
    }
}
