//! The distributions from which a typed proposal is made.

use std::f64::consts::PI;

use rand::RngExt;
use rand_distr::{Exp1, StudentT};

use crate::estimators::normal::standard_normal;
use crate::mc::Stream;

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
}

impl Family {
    /// Appends the coordinates of a draw to `x`.
    pub fn draw(&self, stream: &mut Stream, x: &mut Vec<f64>) {
        let standard = |_| match self.kind {
            Kind::Normal => stream.sample(rand_distr::StandardNormal),
            Kind::StudentT { sampler, .. } => stream.sample(sampler),
            Kind::Uniform => stream.sample(rand_distr::Open01),
            Kind::Exponential => stream.sample(Exp1),
        };
        x.extend((0..self.dimension).map(standard).map(|z: f64| self.location + self.scale * z));
    }

    pub fn log_pdf(&self, x: &[f64]) -> f64 {
        let standard = |z: f64| match self.kind {
            Kind::Normal => standard_normal(&z).0,
            Kind::StudentT { freedom, log_peak, .. } => log_peak - 0.5 * (freedom + 1.0) * (z * z / freedom).ln_1p(),
            Kind::Uniform if (0.0..=1.0).contains(&z) => 0.0,
            Kind::Exponential if z >= 0.0 => -z,
            _ => f64::NEG_INFINITY,
        };
        x.iter().map(|x| standard((x - self.location) / self.scale)).sum::<f64>() - x.len() as f64 * self.scale.ln()
    }
}
