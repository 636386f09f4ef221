//! Free flights and transmittance where the density varies: delta tracking and ratio tracking.
//!
//! Fictitious matter tops the extinction up to a *majorant*, which is constant in each cell of a coarse grid, so that
//! collisions can be drawn as in a homogeneous medium. Each is then real or null, with probabilities that weigh the
//! three colours by the path's throughput (Kutz et al. 2017). If none may be real, the weight is the transmittance.

use std::sync::Arc;

use glam::{Affine3A, UVec3, Vec3A};
use rayon::prelude::*;

use super::grid::{Grid, Voxels, transformed};
use super::stretch::{Flights, Stretches};
use crate::bsdf::Rgb;
use crate::simd::{Floats, Mask, Real, Simd, Uints, Vectors, outlined};

/// A cell is about this many mean free paths across at the grid's densest. Smaller ones fit better, but take steps.
const CELL_DEPTH: f32 = 3.5;
const MOST_CELLS: u64 = 1 << 19;
/// A weight below this plays roulette.
const FAINT: f32 = 0.05;

/// The largest density in each cell. Cell 0 begins one voxel before the lattice, to cover the rim of the box.
pub(super) struct Majorants {
    size: UVec3,
    values: Vec<f32>,
}

impl Majorants {
    /// The side of a cell, in voxels.
    pub fn side(grid: &Grid, extinction: Rgb) -> u32 {
        let size = UVec3::from(grid.voxels.size());
        let mut side =
            (CELL_DEPTH / grid.voxel_depth(extinction)).round().clamp(1.0, size.max_element() as f32 + 2.0) as u32;
        while Self::cells(size, side.max(1)).as_u64vec3().element_product() > MOST_CELLS {
            side += side / 8 + 1;
        }
        side.max(1)
    }

    fn cells(voxels: UVec3, side: u32) -> UVec3 {
        (voxels + 1) / side + 1
    }

    pub fn new(voxels: &Voxels, side: u32) -> Self {
        let (last, size) = (UVec3::from(voxels.size()) - 1, Self::cells(voxels.size().into(), side));
        let largest = |index: u32| {
            let cell = UVec3::new(index % size.x, index / size.x % size.y, index / size.x / size.y);
            let [low, high] = [cell, cell + 1].map(|corner| (corner * side).saturating_sub(UVec3::ONE).min(last));
            let rows = (low.z..=high.z).flat_map(|z| (low.y..=high.y).map(move |y| voxels.run([low.x, high.x], y, z)));
            rows.flatten().copied().fold(0.0, f32::max)
        };
        Self { size, values: (0..size.element_product()).into_par_iter().map(largest).collect() }
    }
}

/// A medium whose density is a grid.
pub(super) struct Tracker {
    grid: Grid,
    to_lattice: Affine3A,
    majorants: Arc<Majorants>,
    side: f32,
    extinction: Rgb,
}

/// Rays on their way from cell to cell (Amanatides and Woo 1987).
struct March<S: Simd> {
    cell: Floats<S>,
    /// By axis: where the ray next crosses to another cell, how far apart such crossings are, and what each adds to `cell`.
    next: [Floats<S>; 3],
    gaps: [Floats<S>; 3],
    steps: [Floats<S>; 3],
}

impl<S: Simd> March<S> {
    #[inline(always)]
    fn exit(&self) -> Floats<S> {
        self.next[0].min(self.next[1]).min(self.next[2])
    }

    #[inline(always)]
    fn advance(&mut self, mut active: Mask<S>) {
        let exit = self.exit();
        for axis in 0..3 {
            let crosses = active & self.next[axis].is(exit);
            self.next[axis] = crosses.select(exit + self.gaps[axis], self.next[axis]);
            self.cell = crosses.select(self.cell + self.steps[axis], self.cell);
            active = active & !crosses;
        }
    }
}

impl Tracker {
    pub fn new(grid: &Grid, extinction: Rgb, side: u32, majorants: Arc<Majorants>) -> Self {
        Self { grid: grid.clone(), to_lattice: grid.to_lattice(), majorants, side: side as f32, extinction }
    }

    /// The distances between which rays are in the box.
    #[inline(always)]
    fn clip<S: Simd>(&self, [origin, inverse]: [Vectors<S>; 2], along: &Stretches<S>) -> [Floats<S>; 2] {
        let [low, high] = self.grid.corners();
        let (a, b) = ((-origin + low).times(inverse), (-origin + high).times(inverse));
        let (entry, exit) = (-(-a).max(-b), a.max(b));
        [entry.max_element().max(along.near), exit.x.min(exit.y).min(exit.z).min(along.far)]
    }

