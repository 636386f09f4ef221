//! A scene's media, in the form that batches of paths read.

use std::collections::HashMap;
use std::sync::Arc;

use glam::Affine3A;

use super::grid::{Grid, transformed};
use super::model::Medium;
use super::stretch::{Coefficients, Flights, Properties, Stretches};
use super::tracking::{Majorants, Tracker};
use crate::bsdf::Rgb;
use crate::simd::{Floats, Groups, Mask, Simd, Table, Uints, Vectors};

const VARYING: u32 = 1;
const PAINTED: u32 = 2;

pub(crate) struct MediumTable {
    rows: Table,
    trackers: Vec<Option<Tracker>>,
    albedo_grids: Vec<Option<(Grid, Affine3A)>>,
}

impl MediumTable {
    /// From valid media, each with the size of what holds it.
    pub fn new(media: &[(Arc<Medium>, f32)]) -> Self {
        let mut built = HashMap::new();
        let mut tracker = |medium: &Medium| {
            let grid = medium.density.as_ref()?;
            let side = Majorants::side(grid, medium.extinction);
            let new = || Arc::new(Majorants::new(&grid.voxels, side));
            let majorants = built.entry((Arc::as_ptr(&grid.voxels), side)).or_insert_with(new).clone();
            Some(Tracker::new(grid, medium.extinction, side, majorants))
        };
        let row = |(medium, size): &(Arc<Medium>, f32)| {
            let Medium { extinction, albedo, density, albedo_grid, .. } = &**medium;
            let depth = size * extinction.max_element() * density.as_ref().map_or(1.0, |grid| grid.voxels.max());
            let flags = (VARYING * u32::from(density.is_some())) | (PAINTED * u32::from(albedo_grid.is_some()));
            Table::row(&[&extinction.to_array(), &(extinction * albedo).to_array(), &[depth, f32::from_bits(flags)]])
        };
        let placed = |medium: &Medium| medium.albedo_grid.as_ref().map(|grid| (grid.clone(), grid.to_lattice()));
        Self {
            rows: Table::new(media.iter().map(row)),
            trackers: media.iter().map(|(medium, _)| tracker(medium)).collect(),
            albedo_grids: media.iter().map(|(medium, _)| placed(medium)).collect(),
        }
    }

    #[inline(always)]
    pub fn properties<S: Simd>(&self, index: Uints<S>) -> Properties<S> {
        let row: [_; 8] = self.rows.gather(index);
        let coefficients = Coefficients { extinction: Vectors::at(&row, 0), scattering: Vectors::at(&row, 3) };
        let flags = row[7].to_bits();
        Properties { coefficients, depth: row[6], varying: flags.has(VARYING), painted: flags.has(PAINTED) }
    }

    /// Draws free flights, for paths whose throughput has these `shares` in the three colours.
    #[inline(always)]
    pub fn fly<S: Simd>(
        &self,
        along: &Stretches<S>,
        shares: Vectors<S>,
        (square, key): ([Floats<S>; 2], Uints<S>),
        active: Mask<S>,
    ) -> Flights<S> {
        let Coefficients { extinction, scattering } = along.medium.coefficients;
        let flights = along.medium.coefficients.fly(along.length(), shares, square);
        let mut flights = Flights { t: along.near + flights.t, ..flights };
        if (active & along.medium.varying).any() {
            self.track(along, along.medium.scatters().select(shares, 0.0), (square[0], key), active, &mut flights);
            let albedo = scattering.over(extinction + Rgb::splat(f32::MIN_POSITIVE));
            flights.weight =
                (along.medium.varying & flights.collided).select(flights.weight.times(albedo), flights.weight);
        }
        Flights { collided: active & flights.collided, ..flights }
    }

    /// The share of light that gets through: exact in a homogeneous medium, and an unbiased estimate in a grid.
    #[inline(always)]
    pub fn transmittance<S: Simd>(&self, along: &Stretches<S>, key: Uints<S>, active: Mask<S>) -> Vectors<S> {
        let weight = along.medium.coefficients.transmittance(along.length());
        let mut flights = Flights { t: along.far, collided: active, weight };
        if (active & along.medium.varying).any() {
            self.track(along, Vectors::zero(key.simd()), (key.hashed().to_unit(), key), active, &mut flights);
        }
        flights.weight
    }

    /// Replaces the flights of the lanes that are in grids.
    #[inline(always)]
    fn track<S: Simd>(
        &self,
        along: &Stretches<S>,
        importance: Vectors<S>,
        (u, key): (Floats<S>, Uints<S>),
        active: Mask<S>,
        flights: &mut Flights<S>,
    ) {
        for (index, lanes) in (active & along.medium.varying).by(along.index) {
            if let Some(tracker) = &self.trackers[index as usize] {
                let Flights { t, collided, weight } = tracker.track(along, &importance, (&u, &key), lanes);
                (flights.t, flights.weight) = (lanes.select(t, flights.t), lanes.select(weight, flights.weight));
                flights.collided = flights.collided & !lanes | collided;
            }
        }
    }

    /// `weight` times the albedo grids of the media that have one.
    #[inline(always)]
    pub fn painted<S: Simd>(
        &self,
        along: &Stretches<S>,
        at: Vectors<S>,
        mut weight: Vectors<S>,
        active: Mask<S>,
    ) -> Vectors<S> {
        if !(active & along.medium.painted).any() {
            return weight;
        }
        let grids = Groups::by(along.index, active, |index| self.albedo_grids[index as usize].as_ref());
        for (grid, lanes) in grids.iter().flat_map(Groups::iter) {
            if let Some((grid, to_lattice)) = grid {
                let lanes = Mask::from_bits(active.simd(), lanes);
                let albedo = grid.voxels.at(transformed(to_lattice, at, 1.0), grid.nearest, lanes);
                weight = lanes.select(weight.times(albedo), weight);
            }
        }
        weight
    }
}
