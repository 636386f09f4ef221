//! Measured BRDFs, one direction at a time: their two file formats, and the tables that sample them.

mod fit;
mod half_vector;
mod merl;
mod rgl;
mod tensor;
#[cfg(test)]
mod tests;
mod warp;

use std::f32::consts::FRAC_1_PI;
use std::fmt;

use glam::{Vec2, Vec3A};

use super::hemisphere::cosine_direction;
use super::single::Evaluation;
use fit::Fit;
use merl::Merl;
use rgl::Rgl;

/// The share of draws that follow the cosine. A table's density can be 0 between its nodes where the BRDF is not.
const DEFENSIVE: f32 = 1.0 / 32.0;

/// A BRDF from a gonioreflectometer, for [`Material::Measured`](super::Material::Measured).
pub struct Measured {
    table: Table,
    pub(super) fit: Fit,
}

enum Table {
    Rgl(Box<Rgl>),
    Merl(Box<Merl>),
}

/// Bytes that are no measured BRDF, with the cause and a remedy.
#[derive(Clone, Debug, thiserror::Error)]
#[error("{0}")]
pub struct MeasuredError(String);

impl Measured {
    /// Reads an RGB `.bsdf` file of the RGL database (Dupuy and Jakob 2018), or a `.binary` file of the MERL database
    /// (Matusik et al. 2003).
    pub fn from_bytes(bytes: &[u8]) -> Result<Self, MeasuredError> {
        let table = if bytes.starts_with(tensor::MAGIC) {
            Table::Rgl(Box::new(Rgl::read(bytes).map_err(MeasuredError)?))
        } else {
            Table::Merl(Box::new(Merl::read(bytes).map_err(MeasuredError)?))
        };
        let mut measured = Self { table, fit: Fit::default() };
        measured.fit = Fit::new(&measured);
        Ok(measured)
    }

    /// The roughness of the GGX lobe that, mixed with the cosine, samples it best.
    pub fn fitted_alpha(&self) -> f32 {
        self.fit.alpha
    }

    pub(super) fn is_isotropic(&self) -> bool {
        !matches!(&self.table, Table::Rgl(rgl) if !rgl.is_isotropic())
    }

    /// Both directions are above the surface.
    pub(super) fn eval(&self, wo: Vec3A, wi: Vec3A) -> Evaluation {
        let Evaluation { value, pdf } = match &self.table {
            Table::Rgl(rgl) => rgl.eval(wo, wi),
            Table::Merl(merl) => merl.eval(wo, wi),
        };
        Evaluation { value, pdf: (1.0 - DEFENSIVE) * pdf + DEFENSIVE * FRAC_1_PI * wi.z }
    }

    /// It may point into the surface.
    pub(super) fn sample(&self, wo: Vec3A, [u, v]: [f32; 2]) -> Vec3A {
        if u < DEFENSIVE {
            return cosine_direction([u / DEFENSIVE, v]);
        }
        let square = Vec2::new((u - DEFENSIVE) / (1.0 - DEFENSIVE), v);
        match &self.table {
            Table::Rgl(rgl) => rgl.sample(wo, square),
            Table::Merl(merl) => merl.sample(wo, square),
        }
    }
}

impl fmt::Debug for Measured {
    fn fmt(&self, formatter: &mut fmt::Formatter) -> fmt::Result {
        formatter.debug_struct("Measured").field("fitted_alpha", &self.fit.alpha).finish_non_exhaustive()
    }
}
