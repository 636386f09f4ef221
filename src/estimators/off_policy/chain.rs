//! A small MDP whose value is known exactly.

use rand::RngExt;

use super::{OffPolicy, PolicyLog};
use crate::estimators::options::{require, require_within};
use crate::estimators::{Findings, InvalidOption};
use crate::mc::{LogDensity, Proposal, Sample, Source, Stream, stream, weight};

const STATES: usize = 5;

/// How often a move goes the other way, and how often the model believes that it does.
const SLIP: f64 = 0.2;
const MODEL_SLIP: f64 = 0.1;

/// The log is held in memory, at about 70 bytes a step.
const MAX_STEPS: u64 = 20_000_000;

/// A walk on a chain of five states, from a random one. A step pays 1 with a chance that rises along the chain.
///
/// The logging policy goes either way evenly and the target prefers the right. The model underrates slipping.
///
/// ```
/// use reweight::estimators::{ChainWalk, OffPolicy};
/// let findings = ChainWalk::default().run(&OffPolicy::default(), 0)?;
/// assert_eq!(findings.result("dm").unwrap().covers_truth(), Some(false));
/// assert_eq!(findings.result("dr").unwrap().covers_truth(), Some(true));
/// # Ok::<(), reweight::estimators::InvalidOption>(())
/// ```
#[derive(Clone, Copy, Debug)]
pub struct ChainWalk {
    /// The steps of an episode.
    pub horizon: u64,
    /// From 0, where the policies agree, to 1, where the target always goes right. `E[ρ²]` is (1 + mismatch²)^horizon.
    pub mismatch: f64,
    /// The episodes.
    pub n: u64,
}

impl Default for ChainWalk {
    fn default() -> Self {
        Self { horizon: 10, mismatch: 0.3, n: 10_000 }
    }
}

/// Draws the action: whether to go right.
#[derive(Clone, Copy)]
struct Policy {
    right: f64,
}

impl Proposal for Policy {
    type Point = bool;
    type Density = LogDensity;
    type Source = Stream;

    fn sample(&self, stream: &mut Stream) -> Option<Sample<bool, LogDensity>> {
        let x = stream.chance(self.right);
        Some(Sample { x, pdf: self.pdf(&x) })
    }

    fn pdf(&self, right: &bool) -> LogDensity {
        LogDensity(if *right { self.right } else { 1.0 - self.right }.ln())
    }
}

fn chance_of_reward(state: usize) -> f64 {
    0.1 + 0.2 * state as f64
}

fn moved(state: usize, right: bool) -> usize {
    if right { (state + 1).min(STATES - 1) } else { state.saturating_sub(1) }
}

/// Q of going left and of going right, and V.
#[derive(Clone, Copy, Default)]
struct Values {
    q: [f64; 2],
    v: f64,
}

impl ChainWalk {
    /// Logs `n` episodes, and evaluates the target policy on them.
    pub fn run(&self, estimators: &OffPolicy, seed: u64) -> Result<Findings, InvalidOption> {
        estimators.check()?;
        require_within("--horizon", self.horizon, 1, 100_000)?;
        require_within("--mismatch", self.mismatch, 0.0, 1.0)?;
        let most = MAX_STEPS / self.horizon;
        require((2..=most).contains(&self.n), "-n", self.n, format_args!("from 2 to {most} at this horizon"))?;

        let target = Policy { right: 0.5 + 0.5 * self.mismatch };
        let log = self.log(target, &self.values(target, MODEL_SLIP, estimators.gamma), seed);
        let truth = self.values(target, SLIP, estimators.gamma)[0].iter().map(|state| state.v / STATES as f64).sum();
        let mut findings = estimators.evaluate(&log)?;
        findings.results.iter_mut().for_each(|result| result.truth = Some(truth));
        findings.title += &format!(", on a chain of {STATES} states at mismatch {}", self.mismatch);
        Ok(findings)
    }

    /// The target's values at each step and state, by backward induction.
    fn values(&self, target: Policy, slip: f64, gamma: f64) -> Vec<[Values; STATES]> {
        let mut values = vec![[Values::default(); STATES]; self.horizon as usize + 1];
        for step in (0..self.horizon as usize).rev() {
            let next = values[step + 1];
            values[step] = std::array::from_fn(|state| {
                let onward = |right| (1.0 - slip) * next[moved(state, right)].v + slip * next[moved(state, !right)].v;
                let q = [false, true].map(|right| chance_of_reward(state) + gamma * onward(right));
                Values { q, v: (1.0 - target.right) * q[0] + target.right * q[1] }
            });
        }
        values
    }

    fn log(&self, target: Policy, model: &[[Values; STATES]], seed: u64) -> PolicyLog {
        let behavior = Policy { right: 0.5 };
        let (mut log, mut q_hat, mut v_hat) = (PolicyLog::default(), Vec::new(), Vec::new());
        let random = &mut stream(seed, &[]);
        for _ in 0..self.n {
            let mut state = random.random_range(0..STATES);
            for values in &model[..self.horizon as usize] {
                let Sample { x: right, pdf } = behavior.sample(random).expect("a policy always acts");
                log.rewards.push(f64::from(random.chance(chance_of_reward(state))));
                log.log_weights.push(weight(target.pdf(&right), pdf).0);
                q_hat.push(values[state].q[usize::from(right)]);
                v_hat.push(values[state].v);
                state = moved(state, right != random.chance(SLIP));
            }
            log.ends.push(log.rewards.len());
        }
        log.accumulate();
        PolicyLog { q_hat: Some(q_hat), v_hat: Some(v_hat), ..log }
    }
}
