//! The proposal that is fitted to a target: a mixture of normals, each with a heavy-tailed fringe.

use rand::RngExt;
use rand_distr::Gamma;

use super::gaussian::Gaussian;
use crate::estimators::normal::Normal;
use crate::mc::{Density, LogDensity, LogSum, Proposal, Sample, Stream};

/// A shape and its share of a mixture.
#[derive(Clone, Debug)]
pub(in crate::estimators) struct Component {
    pub share: f64,
    pub shape: Gaussian,
}

/// How much of each component is Student's t instead of normal, which bounds the weights where the fit is too thin.
#[derive(Clone, Copy, Debug, PartialEq)]
pub(in crate::estimators) struct Fringe {
    pub share: f64,
    pub freedom: f64,
}

impl Fringe {
    pub const NONE: Self = Self { share: 0.0, freedom: 4.0 };
    pub const USUAL: Self = Self { share: 0.1, freedom: 4.0 };
    /// For targets whose own tails are polynomial.
    pub const HEAVY: Self = Self { share: 0.3, freedom: 1.0 };
    pub const CAUCHY: Self = Self { share: 1.0, freedom: 1.0 };
}

#[derive(Clone, Debug)]
pub(in crate::estimators) struct Fitted {
    pub components: Vec<Component>,
    pub fringe: Fringe,
    /// For each component, the logs of what multiplies its normal kernel and its t kernel.
    log_heights: Vec<[f64; 2]>,
    precision: Gamma<f64>,
}

impl Fitted {
    /// The shares need not sum to 1. A twentieth is spread evenly, so that no component goes unvisited.
    pub fn new(mut components: Vec<Component>, fringe: Fringe) -> Self {
        let (total, count) = (components.iter().map(|part| part.share).sum::<f64>(), components.len() as f64);
        components.iter_mut().for_each(|part| part.share = 0.95 * part.share / total + 0.05 / count);
        let (half, half_dimension) = (fringe.freedom / 2.0, components[0].shape.mean.len() as f64 / 2.0);
        let t_over_normal = libm::lgamma(half + half_dimension) - libm::lgamma(half) - half_dimension * half.ln();
        let kinds = [(-fringe.share).ln_1p(), fringe.share.ln() + t_over_normal];
        let log_heights = components.iter().map(|part| kinds.map(|kind| kind + part.share.ln() + part.shape.log_peak));
        let precision = Gamma::new(half, 1.0 / half).expect("every fringe has positive degrees of freedom");
        Self { log_heights: log_heights.collect(), components, fringe, precision }
    }

    /// One isotropic component about the origin.
    pub fn centred(dimension: usize, scale: f64, fringe: Fringe) -> Self {
        Self::new(
            vec![Component { share: 1.0, shape: Gaussian::uncorrelated(vec![0.0; dimension], vec![scale; dimension]) }],
            fringe,
        )
    }

    /// This mixture and the `added` components, which together get `share` of the whole.
    pub fn joined(&self, added: Vec<Component>, share: f64) -> Self {
        let factor = share / (1.0 - share) / added.iter().map(|part| part.share).sum::<f64>();
        let added = added.into_iter().map(|part| Component { share: factor * part.share, ..part });
        Self::new(self.components.iter().cloned().chain(added).collect(), self.fringe)
    }

    /// A component, drawn by its share.
    #[inline]
    pub fn pick(&self, stream: &mut Stream) -> &Gaussian {
        let mut left: f64 = stream.random();
        let found = self.components.iter().find(|part| {
            left -= part.share;
            left < 0.0
        });
        &found.unwrap_or(&self.components[0]).shape
    }

    #[inline]
    pub fn draw(&self, stream: &mut Stream, x: &mut [f64]) {
        let shape = self.pick(stream);
        let heavy = stream.random::<f64>() < self.fringe.share;
        let scale = if heavy { stream.sample(self.precision).max(f64::MIN_POSITIVE).sqrt().recip() } else { 1.0 };
        shape.draw_about(&shape.mean, scale, stream, x);
    }

    #[inline]
    pub fn density(&self, x: &[f64]) -> LogDensity {
        let Fringe { share, freedom } = self.fringe;
        let mut total = LogSum::default();
        for (part, [normal, t]) in self.components.iter().zip(&self.log_heights) {
            let distance = part.shape.distance(x);
            total.add(normal - 0.5 * distance);
            if share > 0.0 {
                total.add(t - 0.5 * (freedom + x.len() as f64) * (1.0 + distance / freedom).ln());
            }
        }
        LogDensity(total.log())
    }

    /// The density of the first coordinate without the fringe, for pictures.
    pub fn marginal(&self, x: f64) -> f64 {
        let each = |part: &Component| part.share * Normal::new(part.shape.mean[0], part.shape.sd[0]).pdf(&x).value();
        self.components.iter().map(each).sum()
    }

    /// Where the first coordinate mostly lies.
    pub fn span(&self) -> [f64; 2] {
        let shapes = self.components.iter().filter(|part| part.share > 0.02).map(|part| &part.shape);
        shapes.fold([f64::NAN; 2], |[low, high], Gaussian { mean, sd, .. }| {
            [low.min(mean[0] - 3.5 * sd[0]), high.max(mean[0] + 3.5 * sd[0])]
        })
    }
}

impl Proposal for Fitted {
    type Point = Vec<f64>;
    type Density = LogDensity;
    type Source = Stream;

    fn sample(&self, stream: &mut Stream) -> Option<Sample<Vec<f64>, LogDensity>> {
        let mut x = vec![0.0; self.components[0].shape.mean.len()];
        self.draw(stream, &mut x);
        Some(Sample { pdf: self.density(&x), x })
    }

    fn pdf(&self, x: &Vec<f64>) -> LogDensity {
        self.density(x)
    }
}
