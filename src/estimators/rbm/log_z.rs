//! The partition function of an RBM: by enumeration, and by annealing.

use std::convert::Infallible;
use std::f64::consts::LN_2;

use super::Rbm;
use super::chains::{Chains, LANES, Lanes, Tempered};
use crate::mc::{LogSum, Stream, Weighted, log_add_exp, map_in_order, stream};
use crate::simd::{Level, dispatch};

/// The most units of the smaller layer whose states are enumerated.
pub(super) const MAX_EXACT_UNITS: usize = 25;
/// The units whose states are tabulated once.
const LOW_UNITS: usize = 7;
/// Blocks of runs that look for the rates at which the visible units are on.
const PILOT_BLOCKS: u64 = 8;

impl Rbm {
    /// log Z, by summing over the smaller layer, if that has at most 25 units.
    pub fn exact_log_z(&self) -> Option<f64> {
        let [visible, hidden] = self.size();
        if visible < hidden {
            return self.transposed().exact_log_z();
        }
        (hidden <= MAX_EXACT_UNITS).then(|| {
            // A state is low and high bits, so each exponential in Π (1 + eˣ) is a product of two tabulated ones.
            let low_units = hidden.min(LOW_UNITS);
            let low: Vec<_> = (0..1 << low_units).map(|bits| Part::new(self, bits, &vec![0.0; visible])).collect();
            let (high_states, per_job) = (1_u64 << (hidden - low_units), 64);
            let Ok(sums) = map_in_order(high_states.div_ceil(per_job), |job| {
                let states = job * per_job..high_states.min((job + 1) * per_job);
                let highs = states.map(|bits| Part::new(self, bits << low_units, &self.visible_bias));
                Ok::<_, Infallible>(LogSum::of(highs.map(|high| dispatch!(Level::new(), _simd => high.sum_with(&low)))))
            });
            LogSum::of(sums)
        })
    }

    /// AIS from independent visible units at the model's own rates, which a short pilot finds (Salakhutdinov and
    /// Murray 2008). Returns weights whose mean is Z, and the number of Gibbs sweeps.
    pub(super) fn anneal(&self, runs: u64, rungs: u64, seed: u64) -> (Weighted, u64) {
        let (uniform, pilot_rungs) = (vec![0.0; self.visible_bias.len()], rungs.div_ceil(4));
        let Ok(ends) = map_in_order(PILOT_BLOCKS, |block| {
            Ok::<_, Infallible>(self.climb(&uniform, pilot_rungs, &mut stream(seed, &[0, block])).1)
        });
        let log_odds = |i: usize| {
            let on: f64 = ends.iter().flat_map(|chains| chains.visible[i]).sum();
            ((on + 2.0) / ((PILOT_BLOCKS * LANES as u64) as f64 - on + 2.0)).ln()
        };
        let base: Vec<f64> = (0..uniform.len()).map(log_odds).collect();
        let Ok(blocks) = map_in_order(runs.div_ceil(LANES as u64), |block| {
            Ok::<_, Infallible>(self.climb(&base, rungs, &mut stream(seed, &[1, block])).0)
        });
        let sweeps = PILOT_BLOCKS * LANES as u64 * pilot_rungs + runs * rungs;
        (Weighted::of(&blocks.as_flattened()[..runs as usize], None), sweeps)
    }

    /// Eight runs up evenly spaced rungs: their log weights, and where they end.
    pub(super) fn climb(&self, base: &[f64], rungs: u64, stream: &mut Stream) -> (Lanes, Chains) {
        let log_z_of_base =
            base.iter().map(|&bias| log_add_exp(0.0, bias)).sum::<f64>() + self.hidden_bias.len() as f64 * LN_2;
        let (mut log_weights, mut chains) = ([log_z_of_base; LANES], Chains::start(self, base, stream));
        for rung in 0..rungs {
            let [below, above] =
                [rung, rung + 1].map(|rung| Tempered { model: self, base, beta: rung as f64 / rungs as f64 });
            let (from, to) = (below.log_density(&chains), above.log_density(&chains));
            (0..LANES).for_each(|lane| log_weights[lane] += to[lane] - from[lane]);
            above.gibbs(&mut chains, stream);
        }
        (log_weights, chains)
    }
}

/// What some hidden units, all on, contribute to a state's probability.
struct Part {
    bias: f64,
    /// Their input to each visible unit.
    inputs: Vec<f64>,
    /// Its exponential, padded with zeros to whole lanes.
    factors: Vec<f64>,
}

impl Part {
    fn new(model: &Rbm, bits: u64, start: &[f64]) -> Self {
        let over_on =
            |values: &[f64]| values.iter().enumerate().filter(|(j, _)| bits >> j & 1 == 1).map(|x| x.1).sum::<f64>();
        let rows = model.weights.chunks(model.hidden_bias.len());
        let inputs: Vec<f64> = rows.zip(start).map(|(row, start)| start + over_on(row)).collect();
        let mut factors: Vec<f64> = inputs.iter().map(|input| input.exp()).collect();
        factors.resize(inputs.len().next_multiple_of(LANES), 0.0);
        Self { bias: over_on(&model.hidden_bias), inputs, factors }
    }

    /// The log of the summed probabilities of the states that this part makes with each of the `others`.
    #[inline(always)]
    fn sum_with(&self, others: &[Self]) -> f64 {
        const GROUP: usize = 64;
        let mut sum = LogSum::default();
        for other in others {
            let mut log = self.bias + other.bias;
            for (group, (a, b)) in self.factors.chunks(GROUP).zip(other.factors.chunks(GROUP)).enumerate() {
                let mut lanes = [1.0; LANES];
                for (a, b) in a.as_chunks::<LANES>().0.iter().zip(b.as_chunks::<LANES>().0) {
                    (0..LANES).for_each(|lane| lanes[lane] *= 1.0 + a[lane] * b[lane]);
                }
                let product: f64 = lanes.iter().product();
                let inputs = self.inputs.iter().zip(&other.inputs).skip(group * GROUP).take(GROUP);
                log +=
                    if product.is_finite() { product.ln() } else { inputs.map(|(a, b)| log_add_exp(0.0, a + b)).sum() };
            }
            sum.add(log);
        }
        sum.log()
    }
}
