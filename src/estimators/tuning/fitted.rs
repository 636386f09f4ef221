//! The proposal that is fitted to a target: a mixture of flows, each with a wider fringe.

use std::sync::Arc;

use rand::RngExt;
use rand_distr::StandardNormal;

use super::flow::Flow;
use crate::estimators::normal::LOG_SQRT_TAU;
use crate::estimators::vector::dot;
use crate::mc::{LogDensity, LogSum, Proposal, Sample, Stream};

/// A flow and its share of a mixture.
#[derive(Clone, Debug)]
pub(in crate::estimators) struct Component {
    pub share: f64,
    pub flow: Arc<Flow>,
}

impl Component {
    pub fn new(share: f64, flow: Flow) -> Self {
        Self { share, flow: Arc::new(flow) }
    }
}

/// The normals that the flows are fed. Wider ones bound the weights where the fit is too thin.
#[derive(Clone, Copy, Debug)]
struct Layer {
    share: f64,
    sd: f64,
    log_height: f64,
}

#[derive(Clone, Debug)]
pub(in crate::estimators) struct Fitted {
    pub components: Vec<Component>,
    log_shares: Vec<f64>,
    layers: Vec<Layer>,
}

/// A point as the component and the layer that it belongs to, and its normals there.
pub(in crate::estimators) struct Latent {
    component: usize,
    layer: usize,
    pub z: Vec<f64>,
    scratch: [Vec<f64>; 2],
}

impl Latent {
    pub fn new(dimension: usize) -> Self {
        Self { component: 0, layer: 0, z: vec![0.0; dimension], scratch: [(); 2].map(|()| vec![0.0; dimension]) }
    }
}

impl Fitted {
    /// The shares need not sum to 1. The share `fringe` of the draws comes from wider normals.
    pub fn new(mut components: Vec<Component>, fringe: f64) -> Self {
        let total: f64 = components.iter().map(|part| part.share).sum();
        components.iter_mut().for_each(|part| part.share /= total);
        let dimension = components[0].flow.dimension() as f64;
        let layer = |(share, width): (f64, f64)| {
            let sd = 1.0 + width / dimension.sqrt();
            Layer { share, sd, log_height: share.ln() - dimension * (sd.ln() + LOG_SQRT_TAU) }
        };
        let layers = [(1.0 - fringe, 0.0), (0.6 * fringe, 1.5), (0.4 * fringe, 3.5)];
        let layers = layers.into_iter().filter(|layer| layer.0 > 0.0).map(layer).collect();
        Self { log_shares: components.iter().map(|part| part.share.ln()).collect(), components, layers }
    }

    /// One flow without a fringe.
    pub fn exactly(flow: Flow) -> Self {
        Self::new(vec![Component::new(1.0, flow)], 0.0)
    }

    /// N(0, I).
    pub fn standard(dimension: usize) -> Self {
        Self::exactly(Flow::normal(&vec![0.0; dimension], &vec![1.0; dimension], &[]))
    }

    pub fn has_fringe(&self) -> bool {
        self.layers.len() > 1
    }

    pub fn dimension(&self) -> usize {
        self.components[0].flow.dimension()
    }

    /// Roughly the nanoseconds of one draw or density. It is counted, not timed.
    pub fn cost(&self) -> f64 {
        self.components.iter().map(|part| part.flow.cost()).sum()
    }

    /// The components, with shares that sum to `total`.
    pub fn scaled(&self, total: f64) -> impl Iterator<Item = Component> {
        self.components.iter().map(move |part| Component { share: total * part.share, ..part.clone() })
    }

    /// Draws a point, and returns its log density.
    pub fn draw(&self, stream: &mut Stream, latent: &mut Latent, x: &mut [f64]) -> f64 {
        latent.component = pick(self.components.iter().map(|part| part.share), stream);
        latent.layer = pick(self.layers.iter().map(|layer| layer.share), stream);
        latent.z.fill_with(|| stream.sample(StandardNormal));
        self.place(latent, x)
    }

    /// Writes the point that `latent` stands for, and returns its log density.
    pub fn place(&self, latent: &mut Latent, x: &mut [f64]) -> f64 {
        let ([z, u], sd) = (&mut latent.scratch, self.layers[latent.layer].sd);
        z.iter_mut().zip(&latent.z).for_each(|(z, standard)| *z = sd * standard);
        let log_slope = self.components[latent.component].flow.decode(z, x, u);
        let own = (latent.component, log_slope, dot(z, z));
        self.total(x, Some(own), &mut latent.scratch, |total, height, _, _| total.add(height))
    }

    /// Draws a component and a layer that could have made `x`, by how likely they were to. Returns its log density.
    pub fn locate(&self, x: &[f64], latent: &mut Latent, stream: &mut Stream) -> f64 {
        self.total(x, None, &mut latent.scratch, |total, height, (component, layer), z| {
            if stream.random::<f64>() < total.add_share(height) {
                (latent.component, latent.layer) = (component, layer);
                latent.z.iter_mut().zip(z).for_each(|(standard, z)| *standard = z / self.layers[layer].sd);
            }
        })
    }

    /// The log density at `x`. Only the scratch space of `latent` changes.
    pub fn density(&self, x: &[f64], latent: &mut Latent) -> f64 {
        self.total(x, None, &mut latent.scratch, |total, height, _, _| total.add(height))
    }

    /// Sums what each layer of each component adds to the density, by `add`, which also gets the two indices and the
    /// normals. `known` is a component whose log slope and squared normals need not be found again.
    fn total(
        &self,
        x: &[f64],
        known: Option<(usize, f64, f64)>,
        [z, u]: &mut [Vec<f64>; 2],
        mut add: impl FnMut(&mut LogSum, f64, (usize, usize), &[f64]),
    ) -> f64 {
        let mut total = LogSum::default();
        for (index, part) in self.components.iter().enumerate() {
            let (_, log_slope, square) =
                known.filter(|known| known.0 == index).unwrap_or_else(|| (index, part.flow.encode(x, z, u), dot(z, z)));
            for (layer, Layer { sd, log_height, .. }) in self.layers.iter().enumerate() {
                let height = self.log_shares[index] + log_slope + log_height - 0.5 * square / (sd * sd);
                // `max` turns the NaN of a point beyond the bounds into no density.
                add(&mut total, height.max(f64::NEG_INFINITY), (index, layer), z);
            }
        }
        total.log()
    }
}

/// An index, drawn by shares that sum to 1.
pub(in crate::estimators) fn pick(mut shares: impl ExactSizeIterator<Item = f64>, stream: &mut Stream) -> usize {
    let mut left: f64 = if shares.len() > 1 { stream.random() } else { return 0 };
    let is_reached = |share| {
        left -= share;
        left < 0.0
    };
    shares.position(is_reached).unwrap_or(0)
}

impl Proposal for Fitted {
    type Point = Vec<f64>;
    type Density = LogDensity;
    type Source = Stream;

    fn sample(&self, stream: &mut Stream) -> Option<Sample<Vec<f64>, LogDensity>> {
        let mut x = vec![0.0; self.dimension()];
        let pdf = LogDensity(self.draw(stream, &mut Latent::new(x.len()), &mut x));
        pdf.0.is_finite().then_some(Sample { x, pdf })
    }

    fn pdf(&self, x: &Vec<f64>) -> LogDensity {
        LogDensity(self.density(x, &mut Latent::new(x.len())))
    }
}
