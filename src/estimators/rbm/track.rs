//! Following log Z through training (Desjardins, Courville and Bengio 2011).
//!
//! A Kalman filter holds log Z at each temperature of a parallel tempering sampler. A short AIS run across each update
//! says how they all changed, and bridges between neighbouring temperatures tie them to β = 0, where Z is known.
//! The chains are not those that made the gradient, so the paper's bias term is not needed. Errors are correlated in
//! time, which the filter's own variance leaves out, so the error bar comes from independent trackers.

use std::array::from_fn;
use std::convert::Infallible;
use std::f64::consts::LN_2;

use super::Rbm;
use super::chains::{LANES, Lanes};
use super::train::{TEMPERATURES, Tempering};
use crate::mc::{Estimate, LogSum, Moments, Stream, map_in_order, stream};

const TRACKERS: u64 = 12;
const LEVELS: usize = TEMPERATURES + 1;
/// Rounds at the first model, which give the filter its start.
const WARM_UP: usize = 50;

struct Filter {
    log_z: [f64; LEVELS],
    covariance: [[f64; LEVELS]; LEVELS],
}

impl Filter {
    /// Takes in a measurement of log Z(level + 1) - log Z(level).
    fn observe(&mut self, level: usize, difference: f64, variance: f64) {
        let reach: [f64; LEVELS] = from_fn(|i| self.covariance[i][level + 1] - self.covariance[i][level]);
        let total = reach[level + 1] - reach[level] + variance;
        let surprise = difference - (self.log_z[level + 1] - self.log_z[level]);
        for i in 0..LEVELS {
            self.log_z[i] += reach[i] / total * surprise;
            (0..LEVELS).for_each(|j| self.covariance[i][j] -= reach[i] * reach[j] / total);
        }
    }
}

/// The log of the mean of `exp(power · logs)`. `variance`, of that log, follows along slowly, so that a sample's own
/// luck does not decide how much it counts.
fn log_mean(logs: Lanes, power: f64, variance: &mut f64) -> f64 {
    let spread = logs.into_iter().collect::<Moments>().variance_of_mean()[0] * power * power;
    *variance += 0.05 * (spread - *variance);
    // The log of a mean of few terms is low by half its variance.
    LogSum::of(logs.map(|log| power * log)) - (LANES as f64).ln() + 0.5 * spread
}

/// One tracker's log Z for each model of the path.
fn follow(path: &[Rbm], stream: &mut Stream) -> Vec<f64> {
    let mut sampler = Tempering::new(&path[0], stream);
    let covariance = from_fn(|i| from_fn(|j| if i == j && i > 0 { 1e4 } else { 0.0 }));
    let mut filter = Filter { log_z: [path[0].size().iter().sum::<usize>() as f64 * LN_2; LEVELS], covariance };
    let (mut drift_variance, mut bridge_variance) = ([0.0; LEVELS], [[0.01; 2]; LEVELS]);
    let mut curve = Vec::new();
    for step in 0..WARM_UP + path.len() {
        let [old, new] = [WARM_UP + 1, WARM_UP].map(|lag| &path[step.saturating_sub(lag)]);
        let middle = old.combined(new, f64::midpoint);
        let mut log_weights = [[0.0; LANES]; LEVELS];
        let mut weigh = |sampler: &mut Tempering, model: &Rbm, sign: f64| {
            sampler.look_at(model);
            for (level, log_weights) in log_weights.iter_mut().enumerate().skip(1) {
                log_weights
                    .iter_mut()
                    .zip(sampler.log_density(model, level, level))
                    .for_each(|(sum, log)| *sum += sign * log);
            }
        };
        for (from, to) in [(old, &middle), (&middle, new)] {
            weigh(&mut sampler, from, -1.0);
            weigh(&mut sampler, to, 1.0);
            sampler.gibbs(to, stream);
        }
        for level in 1..LEVELS {
            filter.log_z[level] += log_mean(log_weights[level], 1.0, &mut drift_variance[level]);
            filter.covariance[level][level] += drift_variance[level] + 1e-6;
        }
        sampler.exchange(new, step, stream);
        for (level, [up, down]) in bridge_variance.iter_mut().enumerate().take(TEMPERATURES) {
            let ([rising, falling], variance) = (sampler.gaps(new, level), *up + *down + 1e-9);
            filter.observe(level, log_mean(rising, 0.5, up) - log_mean(falling, -0.5, down), variance);
        }
        curve.push(filter.log_z[TEMPERATURES]);
    }
    curve.split_off(WARM_UP)
}

/// log Z for each model of the path, and the number of Gibbs sweeps that it took.
pub(super) fn track(path: &[Rbm], seed: u64) -> (Vec<Estimate>, u64) {
    let Ok(curves) =
        map_in_order(TRACKERS, |tracker| Ok::<_, Infallible>(follow(path, &mut stream(seed, &[4, tracker]))));
    let at = |step: usize| {
        let moments: Moments = curves.iter().map(|curve| curve[step]).collect();
        Estimate::new(moments.mean[0], moments.variance_of_mean()[0].sqrt(), TRACKERS)
    };
    ((0..path.len()).map(at).collect(), TRACKERS * (2 * LEVELS * LANES * (WARM_UP + path.len())) as u64)
}
