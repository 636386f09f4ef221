//! Eight Gibbs chains side by side, so that every step is SIMD.

use rand::RngExt;

use super::Rbm;
use crate::mc::Stream;
use crate::mc::batch::exp;
use crate::simd::{Level, dispatch};

pub(super) const LANES: usize = 8;

/// One value for each chain.
pub(super) type Lanes = [f64; LANES];

/// The visible states of eight chains, and the input that they give the hidden units.
#[derive(Clone, Debug)]
pub(super) struct Chains {
    pub visible: Vec<Lanes>,
    /// hidden_bias + v·W, under the model last looked at.
    pub input: Vec<Lanes>,
}

/// The model raised to the power β, times independent visible units with biases `base` raised to the power 1 - β.
#[derive(Clone, Copy, Debug)]
pub(super) struct Tempered<'a> {
    pub model: &'a Rbm,
    pub base: &'a [f64],
    pub beta: f64,
}

#[inline(always)]
pub(super) fn logistic(x: f64) -> f64 {
    1.0 / (1.0 + exp(if x < -700.0 { 700.0 } else { -x }))
}

#[inline(always)]
fn add_scaled(sum: &mut Lanes, factor: f64, values: &Lanes) {
    for lane in 0..LANES {
        sum[lane] += factor * values[lane];
    }
}

/// Turns log odds into units that are 0 or 1.
#[inline(always)]
fn flip(log_odds: &mut [Lanes], stream: &mut Stream) {
    log_odds.as_flattened_mut().iter_mut().for_each(|odds| *odds = logistic(*odds));
    for pair in log_odds.as_flattened_mut().as_chunks_mut::<2>().0 {
        let bits: u64 = stream.random();
        for (unit, half) in pair.iter_mut().zip([bits as u32, (bits >> 32) as u32]) {
            *unit = f64::from(f64::from(half) + 0.5 < *unit * 4_294_967_296.0);
        }
    }
}

impl Chains {
    /// Chains at the given visible states.
    pub fn at(model: &Rbm, visible: Vec<Lanes>) -> Self {
        let mut chains = Self { visible, input: vec![[0.0; LANES]; model.hidden_bias.len()] };
        chains.look_at(model);
        chains
    }

    /// Exact draws at β = 0.
    pub fn start(model: &Rbm, base: &[f64], stream: &mut Stream) -> Self {
        let mut visible: Vec<Lanes> = base.iter().map(|&bias| [bias; LANES]).collect();
        flip(&mut visible, stream);
        Self::at(model, visible)
    }

    /// Brings `input` up to date.
    pub fn look_at(&mut self, model: &Rbm) {
        dispatch!(Level::new(), _simd => self.feed(model));
    }

    #[inline(always)]
    fn feed(&mut self, model: &Rbm) {
        self.input.iter_mut().zip(&model.hidden_bias).for_each(|(input, &bias)| *input = [bias; LANES]);
        for (unit, row) in self.visible.iter().zip(model.weights.chunks_exact(self.input.len())) {
            let unit = *unit;
            self.input.iter_mut().zip(row).for_each(|(input, &weight)| add_scaled(input, weight, &unit));
        }
    }
}

impl Tempered<'_> {
    /// The log of the unnormalized probability of each visible state, with the hidden units summed out.
    pub fn log_density(&self, chains: &Chains) -> Lanes {
        dispatch!(Level::new(), _simd => self.free_energy_negated(chains))
    }

    #[inline(always)]
    fn free_energy_negated(&self, chains: &Chains) -> Lanes {
        let mut sum = [0.0; LANES];
        chains.visible.iter().enumerate().for_each(|(i, unit)| add_scaled(&mut sum, self.visible_bias(i), unit));
        // ln(1 + eˣ) = max(x, 0) + ln(1 + e^-|x|), and a thousand factors below 2 share one log.
        for inputs in chains.input.chunks(1000) {
            let mut product = [1.0; LANES];
            for input in inputs {
                for lane in 0..LANES {
                    let x = self.beta * input[lane];
                    sum[lane] += 0.5 * (x + x.abs());
                    product[lane] *= 1.0 + exp(-x.abs());
                }
            }
            sum.iter_mut().zip(product).for_each(|(sum, product)| *sum += product.ln());
        }
        sum
    }

    #[inline(always)]
    fn visible_bias(&self, i: usize) -> f64 {
        self.beta * self.model.visible_bias[i] + (1.0 - self.beta) * self.base[i]
    }

    /// One sweep of block Gibbs sampling: the hidden units, then the visible ones.
    pub fn gibbs(&self, chains: &mut Chains, stream: &mut Stream) {
        dispatch!(Level::new(), _simd => self.sweep(chains, stream));
    }

    #[inline(always)]
    fn sweep(&self, chains: &mut Chains, stream: &mut Stream) {
        let hidden = &mut chains.input;
        hidden.as_flattened_mut().iter_mut().for_each(|input| *input *= self.beta);
        flip(hidden, stream);
        for (i, row) in self.model.weights.chunks_exact(hidden.len()).enumerate() {
            let mut sum = [0.0; LANES];
            row.iter().zip(&*hidden).for_each(|(&weight, unit)| add_scaled(&mut sum, weight, unit));
            chains.visible[i] = [self.visible_bias(i); LANES];
            add_scaled(&mut chains.visible[i], self.beta, &sum);
        }
        flip(&mut chains.visible, stream);
        chains.feed(self.model);
    }
}
