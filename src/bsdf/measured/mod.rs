//! Measured BRDFs, one direction at a time: their two file formats, and the tables that sample them.

mod fit;
mod half_vector;
mod merl;
mod rgl;
mod table;
mod tensor;
#[cfg(test)]
mod tests;
mod warp;

use std::fmt;

use fit::Fit;
use table::Table;

/// A BRDF from a gonioreflectometer, for [`Material::Measured`](super::Material::Measured).
pub struct Measured {
    pub(super) table: Table,
    pub(super) fit: Fit,
}

/// Bytes that are no measured BRDF, with the cause and a remedy.
#[derive(Clone, Debug, thiserror::Error)]
#[error("{0}")]
pub struct MeasuredError(String);

impl Measured {
    /// Reads an RGB `.bsdf` file of the RGL database (Dupuy and Jakob 2018), or a `.binary` file of the MERL database
    /// (Matusik et al. 2003).
    pub fn from_bytes(bytes: &[u8]) -> Result<Self, MeasuredError> {
        let table = Table::read(bytes).map_err(MeasuredError)?;
        Ok(Self { fit: Fit::new(&table), table })
    }

    /// The roughness of the GGX lobe that, mixed with the cosine, samples it best.
    pub fn fitted_alpha(&self) -> f32 {
        self.fit.alpha
    }
}

impl fmt::Debug for Measured {
    fn fmt(&self, formatter: &mut fmt::Formatter) -> fmt::Result {
        formatter.debug_struct("Measured").field("fitted_alpha", &self.fit.alpha).finish_non_exhaustive()
    }
}
