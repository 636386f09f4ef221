//! The distributions from which a typed proposal is made.

use std::f64::consts::PI;

use rand::RngExt;
use rand_distr::{Exp1, StudentT};

use crate::estimators::normal::standard_normal;
use crate::mc::{Density, LogDensity, Proposal, Sample, Stream};

/// A standard distribution, shifted and scaled, in each of `dimension` independent coordinates.
#[derive(Clone, Copy, Debug)]
pub(super) struct Family {
    pub kind: Kind,
    pub location: f64,
    pub scale: f64,
    pub dimension: usize,
}

#[derive(Clone, Copy, Debug)]
pub(super) enum Kind {
    Normal,
    StudentT {
        freedom: f64,
        log_peak: f64,
        sampler: StudentT<f64>,
    },
    /// On [0, 1].
    Uniform,
    Exponential,
}

impl Kind {
    pub fn student_t(freedom: f64) -> Option<Self> {
        let log_peak = libm::lgamma(0.5 * freedom + 0.5) - libm::lgamma(0.5 * freedom) - 0.5 * (freedom * PI).ln();
        // Below this range draws overflow, and above it the peak's height is lost to rounding.
        let sampler = StudentT::new(freedom).ok().filter(|_| (0.25..=1e6).contains(&freedom))?;
        Some(Self::StudentT { freedom, log_peak, sampler })
    }

    pub fn is_bounded(self) -> bool {
        matches!(self, Self::Uniform | Self::Exponential)
    }

    fn draw(self, stream: &mut Stream) -> f64 {
        match self {
            Self::Normal => stream.sample(rand_distr::StandardNormal),
            Self::StudentT { sampler, .. } => stream.sample(sampler),
            Self::Uniform => stream.sample(rand_distr::Open01),
            Self::Exponential => stream.sample(Exp1),
        }
    }

    fn log_density(self, z: f64) -> f64 {
        match self {
            Self::Normal => standard_normal(&z).0,
            Self::StudentT { freedom, log_peak, .. } => log_peak - 0.5 * (freedom + 1.0) * (z * z / freedom).ln_1p(),
            Self::Uniform if (0.0..=1.0).contains(&z) => 0.0,
            Self::Exponential if z >= 0.0 => -z,
            _ => LogDensity::ZERO.0,
        }
    }
}

impl Proposal for Family {
    type Point = Vec<f64>;
    type Density = LogDensity;
    type Source = Stream;

    fn sample(&self, stream: &mut Stream) -> Option<Sample<Vec<f64>, LogDensity>> {
        let x = (0..self.dimension).map(|_| self.location + self.scale * self.kind.draw(stream)).collect();
        let pdf = self.pdf(&x);
        (pdf != LogDensity::ZERO).then_some(Sample { x, pdf })
    }

    fn pdf(&self, x: &Vec<f64>) -> LogDensity {
        let standard: f64 = x.iter().map(|x| self.kind.log_density((x - self.location) / self.scale)).sum();
        LogDensity(standard - x.len() as f64 * self.scale.ln())
    }
}
