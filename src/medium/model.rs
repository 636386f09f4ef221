//! Media as plain data.

use std::sync::Arc;

use glam::Affine3A;

use super::error::{MAX_EXTINCTION, MAX_VOXEL_DEPTH, MediumError};
use super::grid::Grid;
use crate::bsdf::{Phase, Rgb};

/// What fills a region of space. The default is empty space.
#[derive(Clone, Debug, Default)]
pub struct Medium {
    /// σt: the chance that light is absorbed or scattered, per unit of length.
    pub extinction: Rgb,
    /// σs / σt: the share of that light which is scattered.
    pub albedo: Rgb,
    /// A factor on the extinction. Outside its box the medium is empty.
    pub density: Option<Grid>,
    /// A factor on the albedo. Outside its box its faces go on.
    pub albedo_grid: Option<Grid>,
    /// Where scattered light goes.
    pub phase: Phase,
}

impl Medium {
    /// From σa and σs, the chances per unit of length that light is absorbed and that it is scattered.
    pub fn from_coefficients(absorption: Rgb, scattering: Rgb) -> Self {
        let extinction = absorption + scattering;
        Self { extinction, albedo: scattering / extinction.max(Rgb::splat(f32::MIN_POSITIVE)), ..Self::default() }
    }

    /// Whether it can be rendered.
    pub fn validate(&self) -> Result<(), MediumError> {
        let within = |color: Rgb, most: f32| color.cmpge(Rgb::ZERO).all() && color.cmple(Rgb::splat(most)).all();
        let albedo = self.albedo * self.albedo_grid.as_ref().map_or(1.0, |grid| grid.voxels.max());
        let depth = self.density.as_ref().map_or(0.0, |grid| grid.voxel_depth(self.extinction));
        let is_flat = |grid: &Grid| !grid.to_lattice().is_finite();
        if !within(self.extinction, MAX_EXTINCTION) || !within(albedo, 1.0001) {
            Err(MediumError::Coefficients)
        } else if self.phase.g.is_nan() || self.phase.g.abs() >= 1.0 {
            Err(MediumError::Phase)
        } else if self.density.iter().chain(&self.albedo_grid).any(is_flat) {
            Err(MediumError::Flat)
        } else if depth > MAX_VOXEL_DEPTH {
            Err(MediumError::Dense(depth))
        } else {
            Ok(())
        }
    }

    /// The same medium with its grids moved.
    pub(crate) fn moved(self: &Arc<Self>, by: Affine3A) -> Arc<Self> {
        if self.density.is_none() && self.albedo_grid.is_none() {
            return self.clone();
        }
        let moved = |grid: &Option<Grid>| grid.clone().map(|grid| Grid { to_world: by * grid.to_world, ..grid });
        Arc::new(Self { density: moved(&self.density), albedo_grid: moved(&self.albedo_grid), ..**self })
    }
}

/// What an object's surface does to the medium that a path is in. Its inside is behind it.
#[derive(Clone, Debug)]
pub enum Boundary {
    /// A path that enters is in this medium until it leaves, and then again in whatever is around it.
    Holds(Arc<Medium>),
    /// A path that crosses or bounces is in the medium named for its new side, as in Mitsuba and pbrt.
    Between {
        /// Behind the surface.
        interior: Option<Arc<Medium>>,
        /// In front of it.
        exterior: Option<Arc<Medium>>,
    },
}