    #[inline(always)]
    fn march<S: Simd>(&self, start: Vectors<S>, inverse: Vectors<S>) -> March<S> {
        let (zero, mut stride) = (start.x.constant(0.0), 1.0);
        let mut march = March { cell: zero, next: [zero; 3], gaps: [zero; 3], steps: [zero; 3] };
        for (axis, (start, inverse)) in
            [(start.x, inverse.x), (start.y, inverse.y), (start.z, inverse.z)].into_iter().enumerate()
        {
            let (place, cells) = ((start + 1.0) * (1.0 / self.side), self.majorants.size[axis] as f32);
            let cell = place.floor().clamp(0.0, cells - 1.0);
            march.next[axis] = ((cell + inverse.step() - place) * inverse * self.side).max(0.0);
            (march.gaps[axis], march.steps[axis]) = (inverse.abs() * self.side, inverse.signum() * stride);
            march.cell = cell.mul_add(stride, march.cell);
            stride *= cells;
        }
        march
    }

    /// Flies to the first real collision. A colour that has no `importance` has no say in which are real, so with none
    /// at all the flight goes through. `u` draws the first collision, and `key` the rest.
    #[inline(never)]
    pub fn track<S: Simd>(
        &self,
        along: &Stretches<S>,
        &importance: &Vectors<S>,
        (&u, &key): (&Floats<S>, &Uints<S>),
        active: Mask<S>,
    ) -> Flights<S> {
        outlined!(active.simd(), {
            let direction = transformed(&self.to_lattice, along.direction, 0.0);
            let (origin, ones) = (transformed(&self.to_lattice, along.origin, 1.0), Vectors::zero(u.simd()) + 1.0);
            let inverse = Vectors::new(reciprocal(direction.x), reciprocal(direction.y), reciprocal(direction.z));
            let [near, far] = self.clip([origin, inverse], along);
            let (mut open, start, length) = (active & near.below(far), direction.mul_add(near, origin), far - near);
            let mut flights = Flights { t: along.far, collided: open & !open, weight: ones };
            let (mut march, peak) = (self.march(start, inverse), self.extinction.max_element());
            let tint = Vectors::splat(u.simd(), self.extinction / peak);

            // In the majorant's mean free paths: how far the next collision is, and how far the end of the cell.
            let (mut flight, mut left, mut key) = (-(-u).ln_1p(), u.constant(0.0), key);
            let (mut exit, mut majorant, mut entering) = (left, left, open);
            while open.any() {
                if entering.any() {
                    let cell = march.cell.clamp(0.0, (self.majorants.values.len() - 1) as f32).to_uints();
                    let ([found], entry) = (cell.entries(&self.majorants.values, entering), exit);
                    (majorant, exit) = (entering.select(found, majorant), march.exit().min(length));
                    left = entering.select((exit - entry) * majorant * peak, left);
                }
                let hit = open & flight.below(left);
                if hit.any() {
                    left = hit.select(left - flight, left);
                    let t = exit - left / (majorant * peak);
                    let density = self.grid.voxels.at(direction.mul_add(t, start), self.grid.nearest, hit);
                    let null = (ones - density.times(tint) * (1.0 / majorant)).max(ones * 0.0);
                    let (real, say) = (ones - null, importance.times(flights.weight));
                    let probability = say.dot(real) / say.element_sum().max(f32::MIN_POSITIVE);
                    key = hit.select(key + 0x9e37_79b9, key);
                    let bits = key.hashed();
                    let mut coin = (bits ^ 0x68bc_21eb).hashed().to_unit();
                    let collided = hit & coin.bernoulli(probability);
                    let factor = collided.select(real, null) * (1.0 / collided.select(probability, 1.0 - probability));
                    let weight = flights.weight.times(factor);
                    let survival = collided.select(u.constant(1.0), (weight.max_element() * (1.0 / FAINT)).min(1.0));
                    let survives = coin.below(survival);
                    flights.weight =
                        hit.select(survives.select(weight * (1.0 / survival), Vec3A::ZERO), flights.weight);
                    (flights.t, flights.collided) = (collided.select(near + t, flights.t), flights.collided | collided);
                    open = open & !(collided | hit & !survives);
                    flight = hit.select(-(1.0 - bits.to_unit()).ln(), flight);
                }
                let leaving = open & !flight.below(left);
                flight = leaving.select(flight - left, flight);
                entering = leaving & exit.below(length);
                open = open & !leaving | entering;
                march.advance(entering);
            }
            flights
        })
    }
}

/// Finite, so that a ray along a cell's face gives no 0 × ∞.
#[inline(always)]
fn reciprocal<S: Simd>(x: Floats<S>) -> Floats<S> {
    (1.0 / x).clamp(-1e30, 1e30)
}
