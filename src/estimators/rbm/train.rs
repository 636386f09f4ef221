//! Training by stochastic maximum likelihood with parallel tempering, and data to train on.

use rand::RngExt;
use rand_distr::{Exp1, StandardNormal};

use super::Rbm;
use super::chains::{Chains, LANES, Lanes, Tempered, logistic};
use crate::io::Matrix;
use crate::mc::Stream;

/// The tempered copies above β = 0.
pub(super) const TEMPERATURES: usize = 8;
/// The bars' pictures are this many pixels a side.
const SIDE: usize = 4;
const LEARNING_RATE: f64 = 0.25;
/// Blocks of data rows, and of chains, behind each gradient.
const BLOCKS: usize = 2;

/// Pictures in which each row and each column is a bar with probability 1/4.
pub(super) fn bars(count: usize, stream: &mut Stream) -> Matrix {
    let picture = |_| {
        let [rows, columns] = [(); 2].map(|()| [(); SIDE].map(|()| stream.random::<f64>() < 0.25));
        (0..SIDE * SIDE).map(move |pixel| f64::from(rows[pixel / SIDE] || columns[pixel % SIDE]))
    };
    Matrix { columns: SIDE * SIDE, values: (0..count).flat_map(picture).collect() }
}

/// The given rows of `data`, as the visible states of chains.
pub(super) fn states(data: &Matrix, rows: [usize; LANES]) -> Vec<Lanes> {
    (0..data.columns).map(|column| rows.map(|row| data.values[row * data.columns + column])).collect()
}

/// Chains at β = 0, 1/8, ..., 1 that exchange their states, so that the coldest does not stick in one mode.
#[derive(Clone, Debug)]
pub(super) struct Tempering {
    pub levels: Vec<Chains>,
    /// At β = 0 all states are alike.
    base: Vec<f64>,
}

impl Tempering {
    pub fn new(model: &Rbm, stream: &mut Stream) -> Self {
        let base = vec![0.0; model.visible_bias.len()];
        Self { levels: (0..=TEMPERATURES).map(|_| Chains::start(model, &base, stream)).collect(), base }
    }

    /// The log density that the chains of `level` have at the temperature of level `at`.
    pub fn log_density(&self, model: &Rbm, level: usize, at: usize) -> Lanes {
        Tempered { model, base: &self.base, beta: at as f64 / TEMPERATURES as f64 }.log_density(&self.levels[level])
    }

    pub fn look_at(&mut self, model: &Rbm) {
        self.levels.iter_mut().for_each(|chains| chains.look_at(model));
    }

    pub fn gibbs(&mut self, model: &Rbm, stream: &mut Stream) {
        for (level, chains) in self.levels.iter_mut().enumerate() {
            Tempered { model, base: &self.base, beta: level as f64 / TEMPERATURES as f64 }.gibbs(chains, stream);
        }
    }

    /// log p(level + 1) - log p(level) at the chains of `level`, and at those of the level above.
    pub fn gaps(&self, model: &Rbm, level: usize) -> [Lanes; 2] {
        [level, level + 1].map(|of| {
            let (below, above) = (self.log_density(model, of, level), self.log_density(model, of, level + 1));
            std::array::from_fn(|lane| above[lane] - below[lane])
        })
    }

    /// Offers every other pair of neighbouring levels an exchange; `step` decides which.
    pub fn exchange(&mut self, model: &Rbm, step: usize, stream: &mut Stream) {
        for level in (step % 2..TEMPERATURES).step_by(2) {
            let [rising, falling] = self.gaps(model, level);
            let (below, above) = self.levels.split_at_mut(level + 1);
            let (below, above) = (&mut below[level], &mut above[0]);
            for lane in (0..LANES).filter(|&lane| -stream.sample::<f64, _>(Exp1) < rising[lane] - falling[lane]) {
                let pairs = below
                    .visible
                    .iter_mut()
                    .zip(&mut above.visible)
                    .chain(below.input.iter_mut().zip(&mut above.input));
                pairs.for_each(|(a, b)| std::mem::swap(&mut a[lane], &mut b[lane]));
            }
        }
    }
}

/// The model before training and after each of `steps` updates.
pub(super) fn train(data: &Matrix, hidden: usize, steps: usize, stream: &mut Stream) -> Vec<Rbm> {
    let weights = (0..data.columns * hidden).map(|_| 0.1 * stream.sample::<f64, _>(StandardNormal)).collect();
    let mut model = Rbm { weights, visible_bias: vec![0.0; data.columns], hidden_bias: vec![0.0; hidden] };
    let mut samplers = [(); BLOCKS].map(|()| Tempering::new(&model, stream));
    let mut path = vec![model.clone()];
    for step in 0..steps {
        let rate = LEARNING_RATE * (2.0 - 2.0 * step as f64 / steps as f64).min(1.0) / (BLOCKS * LANES) as f64;
        let before = &path[step];
        for sampler in &mut samplers {
            let rows = [(); LANES].map(|()| stream.random_range(0..data.values.len() / data.columns));
            nudge(&mut model, &Chains::at(before, states(data, rows)), rate);
            sampler.look_at(before);
            sampler.gibbs(before, stream);
            sampler.exchange(before, step, stream);
            nudge(&mut model, &sampler.levels[TEMPERATURES], -rate);
        }
        path.push(model.clone());
    }
    path
}

/// Moves the parameters along the gradient of the chains' summed log densities.
fn nudge(model: &mut Rbm, chains: &Chains, rate: f64) {
    let hidden: Vec<Lanes> = chains.input.iter().map(|input| input.map(logistic)).collect();
    for (biases, units) in [(&mut model.visible_bias, &chains.visible), (&mut model.hidden_bias, &hidden)] {
        biases.iter_mut().zip(units).for_each(|(bias, unit)| *bias += rate * unit.iter().sum::<f64>());
    }
    for (row, v) in model.weights.chunks_mut(hidden.len()).zip(&chains.visible) {
        row.iter_mut()
            .zip(&hidden)
            .for_each(|(weight, h)| *weight += rate * (0..LANES).map(|i| v[i] * h[i]).sum::<f64>());
    }
}
